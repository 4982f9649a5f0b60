"""Could talk start with this turn? A logistic model that tells a scene's first speech from later ones."""

import re
from collections.abc import Iterator, Mapping

from rejoinder.pipeline.datasets.tagging.wording import Wording, split

FIRST_SENTENCE = re.compile(r".*?(?:(?<!\bMr)(?<!\bMrs)(?<!\bDr)[.!?;—]|$)", re.DOTALL)
BIAS = "(bias)"


def opening_cues(speech: Wording) -> Iterator[str]:
    sentence = FIRST_SENTENCE.match(speech.text[:160])
    first = sentence[0] if sentence else ""
    words = split(first)[:16]
    yield from (BIAS, f"ends {first[-1:]} {min(len(words), 8)}", f"lower {speech.text[:1].islower()}")
    yield from ("starts " + " ".join(words[:n]) for n in (1, 2, 3) if n <= len(words))
    yield from (f"has {word}" for word in dict.fromkeys(words[1:]))


def opens(speech: Wording, weights: Mapping[str, float]) -> float:
    """The log of the odds."""
    return sum(weights.get(cue, 0.0) for cue in opening_cues(speech))
