"""The review page in Chromium, and the report, on a large pool of real conversations.

Usage: review.py DATA [ROWS] [REPORT_ROWS]      (by default 100,000 and 1,000,000)

The pool is four novels' tagged conversations, repeated with a number in each so that no two are the
same, and 3,000 of them are graded already. The baseline parses the file and does nothing else.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from playwright.sync_api import Page, sync_playwright
from tabulate import tabulate

import rejoinder
from rejoinder.formats.grade_store import save
from rejoinder.pages.report.page import render
from rejoinder.pipeline.datasets.exporting.alternate import Alternate
from rejoinder.pipeline.datasets.tagging.tag import Tag
from rejoinder.pipeline.sources.books.extract import Extract
from rejoinder.rows.grade import Grade, fingerprint
from rejoinder.rows.records import Row

BOOKS = ("394-*", "619-*", "767-*", "2852-*")
GRADED, PRESSES = 3000, 40
OFFLINE = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# From the key to the frame that shows the next row. Between the two, the decision is written to disk.
KEEP = """() => new Promise((done) => {
    const start = performance.now();
    new MutationObserver((_, watcher) => {
        if (document.body.ariaBusy === "true") return;
        watcher.disconnect();
        requestAnimationFrame(() => done(performance.now() - start));
    }).observe(document.body, {attributeFilter: ["aria-busy"]});
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "k", bubbles: true}));
})"""


def numbered(rows: list[Row], count: int, turns: int | None = None) -> Iterator[Row]:
    for n, row in enumerate(islice(cycle(rows), count)):
        first, *rest = row["messages"][:turns]
        yield row | {"id": str(n), "messages": [first | {"content": f"{first['content']} {n}"}, *rest]}


def write(path: Path, rows: Iterator[Row]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def presses(page: Page) -> str:
    times = sorted(page.evaluate(KEEP) for _ in range(PRESSES))
    return (
        f"median {statistics.median(times):.0f} ms, 95th percentile {times[PRESSES * 95 // 100 - 1]:.0f} ms"
    )


def review(pool: Path, state: Path) -> Iterator[tuple[str, str]]:
    start = time.perf_counter()
    with pool.open("rb") as lines:
        count = sum(1 for _ in map(json.loads, lines))
    yield f"baseline: parse {count:,} rows, {pool.stat().st_size / 1e6:.0f} MB", _since(start)
    command = [
        sys.executable,
        "-m",
        "rejoinder",
        "review",
        pool,
        "--state",
        state,
        "--no-browser",
        "--port",
        "0",
    ]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE).new_page()
        start = time.perf_counter()
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as server:
            try:
                page.goto(server.stdout.readline())
                page.wait_for_selector(".turn")
                yield "review: from the command to the first row", _since(start)
                yield "review: keep and next row, while it reads", presses(page)
                page.wait_for_selector("#whole:not(:has-text('reading'))", timeout=0)
                yield "review: until all rows are read", _since(start)
                yield "review: keep and next row, after that", presses(page)
            finally:
                server.terminate()


def report(pool: Path, state: Path) -> tuple[str, str]:
    run = rejoinder.run([Alternate()], pool, state=state, quiet=True)
    run.outputs = {"train.jsonl": run.rows().path}
    start = time.perf_counter()
    size = len(render(run).encode())
    return f"report: a run of {run.results[-1].taken:,} rows", f"{_since(start)}, {size / 1e6:.2f} MB"


def _since(start: float) -> str:
    return f"{time.perf_counter() - start:.2f} s"


def main(data: Path, count: int = 100_000, report_count: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        state, pool = Path(scratch, "state"), Path(scratch, "pool.jsonl")
        books = [path for pattern in BOOKS for path in (data / "books").glob(pattern)]
        rows = list(rejoinder.run([Extract(), Tag()], books, state=state, quiet=True).rows())
        for row in islice(numbered(rows, count), 1, min(GRADED * 10, count), 10):
            save(state, Grade(fingerprint(row), row, row, "keep"))
        table = list(review(write(pool, numbered(rows, count)), state))
        table.append(report(write(pool, numbered(rows, min(40_000, report_count))), state))
        table.append(report(write(pool, numbered(rows, report_count, turns=2)), state))
    print(tabulate(table, ["what", "wall time"]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
