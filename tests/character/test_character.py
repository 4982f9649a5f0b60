import base64
import json
import random
import re
from pathlib import Path

import pytest
from helpers import chat, read, write
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from servers import serve

from rejoinder.formats.cards import Card, card_json, card_png, fill_names, inert, read_card
from rejoinder.measures.screening import slurs
from rejoinder.pipeline.datasets.character.dossier import Dossier
from rejoinder.pipeline.datasets.character.identity import Billing, identify
from rejoinder.pipeline.datasets.character.third_person import FIRST_PERSON, retold
from rejoinder.workflows.portrayal import character

OPENING = """Title: The Weir

Author: Ann Fell

PREFACE

I am a proud and stubborn author, and I was always fond of this book.

CHAPTER I. THE LOCK

Silas Rudd was a tall, gaunt man, proud by nature and always fond of a puzzle. I was a shy and
timid clerk.

We went into the kitchen. Rudd filled my cup.

"Good morning, Marlow. Tell me what brings you so far through the rain, for I observe that you have
walked all the way from the town and have not once stopped to rest," said Rudd.

"I have lost my key, Mr. Rudd," said I, turning out my pockets.

"Then we shall find your key, Marlow," said Rudd, handing me a towel. He poked the fire. The dog barked.

"It was on my table last night," said I.

"Which table was it, Marlow?" asked Rudd.

CHAPTER II. THE YARD

Mrs. Rudd was waiting in the garden.

"You are late, Silas," said Mrs. Rudd.

"It is my fault," said I.

"It is nobody's fault, Marlow. Bring the lamp, Miss Pratt," said Rudd.

"There is no oil in it," said Mrs. Rudd.

"Then we shall do without," said Rudd.
"""


THINGS = "lamp boat letter bridge candle horse window ladder basket hammer bottle carpet saddle kettle"


def chapters(count, name="Rudd"):
    luck = random.Random(f"{count} {name}")

    def line(opening):
        return f"{opening} the {', the '.join(luck.sample(THINGS.split(), 5))} and all"

    def exchange():
        return f'"{line("I saw")}," said I.\n\n"{line("You must bring")}, Marlow," said {name}.'

    return "".join(f"\n\nCHAPTER {n + 3}\n\n{exchange()}\n\n{exchange()}" for n in range(count))


@pytest.fixture
def make(cli):
    Path("weir.txt").write_text(OPENING + chapters(18))

    def run(*options, name="Silas Rudd", books=("weir.txt",), status=0):
        return cli("character", *books, "--name", name, "-o", "out", "--no-sense", *options, status=status)

    return run


def scenes():
    return sorted(
        read("out/train.jsonl") + read("out/val.jsonl"), key=lambda row: row["messages"][2]["start"]
    )


def texts(row):
    return [message["content"] for message in row["messages"]]


def card():
    return json.loads(Path("out/card.json").read_text())["data"]


def test_a_scene_says_who_where_and_with_whom_and_keeps_its_opening(make):
    make()
    system, narration, greeting, *rest = texts(scenes()[0])
    assert system == (
        "You are Silas Rudd, in The Weir by Ann Fell.\nChapter: The Lock\nPlace: the kitchen.\n"
        "The user plays Marlow."
    )
    assert narration.endswith("They went into the kitchen. Rudd filled Marlow's cup.*")
    assert greeting.startswith("Good morning, Marlow.")
    assert rest[:2] == ["I have lost my key, Mr. Rudd.", "Then we shall find your key, Marlow."]
    for row in scenes():
        roles = [message["role"] for message in row["messages"]]
        assert roles == ["system", *["user", "assistant"] * (len(roles) // 2)]


def test_a_scene_of_three_keeps_names_and_gives_everyone_who_is_called(make):
    make()
    system, heard, *_ = texts(scenes()[1])
    assert heard == "Mrs. Rudd: You are late, Silas.\n\nMarlow: It is my fault."
    assert "The user plays Mrs. Rudd and Marlow" in system and "spoken of: Miss Pratt." in system


def test_a_nameless_partner_goes_by_what_the_character_calls_them(make):
    with open("weir.txt", "a") as book:
        book.write('\n\nCHAPTER 30\n\n"Where have you been?" said somebody.\n\n')
        book.write('"I have been down at the weir all day, mother," said Rudd.')
    make()
    assert "The user plays Rudd's mother." in texts(scenes()[-1])[0]


def test_actions_are_the_speakers_own_and_in_the_third_person(make):
    make("--actions")
    asked, answered = texts(scenes()[0])[3:5]
    assert re.search(r"\*turning out (his|Marlow's) pockets\*", asked)
    assert "handing Marlow a towel" in answered and "poked the fire" in answered and "dog" not in answered


def test_the_narrator_can_be_the_character_and_a_preface_is_not_theirs(make):
    make(name="Marlow")
    assert texts(scenes()[0])[2] == "I have lost my key, Mr. Rudd."
    assert "shy and timid clerk" in card()["description"] and "author" not in card()["description"]


def add(*paragraphs):
    with open("weir.txt", "a") as book:
        book.write("\n\n".join(["", "CHAPTER 30", *paragraphs]))


LONG = "The river has been rising since noon and it will be over the lower field before any of us is in bed"


def test_an_action_is_told_once_and_by_a_short_name(make):
    add(
        "The night was cold.",
        f'I opened the door. The wind blew in. "{LONG}," said I. I saw him and he saw me.',
    )
    make("--actions", name="Tom Marlow")
    assert texts(scenes()[-1])[1:] == ["*The night was cold.*", f"*Marlow opened the door.* {LONG}."]


def test_an_action_does_not_make_a_bare_question_a_scene(make):
    add(
        "Rudd walked slowly to the far end of the long wet yard and stood there in the rain by the old gate. "
        '"Have they gone?" said Rudd.'
    )
    make("--actions")
    assert "Have they gone" not in json.dumps(scenes())


def test_the_user_plays_whoever_a_lone_speech_calls(make):
    add("The night was cold.", f'"{LONG}, Miss Pratt," said Rudd.')
    make()
    assert texts(scenes()[-1])[0].endswith("\nThe user plays Miss Pratt.")


@pytest.mark.parametrize("tag, label", [("the last", "someone"), ("the Australian", "the Australian")])
def test_a_partner_has_a_label_that_reads_as_a_person(make, tag, label):
    add(*[f'"Is it rising?" said {tag}.', f'"{LONG}," said Rudd.'] * 3)
    make()
    assert f"The user plays {label}." in texts(scenes()[-1])[0]


def test_a_name_that_one_person_goes_by_is_not_ambiguous():
    father = Billing("b", "", "Mr. Rudd", "M", {"Mr. Rudd": 9, "Rudd": 12}, (), 9)
    daughter = Billing("b", "", "Ida", "F", {"Ida": 9, "Ida Rudd": 3}, (), 9)
    assert identify("Rudd", [[daughter, father]]).in_book == {"b": "Mr. Rudd"}


def talk(said, reply, confidence=0.98, partner="a man"):
    messages = [
        {"role": "user", "content": said, "name": partner},
        {"role": "assistant", "content": reply, "name": "Rudd", "confidence": confidence},
    ]
    return {"id": said + reply, "messages": messages}


def test_a_card_shows_only_tagged_speech_and_an_exclamation_is_no_name():
    guessed = talk("Well?", f"Good morning to you. {LONG}.", confidence=0.9)
    crowd = talk("Ida: Well?\n\nTom: Well?", "No.", partner="Ida and Tom")
    tagged = talk("Well?", "Man, I have often thought of you."), talk("Well?", "So it is.")
    made = Dossier([guessed, crowd, *tagged], []).card()
    assert made.first_mes == "Man, I have often thought of you."
    assert "morning" not in repr(made) and "Ida" not in made.mes_example


def test_a_card_says_how_they_differ_from_their_partners():
    rows = [talk(f"I don't have {n} boats.", f"Where are the {n} boats?") for n in range(40)]
    assert 'asks more questions, uses fewer contractions and says "I" less' in Dossier(rows, []).voice()
    assert "Compared" not in Dossier(rows[:5], []).voice()


def test_validation_is_whole_chapters_and_stays_out_of_the_card(make):
    make("--share", 0.2)
    train, val = read("out/train.jsonl"), read("out/val.jsonl")
    assert len(val) == 4 and not {row["chapter"] for row in train} & {row["chapter"] for row in val}
    assert not any(texts(row)[2][:60] in json.dumps(card(), ensure_ascii=False) for row in val)


def test_one_person_is_followed_across_books_and_a_namesake_is_not(make):
    Path("sequel.txt").write_text("Author: A. Fell" + chapters(5))
    Path("other.txt").write_text("Author: Tom Oak" + chapters(1))
    make(books=["weir.txt", "sequel.txt", "other.txt"])
    assert {row["source"] for row in scenes()} == {"weir.txt", "sequel.txt"}
    assert {"id": "other.txt", "reason": "character_absent", "step": "roleplay"} in read("out/dropped.jsonl")


def test_an_unknown_or_ambiguous_name_lists_the_cast(make):
    said = make(name="Holmes", status=1).stderr
    assert re.search(r"41  Rudd \(.*Silas Rudd", said) and re.search(r"2  Mrs. Rudd", said)
    Path("other.txt").write_text(chapters(9, "Peter Rudd"))
    said = make(name="Rudd", books=["weir.txt", "other.txt"], status=1).stderr
    assert "more than one person" in said and "18  Peter Rudd, in other.txt" in said
    assert not Path("out").exists()


def test_a_name_may_be_fuller_than_the_book_gives_but_not_another(make):
    make(name="Tom Marlow")
    assert card()["name"] == "Tom Marlow"
    assert "Nobody called" in make(name="Peter Rudd", status=1).stderr


def test_a_book_with_no_speakers_is_explained(make):
    Path("essay.txt").write_text("Hedges are of two kinds, and the second of them is the better.")
    assert "No speaker has a name" in make(books=["essay.txt"], status=1).stderr


def test_a_slur_is_in_no_row_and_no_card_unless_it_is_asked_for(make, monkeypatch):
    Path("terms.txt").write_text("blorp")
    monkeypatch.setattr(slurs, "TERMS", Path("terms.txt").resolve())
    Path("weir.txt").write_text(
        Path("weir.txt").read_text().replace("a puzzle", "a blorp").replace("oil", "blorp")
    )
    make()
    assert "blorp" not in json.dumps([scenes(), card()])
    make("--keep-slurs")
    assert "no blorp in it" in json.dumps(scenes()) and "a blorp" in card()["description"]


def test_corrections_to_the_cast_survive_reruns(make):
    make()
    make()
    cast = Path("out/cast.toml")
    cast.write_text(edited := cast.read_text().replace('name = "Mrs. Rudd"', 'name = "Hannah"'))
    for _ in range(2):
        make()
        assert texts(scenes()[1])[1].startswith("Hannah: You are late") and cast.read_text() == edited
    cast.unlink()
    make()
    assert "Hannah" not in cast.read_text() + Path("out/train.jsonl").read_text()


def test_a_second_edition_adds_no_rows(make):
    make()
    count = len(scenes())
    Path("copy.txt").write_text(Path("weir.txt").read_text() + "\n\nTHE END")
    make(books=["weir.txt", "copy.txt"])
    assert len(scenes()) == count


def test_the_card_quotes_the_book_and_greets_the_user(make):
    make("--share", 0)
    assert "Silas Rudd is a character in The Weir, by Ann Fell." in card()["description"]
    assert 'In the words of Marlow:\n"Silas Rudd was a tall, gaunt man' in card()["description"]
    assert card()["first_mes"].startswith("Good morning, {{user}}. Tell me")
    assert re.match(r"<START>\n\{\{user\}\}: .+\n\{\{char\}\}: ", card()["mes_example"])
    assert read_card(Path("out/card.png")) == read_card(Path("out/card.json"))


def test_convert_takes_the_card(make, cli):
    make()
    cli(
        "convert", write("in.jsonl", [chat("Hello.", "Well?")]), "-o", "chats.jsonl", "--card", "out/card.png"
    )
    assert texts(read("chats.jsonl")[0])[0].startswith("You are Silas Rudd.\n\nSilas Rudd is a character")


def test_a_picture_of_ones_own_carries_the_card(make):
    Image.new("RGB", (30, 30), "red").save("face.jpg")
    make("--picture", "face.jpg")
    with Image.open("out/card.png") as picture:
        assert picture.size == (400, 600) and picture.getpixel((9, 9))[0] > 240
    assert "not a picture" in make("--picture", "weir.txt", status=1).stderr


def test_a_models_summary_keeps_only_what_the_book_bears_out(make):
    drafted = (
        "Silas Rudd is tall and gaunt. He lives in London. He keeps bees and plays chess. "
        "He is a proud man who is never fond of a puzzle."
    )

    def script(request):
        asked = request["messages"][-1]["content"]
        return drafted if "Describe" in asked else "No" if "never" in asked else "Yes."

    with serve(script) as server:
        assert "dry run" in make(*server.flags, "--dry-run").stderr and not server.requests
        said = make(*server.flags).stderr
        make(*server.flags)
    assert len(server.requests) == 3
    assert "\n\nSilas Rudd is tall and gaunt.\n\n" in card()["description"]
    assert all(why in said for why in ("do not have “London”", "too little of it", "did not confirm"))


def test_a_useless_model_leaves_the_books_card(make):
    make()
    plain = card()
    with serve(lambda _: "As an assistant I cannot help with that.") as server:
        assert "no sentence that the books bear out" in make(*server.flags).stderr
    assert card() == plain


def test_sense_chooses_rows(make):
    everything = character("weir.txt", name="Silas Rudd", min_sense=0, workers=1)["roleplay"].rows()
    middle = sorted(row["sense"] for row in everything)[10]
    chosen = character("weir.txt", name="Silas Rudd", min_sense=middle, workers=1)["roleplay"]
    assert chosen.dropped["low_sense"] == 10 and min(row["sense"] for row in chosen.rows()) == middle


@pytest.mark.parametrize(
    "sentence, told",
    [
        ("I took my hat and left.", "Ida took her hat and left."),
        ("She gave me her hand.", "She gave Ida her hand."),
        ("She gave me her hand, and I kissed it.", None),
        ("Tom swore that I was Ida.", None),
        ("We found ourselves in our old lane.", "They found themselves in their old lane."),
        ("Tom and I shook hands, and I blamed myself.", "Tom and Ida shook hands, and she blamed herself."),
        ("The mine was shut.", "The mine was shut."),
        ("I remember that it rained.", None),
        ("You may guess that it rained.", None),
    ],
)
def test_narration_is_retold(sentence, told):
    assert retold(sentence, "Ida", "F") == told


@given(
    st.lists(
        st.sampled_from(["I went", "me", "my", "myself", "we", "us", "our", "he", "her", "and", "mine"])
    ),
    st.sampled_from(["F", "M", None]),
)
def test_no_first_person_is_left(parts, gender):
    assert not FIRST_PERSON.search(retold(" ".join(parts), "Ida", gender) or "")


@given(st.lists(st.sampled_from(["{", "{{", "}}", "user", "char", "roll:6", "<", "BOT>", "START>", "é"])))
def test_a_books_words_are_never_a_macro(parts):
    text = inert("".join(parts))
    assert fill_names(text, "Ida") == text and "<START>" not in text


def test_a_card_is_written_in_both_versions():
    written = Card("Zoë", description="“Tall.”", alternate_greetings=("Well?",))
    Path("card.png").write_bytes(card_png(written, Image.new("RGB", (1, 1))))
    with Image.open("card.png") as picture:
        second, third = (json.loads(base64.b64decode(picture.text[key])) for key in ("chara", "ccv3"))
    assert (second["spec"], second["spec_version"]) == ("chara_card_v2", "2.0")
    assert third == json.loads(card_json(written)) and third["spec"] == "chara_card_v3"
    assert third["data"] == second["data"] | {"group_only_greetings": []}
    assert read_card(Path("card.png")) == written
