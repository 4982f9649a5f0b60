"""Have a model rate each story."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from rejoinder.engine.work import Work
from rejoinder.errors import RejoinderError, choices
from rejoinder.formats.jsonl import Rows
from rejoinder.formats.prose import read_text
from rejoinder.models.jobs import Job
from rejoinder.models.model import Reply, Request, Sampling
from rejoinder.models.model_step import ModelStep
from rejoinder.pipeline.sources.stories.rating import rubric
from rejoinder.pipeline.sources.stories.rating.agreement import agreement, number, rank_key
from rejoinder.pipeline.sources.stories.rating.scores import Scale, expected_score, read_score
from rejoinder.rows.notes import Finding, Known, Note, Table
from rejoinder.rows.records import Drop, Json, Row, text_of, with_tags, without
from rejoinder.text.passage import count_words

# Tokens allowed for the reply: the least that every provider accepts, then room to explain or think.
REPLY_TOKENS = (16, 1024, 4096)
NO_SCORE = ("unreadable", "empty", "cut_off")
SHOWN = 200  # characters of an unreadable reply that go into the ledger and the next prompt


class Rate(ModelStep):
    """Have a model rate each story's writing, from 1 to 5 or by your own rubric.

    It adds `rating`, `rated_by` and, where the server gives logprobs, `expected_rating`. A row that
    gets no score is dropped with its outcome as the reason. To choose by rating, use `keep`.
    """

    adds = ("rating", "rated_by", "expected_rating")

    rubric: Path | None = None
    """A text file that says what to judge and what each score means."""
    scale: str = "1-5"
    """The lowest and highest score in your rubric."""
    story_tokens: int = Field(1500, ge=60)
    """A longer story is rated from its opening, middle and end, within about this many tokens."""
    whole: bool = False
    """Send each story whole, however long it is."""
    attempts: int = Field(3, ge=1)
    """Times to ask for a story's score, if the answer is unreadable, off the scale or cut off."""
    against: str | None = None
    """A column of people's ratings. Reports how well the judge agrees, beside length alone."""

    @field_validator("scale")
    @classmethod
    def _is_a_scale(cls, scale: str) -> str:
        Scale.parse(scale)
        return scale

    @model_validator(mode="after")
    def _scale_fits_rubric(self) -> Self:
        if not self.rubric and Scale.parse(self.scale) != rubric.DEFAULT_SCALE:
            raise ValueError("The built-in rubric is for the scale 1-5. Give your own with --rubric")
        return self

    @cached_property
    def _rubric(self) -> str:
        text = read_text(self.rubric) if self.rubric else rubric.DEFAULT_RUBRIC
        if not text.strip():
            raise RejoinderError(
                f"{self.rubric} is empty. Say in it what to judge and what each score means."
            )
        return text

    def run(self, rows: Rows, work: Work) -> Iterator[Row | Drop | Note]:
        self._check_column(rows)
        scores, unscored = Counter[int](), 0
        for item in self.ask(self._rate, rows, work):
            if isinstance(item, dict):
                scores[item["rating"]] += 1
            unscored += isinstance(item, Drop) and item.reason in NO_SCORE
            yield item
        yield Table(
            Known.RATINGS, [{"rating": score, "rows": count} for score, count in sorted(scores.items())]
        )
        if unscored:
            yield Finding(
                f"{unscored:,} rows got no score from {Scale.parse(self.scale)}. The ledger has the replies.",
                "Check that --scale fits the rubric. Then try --retry-failed, or a stronger model.",
                fails=unscored > scores.total(),
                incomplete=unscored > scores.total(),
            )

    def _rate(self, row: Row) -> Job[Row | Drop]:
        if not (story := text_of(row)).strip():
            return Drop(row["id"], "no_text")
        scale, cuts = Scale.parse(self.scale), 0
        messages = rubric.messages(self._rubric, scale, story, None if self.whole else self.story_tokens)
        for attempt in range(self.attempts):
            sampling = Sampling(0, top_k=0, max_tokens=REPLY_TOKENS[min(cuts, len(REPLY_TOKENS) - 1)])
            # A model that has to think first cannot also be held to a bare number.
            allowed = () if attempt else scale.choices
            reply = yield Request(messages, sampling, attempt, logprobs=True, choices=allowed)
            if reply.outcome == "ok":
                if (score := read_score(reply.text, scale)) is not None:
                    return _rated(
                        row, replace(reply, model=reply.model or self.connection.name), score, scale
                    )
                messages = [
                    *messages,
                    {"role": "assistant", "content": reply.text[:SHOWN]},
                    {"role": "user", "content": f"That is not a score on the scale. {rubric.demand(scale)}"},
                ]
            elif reply.outcome not in NO_SCORE:
                return Drop(row["id"], reply.outcome, {"error": reply.error})
            cuts += reply.outcome == "cut_off"
        reason = "unreadable" if reply.outcome == "ok" else reply.outcome
        return Drop(row["id"], reason, {"reply": reply.text[:SHOWN]})

    def _check_column(self, rows: Rows) -> None:
        """Before anything is paid for."""
        if self.against and rows.size and all(number(row.get(self.against)) is None for row in rows):
            valid = choices(self.against, next(iter(rows)))
            raise RejoinderError(f'No row has a number in the column "{self.against}". {valid}')

    def summarize(self, rows: Rows, outputs: Mapping[str, Rows]) -> Iterator[Note]:
        if not self.against or not outputs["rows"].size:
            return
        column = "original_rating" if self.against == "rating" else self.against
        people, judge, lengths = [], [], []
        for row in outputs["rows"]:
            if (theirs := number(row.get(column))) is not None and (key := rank_key(row)):
                people.append(theirs)
                judge.append(key)
                lengths.append(count_words(text_of(row)))
        yield from agreement(people, judge, lengths)


def _rated(row: Row, reply: Reply, score: int, scale: Scale) -> Row:
    """A `rating` that the row came with, such as its readers', is kept as `original_rating`."""
    tags: Json = {"rating": score, "rated_by": reply.model}
    if (expected := expected_score(reply, score, scale)) is not None:
        tags["expected_rating"] = expected
    if "rated_by" in row and "rating" in row and isinstance(row["rating"], int):  # by an earlier judge
        return with_tags(without(row, "rating", "rated_by", "expected_rating"), **tags)
    return with_tags(
        row, **tags, **({"original_rating": row["rating"]} if row.get("rating") == score else {})
    )
