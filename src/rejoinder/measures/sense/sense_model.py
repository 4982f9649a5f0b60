"""Does a reply answer what was said, and do two texts say the same?"""

import math
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from rejoinder.errors import RejoinderError
from rejoinder.measures.sense import towers
from rejoinder.measures.sense.encoder import Bert, Tokens
from rejoinder.measures.sense.graph import Floats
from rejoinder.measures.sense.published import Published
from rejoinder.measures.sense.readability import is_english

JUDGE = Published(
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
)
EMBEDDER = Published(
    "sentence-transformers/all-MiniLM-L6-v2",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
)
ADAPTER = Path(__file__).with_name("sense.npz")  # scripts/train_sense.py makes it
TOWERS = Path(__file__).with_name("towers.npz")  # and scripts/train_towers.py this
SIDE = 64  # the tokens that the judge reads of each turn
EMBEDDED, WIDTH = 128, 384  # the tokens read of a text, and the size of its vector
SUREST = 5  # the most that either half's log of the odds counts for


class SenseModel:
    """Each of its two encoders is found and loaded when it is first needed."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder

    def answers(self, pairs: Sequence[tuple[str, str]]) -> list[float | None]:
        """For what was said and the reply, the chance that this is the real reply, given even odds before.

        It is None for a language that the model does not know. The judge reads both turns together, and
        the embedder each alone. They err in different ways, so their odds are averaged.
        """
        known = [pair for pair in dict.fromkeys(pairs) if is_english(*pair)]
        if not known:
            return [None] * len(pairs)
        together = self._judge.read([self._tokens(*pair) for pair in known], _odds)
        texts = list(dict.fromkeys(text for pair in known for text in pair))
        alone = self.embedder.read([towers.tokens_of(text, self.embedder) for text in texts], towers.view)
        views, found = dict(zip(texts, alone, strict=True)), {}
        for (said, reply), odds in zip(known, together, strict=True):
            both = np.clip([odds, towers.fit(views[said], views[reply], _trained(TOWERS))], -SUREST, SUREST)
            found[said, reply] = round(0.5 + 0.5 * math.tanh(both.mean() / 2), 4)
        return [found.get(pair) for pair in pairs]

    def embed(self, texts: Sequence[str]) -> Floats:
        """A unit vector for the start of each text. Their products say how nearly two texts say the same."""
        if not texts:
            return np.zeros((0, WIDTH), np.float32)
        tokens = [self.embedder.one(self.embedder.start_of(text, EMBEDDED)) for text in texts]
        means = np.stack(self.embedder.read(tokens, lambda states, _: states.mean(axis=0)))
        return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True))

    def find(self) -> None:
        """Download what is not here yet. Asking early finds a missing network before any work."""
        for published in (JUDGE, EMBEDDER):
            self._folder_of(published)

    @cached_property
    def embedder(self) -> Bert:
        return Bert(self._folder_of(EMBEDDER))

    @cached_property
    def _judge(self) -> Bert:
        return Bert(self._folder_of(JUDGE), _trained(ADAPTER))

    def _folder_of(self, published: Published) -> Path:
        """A folder may hold either encoder or both. One that it lacks comes from the hub."""
        if self._folder is None:
            return published.fetched()
        if found := published.within(self._folder):
            return found
        if (EMBEDDER if published is JUDGE else JUDGE).within(self._folder):
            return published.fetched()
        raise RejoinderError(
            f'--encoder: "{self._folder}" holds neither encoder on which the model of sense was trained. To '
            f"copy them, run `{JUDGE.command()}` and `{EMBEDDER.command()}`. To go without, give --no-sense."
        )

    def _tokens(self, said: str, reply: str) -> Tokens:
        """Of a long speech, a reply takes up the end most often, and then the start."""
        judge = self._judge
        first = judge.end_of(said, SIDE + 1)
        if len(first) > SIDE:
            first = judge.start_of(said, SIDE // 4) + first[SIDE // 4 - SIDE :]
        return judge.pair(first, judge.start_of(reply, SIDE))


def _odds(states: Floats, text: Tokens) -> float:
    said, reply = states[: text.second].mean(axis=0), states[text.second :].mean(axis=0)
    seen, head = np.concatenate([states[0], said, reply, said * reply]), _trained(ADAPTER)
    return float(seen @ head["head.weight"][0] + head["head.bias"][0])


@cache
def _trained(path: Path) -> dict[str, Floats]:
    with np.load(path) as saved:
        return {name: saved[name].astype(np.float32) for name in saved}
