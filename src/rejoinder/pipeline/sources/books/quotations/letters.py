"""Know a letter by how it opens, closes or is introduced."""

import re

from msgspec.structs import replace

from rejoinder.pipeline.sources.books.layout import Paragraph, Quotation
from rejoinder.pipeline.sources.books.quotations.kinds import REACH
from rejoinder.pipeline.sources.books.quotations.stretches import Stretch

LONGEST_LETTER = 40  # paragraphs
SALUTATION = re.compile(
    r"\W*+(?:(?:(?:MY|My)\s+|)(?i:dear|dearest|honoured)\b[^,.!?:\n—]{0,30}(?:\.[^,.!?\n]{1,20})?|SIR|MADAM|Sir|Madam)"
    r"(?:[,:.]\s*(?:--|—)|[,:]\W*$)|\W*+(?:(?:MY\s+|)DEAR(?:EST)?\s+[A-Z]{2}|P\.\s?S\.)"
)
SIGNED = re.compile(
    r"(?i)\b(?:yours,?\s+(?:very\s+|most\s+)?(?:truly|sincerely|faithfully|ever|affectionately|etc|&c)"
    r"|(?:ever|truly|sincerely|faithfully|affectionately)\s+yours"
    r"|your\s+(?:most\s+|ever\s+|very\s+)?(?:affectionate|loving|obedient|humble)\s+\w+)[^?!]{0,50}$"
)
SIGNATURE = re.compile(r"[A-Z][A-Z. ]{2,40}|(?:Ever )?Your(?:[’']?s\b|\s+(?:affectionate|loving))[^?!]{0,30}")
WRITTEN = re.compile(
    r"\b(?:(?:letter|note|telegram|paper|message|postscript|epistle)\b[^.]{0,70}\b(?:ran|read|follows|contents)"
    r"|wrote|written|(?:following|this)\s+(?:letter|note|telegram|epistle)|(?:It|it)\s+(?:ran|was\s+as\s+follows))\b[^.]{0,40}[:—-]\s*$"
)
WRITER = re.compile(r"\s*+(?:(?:he|she|it|I|[A-Z]\w++|the \w++)\s++(?:wrote|writes|ran)\b(?=[,.;])|wrote\b)")


def is_letter(text: str, run: list[Stretch]) -> bool:
    """Whether a quotation, in all its paragraphs, opens, closes or is introduced as a letter is."""
    first, last = run[0], run[-1]
    for stretch in run[:3] if last.end - first.start > 60 else ():
        if SALUTATION.match(text, *stretch.inner):
            return True
    if len(run) > 1 and SIGNED.search(text, max(first.start, last.end - REACH), last.end):
        return True
    before = text[first.start - REACH if first.start > REACH else 0 : first.start]
    introduced = before.rstrip().endswith((":", "-", "—")) and WRITTEN.search(before, before.rfind("."))
    return bool(introduced or WRITER.match(text, first.end, first.end + 40))


def with_letters_marked(
    text: str, paragraphs: list[Paragraph], quotations: list[Quotation]
) -> list[Quotation]:
    """Some editions close every paragraph of a letter, so that each looks like a speech of its own."""
    marked = list(quotations)
    for first, quotation in enumerate(quotations):
        if _fills(paragraphs, quotation) and SALUTATION.match(text, *quotation.inner):
            for index in range(first, _letter_end(text, paragraphs, quotations, first)):
                if quotations[index].kind != "frame":
                    marked[index] = replace(quotations[index], kind="letter")
    return marked


def _letter_end(text: str, paragraphs: list[Paragraph], quotations: list[Quotation], first: int) -> int:
    """The index after the signature, or `first` if the quoted paragraphs end without one."""
    for index, quotation in enumerate(quotations[first : first + LONGEST_LETTER], first):
        if (
            not _fills(paragraphs, quotation)
            or quotation.paragraph - index != quotations[first].paragraph - first
        ):
            break
        words = text[slice(*quotation.inner)]
        if index > first and (SIGNED.search(words[-REACH:]) or SIGNATURE.fullmatch(words)):
            return index + 1
    return first


def _fills(paragraphs: list[Paragraph], quotation: Quotation) -> bool:
    paragraph = paragraphs[quotation.paragraph]
    return quotation.start == paragraph.start and quotation.end == paragraph.end
