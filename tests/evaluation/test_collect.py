import json
from pathlib import Path

from helpers import read
from servers import answer, serve

from rejoinder.formats.toml import read_toml
from rejoinder.pipeline.evaluation.episodes import BUILT_IN


def test_nothing_collected_is_in_the_battery():
    cast, episodes = read_toml(BUILT_IN / "cast.toml"), read_toml(BUILT_IN / "episodes.toml")["episode"]
    tested = {text.lower() for episode in episodes for text in [episode["system"], *episode["turns"]]}
    assert tested.isdisjoint(turn.lower() for script in cast["script"] for turn in script["turns"])
    assert tested.isdisjoint(character["system"].lower() for character in cast["character"])
    assert len(cast["character"]) * len(cast["script"]) >= 700


def test_chats_are_varied_and_asking_for_more_pays_only_for_those(cli, prose):
    with serve(prose) as server:
        cli("collect", "-o", "few.jsonl", "--chats", 4, "--turns", 2, *server.flags)
        cli("collect", "-o", "more.jsonl", "--chats", 10, "--turns", 2, *server.flags)
    chats = read("more.jsonl")
    assert chats[:4] == read("few.jsonl") and len(server.requests) == 20
    assert all(len({chat[tag] for chat in chats}) == 10 for tag in ("id", "character", "script"))
    assert [message["role"] for message in chats[0]["messages"]] == ["system", *["user", "assistant"] * 2]
    assert chats[0]["model"] == "m-v2" and chats[0]["sampling"]["temperature"] == 0.8


def test_a_cast_of_ones_own_is_played_in_every_pairing_before_any_twice(cli, prose):
    scripts = "".join(f'[[script]]\nname = "s{n}"\nturns = ["Hello {n}."]\n' for n in range(4))
    Path("cast.toml").write_text(scripts + '[[character]]\nname = "Ada"\nsystem = "You are Ada."')
    Path("card.json").write_text(json.dumps({"name": "Nib", "first_mes": "Mind the ink."}))
    with serve(prose) as server:
        cli(
            "collect",
            "-o",
            "out.jsonl",
            "--chats",
            12,
            "--cast",
            "cast.toml",
            "--card",
            "card.json",
            *server.flags,
        )
    chats = read("out.jsonl")
    assert len({(chat["character"], chat["script"]) for chat in chats[:8]}) == 8
    assert len({chat["id"] for chat in chats}) == len({str(chat["messages"]) for chat in chats}) == 12


def test_an_empty_reply_is_asked_again_and_a_cut_off_one_is_trimmed(cli):
    replies = iter([[""], ['"Who goes there?" she cried. *She lifts the', "length"], [""], [""], [""]])
    with serve(lambda request: answer(request, *next(replies))) as server:
        cli("collect", "-o", "out.jsonl", "--chats", 2, "--turns", 1, "--concurrency", 1, *server.flags)
    assert read("out.jsonl")[0]["messages"][-1]["content"] == '"Who goes there?" she cried.'
    assert read("out.dropped.jsonl")[0]["reason"] == "empty"
