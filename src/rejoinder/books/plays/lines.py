"""Read a play as lines: who speaks, in which scene, and what is speech and what a stage direction."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

from rejoinder.books.editions.readable import trimmed
from rejoinder.books.layout import Line, Paragraph, Part, Span
from rejoinder.books.plays.labels import Label

NUMBER = r"(?:[IVX]+\b|\d+\b|(?i:first|second|third|fourth|fifth|last|one|two|three|four|five|prim|secund|terti|quart|quint))"
SCENE = re.compile(
    rf"^[ \t#_*(\[]*+(?:(?:ACT|Act|ACTE|Actus|SCENE|Scene|SC[ÈE]NE|Sco?ena)\.? +(?:THE |the )?{NUMBER}|SCENE\b"
    rf"|(?:END OF )?(?:THE )?{NUMBER} ACT\b|(?:THE )?(?:CURTAIN|END|FINIS|EPILOGUE|PROLOGUE)\W*$|ACT DROP|END OF ACT)",
    re.M,
)
MOVEMENT = r"^[ \t_]*+(?P<moves>(?:Enter|Re-enter|Exit|Exeunt|Manet)\b[^\n]*+)|(?<=[.?!] ) *(?P<leaves>Ex(?:it|eunt)\b[^\n]{0,40}+$)"
SQUARE = r"\[(?P<square>(?:[^\[\]\n]|\n(?![ \t]*\n))*+)(?:\]\.?|(?=\n|\Z))|\[(?P<unclosed>)"
# Round brackets are a speaker's own in a play that has square ones, unless they hold italics.
ITALIC = r"\((?P<italic>_[^()]{1,3000}+)\)\.?|_\((?P<wrapped>[^()]{1,3000}+)\)\.?_\.?"
ROUND = r"\((?P<round>[^()]{1,3000}+)\)\.?"
WORD = re.compile(r"[^\W_]")
FIRST_OR_SECOND_PERSON = re.compile(r"[?!]|\b(?:I|me|my|we|our|[Yy]ou|[Yy]our|thou|thee|thy)\b")
LONGEST_TURN = 6000  # characters; what follows the last label may be an afterword


def find_lines(text: str, labels: list[Label], paragraphs: list[Paragraph]) -> list[Line]:
    scenes = [found.start() for found in SCENE.finditer(text)]
    labels = _after_front_matter(labels, scenes)
    starts = [paragraph.start for paragraph in paragraphs]
    directions = _directions(text, labels)
    names = frozenset(word.upper() for label in labels for word in label.name.split())
    lines = []
    for label, limit in zip(labels, [*(label.start for label in labels[1:]), len(text)], strict=True):
        scene = bisect_left(scenes, label.start)
        limit = min(limit, scenes[scene] if scene < len(scenes) else limit)
        edges = [label.end, *starts[bisect_left(starts, label.end) : bisect_left(starts, limit)], limit]
        blocks = [block for span in pairwise(edges) if (block := trimmed(text, *span))[0] < block[1]]
        if parts := tuple(_parts(text, blocks, directions, names)):
            lines.append(Line(label.name, label.start, parts[-1].end, scene, parts))
    return lines


def _after_front_matter(labels: list[Label], scenes: list[int]) -> list[Label]:
    """A cast list looks like labels. It comes before the first scene, with little else."""
    early = bisect_left(labels, scenes[0], key=lambda label: label.start) if scenes else 0
    return labels[early:] if early < len(labels) / 10 else labels


def _directions(text: str, labels: list[Label]) -> re.Pattern[str]:
    after_labels = [text[label.end : label.end + 6].lstrip(", \n_")[:1] for label in labels]
    round_brackets = after_labels.count("(") > after_labels.count("[")
    return re.compile("|".join([SQUARE, ITALIC, *[ROUND] * round_brackets, MOVEMENT]), re.M)


def _parts(
    text: str, blocks: list[Span], directions: re.Pattern[str], names: frozenset[str]
) -> Iterator[Part]:
    """The first paragraph with words outside brackets is speech. A later one may be a bare direction."""
    spoken = False
    for start, end in blocks:
        if start - blocks[0][0] > LONGEST_TURN:
            return
        parts = _split(text, start, end, directions)
        speaks = any(part.kind == "speech" for part in parts)
        bare = spoken and speaks and parts[0].start == start and _describes(text, start, end, names)
        yield from [Part(start, end, "direction")] if bare else parts
        spoken = spoken or speaks


def _split(text: str, at: int, end: int, directions: re.Pattern[str]) -> list[Part]:
    parts: list[Part] = []
    for found in directions.finditer(text, at, end):
        parts += (
            Part(*trimmed(text, at, found.start()), "speech"),
            Part(*trimmed(text, *found.span(found.lastgroup or 0)), "direction"),
        )
        at = found.end()
    parts.append(Part(*trimmed(text, at, end), "speech"))
    return [part for part in parts if WORD.search(text, part.start, part.end)]


def _describes(text: str, start: int, end: int, names: frozenset[str]) -> bool:
    """Whether a paragraph with no label and no brackets tells what happens, rather than being said."""
    words = text[start:end]
    if words.split(maxsplit=1)[0].strip(",.") in names and words[:2].isupper():
        return True
    if words[0] == "_" and words.rstrip(".")[-1] == "_":
        return True
    lines = words.split("\n")
    verse = len(lines) > 1 and all(line.lstrip()[:1].isupper() for line in lines)
    return not verse and len(FIRST_OR_SECOND_PERSON.findall(words)) <= len(words) // 400
