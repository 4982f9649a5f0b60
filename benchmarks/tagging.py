"""Tagging with --no-sense: its speed beside a regular expression for each label, and what the score is worth.

Usage: python benchmarks/tagging.py DATA_FOLDER

The score was fitted on books/, so it is also judged on the novels in pdnc/ and on plays/.
"""

import json
import random
import re
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from statistics import fmean

from scipy.stats import mannwhitneyu, spearmanr
from tabulate import tabulate

import rejoinder
from rejoinder import Extract, Language, Row, Tag, text_of
from rejoinder.formats.jsonl import encode
from rejoinder.pipeline.datasets.tagging.answering import by_words
from rejoinder.pipeline.datasets.tagging.lexicon import read_lexicon
from rejoinder.pipeline.datasets.tagging.tagger import replies
from rejoinder.text.words import jaccard, words

EXCHANGES = 10_000
TAG = Tag(sense=False)


def tagged(row: Row) -> Row:
    return next(iter(TAG.apply(row)))


def regex_tagger() -> Callable[[Row], Row]:
    """The plain way to find the same phrases and terms. It gives no score and has none of the rules."""
    lexicon = read_lexicon()
    lists = {label: intent.phrases for label, intent in lexicon.intents.items()}
    lists |= {label: topic.terms + topic.hints for label, topic in lexicon.topics.items()}
    as_regex = str.maketrans({"(": "(?:", "[": "(?:", "]": ")?", " ": r"\W*", ".": ""})
    patterns = {
        label: re.compile(rf"\b(?:{'|'.join(entries).translate(as_regex)})\b")
        for label, entries in lists.items()
    }

    def tag(row: Row) -> Row:
        text = text_of(row).lower()
        return row | {"labels": [label for label, pattern in patterns.items() if pattern.search(text)]}

    return tag


def speed(name: str, tag: Callable[[Row], Row], rows: list[Row]) -> Row:
    """From a line of JSON to a line of JSON, in CPU time on one core."""
    lines = list(map(encode, rows))
    tag(rows[0])
    start = time.process_time()
    for line in lines:
        encode(tag(json.loads(line)))
    rate = 1e-6 / (time.process_time() - start)
    speech = sum(len(text_of(row).encode()) for row in rows)
    return {"tagger": name, "MB/s of JSONL": sum(map(len, lines)) * rate, "MB/s of speech": speech * rate}


def exchange(said: Row, reply: Row) -> Row:
    return {"messages": [said | {"role": "user"}, reply | {"role": "assistant"}]}


def overlap(row: Row) -> float:
    return jaccard(*(set(words(message["content"])) for message in row["messages"]))


def reply_words(row: Row) -> float:
    return fmean(len(m["content"].split()) for m in row["messages"] if m["role"] == "assistant")


def auc(real: list[float], shuffled: list[float]) -> float:
    return mannwhitneyu(real, shuffled).statistic / (len(real) * len(shuffled))


def worth(name: str, rows: list[Row]) -> list[Row]:
    """Replies that are shuffled within their book keep its style and cast, so they are harder to tell."""
    chance, books = random.Random(0), defaultdict(list)
    for row in rows:
        books[row["source"]] += pairwise(row["messages"])
    pairs = [(said, reply, chance.choice(book)[1]) for book in books.values() for said, reply in book]
    pairs = chance.sample(pairs, min(len(pairs), EXCHANGES))
    real = [tagged(exchange(said, reply)) for said, reply, _ in pairs]
    shuffled = [tagged(exchange(said, other)) for said, _, other in pairs]
    across = [tagged(exchange(said, chance.choice(pairs)[1])) for said, _, _ in pairs]
    whole = list(map(tagged, rows))
    measures = {
        "score": lambda row: row["score"],
        "replies by words": lambda row: fmean([by_words(*one) for one in replies(row).values()] or [0]),
        "word overlap": overlap,
    }
    return [
        {
            "data": name,
            "measure": label,
            "AUC, within books": auc(list(map(measure, real)), list(map(measure, shuffled))),
            "across": auc(list(map(measure, real)), list(map(measure, across))),
            "rho with length, exchanges": with_length(measure, real),
            "whole rows": with_length(measure, whole) if measure is not overlap else None,
        }
        for label, measure in measures.items()
    ]


def with_length(measure: Callable[[Row], float], rows: list[Row]) -> float:
    return spearmanr(list(map(measure, rows)), list(map(reply_words, rows))).statistic


def main(data: Path) -> None:
    inputs = {"books": data / "books", "pdnc": data / "pdnc/*/novel_text.txt*", "plays": data / "plays"}
    with tempfile.TemporaryDirectory() as state:
        rows = {
            name: list(rejoinder.run([Language(), Extract()], place, state=state, quiet=True).rows())
            for name, place in inputs.items()
        }
    speeds = [speed("tag", tagged, rows["books"]), speed("regexes", regex_tagger(), rows["books"][::10])]
    print(tabulate(speeds, "keys", floatfmt=".1f"), end="\n\n")
    print(tabulate([line for name in rows for line in worth(name, rows[name])], "keys", floatfmt=".3f"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
