"""What a text says, word by word, as a pretrained encoder reads it."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rejoinder.measures.sense.graph import Floats
from rejoinder.measures.sense.readability import is_english
from rejoinder.measures.sense.sense_model import SenseModel
from rejoinder.text.passage import Span

TOKENS = 256  # read from the start of a text
COMMON = 2300  # the vocabulary is in order of frequency, and the words before this say little alone
PIECE = 2.5  # letters: a word that falls into smaller pieces is unknown, and like any other that is
OWN = 0.7  # so much of the whole text's vector is taken from each word's, or any two of a topic would match
WORD = re.compile(r"[^\W_]+|\S")  # as BERT parts a text, before it cuts words into pieces
MARKS = str.maketrans(dict.fromkeys('*"“”_', " ") | {"’": "'"})


@dataclass(frozen=True)
class Gist:
    """A unit vector for the whole, and one for each word that carries meaning."""

    whole: Floats
    vectors: Floats
    words: list[str]
    places: list[Span]


@lru_cache(maxsize=256)
def gist_of(text: str, model: SenseModel) -> Gist | None:
    """None for a text with no words, or in a language that the encoder does not know."""
    text = text[: TOKENS * 12].encode(errors="replace").decode().translate(MARKS)
    if not is_english(text, text):
        return None
    encoder, ids, owners = model.embedder, list[int](), []
    for word in WORD.finditer(text):
        if len(ids) + len(own := encoder.ids(word[0])) > TOKENS:
            break
        owners += [(word.span(), range(len(ids), len(ids) + len(own)))] if own else []
        ids += own
    if not ids:
        return None
    (states,) = encoder.read([encoder.one(ids)], lambda states, _: states)
    mean, places, vectors = states.mean(axis=0), [], []
    for (start, end), pieces in owners:
        if end - start >= PIECE * len(pieces) and (len(pieces) > 1 or ids[pieces[0]] >= COMMON):
            places.append((start, end))
            vectors.append(states[pieces[0] + 1 : pieces[-1] + 2].mean(axis=0) - OWN * mean)
    words = [text[start:end].lower() for start, end in places]
    return Gist(_unit(mean), _unit(np.reshape(vectors, (-1, len(mean)))), words, places)


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32)
