"""Speaker labels: find them, see whether they make the text a play, and name each speaker once."""

import re
from collections import Counter
from typing import NamedTuple

from rejoinder.books.layout import Paragraph

NAME_WORD = r"(?:(?:Mrs?|MRS?|Dr|DR|St|ST|Mme|MME|M|Capt|CAPT)\.(?=[ _]+[A-Z])|[A-ZÀ-Ý][\w'’-]*(?<!_)|\d(?:st|nd|rd|th|\.)?)"
NAME = rf"(?P<name>{NAME_WORD}(?:[ ]{{1,2}}(?:(?:and|of|the|de|von|van|&) )?{NAME_WORD}){{0,3}})"
# A name starts a line. A stop, a colon, a direction or the line's end comes after it.
LABEL = re.compile(
    rf"^[ \t]*+[_*]{{0,2}}{NAME}(?P<mark>[_*]{{0,2}}[.:][_*]{{0,2}}(?=\s|--|—|[\[(])|[_*]{{0,2}}(?=,? *[\[(]| *$))",
    re.M,
)
NOT_A_NAME = re.compile(
    r"(?i)(?:(?:the )?(?:\w+ )?(?:act|actus|acte|scene|scena|scoena|curtain|chapter|end|finis)|enter|exit|exeunt|manet"
    r"|re-enter|book|part|volume|letter|note|time|place|dramatis|characters|prologue|epilogue|[ivxlc]+$|\d+\.?$"
    r"|mrs?\.?$|dr\.?$|st\.?$|yes|no|oh|well)\b"
)
LEAST_TURNS = 4
SAMPLE = 300_000  # characters that are enough to tell a play from a novel


class Label(NamedTuple):
    start: int
    end: int
    name: str


def find_labels(text: str, paragraphs: list[Paragraph]) -> list[Label]:
    """The labels of a play, or none if the text is not one."""
    starts = {paragraph.start for paragraph in paragraphs}
    middle = paragraphs[len(paragraphs) // 2].start if paragraphs else 0
    low, high = max(middle - SAMPLE // 2, 0), middle + SAMPLE // 2
    if not _is_play(_labels(text, starts, low, high), sum(low <= start < high for start in starts)):
        return []
    labels = _labels(text, starts, 0, len(text))
    names = _one_name_each(Counter(label.name for label in labels))
    return [label._replace(name=names[label.name]) for label in labels]


def _is_play(labels: list[Label], paragraphs: int) -> bool:
    turns = Counter(label.name for label in labels)
    regulars = [count for count in turns.values() if count > 1]
    return len(regulars) > 1 and sum(regulars) >= max(LEAST_TURNS, 0.3 * paragraphs, 0.7 * len(labels))


def _labels(text: str, starts: set[int], low: int, high: int) -> list[Label]:
    """A play keeps to one style of label, which sets its labels apart from sentences such as "Mamma."."""
    found = [label for label in LABEL.finditer(text, low, high) if not NOT_A_NAME.match(label["name"])]
    styles = [_style(text, label, starts) for label in found]
    if not found:
        return []
    usual = Counter(styles).most_common(1)[0][0]
    turns = Counter(label["name"] for label, style in zip(found, styles, strict=True) if style == usual)
    return [
        Label(_first_character(label), label.end(), " ".join(label["name"].split()))
        for label, style in zip(found, styles, strict=True)
        if style == usual or (turns[label["name"]] > 1 and _is_variant(text, label, style, usual))
    ]


class Style(NamedTuple):
    capitals: bool
    italic: bool
    alone: bool  # on its line
    opens_paragraph: bool


def _style(text: str, label: re.Match[str], starts: set[int]) -> Style:
    start = _first_character(label)
    alone = not text[label.end() : label.end() + 80].partition("\n")[0].strip()
    return Style(label["name"][-3:].isupper(), text[start] in "_*", alone, start in starts)


def _is_variant(text: str, label: re.Match[str], style: Style, usual: Style) -> bool:
    """A known speaker's label may have a direction beside it, or lack the blank line before it."""
    if style.opens_paragraph:
        return style.italic == usual.italic and (usual.alone or bool(label["mark"]) or style.capitals)
    indented = text[label.start()] in " \t"
    ends_sentence = text[max(label.start() - 4, 0) : label.start()].rstrip().endswith(tuple(".?!])-"))
    return (
        style.alone == usual.alone
        and bool(label["mark"] or style.alone)
        and (indented or (style.capitals and ends_sentence))
    )


def _first_character(label: re.Match[str]) -> int:
    return label.end() - len(label[0].lstrip())


def _one_name_each(turns: Counter[str]) -> dict[str, str]:
    """Old editions shorten a name in several ways: Bar., Barn. and Barnardo are one man."""
    shown = {name: _shown(name) for name in turns}
    names = set(shown.values())
    longer = {
        name: {other for other in names if other.startswith(name) and " " not in other} for name in names
    }
    shortened = sum(len(others) > 1 for others in longer.values()) > 2
    for label, name in shown.items():
        fullest = max(sorted(longer[name]), key=len, default=name)
        if shortened and all(fullest.startswith(other) for other in longer[name]):
            shown[label] = fullest
    return shown


def _shown(name: str) -> str:
    words = [word.capitalize() if word.isupper() else word for word in name.split()]
    return " ".join(words[1:] if words[0] in ("A", "An", "The") and words[1:] else words)
