"""The detector's speed, beside the published rule as it is usually written, and its precision.

Usage: loops.py DATA [COPIES]. The whole command is timed on so many copies of the chats.

loops_labels.tsv is model-labelled: 20 flagged turns of each kind, drawn at random and read beside the
earlier turn. A false alarm is a repeat that was called for, or that is only a name, a fact or the topic.
"""

import csv
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tabulate import tabulate

from rejoinder.measures.repetition.detector import KINDS, WORD_FOR_WORD, find_by_jaccard, find_loops
from rejoinder.measures.sense.sensing import Sensing
from rejoinder.text.words import jaccard, words


def every_pair(messages):
    sets = [set(words(message["content"])) for message in messages if message["role"] == "assistant"]
    return [n for n, own in enumerate(sets) if any(jaccard(own, other) > 0.45 for other in sets[:n])]


RULES = {
    "published rule, every pair": every_pair,
    "--rule jaccard": lambda messages: list(find_by_jaccard(messages)),
    "word for word": lambda messages: find_loops(messages, WORD_FOR_WORD),
    "--no-sense": find_loops,
}


def timed(rule, chats):
    start = time.process_time()
    found = sum(len(rule(messages)) for messages in chats)
    return found, time.process_time() - start


def whole_command(chats, copies):
    """Wall and CPU seconds, and megabytes, for `rejoinder loops` with two workers and an empty cache."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "in.jsonl")
        rows = (chat | {"id": f"{chat['id']}/{copy}"} for copy in range(copies) for chat in chats)
        path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")
        command = [
            sys.executable,
            "-m",
            "rejoinder",
            "loops",
            path,
            "-o",
            "out.jsonl",
            "-q",
            "--no-sense",
            "--workers",
            "2",
        ]
        start, before = time.perf_counter(), sum(os.times()[2:4])
        subprocess.run(command, cwd=scratch, check=True)
        return time.perf_counter() - start, sum(os.times()[2:4]) - before, path.stat().st_size / 1e6


def precision(hits):
    """Among the labelled turns that are still flagged."""
    flagged = {f"{name}:{hit.turn}": hit.kind for name, own in hits.items() for hit in own}
    with Path(__file__).with_name("loops_labels.tsv").open() as file:
        labels = list(csv.DictReader(file, delimiter="\t"))
    for kind in KINDS:
        read = [label for label in labels if flagged.get(label["site"]) == label["kind"] == kind]
        true = sum(not label["why it is no loop"] for label in read)
        yield {"kind": kind, "flagged": list(flagged.values()).count(kind), "read": len(read), "loops": true}


def main(data, copies):
    files = (gzip.decompress(path.read_bytes()) for path in sorted(data.glob("chats/*.jsonl.gz")))
    chats = [json.loads(line) for file in files for line in file.splitlines()]
    megabytes = sum(len(json.dumps(chat, ensure_ascii=False).encode()) for chat in chats) / 1e6
    # The longest turns that there are: 1,000 exchanges of Spiral-Bench, end to end.
    marathon = [m for chat in chats if chat["id"].startswith("spiral") for m in chat["messages"]][:2000]
    table = []
    for name, rule in RULES.items():
        found, seconds = timed(rule, [chat["messages"] for chat in chats])
        speed, long_chat = megabytes / seconds, timed(rule, [marathon])[1]
        table.append(
            {"rule": name, "turns found": found, "MB per CPU-s": speed, "2,000 turns, CPU-s": long_chat}
        )
    start, model = time.process_time(), Sensing().model()
    hits = {chat["id"]: find_loops(chat["messages"], sense=model) for chat in chats}
    speed = megabytes / (time.process_time() - start)
    table.append({"rule": "default", "turns found": sum(map(len, hits.values())), "MB per CPU-s": speed})
    print(tabulate(table, "keys", floatfmt=".2f"))
    print("\n" + tabulate(precision(hits), "keys"))
    kinds = [{hit.kind for hit in own} for own in hits.values()]
    calm = [own for own in kinds if own.isdisjoint(WORD_FOR_WORD)]
    print(f"\nOf {len(calm)} chats with no word-for-word loop, {sum(map(bool, calm))} have another kind.")
    if copies:
        wall, cpu, size = whole_command(chats, copies)
        print(
            f"\nloops --no-sense on {size:.0f} MB with two workers: {size / wall:.1f} MB/s ({cpu:.1f} CPU-s)"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 8)
