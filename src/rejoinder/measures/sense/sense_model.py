"""Does a reply answer what was said, and do two texts say the same?"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from rejoinder.errors import RejoinderError
from rejoinder.measures.sense.encoder import Encoder, Tokens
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
SIDE = 80  # the tokens read of each turn
EMBEDDED = 128  # the tokens read of a text


class SenseModel:
    """Each of its two encoders is found and loaded when it is first needed."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder

    def answers(self, pairs: Sequence[tuple[str, str]]) -> list[float | None]:
        """For what was said and the reply, the chance that this is the real reply, given even odds before.

        It is None for a language that the model does not know.
        """
        known = [pair for pair in dict.fromkeys(pairs) if is_english(*pair)]
        texts = [self._tokens(*pair) for pair in known]
        found = dict(zip(known, self._judge.read(texts, self._chance) if texts else (), strict=True))
        return [found.get(pair) for pair in pairs]

    def embed(self, texts: Sequence[str]) -> Floats:
        """A unit vector for the start of each text. Their products say how nearly two texts say the same."""
        if not texts:
            return np.zeros((0, 384), np.float32)
        tokens = [self._embedder.one(self._embedder.start_of(text, EMBEDDED)) for text in texts]
        means = np.stack(self._embedder.read(tokens, lambda states, _: states.mean(axis=0)))
        return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True))

    def judge_folder(self) -> Path:
        """Where the encoder behind `answers` is. Asking early finds a missing network before any work."""
        if self._folder is None:
            return JUDGE.fetched()
        if found := JUDGE.within(self._folder):
            return found
        raise RejoinderError(
            f'--encoder: "{self._folder}" holds no copy of {JUDGE.name}, on which the model of sense was '
            f"trained. To make one, run `{JUDGE.command()}`. To go without, give --no-sense."
        )

    @cached_property
    def _trained(self) -> dict[str, Floats]:
        with np.load(ADAPTER) as saved:
            return {name: saved[name].astype(np.float32) for name in saved}

    @cached_property
    def _judge(self) -> Encoder:
        return Encoder(self.judge_folder(), self._trained)

    @cached_property
    def _embedder(self) -> Encoder:
        return Encoder((self._folder and EMBEDDER.within(self._folder)) or EMBEDDER.fetched())

    def _tokens(self, said: str, reply: str) -> Tokens:
        """Of a long speech, a reply takes up the end most often, and then the start."""
        judge = self._judge
        first = judge.end_of(said, SIDE + 1)
        if len(first) > SIDE:
            first = judge.start_of(said, SIDE // 4) + first[SIDE // 4 - SIDE :]
        return judge.pair(first, judge.start_of(reply, SIDE))

    def _chance(self, states: Floats, text: Tokens) -> float:
        said, reply = states[: text.second].mean(axis=0), states[text.second :].mean(axis=0)
        seen = np.concatenate([states[0], said, reply, said * reply])
        odds = (seen * self._trained["head.weight"][0]).sum(dtype=float) + self._trained["head.bias"][0]
        return round(float(0.5 + 0.5 * np.tanh(odds / 2)), 4)
