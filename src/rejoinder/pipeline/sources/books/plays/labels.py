"""Speaker labels: find them, and see whether they make the text a play."""

import re
from collections import Counter
from functools import partial
from typing import NamedTuple

from rejoinder.pipeline.sources.books.editions.paragraphs import left_margin
from rejoinder.pipeline.sources.books.layout import Paragraph

TITLE = r"(?:Mrs?|MRS?|Dr|DR|St|ST|Mme|MME|M|Capt|CAPT)\.(?=[ _]+[A-Z])"
NAME_WORD = rf"(?:{TITLE}|(?:\d\.)?[A-ZÀ-ÝА-ЯЁЄІЇΑ-ΩČŁŘŚŠŻŽ](?:[^\W_]|['’-])*+|\d(?:st|nd|rd|th|\.)?)"
NAME = rf"{NAME_WORD}(?: {{1,2}}(?:(?:and|of|the|de|von|van|&) )?{NAME_WORD}){{0,3}}"
# A name starts a line. A stop, a colon, a direction or the line's end comes after it, or, by a
# typist's slip, only the capital that starts the speech.
LABEL = re.compile(
    rf"^[ \t]*+(?P<label>[_*]{{0,2}}(?P<name>{NAME})[_*]{{0,2}}"
    r"(?:(?P<stop>[.:][_*]{0,2})(?=\s|--|—|[\[(])|(?=,? *[\[(]| *$)"
    r"|(?P<slip>[,;]?)(?= +(?:I\b|[A-Z][a-z]))))",
    re.M,
)
NOT_A_NAME = re.compile(
    r"(?i)(?:(?:the )?(?:\w+ )?(?:act|actus|acte|scene|scena|scoena|curtain|chapter|end|finis)|enter|exit"
    r"|exeunt|manet|re-enter|book|part|volume|letter|(?:foot)?notes?$|time|place|dramatis|characters|prologue"
    r"|epilogue|[ivxl]+$|\d+\.?$|mrs?\.?$|dr\.?$|st\.?$|yes|no|oh|well|int$|ext$|fade|.* to$"
    r"|действие|явление|картина|сцена|занавес|глава|да|нет|ну|时间|地点|人物|场景|時間|地點|場景)\b"
)
# Labels that cannot be mistaken for a sentence: [Ida], 【小禾】, and 小禾： before unquoted words.
# Russian editions also space a name's letters out, or give it a second word without a capital.
PLAIN_LABELS = (
    re.compile(r"\n[ \t]*+(?P<label>[\[【](?P<name>[^\W\d_][\w .'’-]{0,30})[\]】][:：]?)"),
    re.compile(
        r"\n[ \t\u3000]*+(?P<label>(?P<name>[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af][\w·・]{0,9}+)"
        r"(?<![说說道问問答喊叫想])"
        r" ?(?:[:：]|(?=[（(][^（）()\n]*+[）)][:：])))"
        r"(?![ \u3000]*[“「『\"])"
    ),
    re.compile(
        r"\n[ \t]*+(?P<label>(?P<name>[А-ЯЁ](?:(?: {1,3}[А-яЁё]\b){2,30}+"
        r"|[а-яё]++(?: [А-яЁё]++){0,2}+(?=:| \(.*\):)))"
        r"(?:[.:]|(?= ?\()))(?!\s*+[«—–-])"
    ),
)
SPACED_OUT = re.compile(r"(?<=\b\w) (?=[а-яё]\b)")
LEAST_TURNS = 4
SAMPLE = 100_000  # characters that are enough to tell a play from a novel


class Label(NamedTuple):
    start: int
    end: int
    name: str


class Style(NamedTuple):
    capitals: bool
    italic: bool
    alone: bool  # on its line
    indented: bool
    opens_paragraph: bool


def find_labels(text: str, paragraphs: list[Paragraph]) -> list[Label]:
    """The labels of a play, or none if the text is not one."""
    starts = {paragraph.start for paragraph in paragraphs}
    middle = paragraphs[len(paragraphs) // 2].start if paragraphs else 0
    low, high = max(middle - SAMPLE // 2, 0), middle + SAMPLE // 2
    least = max(LEAST_TURNS, 0.3 * sum(low <= start < high for start in starts))
    for find in (partial(_labels, text, starts), *(partial(_plain, text, label) for label in PLAIN_LABELS)):
        turns = Counter(label.name for label in find(low, high))
        regulars = [count for count in turns.values() if count > 1]
        if len(regulars) > 1 and sum(regulars) >= max(least, 0.7 * turns.total()):
            return find(0, len(text))
    return []


def _plain(text: str, pattern: re.Pattern[str], low: int, high: int) -> list[Label]:
    found = pattern.finditer(f"\n{text[low:high]}")
    return [
        Label(
            label.start("label") + low - 1,
            label.end("label") + low - 1,
            SPACED_OUT.sub("", label["name"].strip()),
        )
        for label in found
        if not NOT_A_NAME.match(label["name"])
    ]


def _labels(text: str, starts: set[int], low: int, high: int) -> list[Label]:
    """A play keeps to one style of label, which sets its labels apart from a sentence such as "Mamma."."""
    margin = left_margin(text[low:high])
    found = [
        (label, _style(text, label, starts, margin))
        for label in LABEL.finditer(text, low, high)
        if not NOT_A_NAME.match(label["name"])
    ]
    styles = Counter(style for label, style in found if label["slip"] is None)
    if not styles:
        return []
    usual = styles.most_common(1)[0][0]
    turns = Counter(label["name"] for label, style in found if style == usual and label["slip"] is None)
    return [
        Label(*label.span("label"), " ".join(label["name"].split()))
        for label, style in found
        if _is_label(text, label, style, usual, known=turns[label["name"]] > 1)
    ]


def _style(text: str, label: re.Match[str], starts: set[int], margin: int) -> Style:
    start = label.start("label")
    return Style(
        capitals=label["name"][-3:].isupper(),
        italic=text[start] in "_*",
        alone=not text[label.end() : label.end() + 80].partition("\n")[0].strip(),
        indented=start - label.start() > margin,
        opens_paragraph=start in starts,
    )


def _is_label(text: str, label: re.Match[str], style: Style, usual: Style, known: bool) -> bool:
    """A known speaker's label may be mistyped, have a direction beside it, or lack a blank line above."""
    stands_out = style.capitals or style.italic
    if label["slip"] is not None:
        return known and stands_out and style == usual
    if usual in (style, style._replace(opens_paragraph=False)):
        return True
    if label["stop"] and usual.indented and style._replace(opens_paragraph=True) == usual:
        return True
    if style.opens_paragraph:
        return known and bool(stands_out or label["stop"] or usual.alone) and (stands_out or not style.alone)
    after_sentence = text[max(label.start() - 4, 0) : label.start()].rstrip().endswith(tuple(".?!])-"))
    return known and stands_out and after_sentence and (style.alone if usual.alone else bool(label["stop"]))
