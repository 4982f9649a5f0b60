"""The steps that only a cure has."""

from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from pathlib import Path

from rejoinder.engine.recording import Item
from rejoinder.engine.step import RowStep, Step
from rejoinder.engine.work import Work
from rejoinder.formats.jsonl import Rows
from rejoinder.measures.repetition.turn import Hit
from rejoinder.pipeline.evaluation.battery import Battery
from rejoinder.pipeline.evaluation.episodes import BUILT_IN, read_episodes
from rejoinder.pipeline.sources.chats.rewriting.gates import Gates
from rejoinder.pipeline.sources.chats.rewriting.rewrite import Rewrite
from rejoinder.rows.lineage import lineage
from rejoinder.rows.records import Aside, Drop, Json, Row

HELD_OUT = 16  # one conversation in so many


class StoredBattery(Battery):
    """Its result is kept by the model's weights, so that a cure which resumes does not play it again."""

    cached = True

    @classmethod
    def use(cls) -> str:
        return "battery"


class Unseen(RowStep):
    """Drop the chats that follow one of the battery's scripts, since a model must not learn its test."""

    takes = "conversations"

    def apply(self, row: Row) -> Iterator[Row | Drop]:
        said = [message["content"].strip() for message in row["messages"] if message["role"] == "user"]
        yield Drop(row["id"], "in_battery") if tuple(said[:2]) in self._openings else row

    @cached_property
    def _openings(self) -> set[tuple[str, ...]]:
        return {episode.turns[:2] for episode in read_episodes([BUILT_IN / "episodes.toml"])}


class EarliestGates(Gates):
    """Loops, and the gates that a draft must clear"""

    def sites(self, row: Row) -> tuple[list[Hit], list[Hit]]:
        """A model is to learn not to start. The worst sites come late, in chats that are all loop by then."""
        hits = self.hits_in(row)
        return hits[: self.max_sites], hits[self.max_sites :]


class Repair(Rewrite):
    """Rewrite the first loops of each chat."""

    gates: EarliestGates

    @classmethod
    def use(cls) -> str:
        return "rewrite"


class HoldOut(Step):
    """Set a few conversations aside for the training curve. The battery is what judges."""

    takes = "conversations"
    outputs = ("train", "val")

    def run(self, rows: Rows, work: Work) -> Iterator[Item]:
        for number, (_, kin) in enumerate(groupby(rows, key=lambda row: lineage(row)[-1])):
            yield from (Aside("val", row) if number % HELD_OUT == 1 else row for row in kin)


class ForTrl(RowStep):
    """Add `prompt` and `chosen` to each repair, which has `rejected`, so that TRL reads it as well."""

    takes = "conversations"

    def apply(self, row: Row) -> Iterator[Json]:
        *prompt, chosen = ({"role": m["role"], "content": m["content"]} for m in row["messages"])
        yield {**row, "prompt": prompt, "chosen": [chosen]}


class Stack(Step):
    """Join the rounds' adapters into one that applies to the original model. Their ranks add up."""

    takes = "nothing"
    gives = "folder"

    adapters: tuple[Path, ...]

    def leaves(self) -> list[str]:
        return ["adapter_*"]

    def run(self, rows: Rows, work: Work) -> Iterator[Item]:
        from rejoinder.pipeline.training.adapters import stack_adapters  # it imports torch

        stack_adapters(self.adapters, work.folder)
        yield from ()
