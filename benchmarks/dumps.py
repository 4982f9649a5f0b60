"""Story dumps with planted duplicates, made from real novels, and a meter for commands run on them."""

import csv
import gzip
import json
import random
import re
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from rapidfuzz import fuzz

MB = 1_000_000
THRESHOLD = 85
COPIES = 0.05
REJOINDER = [sys.executable, "-m", "rejoinder"]
GPT2_LIMIT = ["--tokenizer", "openai-community/gpt2", "--max-tokens", "16384"]


def prose(data: Path) -> str:
    """The English novels end to end, without their first and last pages."""
    with (data / "books/index.tsv").open() as index:
        books = [book for book in csv.DictReader(index, delimiter="\t") if book["language"] == "en"]
    texts = (gzip.decompress((data / "books" / b["file"]).read_bytes()).decode(b["encoding"]) for b in books)
    return "".join(text.replace("\r\n", "\n")[12_000:-25_000] for text in texts)


def passages(text: str, mean: int, rng: random.Random) -> Iterator[str]:
    start = 0
    while (end := start + int(mean * rng.uniform(0.3, 1.7))) < len(text):
        yield text[start:end]
        start = end


def patchwork(text: str, mean: int, rng: random.Random) -> Iterator[str]:
    """Any amount of text, from runs of four words. Its phrases recur more than real ones, which is harder."""
    runs = re.findall(r"(?:\S+\s+){4}", text)
    run_length = len(text) / len(runs)
    while True:
        yield "".join(rng.choices(runs, k=int(mean * rng.uniform(0.3, 1.7) / run_length) + 1))


def damaged(text: str, rng: random.Random) -> str:
    """As by OCR, an editor, a cut, an added preface, or renamed characters and new line breaks."""
    share, words = rng.uniform(0.02, 0.14), text.split()
    cut = int(len(text) * share * 1.7)
    kinds = [
        lambda: "".join(rng.choice("ceilmnorstu") if rng.random() < share else c for c in text),
        lambda: re.sub(r"\w+", lambda word: rng.choice(words) if rng.random() < share else word[0], text),
        lambda: text[: len(text) // 3] + text[len(text) // 3 + cut :],
        lambda: " ".join(rng.choices(words, k=cut // 6)) + "\n\n" + text,
        lambda: re.sub(r"\b[A-Z][a-z]{3,}", lambda name: name[0][::-1].title(), " ".join(words)),
    ]
    return rng.choice(kinds)()


def write_dump(path: Path, stories: Iterable[str], size: int) -> set[str]:
    """Write about `size` bytes, and return the ids of the copies. Originals lie anywhere before them."""
    rng, planted = random.Random(0), set()
    waiting: list[str] = []
    with path.open("wb") as file:

        def write(name: str, text: str) -> None:
            file.write(
                json.dumps({"id": name, "text": text, "views": 1}, ensure_ascii=False).encode() + b"\n"
            )

        for number, story in enumerate(stories):
            write(f"{path.stem}-{number}", story)
            if rng.random() < COPIES / (1 - COPIES):
                copy = damaged(story, rng)
                waiting += [copy] if fuzz.ratio(story, copy, score_cutoff=THRESHOLD) else []
            if file.tell() > size * (1 - COPIES):
                break
        for number, copy in enumerate(waiting):
            planted.add(f"{path.stem}-copy-{number}")
            write(f"{path.stem}-copy-{number}", copy)
    return planted


def ids(path: Path) -> set[str]:
    with path.open("rb") as file:
        return {json.loads(line)["id"] for line in file}


@dataclass
class Measure:
    seconds: float
    cpu_seconds: float
    peak_mb: float  # resident memory, summed over all its processes


def measure(command: list[str], folder: Path) -> Measure:
    start, cpu, peak = time.perf_counter(), {}, 0
    with (folder / "log").open("w+") as log:
        process = psutil.Popen(command, cwd=folder, stdout=log, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
                cpu |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
            time.sleep(0.05)
        if process.returncode:
            sys.exit((folder / "log").read_text()[-2000:])
    return Measure(time.perf_counter() - start, sum(cpu.values()), peak / MB)
