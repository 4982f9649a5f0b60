"""Books as running text."""

from pathlib import Path

from helpers import read

import rejoinder
from rejoinder.measures.screening import slurs

BOOK = """The Project Gutenberg eBook of The Ferry

*** START OF THE PROJECT GUTENBERG EBOOK THE FERRY ***

CHAPTER I

The rain fell on the
roofs _all_ day.

“Is it far?” asked Ida.

CHAPTER II

They set out.

*** END OF THE PROJECT GUTENBERG EBOOK THE FERRY ***

The licence.
"""


def test_passages_are_clean_paragraphs_of_one_chapter(cli):
    Path("ferry.txt").write_text(BOOK)
    cli("narrative", "ferry.txt", "-o", "text.jsonl")
    rows = read("text.jsonl")
    assert [row["content"] for row in rows] == [
        "The rain fell on the roofs all day.\n\n“Is it far?” asked Ida.",
        "They set out.",
    ]
    assert [row["id"] for row in rows] == [
        f"ferry.txt:{BOOK.index(words)}" for words in ("The rain", "They set")
    ]
    assert {(row["source"], row["form"]) for row in rows} == {("ferry.txt", "prose")}


def test_a_long_chapter_is_cut_between_paragraphs(cli):
    Path("ferry.txt").write_text(BOOK)
    cli("narrative", "ferry.txt", "-o", "text.jsonl", "--passage-chars", 10)
    assert [row["content"][:8] for row in read("text.jsonl")] == ["The rain", "“Is it f", "They set"]


def test_a_passage_with_a_slur_is_dropped_unless_it_is_asked_for(monkeypatch):
    Path("terms.txt").write_text("roof\n")
    monkeypatch.setattr(slurs, "TERMS", Path("terms.txt").resolve())
    Path("ferry.txt").write_text(BOOK, encoding="utf-8")
    for keep, dropped in ((False, {"slur": 1}), (True, {})):
        done = rejoinder.run(rejoinder.Narrative(keep_slurs=keep), "ferry.txt", workers=1)
        assert done["narrative"].dropped == dropped
