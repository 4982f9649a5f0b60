"""The sentence encoder's speed beside sentence-transformers with the same model, and what `sense` is worth.

Usage: OMP_NUM_THREADS=1 python benchmarks/encoder.py DATA_FOLDER

It needs `pip install sentence-transformers`. Speeds are in CPU time on one core, once the models are loaded.
"""

import gzip
import json
import random
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

from scipy.stats import mannwhitneyu
from sentence_transformers import SentenceTransformer
from tabulate import tabulate

import rejoinder
from rejoinder.measures.sense.sense_model import EMBEDDED, EMBEDDER, SenseModel
from rejoinder.pipeline.datasets.tagging.answering import by_words

TURNS, EXCHANGES = 1000, 200
BOOK = "books/2852-the-hound-of-the-baskervilles.txt.gz"


def per_second(work: Callable[[list], object], items: list) -> float:
    work(items[:8])
    start = time.process_time()
    work(items)
    return len(items) / (time.process_time() - start)


def speeds(model: SenseModel, turns: list[str]) -> None:
    peer = SentenceTransformer(EMBEDDER.name, device="cpu")
    peer.max_seq_length = EMBEDDED + 2
    lines = [
        ("Rejoinder, turns embedded", per_second(model.embed, turns)),
        ("sentence-transformers, turns embedded", per_second(peer.encode, turns)),
        (
            "Rejoinder, replies judged",
            per_second(model.answers, list(zip(turns[::2], turns[1::2], strict=False))),
        ),
    ]
    agreement = (model.embed(turns[:200]) * peer.encode(turns[:200])).sum(axis=1)
    print(tabulate(lines, ["", "per second"], floatfmt=".0f"))
    print(f"Cosine between our vector and theirs: mean {agreement.mean():.3f}, least {agreement.min():.3f}\n")


def on_chats(model: SenseModel, path: Path) -> tuple[str, float, float]:
    """AUCs of a real assistant turn against one from another chat of the same file."""
    luck, chats = random.Random(0), map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    pairs = (pair for chat in chats for pair in pairwise(chat["messages"]))
    real = luck.sample([(a["content"], b["content"]) for a, b in pairs if a["role"] == "user"], EXCHANGES)
    both = real + [(said, other) for (said, _), (_, other) in pairwise([*real, real[0]])]
    measures = [sense or 0 for sense in model.answers(both)], [by_words(*pair) for pair in both]
    return path.name, *(mannwhitneyu(m[:EXCHANGES], m[EXCHANGES:]).statistic / EXCHANGES**2 for m in measures)


def main(data: Path) -> None:
    model = SenseModel()
    with tempfile.TemporaryDirectory() as state:
        rows = rejoinder.run(rejoinder.Extract(), data / BOOK, state=state, quiet=True).rows()
        speeds(model, [message["content"] for row in rows for message in row["messages"]][:TURNS])
    chats = [
        on_chats(model, data / f"chats/{name}.jsonl.gz") for name in ("persona_chat", "botbots", "spiral")
    ]
    print(tabulate(chats, ["chats", "AUC of sense", "with --no-sense"], floatfmt=".3f"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
