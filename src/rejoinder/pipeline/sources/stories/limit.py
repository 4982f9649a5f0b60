"""Limit the length of stories in tokens."""

import math
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from rejoinder.engine.recording import Item
from rejoinder.engine.settings import Pretrained
from rejoinder.engine.step import RowStep
from rejoinder.engine.work import Work
from rejoinder.formats.jsonl import Rows
from rejoinder.formats.tokenizer import FILE, TokenCounter, load_tokenizer
from rejoinder.rows.lineage import part_id
from rejoinder.rows.records import Drop, Kind, Row
from rejoinder.text.sentences import NEXT_SENTENCE

USUAL_LIMIT = 16_384

# Where a story may be cut. Each match ends where the next part starts.
SCENE_BREAK = re.compile(
    r"\n(?=[ \t]{0,40}(?:(?:[*#~=_•⁂§—-][ \t]{0,9}){3}|[#⁂§]\s|#+ |(?:CHAPTER|Chapter) [\dA-Z]))"
)
LESSER_BREAKS = (  # paragraph, line, sentence
    re.compile(r"\n[ \t\r]{0,80}\n"),
    re.compile(r"\n"),
    NEXT_SENTENCE,
)
LEEWAY = 0.25  # a scene break may lie this share of a part's length from the even cut
SLIVER = 0.02  # of a part's length: a break that cuts off less, such as the one under a title, is no use


class Limit(RowStep):
    """Drop stories that are too long in a tokenizer's tokens, or split them into parts.

    Every decision equals that of a full count, special tokens included.
    """

    takes: ClassVar[Kind] = "documents"

    tokenizer: Pretrained | None = None
    """A Hugging Face tokenizer, by name or folder, such as microsoft/phi-4. Without one, all pass."""
    max_tokens: int | None = Field(None, gt=0)
    """The most tokens that a story may have. By default 16,384."""
    too_long: Literal["drop", "split"] = "drop"
    """What to do with a longer story. It is split at scene breaks if it has them, else at paragraphs."""

    @model_validator(mode="after")
    def _has_tokenizer(self) -> Self:
        if not self.tokenizer and (self.max_tokens or self.too_long == "split"):
            raise ValueError(
                "a limit needs a tokenizer. Give your model's, as in --tokenizer microsoft/phi-4"
            )
        return self

    @cached_property
    def _counter(self) -> TokenCounter:
        return load_tokenizer(str(self.tokenizer))

    def run(self, rows: Rows, work: Work) -> Iterable[Item]:
        return self.for_workers(work).recordings(rows, work)

    def for_workers(self, work: Work) -> Self:
        """With its tokenizer saved where every worker can read it, so that none needs the hub."""
        if not self.tokenizer:
            return self
        (work.scratch / FILE).write_text(load_tokenizer(self.tokenizer).definition, encoding="utf-8")
        return self.changed({"tokenizer": Pretrained(work.scratch / FILE)})

    def apply(self, row: Row) -> Iterator[Item]:
        limit = self.max_tokens or USUAL_LIMIT
        if not self.tokenizer:
            yield row
            return
        parts = list(self._parts(row["content"], limit))
        for number, (content, excess) in enumerate(parts, 1):
            part = row if len(parts) == 1 else row | {"id": part_id(row["id"], number), "content": content}
            yield Drop(part["id"], "too_long", {"tokens": excess}) if excess else part

    def _parts(self, text: str, limit: int) -> Iterator[tuple[str, int | None]]:
        """Each part, and its count if it is still over the limit."""
        excess = self._counter.excess(text, limit)
        cut = (
            _best_cut(text, math.ceil(1.05 * excess / limit)) if excess and self.too_long == "split" else None
        )
        if cut is None:
            yield text, excess
        else:
            yield from self._parts(text[:cut].rstrip(), limit)
            yield from self._parts(text[cut:].lstrip("\r\n"), limit)


def _best_cut(text: str, parts: int) -> int | None:
    """A break near the middle of a text that should become so many even parts."""
    even, leeway = len(text) * (parts // 2) / parts, LEEWAY * len(text) / parts
    sliver = int(SLIVER * len(text) / parts)
    start, end = len(text) - len(text.lstrip()) + 1 + sliver, len(text.rstrip()) - sliver

    def nearest(pattern: re.Pattern[str]) -> int | None:
        cuts = (match.end() for match in pattern.finditer(text, start) if match.end() < end)
        return min(cuts, key=lambda cut: abs(cut - even), default=None)

    scene = nearest(SCENE_BREAK)
    if scene and abs(scene - even) <= leeway:
        return scene
    return next(filter(None, map(nearest, LESSER_BREAKS)), None)
