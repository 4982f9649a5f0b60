"""`dedup` beside datatrove's MinHash at its defaults, on the same stories and the same cores.

Usage: dedup.py DATA PYTHON [MB]      (by default 150)

The first 36 MB are passages of real novels, and the rest is made from their phrases.
PYTHON is that of another environment, made with: pip install "datatrove[processing]" orjson spacy
"""

import os
import random
import sys
import tempfile
from itertools import chain
from pathlib import Path

from dumps import MB, REJOINDER, ids, measure, passages, patchwork, prose, write_dump
from tabulate import tabulate

CORES = min(2, os.cpu_count() or 1)
MEAN = 12_000


def shard(dump: Path, folder: Path) -> None:
    """datatrove gives each worker a file."""
    folder.mkdir()
    lines = dump.read_bytes().splitlines(keepends=True)
    size = len(lines) // CORES + 1
    for number in range(CORES):
        (folder / f"{number}.jsonl").write_bytes(b"".join(lines[number * size : (number + 1) * size]))


def main(data: Path, python: str, size: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, dump = Path(scratch), Path(scratch, "dump.jsonl")
        text, rng = prose(data), random.Random(0)
        copies = write_dump(dump, chain(passages(text, MEAN, rng), patchwork(text, MEAN, rng)), size * MB)
        shard(dump, folder / "shards")
        ours = measure([*REJOINDER, "dedup", dump.name, "-o", "out.jsonl", "--workers", str(CORES)], folder)
        peer = measure([python, str(Path(__file__).resolve().with_name("minhash.py")), str(CORES)], folder)
        everything, megabytes = ids(dump), dump.stat().st_size / MB
        kept = [ids(folder / "out.jsonl"), set().union(*map(ids, folder.glob("kept/*.jsonl")))]
    print(f"{len(everything)} rows, {megabytes:.0f} MB, {len(copies)} near duplicates, {CORES} cores")
    # datatrove may keep the copy and drop the original, so recall is rows dropped over copies planted.
    table = [
        {
            "": name,
            "seconds": round(run.seconds, 1),
            "CPU seconds": round(run.cpu_seconds, 1),
            "MB/s": round(megabytes / run.seconds, 2),
            "recall": round(min(1, len(everything - left) / len(copies)), 3),
        }
        for name, run, left in zip(["rejoinder dedup", "datatrove MinHash"], [ours, peer], kept, strict=True)
    ]
    print(tabulate(table, "keys", "github"))
    others = len(everything - kept[0] - copies)
    print(f"dedup is {peer.seconds / ours.seconds:.0f} times as fast, and dropped {others} other rows")


if __name__ == "__main__":
    main(Path(sys.argv[1]), os.path.abspath(sys.argv[2]), int(sys.argv[3]) if len(sys.argv) > 3 else 150)
