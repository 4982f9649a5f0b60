"""Find paragraphs, whether blank lines, indents or only line ends set them apart."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, pairwise, repeat

from rejoinder.pipeline.sources.books.editions.readable import trimmed
from rejoinder.pipeline.sources.books.layout import Paragraph, Span

BLANK_LINES = re.compile(r"\n(?:[ \t\xa0]*+\n)++")
LINE = re.compile(r"\S(?:[^\n]*\S)?")
INDENT = re.compile(r"\n([ \t\u3000]*+)(?=\S)")
ENDINGS = tuple(".?!:…—\"'”’“»«」』。？！）_*)]")
OPENERS = tuple("\"'“‘`„«»「—")
TURN_ON_NEXT_LINE = re.compile(
    r"""\n(?:(?<=[.?!"'”’»«」]\n)|(?<=[.?!"'”’»«」] \n))[ \t]*+(?:["'“‘`„«»「—]|--)"""
)
LONG_BLOCK = 40  # lines; few real paragraphs are longer

NUMBER = r"(?:[IVXLC]+|\d{1,3})"
CHAPTER = re.compile(
    rf"#{{1,6}} |{NUMBER}\.?$|{NUMBER}[.:]\s+[A-Z][^a-z]+$|(?i:prologue|epilogue|preface)\W*$"
    r"|(?:C[HE]AP[A-Z.]+|Chapter|Chapitre|KAPITEL|Kapitel|CAP[ÍI]TULO|BOOK|Book|PART|Part|VOLUME|Volume"
    rf"|LETTER|Letter|STAVE)\s+(?:{NUMBER}\b|(?i:the\s+)?\w[\w-]*\s*(?:$|[.:\n—]|--))|\w+ Kapitel$"
)
RULE = re.compile(r"(?:[*#~=_.•·⁂§+—–-]\s*){3,}+|[*#⁂§]")


def find_paragraphs(text: str) -> list[Paragraph]:
    blocks = _blocks(text)
    if _lacks_blank_lines(text, blocks):
        blocks = _split_at_lines(text, blocks)
    return classified(text, list(_rejoined(text, blocks)))


def classified(text: str, spans: list[Span]) -> list[Paragraph]:
    paragraphs: list[Paragraph] = []
    for start, end in spans:
        if RULE.fullmatch(text, start, end):
            paragraphs.append(Paragraph(start, end, "break"))
        elif end - start < 300 and _is_heading(text, start, end, paragraphs[-1] if paragraphs else None):
            paragraphs.append(Paragraph(start, end, "heading"))
        else:
            paragraphs.append(Paragraph(start, end))
    return paragraphs


def _is_heading(text: str, start: int, end: int, previous: Paragraph | None) -> bool:
    words = text[start:end]
    if words.startswith((*OPENERS, "--")):
        return False
    if CHAPTER.match(words):
        return True
    if words.endswith((",", ":", "-", "!", "?", '"', "”", "’", "'")):
        return False
    stands_apart = not previous or previous.kind == "heading" or text.count("\n", previous.end, start) > 3
    if words.isupper():
        return stands_apart or words[-1].isalnum()
    return stands_apart and len(words) < 70 and words[-1].isalnum()


def _blocks(text: str) -> list[Span]:
    edges = [0, *chain.from_iterable(map(re.Match.span, BLANK_LINES.finditer(text))), len(text)]
    blocks = map(trimmed, repeat(text), edges[::2], edges[1::2])
    return [block for block in blocks if block[0] < block[1]]


def _lacks_blank_lines(text: str, blocks: list[Span]) -> bool:
    lines = [text.count("\n", *block) + 1 for block in blocks]
    in_long_blocks = sum(count for count in lines if count > LONG_BLOCK)
    return 2 * in_long_blocks > sum(lines) or len(TURN_ON_NEXT_LINE.findall(text)) >= len(blocks)


def _split_at_lines(text: str, blocks: list[Span]) -> list[Span]:
    lines = [[found.span() for found in LINE.finditer(text, *block)] for block in blocks]
    every = [line for block in lines for line in block]
    if not every:
        return []
    margin = left_margin(text)
    indented = 25 * sum(_indent(text, start) > margin for start, _ in every) > len(every)
    wrapped = sum(text.endswith(ENDINGS, *line) for line in every) < 0.7 * len(every)
    width = sorted(end - start for start, end in every)[len(every) * 3 // 4]

    def opens_paragraph(above: Span, line: Span) -> bool:
        if indented and wrapped:
            return _indent(text, line[0]) > margin
        short = above[1] - above[0] < 0.8 * width
        if not text.endswith((*ENDINGS, "--"), *above):
            return not wrapped and short and text[above[1] - 1].isalnum()
        closed = not text.endswith((".", ":", "?", "!"), *above)
        return not wrapped or short or (closed and text.startswith(OPENERS, *line))

    spans: list[Span] = []
    for block in lines:
        spans.append(block[0])
        for above, line in pairwise(block):
            spans.append(line if opens_paragraph(above, line) else (spans.pop()[0], line[1]))
    return spans


def left_margin(text: str) -> int:
    """The least indent that many lines have."""
    indents = Counter(map(len, INDENT.findall(f"\n{text}")))
    most = max(indents.values(), default=0)
    return min((indent for indent, count in indents.items() if 10 * count >= most), default=0)


def _indent(text: str, start: int) -> int:
    before = text[max(start - 12, 0) : start]
    return len(before) - len(before.rstrip(" \t\u3000"))


def _rejoined(text: str, blocks: list[Span]) -> Iterator[Span]:
    """A picture, a page's end or double spacing may put a blank line in mid-sentence."""
    if not blocks:
        return
    start, end = blocks[0]
    for following, last in blocks[1:]:
        if not (text[following].islower() and (text[end - 1].islower() or text[end - 1] in ",;-")):
            yield start, end
            start = following
        end = last
    yield start, end
