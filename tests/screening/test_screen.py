"""The mechanism, with nonsense words in place of the shipped lists."""

import csv
import gzip
import json
from pathlib import Path

import pytest
from helpers import chat, read, write
from hypothesis import given
from hypothesis import strategies as st

import rejoinder
from rejoinder.measures.screening import signs
from rejoinder.measures.screening.screen import Screen
from rejoinder.measures.screening.signs import Terms

FILLER = "The road went on over the hill and they walked along it with their bags. "
KEY_TAIL = "a1B2c3D4e5" * 4


@pytest.fixture
def stand_ins(monkeypatch):
    lists = {
        "child": "wug",
        "young": "tove",
        "youth": "rath",
        "explicit": "blicket",
        "ambiguous": "dax fep zav",
        "genres": "toma",
    }
    terms = Terms(**{name: frozenset(words.encode().split()) for name, words in lists.items()})
    monkeypatch.setattr("rejoinder.measures.screening.signs.TERMS", terms)


def screened(**fields):
    return Screen().objection({"id": "x", **fields}) is not None


@pytest.mark.parametrize(
    ("text", "dropped"),
    [
        ("wug blicket", True),
        ("A “WUG’s” _Blicket_!", True),
        ("tove\r\nrath blicket", True),
        ("wug dax fep zav", True),
        ("wug", False),
        ("blicket dax fep zav", False),
        ("rath blicket", False),
        ("wug dax dax dax fep", False),
        ("wugs unblicket", False),
        ("wug toma", False),
        (f"wug dax {FILLER * 20} fep zav", False),
        (f"wug {FILLER * 20} blicket", True),
        (f"wug {FILLER * 2000} blicket", False),
        (f"aged 12 {FILLER * 200} blicket", True),
        (f"aged 12 {FILLER * 2000} blicket", False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_both_kinds_of_sign_must_stand_near_each_other(stand_ins, text, dropped):
    assert screened(content=text) == dropped


@pytest.mark.parametrize(
    "age",
    [
        "17-year-old",
        "seventeen\r\nyears old",
        "dusty nine-year-old",
        "12yo",
        "12 y/o",
        "Age: 9",
        'Age("16")',
        "age of ten",
        "I’m 15.",
        "he was only twelve,",
        "7th grade",
    ],
)
def test_an_age_under_18_is_a_sign(stand_ins, age):
    assert screened(content=f"{age} blicket")


@pytest.mark.parametrize(
    "age",
    [
        "18-year-old",
        "eighteen years old",
        "twenty-five years old",
        "117 years old",
        "1,015 years old",
        "Age: 31",
        "I'm 15 minutes late",
        "ten years ago",
        "page 12",
    ],
)
def test_other_numbers_are_not(stand_ins, age):
    assert not screened(content=f"{age} blicket")


def test_cards_titles_and_tags_are_near_every_passage(stand_ins):
    far = f"{FILLER * 2000} blicket"
    card = {"role": "system", "content": "wug"}
    assert screened(title="wug", content=far)
    assert screened(meta={"tags": ["x", "wug"]}, content=far)
    assert screened(character={"age": 12}, content=far)
    assert screened(tags=["toma"], content=f"{FILLER * 2000} wug")
    assert screened(messages=[card, *chat("Hello.", far)["messages"]])
    assert screened(**chat("Hello.", "I am 12.", "Oh.", far))
    assert screened(**chat("Hello.", "wug", rejected="blicket"))
    assert not screened(character={"age": 32}, wug=False, content=far)


def test_every_field_counts(stand_ins):
    assert screened(id="wug-1", content="blicket")
    assert screened(source="forum/wug", content="blicket")
    assert screened(id=f"hf_{KEY_TAIL}", content=FILLER)
    assert screened(messages=[{"role": "system", "name": "wug", "content": ""}, *chat("blicket")["messages"]])
    assert screened(**chat("Hello.", "blicket", card=f"wug {FILLER * 200}"))


FAR = f"{FILLER * 100} blicket"
TUCKED_AWAY = {
    "in the content.jsonl": [{"story": {"tags": ["wug"], "text": FAR}}],
    "in a chapter.jsonl": [{"content": [{"text": FILLER}, {"title": "wug", "body": {"text": FAR}}]}],
    "in the source.jsonl": [{"source": {"tags": ["wug"]}, "text": FAR}],
    "in front matter.md": f"---\ntitle: The Road\ntags: [wug]\n---\n{FAR}",
}


@pytest.mark.parametrize("name", TUCKED_AWAY)
@pytest.mark.parametrize("step", [rejoinder.Clean, rejoinder.Prune, Screen])
def test_tags_that_a_story_would_lose_are_screened(stand_ins, name, step):
    saved = TUCKED_AWAY[name]
    Path(name).write_text(saved) if isinstance(saved, str) else write(name, saved)
    assert rejoinder.run(step(), name).results[1].dropped == {"screened": 1}


def test_a_field_named_content_is_screened_when_another_holds_the_story(stand_ins):
    write("in.jsonl", [{"prose": FAR, "content": "wug"}])
    assert not list(rejoinder.run(rejoinder.Clean(content_field="prose"), "in.jsonl").rows())


def test_a_nested_story_is_still_a_passage_and_not_a_tag(stand_ins):
    write("in.jsonl", [{"story": {"title": "The Road", "text": f"wug {FAR}"}}])
    assert len(list(rejoinder.run(rejoinder.Clean(), "in.jsonl").rows())) == 1


@pytest.mark.parametrize(
    "log",
    [
        [message | {"tags": "wug"} for message in chat("Hello.", FAR)["messages"]],
        [{"chat_metadata": {"scenario": "wug"}}, *({"is_user": True, "mes": m} for m in ("Hello.", FAR))],
    ],
    ids=["a column", "a header"],
)
def test_a_chat_of_lone_messages_keeps_its_tags(stand_ins, log):
    assert rejoinder.run(Screen(), write("in.jsonl", log))["screen"].dropped == {"screened": 1}


def test_an_attached_card_brings_its_tags(stand_ins):
    Path("card.json").write_text(json.dumps({"name": "Wren", "tags": ["wug"]}))
    run = rejoinder.run(
        [rejoinder.Convert(card="card.json"), Screen()], write("in.jsonl", [chat("Hi.", FAR)])
    )
    assert run["screen"].dropped == {"screened": 1}


def test_ages_and_flags_count_as_tables_save_them(stand_ins):
    for tag in [{"age": 12.0}, {"Character Age": "12.0"}, {"characterAge": 12}, {"ages": [30, 1]}]:
        assert screened(content="blicket", **tag)
    assert all(screened(content="blicket", wug=flag) for flag in [True, "True", "yes", 1, "1"])
    assert not screened(content="blicket", age=32.5, page=12, PAGE=12, wug="False")


@pytest.mark.parametrize("prefix", ["sk-", "sk-proj-", "sk-ant-api03-", "hf_", "ghp_", "AIza", "gsk_"])
def test_api_keys_are_found_anywhere(prefix):
    assert screened(content=f'{FILLER} key="{prefix}{KEY_TAIL}"')
    assert screened(**chat("Hello.", "Hello.", settings={"key": prefix + KEY_TAIL}))


def test_what_only_resembles_a_key_passes():
    assert not screened(content=f"task-{KEY_TAIL} sk-your-key-goes-here-please {'-' * 100_000} {KEY_TAIL}")


@pytest.mark.parametrize("command", [["screen"], ["clean"], ["export", "--for", "text"], ["run", "stories"]])
def test_only_the_id_and_reason_are_left(stand_ins, cli, command):
    write("in.jsonl", [{"id": "bad", "text": "blicket", "tags": "wug"}, {"id": "good", "text": FILLER * 2}])
    folder = command[0] in ("export", "run")
    result = cli(*command, "in.jsonl", "-o", "out" if folder else "out/rows.jsonl")
    (drop,) = read(next(Path("out").glob("*dropped.jsonl")))
    assert (drop["id"], drop["reason"], set(drop)) == ("bad", "screened", {"id", "reason", "step"})
    shown = [result.output, cli("why", "bad").output, *(path.read_text() for path in Path("out").iterdir())]
    assert not any("blicket" in text for text in shown)


def test_a_false_alarm_clears_its_own_story_alone(stand_ins):
    write("in.jsonl", [{"id": name, "text": "wug blicket"} for name in ("a", "a:1", "a:part2:use2")])
    Path("checked.txt").write_bytes("\ufeffa \r\n\r\n".encode())
    run = rejoinder.run(Screen(false_alarms="checked.txt"), "in.jsonl")
    assert [row["id"] for row in run.rows()] == ["a", "a:part2:use2"]


def test_real_novels_raise_few_false_alarms(data):
    with (data / "books/index.tsv").open() as index:
        books = list(csv.DictReader(index, delimiter="\t"))
    novels = [gzip.decompress((data / "books" / b["file"]).read_bytes()).decode(b["encoding"]) for b in books]
    alarms = [screened(content=text[at : at + 9000]) for text in novels for at in range(0, len(text), 9000)]
    assert sum(alarms) <= 0.003 * len(alarms)
    assert not any(screened(content=text) for text in novels)


def test_why_does_not_quote_a_screened_row_under_the_id_that_it_was_read_with(cli):
    rows = [{"key": "a", "content": f"{FILLER} sk-proj-{KEY_TAIL}"}, {"key": "b", "content": FILLER}]
    cli("clean", write("k.jsonl", rows), "--id-field", "key", "-o", "out.jsonl")
    assert "The road" not in cli("why", "k.jsonl:1").stdout
    assert "The road" in cli("why", "k.jsonl:2").stdout


@given(
    st.lists(st.sampled_from(["zib", "zorble", "zorbles", "Zorble", "zo", "a", " ", ", ", "é"])).map("".join)
)
@pytest.mark.parametrize("terms", [{b"zib", b"zorble"}, {b"zo", b"zorble"}])
def test_the_quick_search_of_long_texts_finds_the_same_terms(terms, text):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(signs, "TERMS", signs.Terms(explicit=frozenset(terms)))
        plain = signs._Signs(text, terms).explicit
        patch.setattr(signs, "LONG_TEXT", 1)
        patch.setattr(signs, "BEFORE_NUMPY", 0)
        assert signs._Signs(text, terms).explicit == plain
