"""The model-free commands on the real books and chats, and on ten times as much, under a memory cap.

Usage: tenfold.py DATA [TIMES]

Each copy has its words changed a little, so that it is not an exact repeat.
scale.py covers `clean` and `dedup`.
"""

import gzip
import json
import resource
import sys
import tempfile
from pathlib import Path

from dumps import MB, REJOINDER, measure
from tabulate import tabulate

CAP = 1500 * MB  # for each process
COMMANDS = [
    "run books books -o books-out",  # language, extract, screen, split, tag, select, alternate and the report
    "run deloop chats.jsonl -o loops-out",
    "convert chats.jsonl -o converted.jsonl",
    "replay chats.jsonl -o replay.jsonl",
    "blend chats.jsonl --add more=replay.jsonl --share more=0.3 -o blend.jsonl",
    "export chats.jsonl --for axolotl -o export",
    "keep chats.jsonl --top 1000 -o kept.jsonl",
    "apply-grades chats.jsonl -o graded.jsonl",
    "flatten chats.jsonl -o flat.jsonl",
    "report chats.jsonl -o report.html",
    "quotes books -o quotes.jsonl",
    "narrative books -o passages.jsonl",
    "mine books -o mined",
]


def write_inputs(data: Path, folder: Path, times: int) -> None:
    (folder / "books").mkdir()
    with (folder / "chats.jsonl").open("w") as chats:
        for copy in range(times):
            word = f" the{'e' * copy} "
            for book in sorted((data / "books").glob("*.gz")):
                text = gzip.decompress(book.read_bytes()).replace(b" the ", word.encode())
                (folder / "books" / f"{copy}{book.stem}").write_bytes(text)
            for file in sorted((data / "chats").glob("*.gz")):
                for line in gzip.decompress(file.read_bytes()).splitlines():
                    row = json.loads(line.replace(b" the ", word.encode()))
                    row |= {"id": f"{copy}-{row['id']}", "rating": len(line) % 5 + 1}  # for `keep`
                    chats.write(json.dumps(row, ensure_ascii=False) + "\n")


def main(data: Path, times: int) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    table = {command: {"command": command.split(" -")[0]} for command in COMMANDS}
    for copies in (1, times):
        with tempfile.TemporaryDirectory() as scratch:
            write_inputs(data, Path(scratch), copies)
            for number, command in enumerate(COMMANDS):
                run = measure([*REJOINDER, *command.split(), "--state", f"state{number}"], Path(scratch))
                table[command] |= {
                    f"{copies}x: s": round(run.seconds, 1),
                    f"{copies}x: peak MB": round(run.peak_mb),
                }
    print(tabulate(table.values(), "keys", "github"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 10)
