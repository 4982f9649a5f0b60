from collections import Counter
from statistics import median

import pytest
from helpers import chat, read, write
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import rejoinder
from rejoinder import Alternate, Flatten, Select, Tag


def group(name, count, score=0.5, words=10, source="book", **tags):
    labels = {"score": score, "intents": [], "topics": [], "dialect": False} | tags
    return [
        chat(f"{name} {n}?", "so " * words, id=f"{name}{n}", source=source, **labels) for n in range(count)
    ]


def select(rows, **chosen):
    return rejoinder.run(Select(**chosen), write("pool.jsonl", rows), workers=1).results[-1]


def kinds(result):
    return Counter(row["id"].rstrip("0123456789") for row in result.rows())


def coverage(result, label):
    (row,) = (row for row in result.tables["Label coverage"] if row["label"] == label)
    return row["exists"], row["asked"], row["taken"]


def test_floors_bind_the_fill_and_never_a_quota():
    rare = group("rare", 5, score=0.1, words=1, dialect=True, intents=["greeting"])
    refused = group("poor", 3, score=0.2) + group("short", 3, words=2) + group("broad", 3, dialect=True)
    pool = refused + group("fair", 4) + group("good", 4, score=0.9) + rare
    result = select(pool, fill_to=10, min_score=0.4, min_reply_words=5)
    assert kinds(result) == {"fair": 1, "good": 4, "rare": 5}
    assert result.dropped == {"low_score": 3, "short_replies": 3, "dialect": 3, "surplus": 3}
    chosen = [row["id"] for row in result.rows()]
    assert chosen == [row["id"] for row in pool if row["id"] in chosen]


def test_quotas_are_honoured_beyond_the_total_and_a_shortfall_is_plain():
    pool = group("hello", 9, intents=["greeting"]) + group("ta", 2, intents=["thanks"])
    pool += group("ghost", 7, topics=["gothic"]) + group("coin", 7, topics=["money"]) + group("other", 5, 0.9)
    result = select(pool, fill_to=3, intent_quota=4, quota={"money": 1}, take_all="gothic,dreams")
    assert kinds(result) == {"hello": 4, "ta": 2, "ghost": 7, "coin": 1}
    assert [coverage(result, label) for label in ("greeting", "thanks", "gothic", "dreams")] == [
        (9, 4, 4),
        (2, 4, 2),
        (7, "all", 7),
        (0, "all", 0),
    ]
    assert "thanks 2 of 4" in result.findings[0].problem
    assert "dreams 0 of all" in result.findings[0].problem


def test_a_books_share_is_of_what_is_really_chosen():
    pool = group("big", 50, 0.9, source="a") + group("b", 6, source="b") + group("c", 6, source="c")
    result = select(pool, max_book_share=0.4)
    assert kinds(result) == {"big": 8, "b": 6, "c": 6}
    assert result.dropped == {"book_share": 42}
    with pytest.raises(rejoinder.RejoinderError, match=r"above 0\.33"):
        select(pool, max_book_share=0.2)


@pytest.mark.parametrize("aim", [6, 24])
def test_the_fill_aims_at_a_median(aim):
    pool = [row for words in range(1, 31) for row in group(f"w{words}x", 4, 1 - words / 40, words)]
    rows = list(select(pool, fill_to=30, reply_median=aim).rows())
    assert len(rows) == 30
    lengths = [len(row["messages"][1]["content"].split()) for row in rows]
    assert abs(median(lengths) - aim) <= 1


def test_the_fill_says_when_it_ends_early_for_the_median():
    result = select(group("short", 20, words=2) + group("long", 3, words=30), reply_median=20, intent_quota=0)
    assert "The fill ended at 7 rows" in result.findings[0].problem


def trained(rows, **chosen):
    steps = [Tag(), Select(fill_to=0, **chosen), Alternate()]
    return list(rejoinder.run(steps, write("pool.jsonl", rows), workers=1).rows())


def answered(rows):
    return {m["content"] for row in rows for m in row["messages"] if m["role"] == "user"}


def test_a_row_is_turned_round_so_that_the_model_answers():
    (row,) = trained([chat("Here it is.", "Thank you!", "You are welcome to it.", id="a")])
    assert row["messages"] == chat("Thank you!", "You are welcome to it.")["messages"]
    assert (row["id"], row["matches"][0]["turn"], row["matches"][0]["role"]) == ("a", 0, "user")


def test_a_character_with_a_card_is_never_turned_round():
    row = chat("Here it is.", "Thank you!", "You are welcome to it.")
    row["messages"].insert(0, {"role": "system", "content": "You are Anne."})
    assert trained([row]) == []


PHRASES = ["Thank you!", "What is the matter?", "Where have you been?", "It may be so."]
UPTAKE = "My pleasure, I think."  # which answers each of them


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(PHRASES), min_size=2, max_size=6))
def test_every_intent_that_has_an_answer_is_answered_by_the_model(texts):
    rows = trained([chat(*(f"{UPTAKE} {text}" for text in texts), id="a")])
    asked = {text.removeprefix(f"{UPTAKE} ") for text in answered(rows)}
    assert asked - {PHRASES[-1]} == set(texts[:-1]) - {PHRASES[-1]}
    assert len({row["id"] for row in rows}) == len(rows)


def test_the_command_prints_coverage_and_explains_mistakes(cli):
    write("pool.jsonl", group("hello", 3, intents=["greeting"]))
    shown = cli("select", "pool.jsonl", "-o", "out.jsonl", "--quota", "greeting=2", "--fill-to", 0).stderr
    assert "greeting intent 3 2 2" in " ".join(shown.split())
    assert len(read("out.jsonl")) == 2
    assert 'Did you mean "gothic"' in cli("select", "pool.jsonl", "--take-all", "gothik", status=1).stderr
    write("pool.jsonl", group("good", 1) + group("odd", 1, score="high"))
    assert '"odd0", "score" must be a number' in cli("select", "pool.jsonl", status=1).stderr


def test_flatten_writes_speech_as_a_novel_would():
    (row,) = Flatten().apply(chat("He said “go”.", "Yes.\n\nI went.", id="a"))
    text = "“He said ‘go’.”\n\n“Yes.\n\n“I went.”"
    assert row == {"id": "a", "title": "", "content": text, "form": "exchanges"}


def spoken(name, user, assistant, author):
    (row,) = group(name, 1, author=author)
    row["messages"] = chat("One?", "Two.", "Three?", "Four.")["messages"]
    for message, (speaker, gender) in zip(row["messages"], [user, assistant] * 2, strict=True):
        message |= {"name": speaker, "gender": gender}
    return row


@pytest.mark.parametrize(
    ("assistant", "chosen"),
    [
        ("women", ["Mrs. Ash", "Edith"]),
        ("Sherlock Quill", ["Quill"]),
        ("Mrs. Ash,Edith", ["Mrs. Ash", "Edith"]),
        ("men,author:Thorne", ["Ash"]),
    ],
)
def test_the_user_chooses_who_the_assistant_is(assistant, chosen):
    pool = [
        spoken("a", ("Mrs. Ash", "F"), ("Quill", "M"), "Anne Lee"),
        spoken("b", ("Ash", "M"), ("Edith", "F"), "H. Thorne"),
    ]
    rows = select(pool, assistant=assistant).rows()
    assert [{m["name"] for m in row["messages"] if m["role"] == "assistant"} for row in rows] == [
        {name} for name in chosen
    ]


def test_an_assistant_who_is_nobody_is_explained(cli):
    write("in.jsonl", group("a", 2))
    assert "Nobody" in cli("select", "in.jsonl", "--assistant", "Nobody", status=1).stderr
    assert "author:NAME" in cli("select", "in.jsonl", "--assistant", "writer:Lee", status=1).stderr


def test_a_short_set_is_not_padded_and_says_why():
    result = select(group("good", 2, 0.9) + group("poor", 5, 0.2), min_score=0.5, intent_quota=0)
    assert kinds(result) == {"good": 2}
    assert "Only 2 rows" in result.findings[0].problem and "5 low_score" in result.findings[0].problem
