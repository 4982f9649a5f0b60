"""The review page and the report in Chromium, on a large pool of real conversations.

Usage: review.py DATA [ROWS] [PAIRS]      (by default 100,000 of each)

The pool is four novels' conversations, repeated with a number in each so that no two are the same.
Each has a random sense and topic, and 3,000 are graded already. The baseline parses the file and does
nothing else. The pairs are stories of 60 words, each with a copy in which one word is changed.
"""

import json
import random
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
from rejoinder.engine.result import Written
from rejoinder.formats.grade_store import save
from rejoinder.pages.report.page import render
from rejoinder.rows.grade import Grade, fingerprint
from rejoinder.rows.records import Row, text_of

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
FIND = "firstElementChild.value = 'copy-77'; pager.firstElementChild.oninput()"


def numbered(rows: list[Row], count: int) -> Iterator[Row]:
    rng = random.Random(0)
    for n, row in enumerate(islice(cycle(rows), count)):
        first, *rest = row["messages"]
        tags = {"id": str(n), "sense": round(rng.random(), 3), "topics": [rng.choice(["money", "war"])]}
        yield row | tags | {"messages": [first | {"content": f"{first['content']} {n}"}, *rest]}


def copied(rows: list[Row], count: int) -> Iterator[Row]:
    rng, words = random.Random(0), " ".join(map(text_of, rows)).split()
    for n in range(count):
        story = rng.choices(words, k=60)
        yield {"id": f"story-{n}", "content": " ".join(story)}
        yield {"id": f"copy-{n}", "content": " ".join([*story[:40], "changed", *story[41:]])}


def write(path: Path, rows: Iterator[Row]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def presses(page: Page) -> str:
    times = sorted(page.evaluate(KEEP) for _ in range(PRESSES))
    return (
        f"median {statistics.median(times):.0f} ms, 95th percentile {times[PRESSES * 95 // 100 - 1]:.0f} ms"
    )


def review(page: Page, pool: Path, state: Path) -> Iterator[tuple[str, str]]:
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
        "--port=0",
    ]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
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


def report(step: rejoinder.Step, pool: Path, state: Path) -> tuple[str, str]:
    run = rejoinder.run([step], pool, state=state, quiet=True)
    last = run.results[-1]
    run.outputs = {
        "train.jsonl": Written(path=pool, step=last.label, output=last.main, rows=last.rows().count)
    }
    start = time.process_time()
    size = pool.with_name("report.html").write_bytes(render(run).encode())
    what = f"report: {last.use} of {last.taken:,} rows, {sum(last.dropped.values()):,} dropped"
    return what, f"{time.process_time() - start:.2f} CPU s, {size / 1e6:.2f} MB"


def pairs(page: Page, path: Path) -> Iterator[tuple[str, str]]:
    start = time.perf_counter()
    page.goto(path.as_uri())
    yield "pairs: open the report", _since(start)
    pager = page.locator("section", has_text="the least alike first").locator(".pager")
    for what, act in (("turn a page", "lastElementChild.click()"), ("find an id", FIND)):
        timed = f"pager => {{ const at = performance.now(); pager.{act}; return performance.now() - at; }}"
        yield f"pairs: {what}", f"{pager.evaluate(timed):.0f} ms"


def _since(start: float) -> str:
    return f"{time.perf_counter() - start:.2f} s"


def main(data: Path, count: int = 100_000, pair_count: int = 100_000) -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE).new_page()
        state, pool = Path(scratch, "state"), Path(scratch, "pool.jsonl")
        books = [path for pattern in BOOKS for path in (data / "books").glob(pattern)]
        rows = list(rejoinder.run(rejoinder.Extract(), books, state=state, quiet=True).rows())
        for row in islice(numbered(rows, count), 1, min(GRADED * 10, count), 10):
            save(state, Grade(fingerprint(row), row, row, "keep"))
        table = list(review(page, write(pool, numbered(rows, count)), state))
        for size in (count // 10, count):
            table.append(report(rejoinder.Alternate(), write(pool, numbered(rows, size)), state))
        table.append(report(rejoinder.Dedup(), write(pool, copied(rows, pair_count)), state))
        table += pairs(page, pool.with_name("report.html"))
    print(tabulate(table, ["what", "time"]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
