"""Every command that needs no language model, from three rows to ten times the real data.

Usage: commands.py DATA [--sizes three,tenth,once,tenfold] [--beside PROGRAM] [COMMAND...]

Each run starts from an empty cache with one worker, under a memory cap. PROGRAM is another release's
`rejoinder`. The floor is the time that Python's `json` takes to parse the same file. Each of the ten copies
has its words changed a little, so that it is not an exact repeat.
"""

import argparse
import gzip
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

from dumps import MB, REJOINDER, prose
from tabulate import tabulate

import rejoinder

CAP = 2000 * MB  # for each process
COPIES = {"three": 1, "tenth": 1, "once": 1, "tenfold": 10}
COMMANDS = [
    "run books books -o out",
    "quotes books",
    "extract books",
    "narrative books",
    "mine books -o out",
    "run stories stories.jsonl -o out",
    *(f"{step} stories.jsonl" for step in ("tidy", "prune", "language", "screen", "dedup", "clean")),
    "run deloop chats.jsonl -o out",
    *(f"{step} chats.jsonl" for step in ("convert", "loops", "replay", "tag", "polish", "alternate")),
    *(f"{step} chats.jsonl" for step in ("apply-grades", "flatten")),
    "split chats.jsonl -o out",
    "keep chats.jsonl --top 1000",
    "blend chats.jsonl --add more=chats.jsonl --share more=0.3",
    "export chats.jsonl --for axolotl -o out",
    "report chats.jsonl -o report.html",
]


def write_inputs(data: Path, folder: Path, size: str) -> None:
    few, every, text = 3 if size == "three" else None, 10 if size == "tenth" else 1, prose(data)
    lines = b"".join(
        gzip.decompress(file.read_bytes()) for file in sorted(data.glob("chats/*.gz"))
    ).splitlines()
    (folder / "books").mkdir()
    with (folder / "chats.jsonl").open("w") as chats, (folder / "stories.jsonl").open("w") as stories:
        for copy in range(COPIES[size]):
            word = f" the{'e' * copy} "
            for book in islice(sorted(data.glob("books/*.gz")), 0, few, every):
                changed = gzip.decompress(book.read_bytes()).replace(b" the ", word.encode())
                (folder / "books" / f"{copy}{book.stem}").write_bytes(changed[: few and 30_000])
            for line in lines[:few:every]:
                row = json.loads(line.replace(b" the ", word.encode()))
                row |= {"id": f"{copy}-{row['id']}", "rating": len(line) % 5 + 1}  # for `keep`
                chats.write(json.dumps(row, ensure_ascii=False) + "\n")
            # Each copy has its words in another order, or `dedup` would have little left to do.
            for start in islice(range(0, len(text), 9000), 0, few, every):
                words = text[start : start + 9000].split(" ")
                story = " ".join(one for n in range(copy + 1) for one in words[n :: copy + 1])
                stories.write(json.dumps({"id": f"{copy}-{start}", "content": story}) + "\n")


def cost(program: list[str], command: str, folder: Path) -> tuple[float, int] | tuple[None, None]:
    """CPU seconds and peak MB, or nothing if this release has no such command."""
    with tempfile.TemporaryDirectory() as scratch:
        words = [word.replace("out", f"{scratch}/out") for word in command.split()]
        words += [] if "-o" in words else ["-o", f"{scratch}/out.jsonl"]
        how = {"REJOINDER_STATE": f"{scratch}/state"}
        words += [] if words[0] == "report" else ["--workers", "1"]
        process = subprocess.Popen(
            [*program, *words], cwd=folder, env=os.environ | how, stderr=subprocess.DEVNULL
        )
        _, status, used = os.wait4(process.pid, 0)
    return (None, None) if status else (round(used.ru_utime + used.ru_stime, 2), used.ru_maxrss // 1000)


def floor(path: Path) -> float | None:
    if path.is_dir():
        return None
    start = time.process_time()
    with path.open("rb") as file:
        sum(map(len, map(json.loads, file)))
    return round(time.process_time() - start, 2)


def through_python(command: str, folder: Path) -> float | None:
    """A further call in a process that has made one, as in a notebook."""
    name, source, *flags = command.split()
    if flags or name == "run":
        return None
    for _ in range(2):
        with tempfile.TemporaryDirectory() as state:
            step, start = getattr(rejoinder, name.title().replace("-", ""))(), time.process_time()
            rejoinder.run(step, folder / source, f"{state}/out.jsonl", state=state, workers=1, quiet=True)
    return round(time.process_time() - start, 3)


def main(data: Path, commands: list[str], sizes: str, beside: str | None) -> None:
    chosen = [c for c in COMMANDS if not commands or c.removeprefix("run ").split()[0] in commands]
    for size in sizes.split(","):
        with tempfile.TemporaryDirectory() as scratch:
            folder, table = Path(scratch), []
            subprocess.run([sys.executable, __file__, data, "--write", folder, "--sizes", size], check=True)
            for command in chosen:
                source = command.removeprefix("run ").split()[1]
                row = {"command": " ".join(command.split()[: 1 + command.startswith("run ")])}
                row["CPU s"], row["peak MB"] = cost(REJOINDER, command, folder)
                row["beside"] = beside and cost([beside], command, folder)[0]
                table.append(row | {"floor": floor(folder / source)})
                print(size, table[-1], file=sys.stderr)
            for row, command in zip(table, chosen if size == "three" else [], strict=False):
                row["in Python"] = through_python(command, folder)
        print(f"\n{size}\n\n{tabulate(table, 'keys', 'github')}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=lambda path: Path(path).resolve())
    parser.add_argument("commands", nargs="*")
    parser.add_argument("--sizes", default="tenth,once,tenfold,three")
    parser.add_argument("--beside")
    # A command's peak memory counts that of the process that started it, so another one writes the inputs.
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_intermixed_args()
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    if given.write:
        write_inputs(given.data, given.write, given.sizes)
    else:
        main(given.data, given.commands, given.sizes, given.beside)
