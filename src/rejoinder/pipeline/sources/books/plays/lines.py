"""Read a play as lines: who speaks, in which scene, and what is speech and what a stage direction."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from rejoinder.pipeline.sources.books.editions.readable import trimmed
from rejoinder.pipeline.sources.books.layout import Line, Paragraph, Part, Span
from rejoinder.pipeline.sources.books.plays.labels import Label
from rejoinder.pipeline.sources.books.plays.roles import with_one_name_each

NUMBER = (
    r"(?:[IVX]+\b|\d+\b|(?i:first|second|third|fourth|fifth|last|one|two|three|four|five"
    r"|prem|prim|secund|terti|quart|quint))"
)
SCENE = re.compile(
    rf"^[ \t#_*(\[]*+(?:(?:ACTE?|Act|Actus|SC[EÈ]NE|Scene|Sco?ena)\.? +(?:THE |the )?{NUMBER}|SCENE\b"
    r"|(?:INT|EXT)\.|[A-Z ]{3,20}(?<= TO):|FADE (?:IN|OUT)"
    rf"|(?:END OF )?(?:THE )?{NUMBER} ACT\b|ACT DROP|END OF ACT|(?<=\*)[ \t]*$"
    r"|(?i:(?:the )?(?:curtain|end|finis|epilogue|prologue|(?:foot)?notes))\W*$|FINIS\b"
    r"|(?:ДЕЙСТВИЕ|Действие|КАРТИНА|Картина|АКТ|СЦЕНА|Сцена) \w+\W*$"
    r"|(?:Занавес|ЗАНАВЕС)\W*$|第\w{1,4}[幕场場])"
    r"|(?<=Exeunt)\.?\]? *$",
    re.M,
)
DIRECTIONS = [
    r"\[(?P<square>[^\[\]]*+)(?:\]\.?)?",  # old editions leave the bracket of an exit open
    r"\((?P<italic>_[^()]++)\)\.?",
    r"_\((?P<in_italics>[^()]++)\)\.?_\.?",
    r"\((?P<sentence>[A-ZА-ЯЁ][^()]*+)(?<=\.)\)",
    r"\((?P<not_english>[А-яЁё\u3040-\u9fff][^()]*+)\)\.?",
    r"[（【](?P<wide>[^（）【】]*+)[）】]",
    r"^[ \t_]*+(?P<moves>(?:Enter|Re-enter|Exit|Exeunt|Manet)\b[^\n]*+)",
    r"(?:(?<=[.?!'’\"”—-])[ \t]++|(?<=\S)[ \t]{2,}+)_?(?P<leaves>Ex(?:it|eunt)\b(?:[^\n?!]{0,60}+$))",
    r"(?<=\S)[ \t]{5,}+(?P<at_the_right>[A-Z][^\n?!]{0,40}+$)",
]
ROUND = r"\((?P<round>[^()]++)\)\.?"
WORD = re.compile(r"[^\W_]")
ADDRESSES_SOMEONE = re.compile(r"[?!]|\b(?:I|me|my|we|our|[Yy]ou|[Yy]our|thou|thee|thy)\b")


def find_lines(text: str, labels: list[Label], paragraphs: list[Paragraph]) -> list[Line]:
    scenes = [found.start() for found in SCENE.finditer(text)]
    labels = with_one_name_each(text, _in_the_play(labels, scenes))
    starts = [paragraph.start for paragraph in paragraphs]
    directions = _directions(text, labels)
    names = frozenset(word.upper().strip(".") for label in labels for word in label.name.split())
    lines = []
    for label, following in zip(labels, [*labels[1:], None], strict=False):
        scene = bisect_left(scenes, label.start)
        limit = min([following.start if following else len(text), *scenes[scene : scene + 1]])
        edges = [label.end, *starts[bisect_left(starts, label.end) : bisect_left(starts, limit)], limit]
        blocks = [block for span in pairwise(edges) if (block := trimmed(text, *span))[0] < block[1]]
        if parts := tuple(_parts(text, blocks, directions, names, last=not following)):
            lines.append(Line(label.name, label.start, parts[-1].end, scene, parts))
    return lines


def _in_the_play(labels: list[Label], scenes: list[int]) -> list[Label]:
    """A cast list looks like labels, but it comes before the first scene or names each person once."""
    turns = Counter(label.name for label in labels)
    early = bisect_left(labels, scenes[0], key=lambda label: label.start) if scenes else 0
    labels = labels[early:] if early < len(labels) / 10 else labels
    regulars = Counter[int]()  # by how many they outnumber the rest of each scene's labels
    for label in labels:
        regulars[bisect_left(scenes, label.start)] += 1 if turns[label.name] > 1 else -1
    return [label for label in labels if regulars[bisect_left(scenes, label.start)] >= 0]


def _directions(text: str, labels: list[Label]) -> re.Pattern[str]:
    """Round brackets are the speaker's own, unless they also follow labels, or labels are in square ones."""
    after_labels = [text[label.end : label.end + 6].lstrip(", \n_")[:1] for label in labels]
    in_brackets = any(text[label.start] == "[" for label in labels[:1])
    round_brackets = in_brackets or after_labels.count("(") > after_labels.count("[")
    return re.compile("|".join(DIRECTIONS + [ROUND] * round_brackets), re.M)


def _parts(
    text: str, blocks: list[Span], directions: re.Pattern[str], names: frozenset[str], last: bool
) -> Iterator[Part]:
    """The first paragraph with words outside brackets is speech. A later one may be a bare direction."""
    spoken = False
    for start, end in blocks:
        parts = split_parts(text, start, end, directions)
        speaks = any(part.kind == "speech" for part in parts)
        if spoken and speaks and parts[0].start == start and _describes(text[start:end], names):
            if last:  # an afterword
                return
            parts = [Part(start, end, "direction")]
        yield from parts
        spoken = spoken or speaks


def split_parts(text: str, at: int, end: int, directions: re.Pattern[str]) -> list[Part]:
    parts = []
    for found in directions.finditer(text, at, end):
        parts.append(_speech(text, at, found.start()))
        parts.append(Part(*trimmed(text, *found.span(found.lastgroup or 0)), "direction"))
        at = found.end()
    return [part for part in [*parts, _speech(text, at, end)] if WORD.search(text, part.start, part.end)]


def _speech(text: str, start: int, end: int) -> Part:
    return Part(*trimmed(text, end - len(text[start:end].lstrip(" \n,;:：")), end), "speech")


def _describes(words: str, names: frozenset[str]) -> bool:
    """Whether a paragraph with no label and no brackets tells what happens, rather than being said."""
    if words[:2].isupper() and words.split(maxsplit=1)[0].strip(",.") in names:
        return True
    if words[0] == "_" and words.rstrip(".")[-1] == "_":
        return True
    lines = words.split("\n")
    verse = len(lines) > 1 and all(line.lstrip()[:1].isupper() for line in lines)
    return not verse and words[0] not in '"“' and len(ADDRESSES_SOMEONE.findall(words)) <= len(words) // 400
