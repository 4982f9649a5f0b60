"""The parts of a book. Every offset counts characters of the decoded file."""

from typing import Literal, TypeAlias

from msgspec import Struct

Span: TypeAlias = tuple[int, int]
QuotationKind: TypeAlias = Literal["speech", "title", "scare", "letter", "verse", "frame"]


class Paragraph(Struct, frozen=True, gc=False):
    start: int
    end: int
    kind: Literal["text", "heading", "break"] = "text"


class Quotation(Struct, frozen=True, gc=False):
    """A quoted stretch. It never leaves its paragraph: a longer speech is several, which `continue`."""

    start: int  # marks included
    end: int
    inner: Span  # marks left out
    paragraph: int  # an index into the book's paragraphs
    kind: QuotationKind = "speech"
    continues: bool = False  # it runs on from the previous quotation, over a paragraph break
    nested: tuple["Quotation", ...] = ()  # in a frame story, these are the dialogue


class Part(Struct, frozen=True, gc=False, array_like=True):
    start: int
    end: int
    kind: Literal["speech", "direction"]  # a direction's span leaves out its brackets


class Line(Struct, frozen=True, gc=False):
    """One person's turn in a play, from their label to the next."""

    speaker: str
    start: int
    end: int
    scene: int
    parts: tuple[Part, ...]
