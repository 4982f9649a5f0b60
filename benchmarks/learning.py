"""`rate --learn` beside rating everything: its share of the calls, and of the judge's decisions.

Usage: learning.py DATA [FOLDER]      (FOLDER keeps the encoder's work for the next run)

No judge here is a language model. Each is a script that knows something of a text which the learner
is not told, and it is served over HTTP to the real command. A second table asks how well the learner
predicts people, and the recorded ratings of real models, on the few stories that have those.
"""

import csv
import gzip
import json
import random
import re
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean

import numpy as np
from scipy.stats import rankdata, spearmanr
from tabulate import tabulate

import rejoinder
from rejoinder.measures.sense.sensing import Sensing
from rejoinder.pipeline.sources.stories.rating.features import features
from rejoinder.pipeline.sources.stories.rating.student import Student

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from servers import serve

LENGTH = 700
COUNTS = {"novel": 2_000, "chat": 700, "scan": 300}


def lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


def passages(text: str) -> Iterator[str]:
    for start in range(12_000, len(text) - 25_000, 3_000):
        yield " ".join(text[start : start + LENGTH].split()[1:-1])


def texts(data: Path, state: Path) -> list[dict]:
    """Passages of novels, turns that chat models wrote, and uncorrected scans, all cut alike."""
    found: dict[str, dict[str, str]] = {kind: {} for kind in COUNTS}
    with (data / "books/index.tsv").open() as index:
        for book in (book for book in csv.DictReader(index, delimiter="\t") if book["language"] == "en"):
            text = gzip.decompress((data / "books" / book["file"]).read_bytes()).decode(book["encoding"])
            found["novel"] |= dict.fromkeys(passages(text), book["file"])
    for row in rejoinder.run(rejoinder.Convert(), data / "chats", state=state, quiet=True).rows():
        for turn in (m["content"] for m in row["messages"] if m["role"] == "assistant"):
            if len(turn) >= LENGTH and turn.isascii():
                found["chat"][" ".join(turn[:LENGTH].split()[1:-1])] = row["source"]
    for row in rejoinder.run(rejoinder.Prune(), data / "ocr", state=state, quiet=True).rows():
        found["scan"] |= dict.fromkeys(passages(row["content"]), row["source"])
    rng = random.Random(0)
    return [
        {"id": f"{kind}-{number}", "content": text, "kind": kind, "work": work}
        for kind, count in COUNTS.items()
        for number, (text, work) in enumerate(rng.sample(sorted(found[kind].items()), count))
    ]


def judges(rows: list[dict]) -> dict[str, Callable[[dict], float]]:
    def noise(seed: str) -> float:
        return random.Random(zlib.crc32(seed.encode())).gauss(0, 1)

    def ease(row: dict) -> float:
        words, text = len(row["content"].split()), row["content"].lower()
        sentences, syllables = len(re.findall(r"[.!?]+", text)) or 1, len(re.findall("[aeiouy]+", text))
        return -1.015 * words / sentences - 84.6 * syllables / words

    ranks = dict(zip((row["id"] for row in rows), rankdata(list(map(ease, rows))) / len(rows), strict=True))
    worth = {"novel": 4.3, "chat": 2.6, "scan": 2.0}
    return {
        "by origin": lambda row: worth[row["kind"]] + 0.3 * noise(row["id"]),
        "by origin, erratic": lambda row: worth[row["kind"]] + 0.6 * noise(row["id"]),
        "by reading ease": lambda row: 0.5 + 5 * ranks[row["id"]],
        "by book": lambda row: 3.3 + noise(row["work"]),
        "at random": lambda row: 3.3 + noise(row["id"]),
    }


def against_judges(rows: list[dict], folder: Path) -> Iterator[dict]:
    (dump := folder / "texts.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    for name, judge in judges(rows).items():
        truth = {row["id"]: min(max(round(judge(row)), 1), 5) for row in rows}
        by_text = {re.sub(r"\W", "", row["content"])[:80]: truth[row["id"]] for row in rows}

        def script(request: dict, by_text: dict = by_text) -> str:
            return str(by_text[re.sub(r"\W", "", request["messages"][1]["content"][len("<story>") :])[:80]])

        with serve(script) as server:
            for sense in (True, False):
                # Under one name, the second run would find the first one's ratings in the journal.
                step = rejoinder.Rate(learn=True, sense=sense, endpoint=server.url, model=f"{name} {sense}")
                run = rejoinder.run(step, dump, state=folder / "state", quiet=True)
                rated = list(run.rows())
                ours, theirs = np.array([(row["rating"] >= 4, truth[row["id"]] >= 4) for row in rated]).T
                (told,) = run["rate"].tables.get("Agreement with the judge", [{}])
                yield {
                    "judge": name,
                    "keeps": theirs.mean(),
                    "encoder": sense,
                    "calls": fmean(row["rating_from"] == "asked" for row in rated),
                    "agreement": (ours == theirs).mean(),
                    "F1": 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()),
                    "audit said": told.get("agreement"),
                    "at least": told.get("at least"),
                }


def mean_of(value: object) -> list[float]:
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return [fmean(found)] if (found := [number for one in inner for number in mean_of(one)]) else []
    return [value] if isinstance(value, int | float) else []


def against_recorded(data: Path, folder: Path) -> Iterator[dict]:
    """Each story is predicted from nine tenths of its own collection, and cut at that one's median."""
    for name in ("confederacy", "psychdepth", "hanna", "ttcw"):
        step = rejoinder.Prune(keep_fields="human_mean" + ",llm" * (name in ("psychdepth", "hanna")))
        rows = rejoinder.run(
            step, data / f"stories/{name}.jsonl.gz", state=folder / "state", quiet=True
        ).rows()
        described = np.vstack([features(piece, Sensing()) for piece in rows.pieces()])
        for field, who in {"human_mean": "people", "llm": "recorded models"}.items():
            means = [mean_of(row.get(field)) for row in rows]
            if not (rated := [place for place, mean in enumerate(means) if mean]):
                continue
            given, ratings = described[rated], np.array([means[place][0] for place in rated])
            folds = np.random.default_rng(0).permutation(len(rated)) % 10
            predicted, keeps, is_kept = (
                np.zeros(len(rated)),
                np.zeros(len(rated)),
                ratings > np.median(ratings),
            )
            for fold in (folds == number for number in range(10)):
                student = Student.taught(given[~fold], ratings[~fold], is_kept[~fold])
                predicted[fold] = student.ratings(given[fold])
                keeps[fold] = student.chances(predicted[fold]) >= 0.5
            lengths = np.array([len(row["content"].split()) for row in rows])[rated]
            yield {
                "stories": name,
                "rated by": who,
                "rows": len(rated),
                "correlation": spearmanr(predicted, ratings).statistic,
                "length alone": spearmanr(lengths, ratings).statistic,
                "same side": (keeps == is_kept).mean(),
            }


def main(data: Path, folder: Path) -> None:
    print(
        tabulate(against_judges(texts(data, folder / "state"), folder), "keys", "github", ".3f"), end="\n\n"
    )
    print(tabulate(against_recorded(data, folder), "keys", "github", ".2f"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(sys.argv[2] if len(sys.argv) > 2 else scratch))
