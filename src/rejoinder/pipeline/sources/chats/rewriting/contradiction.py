"""Whether a draft denies what the user has just said. An encoder of sense takes that for a close answer."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from rejoinder.formats.tokenizer import Numbering
from rejoinder.measures.repetition.gist import MARKS
from rejoinder.measures.repetition.voices import Voiced
from rejoinder.measures.sense.encoder import session_of
from rejoinder.measures.sense.published import WEIGHTS, Published
from rejoinder.measures.sense.sense_model import SenseModel

INFERENCE = Published(
    "cross-encoder/nli-MiniLM2-L6-H768",
    "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d",
    "ec9c5b6a08b60d7a01b465c7ed44b496244dfd1bed3274c95875a74cea89ab35",
    "name the folder with --encoder FOLDER. To go without, give --no-consistent",
)
TOKENS = 160  # read of the two texts together
# Words. A shorter message is mostly a plea or a greeting, which a character may well refuse.
STATEMENT = range(8, 51)
SAME_SUBJECT = 0.25  # a cosine
SURE, LIKELY = 0.975, 0.85


class Contradictions:
    """A RoBERTa model. Its layers are BERT's, and its positions start at 2."""

    def __init__(self, folder: Path) -> None:
        from safetensors.numpy import load_file

        self._numbering = Numbering(folder / "tokenizer.json")
        saved = {name.removeprefix("roberta."): value for name, value in load_file(folder / WEIGHTS).items()}
        self._words = saved["embeddings.word_embeddings.weight"]
        self._places = saved["embeddings.position_embeddings.weight"][2:]
        self._places = self._places + saved["embeddings.token_type_embeddings.weight"][0]
        self._head = [
            (saved[f"classifier.{layer}.weight"], saved[f"classifier.{layer}.bias"])
            for layer in ("dense", "out_proj")
        ]
        self._session = session_of(saved, folder)

    def chance(self, said: str, reply: str) -> float:
        """That the reply cannot be true if what was said is."""
        first, second = self._numbering.ids(said), self._numbering.ids(reply)
        room, (opens, parts) = TOKENS - 4, (self._numbering.specials[mark] for mark in ("<s>", "</s>"))
        first = first[: max(room // 2, room - len(second))]  # the longer is cut first
        ids = [opens, *first, parts, parts, *second[: room - len(first)], parts]
        (states,) = self._session.run(
            None, {"embeddings": (self._words[ids] + self._places[: len(ids)])[None]}
        )
        (inner, inner_bias), (outer, outer_bias) = self._head
        odds = np.exp(outer @ np.tanh(inner @ states[0, 0] + inner_bias) + outer_bias)
        return float(odds[0] / odds.sum())


def contradicts(said: str, reply: str, sense: SenseModel, folder: str | None) -> bool:
    """`folder` is that of --encoder.

    The model takes any two different events for a contradiction. So the reply must have a sentence on the
    same subject as what was said, and both that sentence and the whole must contradict it.
    """
    said = " ".join(one for one in _sentences(said) if not one.endswith("?"))  # "No" may answer a question
    sentences = _sentences(reply)
    if len(said.split()) not in STATEMENT or not sentences:
        return False
    vectors = sense.embed([said, *sentences])
    near = vectors[1:] @ vectors[0]
    return bool(
        near.max() >= SAME_SUBJECT
        and _loaded(folder).chance(said, sentences[near.argmax()]) > SURE
        and _loaded(folder).chance(said, _plain(reply)) > LIKELY
    )


def folder_of_inference(folder: str | None) -> Path:
    return (INFERENCE.within(Path(folder)) if folder else None) or INFERENCE.fetched()


@lru_cache(maxsize=1)
def _loaded(folder: str | None) -> Contradictions:
    return Contradictions(folder_of_inference(folder))


def _sentences(text: str) -> list[str]:
    return [_plain(sentence.text) for sentence in Voiced("bare", 0, text).sentences()]


def _plain(text: str) -> str:
    return " ".join(text.encode(errors="replace").decode().translate(MARKS).split())
