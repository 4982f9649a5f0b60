"""Remove what is not the story, mend what scraping broke, and drop what is no story."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal, get_args

from pydantic import Field, field_validator

from rejoinder.engine.recording import Item, Subtotal
from rejoinder.engine.settings import Names
from rejoinder.engine.work import Work
from rejoinder.errors import choices
from rejoinder.formats.jsonl import Rows
from rejoinder.pipeline.sources.stories.story_step import StoryStep
from rejoinder.pipeline.sources.stories.tidying.boilerplate import without_boilerplate
from rejoinder.pipeline.sources.stories.tidying.junk import junk_reason
from rejoinder.pipeline.sources.stories.tidying.mail import title_cut, without_headers, without_signature
from rejoinder.pipeline.sources.stories.tidying.markup import without_markup
from rejoinder.pipeline.sources.stories.tidying.mojibake import without_mojibake
from rejoinder.pipeline.sources.stories.tidying.wraps import unwrapped
from rejoinder.rows.notes import Table
from rejoinder.rows.records import Drop, Row, with_tags

Dirt = Literal["header", "signature", "address", "navigation", "note", "markup", "mojibake", "wraps"]

# Markup may hold a header, and entities may spell mojibake, so these are looked for before it and after.
TWICE: tuple[tuple[Dirt, Callable[[str], str]], ...] = (
    ("header", without_headers),
    ("mojibake", without_mojibake),
)


class Tidy(StoryStep):
    """Remove headers, signatures, markup and pleas from stories, and mend mojibake and hard wraps.

    Error pages, stubs and endless repetition are dropped. A story that needs nothing stays byte for
    byte, and one that was changed says how in `tidied`. Its other fields are kept.
    """

    leave: Names = ()
    """What to leave alone: any of header, signature, address, navigation, note, markup, mojibake, wraps."""
    min_words: int = Field(20, ge=1)
    """A story with fewer words than this is dropped as a stub."""

    @field_validator("leave")
    @classmethod
    def _known(cls, kinds: tuple[str, ...]) -> tuple[str, ...]:
        if unknown := [kind for kind in kinds if kind not in get_args(Dirt)]:
            raise ValueError(f'nothing is called "{unknown[0]}". {choices(unknown[0], get_args(Dirt))}')
        return kinds

    @classmethod
    def did(cls, row: Row) -> str:
        cuts = row["tidied"].items() if isinstance(row.get("tidied"), dict) else ()
        told = [f"{kind} ({n} {'lines joined' if kind == 'wraps' else 'characters'})" for kind, n in cuts]
        return f"kept, and tidied: {', '.join(told)}" if told else "kept"

    def run(self, rows: Rows, work: Work) -> Iterator[Item]:
        stories = Counter[str]()
        for part in self.under_own_ids(self, rows, work):
            stories.update(kind for kinds in part.subtotals for kind in kinds)
            yield replace(part, subtotals=[])
        if stories:
            yield Table("Tidied", [{"what": kind, "stories": count} for kind, count in stories.most_common()])

    def apply(self, row: Row) -> Iterator[Item]:
        if isinstance(story := self.story(row), Drop):
            yield story
            return
        text, cuts = self._tidied(story["content"])
        reason = junk_reason(text, self.min_words)
        # What goes here may hold the only sign for the screen, and no later step will see it.
        if (reason or cuts.keys() - {"wraps"}) and (finding := self.objection(story)):
            yield from (Drop(row["id"], "screened"), finding)
        elif reason:
            yield Drop(row["id"], reason)
        elif cuts:
            if "header" in cuts and not story["title"]:
                story = story | {"title": title_cut(story["content"], text)}
            yield from (with_tags(story | {"content": text}, tidied=dict(cuts)), Subtotal(list(cuts)))
        else:
            yield story

    def _tidied(self, scraped: str) -> tuple[str, Counter[str]]:
        cuts = Counter[str]()

        def mended(text: str, *mends: tuple[Dirt, Callable[[str], str]]) -> str:
            for kind, mend in mends:
                if kind not in self.leave and (after := mend(text)) != text:
                    lost = text.count("\n") - after.count("\n") if kind == "wraps" else len(text) - len(after)
                    cuts[kind], text = cuts[kind] + max(lost, 0), after
            return text

        text = scraped.replace("\r\n", "\n") if "\r" in scraped else scraped
        text = mended(text, *TWICE, ("markup", without_markup))
        text = mended(text, *TWICE) if "markup" in cuts else text
        text = mended(text, ("signature", without_signature), ("wraps", unwrapped))
        text, lines = without_boilerplate(text, self.leave)
        cuts.update(lines)
        return text.strip("\n").rstrip() if cuts else scraped, cuts
