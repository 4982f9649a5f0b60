"""Where sentences end. Each pattern is built from the same parts, and differs only as its use demands."""

import re

STOP = "[.!?…]"
FULL_WIDTH_STOP = "[。！？]"
CLOSER = "[\"'”’*_)]"  # what may stand between a stop and the space after it

# Up to the end of a sentence, without the space that follows.
SENTENCE_END = re.compile(rf"{STOP}{CLOSER}{{0,3}}(?=\s|\Z)|{FULL_WIDTH_STOP}」?")
# Between the units in which repetition is sought. A line, or a speech in corner brackets, is one too.
SENTENCE_BREAK = re.compile(rf"{STOP}{CLOSER}*\s|{FULL_WIDTH_STOP}|[\n।「」]")
# Up to where the next sentence starts. Prompts are cut here, so changing it would pay for their calls again.
NEXT_SENTENCE = re.compile(rf"{STOP}[\"'”’]?\s+|(?:{FULL_WIDTH_STOP}|\n)\s*")


def unless_after(*abbreviations: str) -> str:
    """For a pattern, after a stop: that it is not the one in "Mr.", say."""
    return "".join(rf"(?<!\b{word}\.)" for word in abbreviations)
