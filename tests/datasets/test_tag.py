from pathlib import Path

import pytest
from helpers import chat, read, write
from hypothesis import given
from hypothesis import strategies as st

import rejoinder
from rejoinder.pipeline.datasets.tagging.lexicon import wordings
from rejoinder.pipeline.datasets.tagging.tag import Tag

FILLER = "We walked on down the lane together and said very little to one another. "


def tags(*texts, **settings):
    row, *_ = Tag(**settings).apply(chat(*texts, id="a", source="s"))
    return row


@pytest.mark.parametrize(
    ("said", "intents"),
    [
        ("Good morning, Mrs. Thorne!", ["greeting"]),
        ("Oh, good evening Mr Quill. How are you to-day?", ["greeting", "how_are_you"]),
        ("hello there", ["greeting"]),
        ("That is all I have to say. Good morning.", []),
        ("I wish you good morning, sir.", ["farewell"]),
        ("It was a good evening’s sport.", []),
        ("Well, good-night, Harriet.", ["farewell"]),
        ("How do you do that?", []),
        ("Thank you for bringing the lantern.", ["thanks"]),
        ("No, thank you.", []),
        ("She is with friends--thank you.", []),
        ("He took it, said thank you, and left.", []),
        ("Thank you. " + FILLER * 2, []),
        ("I’m so tired!", ["feeling_bad"]),
        ("I am tired of your excuses.", []),
        ("Poor little thing!", ["sympathy"]),
        ("Why, Tom, what’s the matter?", ["whats_the_matter"]),
        ("What is the matter with my hat?", []),
        ("A fine day, sir.", ["small_talk"]),
        ("And where have you been all this time?", ["where_been"]),
    ],
)
def test_an_intent_must_be_the_point_of_its_turn(said, intents):
    assert tags(said, said)["intents"] == intents


@pytest.mark.parametrize(
    ("said", "taken_up", "passed_over"),
    [
        ("Good evening, William.", "And to you, sir.", "You are not going into the church?"),
        ("Thank you for the lantern.", "Oh, not at all.", "Where is your brother?"),
        ("How are you?", "Pretty well, for my age.", "Here is my daughter."),
        ("Good-night!", "Good-night, and God bless you.", "Who left this window open?"),
    ],
)
def test_an_intent_counts_only_if_the_next_turn_takes_it_up(said, taken_up, passed_over):
    assert len(tags(said, taken_up)["intents"]) == 1
    assert tags(said, passed_over)["intents"] == tags("Well?", said)["intents"] == []


def test_each_reply_has_its_sense_and_the_row_their_mean():
    row = tags(
        "Why did you sell the horse?", "Because he was lame.", "Who bought him?", "Add two eggs and stir."
    )
    none, real, _, stray = (message.get("sense") for message in row["messages"])
    assert none is None and real > 0.5 > stray
    assert row["sense"] == pytest.approx((real + stray) / 2, abs=1e-4)
    assert list(Tag().apply(row)) == [row]


def test_good_morning_late_in_a_conversation_is_no_greeting():
    assert tags("Is it done?", "It is.", "Good morning, sir.", "Good morning.")["intents"] == []


def test_a_match_names_its_turn_and_speaker():
    row = chat("Here is your book.", "Thank you, Anne!", "Not at all.", id="a")
    row["messages"][1]["name"] = "Edith"
    row["messages"].insert(0, {"role": "system", "content": "Good morning."})
    (tagged,) = Tag().apply(row)
    assert tagged["matches"] == [
        {
            "label": "thanks",
            "kind": "intent",
            "turn": 2,
            "role": "assistant",
            "name": "Edith",
            "text": "Thank you",
        }
    ]


@pytest.mark.parametrize(
    ("said", "reply", "topics"),
    [
        ("The mill is haunted.", "By whose ghost?", ["gothic"]),
        ("A ghost! Ghosts!", "A ghostly ghost’s ghost.", []),
        ("She had the ghost of a smile.", "It haunts me.", []),
        ("He died at noon.", "Dead! What a death!", []),
        ("He died at noon.", "When is the funeral?", ["death"]),
        ("They are of the middle class.", "So they are.", []),
        ("You look like a ghost.", "The thought haunts me.", []),
        ("I cannot sleep.", "Then stay awake.", []),
        ("The mill is haunted. " + FILLER * 4, "By whose ghost?", []),
    ],
)
def test_a_topic_needs_two_distinct_terms_close_together(said, reply, topics):
    assert tags(said, reply)["topics"] == topics


def test_dialect_is_flagged_and_lowers_the_score():
    plain = tags("Where are you going?", "I am going to the house, and nothing will stop me.")
    broad = tags("Where are you going?", "I am goin’ to the ’ouse, an’ nowt will stop me.")
    quoted = tags("What did he say?", "He said ‘come in’ and ‘all is well’, and I didn’t.")
    assert [row["dialect"] for row in (plain, broad, quoted)] == [False, True, False]
    assert broad["score"] < plain["score"]


def test_a_real_answer_outscores_a_stray_one():
    said = "Why did you sell the horse?"
    assert tags(said, "Because the horse was lame.")["score"] > tags(said, "Yes, she will come.")["score"]


def test_stray_names_rare_words_and_damage_are_parts_of_the_score():
    row = chat("Did you see Brindlewick, Ottoline?", "Only his zibbeline.", id="a")
    row["messages"][1] |= {"name": "Ottoline", "damage": 0.3}
    (tagged,) = Tag().apply(row)
    parts = tagged["score_parts"]
    assert (parts["names"], parts["rare"], parts["damage"]) == (0.125, 0.125, pytest.approx(0.112, abs=0.002))
    assert tagged["score"] == pytest.approx(parts["answers"] * parts["stands_alone"], abs=0.002)


@given(
    st.lists(st.text() | st.sampled_from(["Thank you", "'", "ghost, haunt", ". "]), min_size=1, max_size=4)
)
def test_any_text_gets_a_score_and_is_left_as_it_was(texts):
    row = tags(*texts)
    assert 0 <= row["score"] <= 1
    assert [message["content"] for message in row["messages"]] == texts


def test_the_command_drops_nothing(cli):
    write("in.jsonl", [chat("Good morning!", "And to you.", id="a", mine=1), chat("Alone.", id="b")])
    cli("tag", "in.jsonl", "-o", "out.jsonl")
    assert [(row["id"], row["intents"], row.get("mine")) for row in read("out.jsonl")] == [
        ("a", ["greeting"], 1),
        ("b", [], None),
    ]


OWN = """
[intents.greeting]
phrases = ["ahoy [there]"]
[topics.sea]
terms = ["sail", "sailing", "anchor", "main mast"]
"""


def test_a_lexicon_extends_the_built_in_one():
    Path("own.toml").write_text(OWN, encoding="utf-16")
    own = {"lexicon": "own.toml"}
    assert tags("Ahoy there!", "Thank you.", "Not at all.", **own)["intents"] == ["greeting", "thanks"]
    assert tags("We sailed.", "Past the main-masts?", **own)["topics"] == ["sea"]
    assert tags("We sailed.", "Sailing, were you?", **own)["topics"] == []


def test_a_lexicon_replaces_the_built_in_one_and_an_edit_is_noticed():
    write("in.jsonl", [chat("Ahoy!", "Thank you.", "Not at all.")])
    found = []
    for start in ("", "replace = true"):
        Path("own.toml").write_text(start + OWN)
        found += [row["intents"] for row in rejoinder.run(Tag(lexicon="own.toml"), "in.jsonl").rows()]
    assert found == [["greeting", "thanks"], ["greeting"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[topics.sea]\nterm = ['a']", 'Did you mean "terms"'),
        ("[topics]\nsea = ['a']", "as a section [topics.sea]"),
        ("[topics.Sea]\nterms = ['a']", "snake_case"),
        ("[topics.sea]\nterms = 'a'", "topics.sea.terms"),
        ("[topics.sea]\nterms = ['(a|b']", "do not match"),
        ("[topics.sea]\nterms = ['[a]']", "cannot be left out"),
        (f"[topics.sea]\nterms = ['{'(a|b)' * 40}']", "too many choices"),
        ("[topics.thanks]\nterms = ['a']", "both an intent and a topic"),
        ("version = 2", "Upgrade"),
    ],
)
def test_a_faulty_lexicon_is_explained(cli, text, message):
    Path("own.toml").write_text(text)
    write("in.jsonl", [chat("A", "B")])
    assert message in cli("tag", "in.jsonl", "--lexicon", "own.toml", status=1).stderr


def test_choices_nest():
    assert {" ".join(text.split()) for text in wordings("[a [very]] good (day|night)")} == {
        f"{start}good {end}" for start in ("", "a ", "a very ") for end in ("day", "night")
    }


@pytest.mark.parametrize(
    ("said", "intents"),
    [
        ("What a fine evening it is, though, after the rain!", ["small_talk"]),
        ("I am cold, and tired, and perfectly miserable.", ["feeling_bad"]),
        ("Well, Tom! How do you get on?", ["how_are_you"]),
        ("Sit down. I am delighted to see you.", ["greeting"]),
        ("Sit down. Good morning.", []),
        ("How do you get on with him?", []),
    ],
)
def test_plain_cases_are_found_late_in_a_conversation(said, intents):
    (row,) = Tag().apply(chat("Yes.", "No.", said, said))
    assert row["intents"] == intents
