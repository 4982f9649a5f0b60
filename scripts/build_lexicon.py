"""Rebuild the word list that mends and scores OCR, from a folder of proofread public-domain books.

Usage: python scripts/build_lexicon.py FOLDER

A word is listed if two English books have it. So is a pair such as "in to" that could be taken for
one word split in two.
"""

import gzip
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

from rejoinder.formats.prose import read_prose
from rejoinder.pipeline.sources.books.book import read_book
from rejoinder.pipeline.sources.books.editions.spelling import LEXICON, WORD


def phrases(path: Path) -> list[list[str]]:
    """The runs of words between punctuation marks, or none if the book is scanned or not English."""
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        book = read_book({"content": read_prose(file)})
    text = book.clean(0, len(book.text)).lower().replace("’", "'")
    if book.form == "ocr" or text.count(" the ") < len(text) / 400:
        return []
    runs, end = [], 0
    for word in WORD.finditer(text):
        if text[end : word.start()] != " " or not runs:
            runs.append([])
        runs[-1].append(word[0])
        end = word.end()
    return runs


def main(folder: Path) -> None:
    books, pairs = Counter(), Counter()
    for path in sorted(folder.glob("*.txt*")):
        runs = phrases(path)
        books.update({word for run in runs for word in run})
        pairs.update({pair for run in runs for pair in pairwise(run)})
    words = {word for word, count in books.items() if count > 1 and not word.endswith("'s")}
    apart = {f"{a} {b}" for (a, b), count in pairs.items() if count > 1 and a + b in words}
    LEXICON.write_text("".join(f"{entry}\n" for entry in sorted(words | apart)), encoding="utf-8")
    print(f"{len(words)} words and {len(apart)} pairs")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
