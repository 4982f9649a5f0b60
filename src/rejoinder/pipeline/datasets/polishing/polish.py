"""From conversations as a book has them to rows worth training on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from pydantic import Field

from rejoinder.engine.recording import Item
from rejoinder.engine.settings import Names
from rejoinder.engine.step import RowStep, Step
from rejoinder.measures.screening.slurs import SlurSettings
from rejoinder.measures.sense.readability import is_english_talk
from rejoinder.measures.sense.sensing import Sensing
from rejoinder.pipeline.datasets.choosing.assistants import OTHER_SPEAKERS, AssistantChoice
from rejoinder.pipeline.datasets.polishing.cutting import Cutter, Cutting, Exchange
from rejoinder.pipeline.datasets.polishing.scene import scene
from rejoinder.pipeline.datasets.tagging.answering import by_words
from rejoinder.pipeline.datasets.tagging.tag import TAGS, is_tagged
from rejoinder.pipeline.datasets.tagging.tagger import shared_tagger
from rejoinder.pipeline.datasets.tagging.typography import typeset
from rejoinder.rows.lineage import part_id
from rejoinder.rows.records import Drop, Message, Row, has_fixed_roles, is_repair, turns, without

Draft = tuple[Row, Cutter, list[Cutting]]  # a row, and the stretches of it that may be good


class Polish(RowStep, AssistantChoice, SlurSettings):
    """Cut a book's conversations down to the stretches that a stranger could follow.

    A row starts where a subject is raised, and ends before a reply that is an echo or makes no sense.
    It gets one typography, and a system line that says who is talking. One with a racial slur is dropped.
    """

    takes = "conversations"

    min_score: float = Field(0.6, ge=0, le=1)
    """The lowest score, as `tag` gives it, of a stretch that is kept."""
    scene: bool = True
    """Open each row with a system line that names its speakers. Without it, no reply names the user."""
    languages: Names = ("any",)
    """Those of the books. If that is en alone, talk in any other is dropped. Otherwise it is left whole."""
    sensing: Sensing

    @classmethod
    def did(cls, row: Row) -> str:
        return f"kept {len(turns(row))} turns"

    def check(self, earlier: Sequence[Step]) -> None:
        self.sensing.check()

    def apply(self, row: Row) -> Iterable[Item]:
        (items,) = self.apply_batch([row])
        return items

    def apply_batch(self, rows: list[Row]) -> Iterator[Iterable[Item]]:
        """Words alone make a short list, and the encoder reads only that."""
        drafts = list(map(self._draft, rows))
        senses: dict[Exchange, float] = {}
        cuts = {n: draft for n, draft in enumerate(drafts) if isinstance(draft, tuple)}
        # A stretch that is cut again may open with fewer words, and that exchange is then read too.
        while (
            unread := {one for *_, found in cuts.values() for s in found for one in s.exchanges}
            - senses.keys()
        ):
            senses |= self._measured(sorted(unread))
            for n, (row, cutter, found) in cuts.items():
                if any(not unread.isdisjoint(stretch.exchanges) for stretch in found):
                    cuts[n] = (
                        row,
                        cutter,
                        [s for old in found for s in cutter.best(self.min_score, senses, old)],
                    )
        for n, draft in enumerate(drafts):
            if not isinstance(draft, tuple):
                yield [draft]
            else:
                yield self._rows(draft[0], cuts[n][2], senses) or [Drop(draft[0]["id"], "low_sense")]

    def _draft(self, row: Row) -> Draft | Row | Drop:
        if slur := self.slur_in(row):
            return slur
        english = is_english_talk([turn["content"] for turn in turns(row)])
        if not english and self.languages == ("en",):
            return Drop(row["id"], "language")
        row = without(row, "sense", *TAGS) if is_tagged(row) else row
        row = row | {"messages": [_typeset(message, english) for message in row["messages"]]}
        if not english or not _may_be_cut(row):
            return self.with_chosen_assistant(row, may_turn=True) or Drop(row["id"], OTHER_SPEAKERS)
        talk, fixed = turns(row), has_fixed_roles(row)
        starts = {
            n
            for n, reply in enumerate(talk[1:])
            if (reply["role"] == "assistant" or not fixed) and self.may_answer(row, reply)
        }
        if not starts:
            return Drop(row["id"], OTHER_SPEAKERS if self.assistant else "no_reply")
        cutter = Cutter(talk, shared_tagger(None), starts.__contains__, may_name=self.scene)
        found = cutter.best(self.min_score, {})
        return (row, cutter, found) if found else Drop(row["id"], "needs_context")

    def _measured(self, asked: list[Exchange]) -> dict[Exchange, float]:
        model = self.sensing.model()
        found = model.answers(asked) if model else [by_words(*exchange) for exchange in asked]
        return {exchange: sense or 0 for exchange, sense in zip(asked, found, strict=True)}

    def _rows(self, row: Row, found: list[Cutting], senses: Mapping[Exchange, float]) -> list[Row]:
        made: list[Row] = []
        for number, stretch in enumerate(found, 1):
            messages = [message for message in row["messages"] if message["role"] == "system"]
            messages = messages or (scene(stretch.looks, row.get("author")) if self.scene else [])
            for said, reply, exchange in zip(
                stretch.looks[::2], stretch.looks[1::2], stretch.exchanges, strict=True
            ):
                answer = reply.message | {"role": "assistant"}
                messages += [
                    said.message | {"role": "user"},
                    answer | {"sense": senses[exchange]} if self.sensing.sense else answer,
                ]
            name = part_id(row["id"], number) if len(found) > 1 else row["id"]
            made.append(row | {"id": name, "messages": messages, "fixed_roles": True})
        return made


def _typeset(message: Message, english: bool) -> Message:
    plain = message | {"content": typeset(message["content"], english)}
    plain.pop("sense", None)
    return plain


def _may_be_cut(row: Row) -> bool:
    """Not one with tools, with flags that say what is trained on, or with one side speaking twice."""
    roles = [message["role"] for message in row["messages"]]
    roles = roles[roles[:1] == ["system"] :]
    flagged = is_repair(row) or any("train" in message for message in row["messages"])
    return not flagged and all({*pair} == {"user", "assistant"} for pair in pairwise(roles))
