"""Hashes of a text's runs of letters, which survive changes of layout, case and punctuation."""

import string
from collections.abc import Iterator

import numpy as np
import stringzilla
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

CHUNK = 1 << 15  # letters hashed at once: few enough to stay in the processor's cache

# Deleting the bytes of typographic marks also thins the letters of other scripts, alike in every text.
# UTF-8's lead bytes go too, so that a run of Greek or Cyrillic says as much as one of English.
_MARKS = (string.punctuation + string.whitespace + "‘’“”–—…«»\xa0").encode() + bytes(range(0xC0, 0x100))
_GONE = 0xFF
_MARKED = bytes(_GONE if byte in _MARKS else byte for byte in range(256))
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93], np.uint64)


def letters(text: str | bytes) -> bytes:
    """In one case. Bytes are UTF-8."""
    folded = stringzilla.utf8_uncased_fold(text.encode(errors="replace") if isinstance(text, str) else text)
    # `bytes.translate` could delete the marks too, but takes three times as long over it.
    marked = np.frombuffer(stringzilla.translate(folded, _MARKED), np.uint8)
    return bytes(marked.take((marked != _GONE).nonzero()[0]).data)


def gram_hashes(data: bytes, size: int) -> Hashes:
    """A hash of the `size` bytes (at most 24) from each place. Its high bits are the well-mixed ones."""
    count = max(0, len(data) - size + 1)
    eights = eights_of(data + bytes(7))
    hashes = np.zeros(count, np.uint64)
    for start, mixer in zip(range(0, size, 8), _MIXERS, strict=False):
        surplus = 8 * max(0, start + 8 - size)  # shifting the multiplier shifts these bits out
        hashes += eights[start : start + count] * (mixer << np.uint64(surplus))
    hashes ^= hashes >> np.uint64(32)
    hashes *= _MIXERS[0]
    return hashes


def hashed_chunks(data: bytes, size: int) -> Iterator[tuple[int, Hashes]]:
    """`gram_hashes` a chunk at a time, each with the place where it starts."""
    for start in range(0, len(data) - size + 1, CHUNK):
        yield start, gram_hashes(data[start : start + CHUNK + size - 1], size)


def anchors(data: bytes) -> Hashes:
    """A quick hash of the 8 bytes from each place, by whose high bits copies choose the same places."""
    return np.multiply(eights_of(data), _MIXERS[1:2])


def hashes_at(data: bytes, places: NDArray[np.int64], size: int) -> Hashes:
    """A hash of the `size` bytes (8 to 24) from each of some places. All its bits are well mixed."""
    eights, hashes = eights_of(data), np.full(len(places), size, np.uint64)
    for start, mixer in zip(range(0, size, 8), _MIXERS, strict=False):
        hashes ^= eights[min(start, size - 8) :][places]
        hashes *= mixer
        hashes ^= hashes >> np.uint64(32)
    return hashes


def eights_of(data: bytes) -> Hashes:
    """The 8 bytes from each place, as one number."""
    return np.ndarray((max(0, len(data) - 7),), "<u8", data, strides=(1,))
