"""How well and how fast quotations are found in each convention, beside pairing marks by pattern.

Usage: python benchmarks/quotations.py DATA

Each figure is an F1 over words: a word is right if it lies in a quotation in both of two texts.
The second text is an edition in double quotes, or the original of a book retyped in other marks.
Kinds are measured against the speech that the Project Dialogism Novel Corpus labels.
"""

import ast
import csv
import gzip
import io
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from tabulate import tabulate

from rejoinder.formats.prose import read_prose
from rejoinder.pipeline.sources.books.book import read_book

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


def read(path: Path) -> str:
    with gzip.open(path) as file:
        return read_prose(file).replace("\r\n", "\n")


def ours(text: str) -> list[tuple[int, int]]:
    return [(quotation.start, quotation.end) for quotation in read_book({"content": text}).quotations]


def body(path: Path) -> str:
    book = read_book({"content": read(path)})
    return "\n\n".join(book.text[p.start : p.end] for p in book.paragraphs).replace("\x1f", "")


def accuracy(texts: list[str], name: str) -> list[object]:
    retype, pattern = CONVENTIONS[name]
    if name == "dash":  # a dash can only open a paragraph
        texts = ["\n\n".join(p for p in text.split("\n\n") if p[0] == "“" or "“" not in p) for text in texts]
    counts, seconds = Counter(), 0.0
    for original in texts:
        text, truth = retype(original), words_in(original, by_pattern(original, QUOTED))
        began = time.process_time()
        quoted = ours(text)
        seconds += time.process_time() - began
        for who, spans in (("ours", quoted), ("pattern", by_pattern(text, pattern))):
            found = words_in(text, spans)
            counts[who, "both"] += 2 * len(found & truth)
            counts[who, "all"] += len(found) + len(truth)
    scores = [counts[who, "both"] / counts[who, "all"] for who in ("ours", "pattern")]
    return [name, *scores, sum(map(len, texts)) / MB / seconds]


def quoted_runs(text: str, spans: list[tuple[int, int]]) -> dict[tuple[str, ...], bool]:
    """Editions are aligned by runs of five words that occur once. Is the middle word quoted?"""
    inside, words = words_in(text, spans), list(re.finditer(r"[^\W_]+", text))
    runs = [tuple(word[0].lower() for word in words[at : at + 5]) for at in range(len(words) - 4)]
    uses = Counter(runs)
    return {run: words[at + 2].start() in inside for at, run in enumerate(runs) if uses[run] == 1}


def against_edition(path: Path, twin: Path) -> list[object]:
    text, other = read(path), read(twin)
    found = quoted_runs(text, ours(text))
    truth = quoted_runs(other, by_pattern(other, QUOTED + r'|"[^"]*(?:"|\Z)'))
    shared = [(found[run], truth[run]) for run in found.keys() & truth.keys()]
    return [path.name, 2 * sum(map(all, shared)) / sum(map(sum, shared))]


def kinds(folder: Path) -> list[list[object]]:
    counts = Counter()
    for novel in sorted(path for path in folder.iterdir() if path.is_dir()):
        text = read(novel / "novel_text.txt.gz")
        labelled = bytearray(len(text))
        for row in csv.DictReader(io.StringIO(read(novel / "quotation_info.csv.gz"))):
            for start, end in ast.literal_eval(row["quoteByteSpans"]):
                labelled[start:end] = b"\1" * (end - start)
        for quotation in read_book({"content": text}).quotations:
            counts[quotation.kind, labelled[sum(quotation.inner) // 2]] += 1
    return [[kind, counts[kind, 1], counts[kind, 0]] for kind in sorted({kind for kind, _ in counts})]


def growth(name: str, piece: str) -> list[object]:
    seconds = []
    for size in (2 * MB, 20 * MB):
        began = time.process_time()
        read_book({"content": piece * int(size / len(piece))})
        seconds.append(time.process_time() - began)
    return [name, *seconds]


def main(data: Path) -> None:
    with (data / "editions/index.tsv").open() as index:
        editions = [row for row in csv.DictReader(index, delimiter="\t") if row["file"].endswith(".txt.gz")]
    pairs = [(data / row["twin"], data / "editions" / row["file"]) for row in editions]
    pairs.append((data / "ocr/godolphin00lyttrich_djvu.txt.gz", data / "ocr/7756-godolphin.txt.gz"))
    print(tabulate([against_edition(*pair) for pair in pairs], ["book", "F1"], floatfmt=".4f"), end="\n\n")
    print(tabulate(kinds(data / "pdnc"), ["kind", "labelled as speech", "not labelled"]), end="\n\n")
    texts = [body(next((data / "books").glob(f"{number}-*"))) for number in BOOKS]
    rows = [accuracy(texts, name) for name in CONVENTIONS]
    print(tabulate(rows, ["convention", "F1", "F1 by pattern", "MB/s"], floatfmt=("", ".4f", ".4f", ".1f")))
    flat = " ".join(texts[-1].split())
    rows = [growth("one paragraph", flat), growth("no closing marks", texts[-1].replace("”", ""))]
    print("", tabulate(rows, ["CPU seconds", "2 MB", "20 MB"], floatfmt=".1f"), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
