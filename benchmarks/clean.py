"""`clean` end to end, on stories averaging 25 KB of which 5% are near duplicates, beside a plain script.

Usage: clean.py DATA [MB]      (by default 200; run it with the Python of a core install)

The script identifies each story's language, counts its tokens and drops exact duplicates, on one
core. It has no screen, and its all-pairs step is estimated from a sample of pairs.
"""

import json
import random
import sys
import tempfile
import time
from importlib.metadata import version
from itertools import islice
from pathlib import Path

import py3langid
from dumps import GPT2_LIMIT, MB, REJOINDER, THRESHOLD, ids, measure, patchwork, prose, write_dump
from rapidfuzz import fuzz
from tabulate import tabulate

from rejoinder.formats.tokenizer import load_tokenizer

SAMPLE = 200


def script_seconds(dump: Path, rows: int) -> tuple[float, float]:
    """For the stages that treat rows alone, and for all pairs, scaled up from a sample."""
    tokenizer, seen = load_tokenizer(GPT2_LIMIT[1]), {}
    py3langid.classify("loads the model")
    start = time.process_time()
    with dump.open() as file:
        for row in map(json.loads, islice(file, SAMPLE)):
            if py3langid.classify(row["text"])[0] == "en" and tokenizer.count(row["text"]) <= 16_384:
                seen.setdefault(row["text"], json.dumps(row))
    middle, texts, rng = time.process_time(), list(seen), random.Random(0)
    for _ in range(SAMPLE):
        fuzz.ratio(*rng.sample(texts, 2), score_cutoff=THRESHOLD)
    return (middle - start) * rows / SAMPLE, (time.process_time() - middle) / SAMPLE * rows * (rows - 1) / 2


def main(data: Path, size: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        dump = Path(scratch, "dump.jsonl")
        copies = write_dump(dump, patchwork(prose(data), 25_000, random.Random(0)), size * MB)
        megabytes, rows = dump.stat().st_size / MB, len(ids(dump))
        plain, all_pairs = script_seconds(dump, rows)
        run = measure([*REJOINDER, "clean", dump.name, "-o", "out.jsonl", *GPT2_LIMIT], dump.parent)
        found = len(copies & ids(Path(scratch, "out.dropped.jsonl")))
    print(f"{rows} stories, {megabytes:.0f} MB, tokenizers {version('tokenizers')}")
    print(f"clean dropped {found} of {len(copies)} copies, in {run.cpu_seconds:.1f} CPU seconds")
    times = {
        "rejoinder clean": run.seconds,
        "script without near duplicates (estimated)": plain,
        "script with all pairs (estimated)": plain + all_pairs,
    }
    table = [(name, f"{seconds:.1f}", f"{megabytes / seconds:.3g}") for name, seconds in times.items()]
    print(tabulate(table, ["", "seconds", "MB/s"], "github"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 200)
