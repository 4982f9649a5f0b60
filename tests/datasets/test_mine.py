from itertools import pairwise
from pathlib import Path

from helpers import chat, read, write
from hypothesis import given
from hypothesis import strategies as st

from rejoinder.pipeline.datasets.tagging.windows import Windows

PLAIN, THANKS, GHOST, HAUNT = "By no means.", "Thank you!", "I saw a ghost.", "It is haunted."
BOOK = """
The two of them met at the gate.

“The gate sticks,” said Anne.

“I will lift it,” said Edith.

“Thank you, Edith!” said Anne.

“It was no trouble,” said Edith.
"""


def talk(*texts, damaged=(), name="a"):
    row = chat(*texts, id=name, source="book.txt")
    for n, message in enumerate(row["messages"]):
        message |= {"start": n + 100 * len(name), "damage": 0.5 if n in damaged else 0}
    return row


def windows(row, **settings):
    return [item for item in Windows(**settings).apply(row) if isinstance(item, dict)]


def places(row):
    return [message["start"] - 100 for message in row["messages"]]


def test_a_window_is_trimmed_to_the_clean_run_and_the_model_answers_the_hit():
    (window,) = windows(talk(*[PLAIN] * 3, THANKS, *[PLAIN] * 5, damaged=[1]), context=3)
    assert places(window) == [2, 3, 4, 5, 6]
    (match,) = window["matches"]
    assert window["messages"][match["turn"]]["content"] == THANKS
    assert window["messages"][match["turn"]]["role"] == match["role"] == "user"


def test_an_intent_needs_a_clean_answer():
    (drop,) = Windows().apply(talk(PLAIN, THANKS, PLAIN, damaged=[2]))
    assert drop.reason == "no_clean_exchange"


def test_windows_that_overlap_are_merged():
    row = talk(THANKS, PLAIN, PLAIN, PLAIN, GHOST, HAUNT, PLAIN)
    assert list(map(places, windows(row, context=1))) == [[0, 1], [3, 4, 5, 6]]
    assert list(map(places, windows(row, context=2))) == [list(range(7))]
    assert list(map(places, windows(row, context=0, labels="gothic"))) == [[4, 5]]


@given(
    st.lists(st.sampled_from([PLAIN, PLAIN, THANKS, GHOST, HAUNT]), min_size=2, max_size=14),
    st.sets(st.integers(0, 13), max_size=4),
    st.integers(0, 4),
    st.integers(1, 4),
)
def test_a_wider_context_never_yields_fewer_hits(texts, damaged, context, more):
    def hits(found):
        return {(m["label"], places(row)[m["turn"]]) for row in found for m in row["matches"]}

    narrow, wide = (windows(talk(*texts, damaged=damaged), context=n) for n in (context, context + more))
    assert hits(narrow) <= hits(wide)
    turns = [place for row in wide for place in places(row)]
    assert len(turns) == len(set(turns))
    assert damaged.isdisjoint(turns)
    assert all(second == first + 1 for row in wide for first, second in pairwise(places(row)))


def test_mine_reads_books(cli):
    Path("book.txt").write_text(BOOK, encoding="utf-8")
    cli("mine", "book.txt", "-o", "out", "--context", 0)
    (row,) = read("out/review.jsonl")
    assert [message["content"] for message in row["messages"]] == ["Thank you, Edith!", "It was no trouble."]


def test_the_pool_for_review_is_balanced_and_apart_from_the_rest(cli):
    rows = [talk(THANKS, f"Not at all. It cost me {n} minutes.", name="t" * n) for n in range(1, 6)]
    rows += [talk(GHOST, HAUNT, name="g" * n) for n in range(6, 10)]
    write("in.jsonl", rows)
    cli(
        "mine", "in.jsonl", "-o", "m.jsonl", "--labels", "thanks", "--review-quota", 2, "--take-all", "gothic"
    )
    assert [row["chosen_by"] for row in read("m.review.jsonl")] == ["thanks"] * 2 + ["gothic"] * 4
    assert [row["intents"] for row in read("m.jsonl")] == [["thanks"]] * 3


def test_a_misspelt_label_is_refused(cli):
    write("in.jsonl", [talk(THANKS, PLAIN)])
    assert (
        'Did you mean "gothic"' in cli("mine", "in.jsonl", "-o", "out", "--labels", "gothik", status=1).stderr
    )
