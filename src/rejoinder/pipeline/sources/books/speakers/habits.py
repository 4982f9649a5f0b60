"""How each person talks and is talked to, as far as a first reading of the book shows."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import chain, count

import numpy as np

from rejoinder.pipeline.sources.books.speakers.scenes import Scene
from rejoinder.pipeline.sources.books.speakers.speech import Person
from rejoinder.pipeline.sources.books.speakers.turns import Array, Verdicts
from rejoinder.pipeline.sources.books.speakers.utterances import Utterance

MOST_FOLLOWED = 60  # people whose habits are kept
LONGEST = 500  # characters that are read of a quotation
TOKEN = re.compile(r"[a-z\w'’]++|[!?;]|--|—")
CALLING = re.compile(r", ((?:my |old |dear |good ){0,2}[a-z'’]+)(?=[,.!?;])")  # "sir", "my dear fellow"


def words_in(text: str, utterance: Utterance) -> list[str]:
    spans = (quotation.inner for quotation in utterance.quotations[:4])
    said = " ".join(text[start : min(end, start + LONGEST)] for start, end in spans)
    return list(map(sys.intern, TOKEN.findall(said.lower())))  # a book's worth is kept


def callings_in(text: str, utterance: Utterance) -> list[str]:
    """What it calls its hearer, and what its tag calls its speaker."""
    found = [word for one in utterance.quotations[:4] for word in CALLING.findall(text, *one.inner)]
    if utterance.tag and (name := utterance.tag.subject.name).kind == "description":
        found.append(f"said {name}")
    return found + [str(name) for name in utterance.addressed]


class Habits:
    """A count of terms for each person, as speaker and as hearer. A scene is judged by the other scenes."""

    def __init__(
        self, first: Mapping[Scene, Verdicts], terms: Mapping[Scene, list[list[str]]], doubt: float
    ) -> None:
        """`terms` are by utterance. Someone must have used `doubt` terms for their habits to count half."""
        self._first, self._doubt = first, doubt
        talk = defaultdict[Person, float](float)
        numbers = defaultdict[str, int](count().__next__)
        self._terms = {}
        for scene, verdicts in first.items():
            used = [set(map(numbers.__getitem__, some)) for some in terms[scene]]
            rows = np.repeat(np.arange(len(used)), [len(some) for some in used])
            distinct, places = np.unique(np.fromiter(chain(*used), int), return_inverse=True)
            self._terms[scene] = distinct, places, rows
            for person, share in zip(scene.people, verdicts.speaks.sum(axis=0).tolist(), strict=True):
                talk[person] += share
        chief = Counter(talk).most_common(MOST_FOLLOWED)
        self._places = {person: at for at, (person, _) in enumerate(chief)}
        self._counts = np.zeros((2, len(numbers), len(chief) + 1), np.float32)  # the last is for all others
        self._uses = np.zeros(len(numbers), np.float32)
        for scene in first:
            distinct, used_in, own = self._in(scene)
            self._uses[distinct] += used_in.sum(axis=1)
            self._counts.reshape(-1)[self._cells(distinct, self._columns(scene))] += own
        self._totals = self._counts.sum(axis=1)

    def fit(self, scene: Scene) -> Array:
        """For each utterance and person, the log odds that its terms give them as speaker and as hearer."""
        if scene not in self._terms:
            return np.zeros((2, *scene.present.shape), np.float32)
        (distinct, used_in, own), columns = self._in(scene), self._columns(scene)
        elsewhere = np.maximum(self._counts.take(self._cells(distinct, columns)) - own, 0)
        totals = np.maximum(self._totals[:, columns] - own.sum(axis=1), 0)[:, None] + self._doubt
        # The usual rate of a term is also taken from the other scenes.
        uses = (self._uses[distinct] - used_in.sum(axis=1))[:, None]
        rates = (uses + 0.5) / (self._uses.sum() + 1)
        odds = np.log((elsewhere / rates + self._doubt) / totals) * (uses > 0)
        scores: Array = used_in.T @ odds / np.sqrt(1 + used_in.sum(axis=0))[:, None]
        return scores * (columns < len(self._places))

    def _columns(self, scene: Scene) -> np.ndarray:
        return np.array([self._places.get(person, len(self._places)) for person in scene.people])

    def _cells(self, terms: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Places in the flattened counts. One index is several times faster than three."""
        _, height, width = self._counts.shape
        cells: np.ndarray = np.add.outer(np.add.outer((0, height), terms) * width, columns)
        return cells

    def _in(self, scene: Scene) -> tuple[np.ndarray, Array, Array]:
        """The scene's terms, the utterances that have each, and each person's share of them."""
        (distinct, places, rows), verdicts = self._terms[scene], self._first[scene]
        used_in = np.zeros((len(distinct), len(scene.utterances)), np.float32)
        used_in[places, rows] = 1
        return distinct, used_in, used_in @ np.array((verdicts.speaks, verdicts.hears))
