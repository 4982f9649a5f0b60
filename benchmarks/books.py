"""The speed of `extract` on one core, beside an extractor that alternates paragraphs.

Usage: books.py DATA [MB]      (the size of the largest awkward file; by default 20)

The second table shows that time grows no faster than length, on files made to be awkward.
"""

import gzip
import io
import random
import re
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tabulate import tabulate

from rejoinder import Extract
from rejoinder.formats.prose import read_prose
from rejoinder.pipeline.sources.books.book import read_book

MB = 1_000_000
QUOTED = re.compile(r'["“]([^"“”]+)["”]')


def alternating(text: str) -> list[list[str]]:
    """The usual way: a paragraph's double-quoted text is a turn, and narration ends the talk."""
    conversations, gap = [[]], 0
    for paragraph in re.split(r"\n\s*\n", text):
        if not (speeches := QUOTED.findall(paragraph)):
            gap += len(paragraph)
            continue
        if gap > 150:
            conversations.append([])
        conversations[-1].append(" ".join(speeches))
        gap = 0
    return [turns for turns in conversations if len(turns) >= 2]


def extracted(text: str, tier: str = "best") -> list[dict]:
    made = Extract(speakers=tier).apply({"id": "", "source": "", "content": text})
    return [row for row in made if isinstance(row, dict)]


def timed(extract: Callable[[str], object], texts: list[str]) -> tuple[float, list]:
    start = time.process_time()
    results = list(map(extract, texts))
    return time.process_time() - start, results


def crowd(size: int) -> str:
    """One scene, in which each speech has a new speaker of the same family."""
    rng = random.Random(0)
    names = ("".join(rng.choices("abcdefghijklmnop", k=6)).title() for _ in range(size // 50))
    return "".join(f"“It is the way of it,” said Miss {name} Hale.\n\n" for name in names)


def awkward(novel: str, size: int) -> dict[str, str]:
    text = (novel * (size // len(novel) + 1))[:size]
    return {
        "a novel, repeated": text,
        "one paragraph": " ".join(text.split()),
        "no closing marks": text.replace("”", ""),
        "one paragraph, no closing marks": " ".join(text.replace("”", "").split()),
        "a new speaker in each line": crowd(size),
    }


def main(data: Path, size: int) -> None:
    texts = [
        read_prose(io.BytesIO(gzip.decompress(path.read_bytes())))
        for path in sorted((data / "books").glob("*.txt.gz"))
    ]
    megabytes, rows = sum(map(len, texts)) / MB, []
    tiers = {f"extract --speakers {tier}": partial(extracted, tier=tier) for tier in ("rules", "best")}
    for name, extract in {"alternating paragraphs": alternating, **tiers}.items():
        seconds, results = timed(extract, texts)
        heard = sum(len(conversations) >= 20 for conversations in results)
        rows.append([name, megabytes / seconds, sum(map(len, results)), f"{heard} of {len(texts)}"])
    print(tabulate(rows, ["", "MB a CPU-second", "conversations", "books with 20 or more"], floatfmt=".2f"))

    book = read_book({"content": max(texts, key=lambda text: text.count("”"))})
    novel = book.text[book.paragraphs[0].start : book.paragraphs[-1].end]
    small, large = awkward(novel, size // 10), awkward(novel, size)
    rows = [[name, *(timed(extracted, [files[name]])[0] for files in (small, large))] for name in small]
    print(
        "\n" + tabulate(rows, ["CPU-seconds", f"{size / MB / 10:g} MB", f"{size / MB:g} MB"], floatfmt=".2f")
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(float(sys.argv[2] if sys.argv[2:] else 20) * MB))
