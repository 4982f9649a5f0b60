"""Rebuild openings.json and traits.json, by which `tag` and `polish` judge whether a row stands alone.

    rejoinder extract BOOKS -o talk.jsonl
    python scripts/fit_traits.py talk.jsonl

Openings need no labels: a speech after long narration starts a scene, and a later one does not. The traits
are fitted to row_labels.tsv, in which a model labelled stretches of public-domain Project Gutenberg books.
"""

import csv
import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import optimize, sparse, special

from rejoinder.measures.sense.sense_model import SenseModel
from rejoinder.pipeline.datasets.tagging.english import OPENINGS, TRAITS
from rejoinder.pipeline.datasets.tagging.openings import opening_cues
from rejoinder.pipeline.datasets.tagging.tagger import shared_tagger
from rejoinder.pipeline.datasets.tagging.typography import typeset
from rejoinder.pipeline.datasets.tagging.wording import Wording
from rejoinder.pipeline.datasets.tagging.worth import BIAS, all_traits
from rejoinder.rows.records import Message, Row

LABELS = Path(__file__).with_name("row_labels.tsv")
WORTH = {"good": 1, "tolerable": 0.3, "bad": 0}
NEW_SCENE, FEWEST_BOOKS, SMALLEST_WEIGHT = 1200, 12, 0.05
OPENING_RIDGE, TRAIT_RIDGE, FOLDS = 3, 25, 10
# Only stretches that looked promising were labelled, so the labels say little of plain faults such as
# dialect. Each weight is therefore drawn towards a first guess, and not towards zero.
GUESSES = {
    "opens": 0.35,
    "opens_as_sequel": -0.5,
    "opens_with_pointer": -0.4,
    "opens_with_pronoun": -0.5,
    "opens_with_the": -0.1,
    "opens_tersely": -0.3,
    "opens_with_cry": -0.3,
    "opens_asking": 0.2,
    "opens_personally": 0.2,
    "opens_with_question": 0.2,
    "opens_with_this": -0.3,
    "opens_broken": -0.2,
    "opens_with_intent": 0.9,
    "unmet_people": -0.7,
    "names": -0.25,
    "dialect": -6,
    "rare": -2,
    "damage": -8,
    "spliced": -0.3,
    "broken_off": -0.3,
    "stage_business": -0.3,
    "terse_replies": -0.5,
    "ends_tersely": -0.2,
    "ends_asking": -0.3,
    "ends_broken_off": -0.6,
    "asides": -0.4,
    "narration_within": -0.2,
    "narration_between": -0.3,
    "sense": 1.5,
}


def logistic(matrix: np.ndarray, wanted: np.ndarray, ridge: np.ndarray, guess: np.ndarray) -> np.ndarray:
    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, away = matrix @ weights, weights - guess
        slope = matrix.T @ (special.expit(odds) - wanted) + 2 * ridge * away
        return (np.logaddexp(0, odds) - wanted * odds).sum() + ridge @ away**2, slope

    return optimize.minimize(loss, guess, jac=True, method="L-BFGS-B", options={"maxiter": 500}).x


def openings(rows: list[Row]) -> dict[str, float]:
    cases, last = [], ("", 0)
    for row in (row for row in rows if row["form"] == "prose" and any("name" in m for m in row["messages"])):
        is_new = row["source"] != last[0] or row["messages"][0]["start"] - last[1] > NEW_SCENE
        last = row["source"], row["messages"][-1]["end"]
        for n, turn in list(enumerate(row["messages"]))[not is_new :]:
            cases.append((list(opening_cues(Wording.of(typeset(turn["content"])))), n == 0, row["source"]))
    spread = Counter(cue for cue, _ in {(cue, book) for cues, _, book in cases for cue in cues})
    column = {cue: n for n, cue in enumerate(sorted(cue for cue in spread if spread[cue] >= FEWEST_BOOKS))}
    cells = [(n, column[cue]) for n, (cues, *_) in enumerate(cases) for cue in cues if cue in column]
    matrix = sparse.csr_array((np.ones(len(cells)), tuple(zip(*cells, strict=True))))
    wanted = np.array([opens for _, opens, _ in cases])
    best = logistic(matrix, wanted, np.full(len(column), OPENING_RIDGE), np.zeros(len(column))).tolist()
    return {cue: round(best[n], 2) for cue, n in column.items() if abs(best[n]) >= SMALLEST_WEIGHT}


def labelled(rows: list[Row]) -> Iterator[tuple[list[Message], str]]:
    """The stretches that `extract` still gives as it did when they were labelled."""
    later = {
        (row["source"], m["start"]): row["messages"][n:]
        for row in rows
        for n, m in enumerate(row["messages"])
    }
    for line in csv.DictReader(LABELS.read_text("utf-8").splitlines(), delimiter="\t"):
        turns = later.get((line["book"], int(line["start"])), [])[: int(line["turns"])]
        if len(turns) == int(line["turns"]) and turns[-1]["end"] == int(line["end"]):
            first, *rest = (turn | {"content": typeset(turn["content"])} for turn in turns)
            opening = first["content"][-int(line["opening_length"]) :]
            yield [first | {"content": opening[0].upper() + opening[1:]}, *rest], line["label"]


def traits(rows: list[Row]) -> dict[str, float]:
    model, tagger, found, wanted = SenseModel(), shared_tagger(None), [], []
    for turns, label in labelled(rows):
        texts = [turn["content"] for turn in turns]
        senses = model.answers(list(zip(texts[::2], texts[1::2], strict=True)))
        found.append(all_traits(tagger.looks(turns), [sense or 0 for sense in senses]))
        wanted.append(WORTH[label])
    matrix, worth = np.array([list(one.values()) for one in found], float), np.array(wanted)
    guess = np.array([GUESSES.get(name, 0) for name in found[0]], float)
    ridge = np.where([name == BIAS for name in found[0]], 0, TRAIT_RIDGE * matrix.var(axis=0) + 1e-3)
    unseen = np.zeros(len(worth))
    for fold in range(FOLDS):
        held = np.arange(len(worth)) % FOLDS == fold
        unseen[held] = matrix[held] @ logistic(matrix[~held], worth[~held], ridge, guess)
    auc = (unseen[worth == 1][:, None] > unseen[worth < 1]).mean()
    print(f"{len(worth)} labelled rows. Cross-validated AUC, good against the rest: {auc:.3f}")
    return dict(zip(found[0], logistic(matrix, worth, ridge, guess).round(3).tolist(), strict=True))


def main(talk: str) -> None:
    rows = [json.loads(line) for line in Path(talk).read_bytes().splitlines()]
    for path, fit in ((OPENINGS, openings), (TRAITS, traits)):
        path.write_text(json.dumps(fit(rows), indent=0) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
