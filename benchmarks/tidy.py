"""What `tidy` leaves alone and what it unwraps, and the speed of the `stories` recipe with it and without.

Usage: tidy.py DATA
"""

import gzip
import json
import random
import re
import sys
import tempfile
from pathlib import Path

from dumps import MB, REJOINDER, measure, passages, prose, write_dump
from tabulate import tabulate

import rejoinder

LINE_BREAK = re.compile(r"\S\n *\S")


def tidied(texts: list[str]) -> list[str]:
    """A text that is dropped comes out empty."""
    step = rejoinder.Tidy()
    made = (next(step.apply({"id": "", "content": text})) for text in texts)
    return [row["content"] if isinstance(row, dict) else "" for row in made]


def unchanged(texts: list[str]) -> str:
    return f"{sum(map(str.__eq__, texts, tidied(texts))):,} of {len(texts):,}"


def main(data: Path) -> None:
    files = (data / f"stories/{name}.jsonl.gz" for name in ("confederacy", "hanna", "psychdepth", "ttcw"))
    stories = [
        json.loads(line)["content"] for f in files for line in gzip.decompress(f.read_bytes()).splitlines()
    ]
    wrapped = list(passages(prose(data), 9_000, random.Random(0)))
    flat = ["\n\n".join(" ".join(part.split()) for part in text.split("\n\n")) for text in wrapped]
    before, after = (
        sum(len(LINE_BREAK.findall(text)) for text in each) for each in (wrapped, tidied(wrapped))
    )
    print(f"Unchanged: {unchanged(stories)} stories, {unchanged(flat)} passages without wraps")
    print(f"Joined: {before - after:,} of {before:,} line breaks within paragraphs")
    table = []
    for flags in ([], ["--tidy.when", "false"]):
        with tempfile.TemporaryDirectory() as scratch:
            write_dump(dump := Path(scratch, "dump.jsonl"), wrapped, 1_000 * MB)
            run = measure([*REJOINDER, "run", "stories", dump.name, "-o", "out", *flags], dump.parent)
            size = dump.stat().st_size / MB
        table.append(("without" if flags else "with tidy", size, run.seconds, size / run.cpu_seconds))
    print(tabulate(table, ["", "MB", "seconds", "MB a CPU second"], "github", ".1f"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
