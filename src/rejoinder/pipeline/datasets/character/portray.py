"""A character's scenes to their card."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

from rejoinder.engine.recording import Item
from rejoinder.engine.settings import Source
from rejoinder.engine.step import Step
from rejoinder.engine.work import Work
from rejoinder.errors import RejoinderError
from rejoinder.formats.cards import card_json, card_png
from rejoinder.formats.jsonl import Rows
from rejoinder.models.jobs import Job
from rejoinder.models.model_step import ModelStep
from rejoinder.pipeline.datasets.character.dossier import Dossier
from rejoinder.pipeline.datasets.character.picture import cover, own_picture
from rejoinder.pipeline.datasets.character.summary import MOST_SENTENCES, Summary, summarised
from rejoinder.rows.notes import Fact, Finding, Table
from rejoinder.rows.records import Drop, Json

PASSAGES = 30  # that a model is shown


class Portray(ModelStep):
    """Write a character's card, as card.json and card.png, from what `roleplay` gives.

    It needs no model. Given one, it adds a summary, and strikes out what the books do not bear out.
    """

    takes = "conversations"
    gives = "folder"
    needs = ("character",)

    sketches: Source
    """What the books say of the character, as `roleplay` sets it aside."""
    picture: Path | None = None
    """An image for card.png. Without one, it is a plain cover with the name."""

    def needs_model(self) -> bool:
        return bool(self.connection.endpoint or self.connection.model or self.spending.dry_run)

    def leaves(self) -> list[str]:
        return ["card.json", "card.png"]

    def check(self, earlier: Sequence[Step]) -> None:
        if self.picture:
            own_picture(self.picture.expanduser())

    def usual_calls(self, row: Any) -> int:
        return 1 + MOST_SENTENCES

    def run(self, rows: Rows, work: Work) -> Iterator[Item]:
        if not rows.size:
            raise RejoinderError("No scene is left to make a card from. Lower --share, or add books.")
        sketches = [cast(Json, row) for row in self.sketches.rows() if "remarks" in row]
        dossier = Dossier(list(rows), sketches)
        summary = (yield from self._summary(dossier, work)) if self.connection.is_given else ""
        card = dossier.card(summary, self.connection.name)
        work.folder.mkdir(parents=True, exist_ok=True)
        (work.folder / "card.json").write_bytes(card_json(card))
        picture = own_picture(self.picture) if self.picture else cover(card.name)
        (work.folder / "card.png").write_bytes(card_png(card, picture))
        yield Fact("card", asdict(card))
        yield from rows.lines()

    def _summary(self, dossier: Dossier, work: Work) -> Generator[Item, None, str]:
        quoted = (f"{one.by or 'The book'} says: {one.text}" for one in dossier.quoted[:PASSAGES])
        passages = "\n".join([dossier.introduction(), dossier.voice(), *quoted])

        def job(_: Json) -> Job[Summary]:
            return summarised(dossier.name, passages)

        summary = Summary([], [])
        for item in self.ask(job, [{"id": dossier.name}], work, failed=lambda result: not result.kept):
            if isinstance(item, Summary):
                summary = item
            elif not isinstance(item, Drop):
                yield item
        yield Table(
            "Struck from the model's summary",
            [{"why": why, "sentence": text} for text, why in summary.struck],
        )
        if not summary.kept and not self.spending.dry_run:
            yield Finding(
                "The model gave no sentence that the books bear out, so the card holds only their own words.",
                "Try a stronger model, or --retry-failed.",
            )
        return " ".join(summary.kept)
