"""Time the reading of JSONL chats and stories, beside parsing the same lines with `json.loads` alone.

Usage: python benchmarks/reading.py DATA/chats
"""

import gzip
import json
import sys
import tempfile
import time
from pathlib import Path

from rejoinder.formats.reader import read_file
from rejoinder.formats.sources import InputFile

SHAREGPT = {"system": "system", "user": "human", "assistant": "gpt"}
LAYOUTS = {
    "messages": lambda turns: {"messages": turns},
    "ShareGPT": lambda turns: {
        "conversations": [{"from": SHAREGPT[turn["role"]], "value": turn["content"]} for turn in turns]
    },
    "stories": lambda turns: {"text": "\n".join(turn["content"] for turn in turns)},
}


def least_time(work):
    times = []
    for _ in range(5):
        start = time.process_time()
        sum(1 for _ in work())
        times.append(time.process_time() - start)
    return min(times)


def measure(name, path):
    file = InputFile(path.name, path, str(path), named=True)
    ours = least_time(lambda: read_file(file, "any"))
    bare = least_time(lambda: map(json.loads, path.read_bytes().splitlines()))
    size = path.stat().st_size / 1e6
    print(f"{name:10}{size / ours:6.0f} MB/s read, {size / bare:6.0f} MB/s with json.loads alone")


def main(folder):
    files = sorted(folder.glob("*.jsonl.gz"))
    chats = [
        json.loads(line)["messages"]
        for file in files
        for line in gzip.decompress(file.read_bytes()).splitlines()
    ]
    with tempfile.TemporaryDirectory() as scratch:
        for name, layout in LAYOUTS.items():
            path = Path(scratch, "rows.jsonl")
            path.write_text("".join(json.dumps(layout(turns), ensure_ascii=False) + "\n" for turns in chats))
            measure(name, path)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
