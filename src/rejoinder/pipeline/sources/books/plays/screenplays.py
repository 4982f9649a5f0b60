"""Screenplays, typed or in Fountain: a speech is the lines under a name, and all else is action."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from rejoinder.pipeline.sources.books.layout import Line, Part, Span
from rejoinder.pipeline.sources.books.plays.labels import LEAST_TURNS, Label
from rejoinder.pipeline.sources.books.plays.lines import split_parts
from rejoinder.pipeline.sources.books.plays.roles import with_one_name_each

HEADING = r"(?:\d+\w?[. ]++)?[*_]*+(?:(?:INT|EXT|EST|I/E|INT\.?/EXT|EXT\.?/INT)[. ]|(?:int|ext)\. )"
TRANSITION = r"(?:[A-Z ]+ TO(?: BLACK)?[:.]|FADE (?:IN|OUT)\b.*|THE END\.?)\s*$"
SIGN = re.compile(rf"\n[ \t]*+(?:{HEADING}|FADE IN\b|[A-Z ]{3, 20}(?<= TO):[ \t]*+\n)")
SCENE = re.compile(rf"{HEADING}|{TRANSITION}|\.\w|>.*[^<]$")
CUE = re.compile(r"[*_]*+(?P<name>@[^()^]++|[^\W_][\w .'’#&/-]{0,35}+)[*_]*+(?:\s*\([^()]*\))*+\s*[:^]?")
SHOT = re.compile(
    r"(?:CLOSE|CLOSEUP|ANGLE|NEW ANGLE|WIDE|ON|POV|INSERT|INTERCUT|BACK|LATER|MOMENTS|MONTAGE|FLASHBACK|SUPER"
    r"|TITLE|SERIES|END|ACT|CONTINUED|OMITTED|BLACK)\b|.* (?:SHOT|POV)$"
)
PAGE_EDGE = re.compile(r"\(MORE\)|\(?CONTINUED\)?:?.*|\d+\.?|===+")
DIRECTIONS = re.compile(r"\((?P<round>[^()]*+)\)|\[\[(?P<note>.*?)\]\]|/\*(?P<cut>.*?)\*/", re.DOTALL)
BONEYARD = re.compile(r"^/\*.*?(?:\*/|\Z)", re.DOTALL | re.MULTILINE)
TYPED_LINE = re.compile(r"^([ \t]*+)(\S(?:.*\S)?)", re.MULTILINE)
OPENING = 30_000  # characters, within which a screenplay has a scene


class ScriptLine(NamedTuple):
    start: int
    end: int
    text: str
    indent: int
    apart: bool  # a blank line is above it


def read_screenplay(text: str, is_fountain: bool) -> list[Line]:
    """None if the text is no screenplay."""
    if not is_fountain and not SIGN.search(f"\n{text[:OPENING]}"):
        return []
    rows = list(_script_lines(BONEYARD.sub(lambda cut: " " * len(cut[0]), text)))
    names = [_name(row, above) for above, row in zip([None, *rows], rows, strict=False)]
    turns = Counter(filter(None, names))
    # Word and HTML put a blank line after every paragraph, and so under every name.
    spaced = 2 * sum(row.apart for name, row in zip(names, rows[1:], strict=False) if name) > turns.total()
    labels, speeches, scene = [], [], 0
    for index, (row, name) in enumerate(zip(rows, names, strict=True)):
        scene += bool(SCENE.match(row.text))
        if name and (span := _speech(rows, names, index, spaced)):
            labels.append(Label(row.start, row.end, name))
            speeches.append((scene, tuple(split_parts(text, *span, DIRECTIONS))))
    if len(labels) < LEAST_TURNS // 2 or (
        not is_fountain and 20 * len(labels) < sum(row.apart for row in rows)
    ):
        return []
    return [
        Line(label.name, label.start, parts[-1].end, scene, _without_notes(text, parts))
        for label, (scene, parts) in zip(with_one_name_each(text, labels), speeches, strict=True)
        if parts
    ]


def _script_lines(text: str) -> Iterator[ScriptLine]:
    end = 0
    for line in TYPED_LINE.finditer(text):
        if not PAGE_EDGE.fullmatch(line[2]) or (
            line[2][0].isdigit() and text.count("\n", end, line.start()) < 2
        ):
            apart = not end or text.count("\n", end, line.start()) > 1
            yield ScriptLine(*line.span(2), line[2], len(line[1].expandtabs()), apart)
        end = line.end()


def _name(row: ScriptLine, above: ScriptLine | None) -> str | None:
    """A name is in capitals, after a blank line or set further in than the line above."""
    if not (row.apart or (above and row.indent > above.indent + 4)) or not (cue := CUE.fullmatch(row.text)):
        return None
    name = cue["name"].strip()
    if name.startswith("@"):
        return name[1:].strip() or None
    is_name = name.replace("Mc", "").isupper() and not name.endswith((".", "-")) and len(name.split()) <= 4
    return name if is_name and not SCENE.match(row.text) and not SHOT.match(name) else None


def _speech(rows: list[ScriptLine], names: list[str | None], cue: int, spaced: bool) -> Span | None:
    """It ends at a blank line, or where the lines go back to the margin."""
    last = cue
    for index in range(cue + 1, len(rows)):
        row, above = rows[index], rows[index - 1]
        awaited = spaced and (
            last == cue or DIRECTIONS.fullmatch(above.text) or DIRECTIONS.fullmatch(row.text)
        )
        is_action = last > cue and row.indent < above.indent - 4 and not above.text.endswith(")")
        if (row.apart and (not awaited or SCENE.match(row.text))) or names[index] or is_action:
            break
        last = index
    return (rows[cue + 1].start, rows[last].end) if last > cue else None


def _without_notes(text: str, parts: tuple[Part, ...]) -> tuple[Part, ...]:
    """A writer's notes are neither said nor done."""
    return tuple(
        part for part in parts if not text[part.start - 3 : part.start].rstrip().endswith(("[[", "/*"))
    )
