"""How well and how fast quotations are found in each convention, beside pairing marks by pattern.

Usage: python benchmarks/quotations.py DATA

Books in curly double quotes, where the truth is plain, are retyped in the other conventions. A word
counts as found if it lies in a quotation in both the retyped book and the original.
"""

import gzip
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from tabulate import tabulate

from rejoinder.books.book import read_book
from rejoinder.formats.prose import read_prose

BOOKS = ("76", "155", "209", "394", "2814", "2852", "3292", "4047")
PARAGRAPH = re.compile(r"(?s).+?(?:\n\s*\n|\Z)")
QUOTED = r"“[^”]*(?:”|\Z)"
NESTED = re.compile(r"(?<!\w)['‘]((?:[^'‘’“”]|(?<=\w)['’](?=\w)){1,300}?(?:[,.?!]|[^\Wsn]))['’](?!\w)")
MB = 1e6


def retyped(marks: str) -> Callable[[str], str]:
    """`marks` are the outer pair, the inner pair and the apostrophe."""

    def retype(text: str) -> str:
        text = NESTED.sub("\1\\1\2", text)
        return text.translate(str.maketrans("“”\1\2’'", marks + marks[-1]))

    return retype


def dashed(text: str) -> str:
    return re.sub("[“”]", " ", re.sub(r"(?<=\n\n)“", "—", text))


CONVENTIONS = {
    "double, straight": (retyped("\"\"'''"), r'"[^"]*(?:"|\Z)'),
    "single, curly": (retyped("‘’“”’"), r"(?s)‘.*?(?:’(?!\w)|\Z)"),
    "single, straight": (retyped("''\"\"'"), r"(?s)(?<!\w)'.*?(?:'(?!\w)|\Z)"),
    "backtick": (retyped("`'\"\"'"), r"(?s)`.*?(?:'(?!\w)|\Z)"),
    "German": (retyped("„“‚‘’"), r"„[^“]*(?:“|\Z)"),
    "dash": (dashed, r"(?s)(?<=\n\n)—.*"),
}


def by_pattern(text: str, pattern: str) -> list[tuple[int, int]]:
    quoted = re.compile(pattern)
    return [
        found.span() for block in PARAGRAPH.finditer(text) for found in quoted.finditer(text, *block.span())
    ]


def words_in(text: str, spans: Iterable[tuple[int, int]]) -> set[int]:
    word = re.compile(r"[^\W_]+")
    return {found.start() for span in spans for found in word.finditer(text, *span)}


def body(path: Path) -> str:
    with gzip.open(path) as file:
        book = read_book({"content": read_prose(file).replace("\r\n", "\n")})
    return "\n\n".join(book.text[p.start : p.end] for p in book.paragraphs).replace("\x1f", "")


def accuracy(texts: list[str], name: str) -> list[object]:
    retype, pattern = CONVENTIONS[name]
    if name == "dash":  # a dash can only open a paragraph
        texts = ["\n\n".join(p for p in text.split("\n\n") if p[0] == "“" or "“" not in p) for text in texts]
    counts, seconds = Counter(), 0.0
    for original in texts:
        text, truth = retype(original), words_in(original, by_pattern(original, QUOTED))
        began = time.process_time()
        ours = [(quotation.start, quotation.end) for quotation in read_book({"content": text}).quotations]
        seconds += time.process_time() - began
        for who, spans in (("ours", ours), ("pattern", by_pattern(text, pattern))):
            found = words_in(text, spans)
            counts[who, "both"] += 2 * len(found & truth)
            counts[who, "all"] += len(found) + len(truth)
    scores = [counts[who, "both"] / counts[who, "all"] for who in ("ours", "pattern")]
    return [name, *scores, sum(map(len, texts)) / MB / seconds]


def growth(name: str, piece: str) -> list[object]:
    seconds = []
    for size in (2 * MB, 20 * MB):
        began = time.process_time()
        read_book({"content": piece * int(size / len(piece))})
        seconds.append(time.process_time() - began)
    return [name, *seconds]


def main(data: Path) -> None:
    texts = [body(next((data / "books").glob(f"{number}-*"))) for number in BOOKS]
    rows = [accuracy(texts, name) for name in CONVENTIONS]
    print(tabulate(rows, ["convention", "F1", "F1 by pattern", "MB/s"], floatfmt=("", ".4f", ".4f", ".1f")))
    flat = " ".join(texts[-1].split())
    rows = [growth("one paragraph", flat), growth("no closing marks", texts[-1].replace("”", ""))]
    print("", tabulate(rows, ["CPU seconds", "2 MB", "20 MB"], floatfmt=".1f"), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
