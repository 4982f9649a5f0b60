"""Time per MB and peak memory of `clean` as the input grows, for long stories and for short rows.

Usage: scale.py DATA [MB ...]      (by default 100 and 1000, which needs about 10 GB of disk)
       scale.py DATA sentences     (the recall of `dedup` on rows of about 110 characters)
"""

import random
import sys
import tempfile
from itertools import islice
from pathlib import Path

from dumps import GPT2_LIMIT, MB, REJOINDER, ids, measure, patchwork, prose, write_dump
from tabulate import tabulate

SHAPES = {"long stories": 25_000, "short rows": 900}


def main(data: Path, sizes: list[int]) -> None:
    text, table = prose(data), []
    for shape, mean in SHAPES.items():
        for size in sizes:
            with tempfile.TemporaryDirectory() as scratch:
                dump = Path(scratch, "dump.jsonl")
                copies = write_dump(dump, patchwork(text, mean, random.Random(0)), size * MB)
                run = measure([*REJOINDER, "clean", dump.name, "-o", "out.jsonl", *GPT2_LIMIT], dump.parent)
                kept, dropped = ids(Path(scratch, "out.jsonl")), ids(Path(scratch, "out.dropped.jsonl"))
                megabytes = dump.stat().st_size / MB
            table.append(
                {
                    "input": shape,
                    "MB": round(megabytes),
                    "rows": len(kept) + len(dropped),
                    "ms per MB": round(1000 * run.seconds / megabytes),
                    "CPU ms per MB": round(1000 * run.cpu_seconds / megabytes),
                    "peak MB": round(run.peak_mb),
                    "copies dropped": f"{len(copies & dropped)} of {len(copies)}",
                }
            )
    print(tabulate(table, "keys", "github"))


def sentences(data: Path) -> None:
    text = prose(data)
    for count in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as scratch:
            dump = Path(scratch, "dump.jsonl")
            originals = islice(patchwork(text, 100, random.Random(0)), int(0.95 * count))
            copies = write_dump(dump, originals, 1000 * MB)
            run = measure([*REJOINDER, "dedup", dump.name, "-o", "out.jsonl"], dump.parent)
            found = copies & ids(Path(scratch, "out.dropped.jsonl"))
        cost = f"{run.cpu_seconds:.0f} CPU seconds, {run.peak_mb:.0f} MB"
        print(f"{count:,} rows: {len(found):,} of {len(copies):,} copies dropped, {cost}")


if __name__ == "__main__":
    if sys.argv[2:] == ["sentences"]:
        sentences(Path(sys.argv[1]))
    else:
        main(Path(sys.argv[1]), [int(size) for size in sys.argv[2:]] or [100, 1000])
