"""Rebuild the common words and the weights that judge a reply by its words, from English novels.

Usage: python scripts/fit_score.py FOLDER_OF_BOOKS

The shipped files come from public-domain Project Gutenberg books.
"""

import json
import random
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from scipy import optimize, sparse, special

import rejoinder
from rejoinder.pipeline.datasets.tagging.answering import BIAS, SIZE, UNLISTED, Outline, cues
from rejoinder.pipeline.datasets.tagging.english import WEIGHTS, WORDS
from rejoinder.pipeline.datasets.tagging.wording import Wording, straighten
from rejoinder.pipeline.filters.language import Language
from rejoinder.pipeline.sources.books.extract import Extract
from rejoinder.pipeline.sources.books.narrative import Narrative
from rejoinder.rows.records import Row

WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)*")
FEWEST_BOOKS = 4  # that must have a word in lower case
MOST_BOOKS = 0.5  # the share that must have it if it is always capitalised, as Sunday and England are
LISTED_WORDS = 400  # the commonest, which get weights of their own when two turns share them
FEWEST_CUES, SMALLEST_WEIGHT, SHUFFLES, RIDGE = 15, 0.05, 3, 2.0

Pair = tuple[Outline, Outline]


def common_words(passages: Iterable[Row]) -> list[str]:
    books: dict[str, Counter[str]] = defaultdict(Counter)
    for passage in passages:
        books[passage["source"]].update(WORD.findall(straighten(passage["content"])))
    spread, uses = Counter(word for book in books.values() for word in book), Counter[str]()
    for book in books.values():
        for word, count in book.items():
            uses[word.lower()] += count
    common = {
        word.lower()
        for word, count in spread.items()
        if count >= (FEWEST_BOOKS if word.islower() else MOST_BOOKS * len(books))
    }
    return sorted(common, key=lambda word: (-uses[word], word))


def real_and_shuffled(conversations: Iterable[Row]) -> tuple[list[Pair], list[Pair]]:
    """Replies are shuffled within a book, so that its style and its cast give nothing away."""
    books: dict[str, list[Pair]] = defaultdict(list)
    for row in conversations:
        books[row["source"]] += pairwise(Outline.of(Wording.of(m["content"])) for m in row["messages"])
    chance, real, shuffled = random.Random(0), [], []
    for pairs in books.values():
        real += pairs
        shuffled += [(said, chance.choice(pairs)[1]) for said, _ in pairs * SHUFFLES]
    return real, shuffled


def features(pair: Pair, listed: set[str], known_cues: set[str]) -> Counter[str]:
    said, reply = pair
    scale = said.scale * reply.scale
    found = Counter({BIAS: 1, SIZE: scale, **dict.fromkeys(known_cues.intersection(cues(*pair)), 1)})
    for word in said.distinct & reply.distinct:
        found[word if word in listed else UNLISTED] += 1 / scale
    return found


def fit(real: list[Pair], shuffled: list[Pair], listed: set[str]) -> dict[str, float]:
    """Logistic regression, with real and shuffled pairs counting equally."""
    pairs = real + shuffled
    counts = Counter(cue for pair in pairs for cue in cues(*pair))
    known_cues = {cue for cue, count in counts.items() if count >= FEWEST_CUES * SHUFFLES}
    names = sorted({BIAS, SIZE, UNLISTED} | listed | known_cues)
    column = {name: n for n, name in enumerate(names)}
    cells = [
        (n, column[name], value)
        for n, pair in enumerate(pairs)
        for name, value in sorted(features(pair, listed, known_cues).items())
    ]
    rows, columns, values = zip(*cells, strict=True)
    matrix = sparse.csr_array((values, (rows, columns)), shape=(len(pairs), len(names)))
    signs = np.repeat([1, -1], [len(real), len(shuffled)])
    shares = np.where(signs > 0, 1, 1 / SHUFFLES)
    # A shared word's feature is a fraction, so its weight must be free to grow larger than a cue's.
    ridge = np.array([RIDGE if name in known_cues else RIDGE / 20 for name in names])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins = signs * (matrix @ weights)
        slope = matrix.T @ (-signs * shares * special.expit(-margins)) + 2 * ridge * weights
        return shares @ np.logaddexp(0, -margins) + ridge @ weights**2, slope

    best = optimize.minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return {
        name: round(weight, 2 if name != SIZE else 3)
        for name, weight in zip(names, best.tolist(), strict=True)
        if name not in known_cues or abs(weight) >= SMALLEST_WEIGHT
    }


def main(books: str) -> None:
    words = common_words(rejoinder.run([Language(), Narrative()], books).rows())
    pairs = real_and_shuffled(rejoinder.run([Language(), Extract()], books).rows())
    weights = fit(*pairs, set(words[:LISTED_WORDS]))
    WORDS.write_text("\n".join(words) + "\n", encoding="utf-8")
    WEIGHTS.write_text(json.dumps(weights, indent=0) + "\n", encoding="utf-8")
    print(f"{len(words):,} words, and {len(weights):,} weights from {len(pairs[0]):,} exchanges")


if __name__ == "__main__":
    main(sys.argv[1])
