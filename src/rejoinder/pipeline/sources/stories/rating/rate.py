"""Have a model rate each story."""

import math
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from rejoinder.engine.work import Work
from rejoinder.errors import RejoinderError, choices
from rejoinder.formats.jsonl import Rows, decode, id_in
from rejoinder.formats.prose import read_text
from rejoinder.measures.sense.sensing import Sensing
from rejoinder.models.jobs import UNFINISHED, Job
from rejoinder.models.model import Request, Sampling
from rejoinder.models.model_step import ModelStep
from rejoinder.pipeline.sources.stories.rating import rubric
from rejoinder.pipeline.sources.stories.rating.agreement import agreement, number, rank_key
from rejoinder.pipeline.sources.stories.rating.features import features
from rejoinder.pipeline.sources.stories.rating.keep import USUAL_LEAST
from rejoinder.pipeline.sources.stories.rating.learning import FEWEST_ROWS, Course, Places
from rejoinder.pipeline.sources.stories.rating.scores import Scale, expected_score, read_score
from rejoinder.pipeline.sources.stories.rating.student import Floats
from rejoinder.rows.notes import Finding, Known, Note, Preview, Table
from rejoinder.rows.records import Drop, Json, Row, text_of, with_tags, without
from rejoinder.text.passage import count_words

# Tokens allowed for the reply: the least that every provider accepts, then room to explain or think.
REPLY_TOKENS = (16, 1024, 4096)
NO_SCORE = ("unreadable", "empty", "cut_off")
SHOWN = 200  # characters of an unreadable reply that go into the ledger and the next prompt


class Rate(ModelStep):
    """Have a model rate each story's writing, from 1 to 5 or by your own rubric.

    It adds `rating`, `rated_by`, `rating_from` and, where the server gives logprobs, `expected_rating`.
    A row that gets no score is dropped with its outcome as the reason. To choose by rating, use `keep`.
    """

    adds = ("rating", "rated_by", "expected_rating", "rating_from")

    sensing: Sensing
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
    learn: bool = False
    """Learn the judge from a sample, and ask it only about the stories that are hard to call."""
    min_rating: float = USUAL_LEAST
    """With --learn: the least rating that you will keep."""
    agreement: float = Field(0.95, ge=0.5, lt=1)
    """With --learn: the least share of keep-or-drop decisions that must be the judge's own."""

    @field_validator("scale")
    @classmethod
    def _is_a_scale(cls, scale: str) -> str:
        Scale.parse(scale)
        return scale

    @model_validator(mode="after")
    def _scale_fits_rubric(self) -> Self:
        if not self.rubric and Scale.parse(self.scale) != rubric.DEFAULT_SCALE:
            raise ValueError("The built-in rubric is for the scale 1-5. Give your own with --rubric")
        scale = Scale.parse(self.scale)
        if self.learn and not scale.lowest < self.min_rating <= scale.highest:
            raise ValueError(f"--learn needs a --min-rating that divides the scale from {scale}")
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
        for item in self._learnt(rows, work) if self.learn else self.ask(self._rate, rows, work):
            if isinstance(item, Preview):
                item = Preview(item.text + self._on_learning(rows.count))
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

    def _learnt(self, rows: Rows, work: Work) -> Iterator[Row | Drop | Note]:
        """The rounds leave the judge's ratings in the journal, where the last pass finds them."""
        if rows.count < FEWEST_ROWS or self.spending.dry_run:
            yield from self.ask(self._rate, rows, work)
            if rows.count < FEWEST_ROWS and not self.spending.dry_run:
                yield Finding(
                    f"--learn saves nothing on fewer than {FEWEST_ROWS} stories, so all were rated.",
                    "Leave it out for so few.",
                )
            return
        budget = self.spending.budget(self.connection)

        def judge(places: Places) -> Floats | None:
            ratings, reasons = [], set()
            for item in self.ask(self._rate, _Chosen(rows, set(places.tolist())), work, budget=budget):
                if isinstance(item, dict):
                    ratings.append(rank_key(item))
                elif isinstance(item, Drop):
                    ratings.append((np.nan, np.nan))
                    reasons.add(item.reason)
            return None if UNFINISHED in reasons else np.array(ratings, float)

        # By their text, so that a rerun, or a dump with more stories, draws the same ones first.
        lots = [zlib.crc32(text_of(row).encode()) for row in rows]
        described = np.vstack(list(work.measure(partial(features, sensing=self.sensing), rows)))
        course = Course(described, np.argsort(lots, kind="stable"), self.min_rating, self.agreement)
        course.take(judge)
        ids = (id_in(line) for line in rows.lines())
        predicted = {name: course.predicted[n] for n, name in enumerate(ids) if n in course.predicted}
        for name in self._already_judged(_Chosen(rows, set(course.predicted)), work):
            del predicted[name]

        def rate(row: Row) -> Job[Row | Drop]:
            if row["id"] in predicted and text_of(row).strip():
                return self._predicted(row, *predicted[row["id"]])
            return (yield from self._rate(row))

        yield from self.ask(rate, rows, work, budget=budget)
        yield from course.notes()

    def _already_judged(self, rows: "_Chosen", work: Work) -> Iterator[str]:
        """The ids of those that an earlier run paid for. No prediction stands in for the judge's own word."""
        free = self.model_copy(update={"spending": self.spending.model_copy(update={"finished_only": True})})
        for item in free.ask(self._rate, rows, work):
            if isinstance(item, dict):
                yield item["id"]
            elif isinstance(item, Drop) and item.reason != UNFINISHED:
                yield item.id

    def _predicted(self, row: Row, rating: float, is_kept: bool) -> Row:
        scale, least = Scale.parse(self.scale), math.ceil(self.min_rating)
        lowest, highest = (least, scale.highest) if is_kept else (scale.lowest, least - 1)
        score, expected = (
            min(max(round(rating), lowest), highest),
            min(max(rating, scale.lowest), scale.highest),
        )
        return _rated(row, score, round(expected, 2), self.connection.name, "predicted")

    def _on_learning(self, count: int) -> str:
        if count < FEWEST_ROWS:
            return f"\n\n--learn saves nothing on fewer than {FEWEST_ROWS} stories." * self.learn
        saving = "the judge sees only the stories that are hard to call: often a third, if it can be learnt."
        return f"\n\nThat is for every story. With --learn, {saving}"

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
                    judge = reply.model or self.connection.name
                    return _rated(row, score, expected_score(reply, score, scale), judge, "asked")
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


@dataclass(frozen=True)
class _Chosen:
    """The rows at some places, which can be read again without being held."""

    rows: Rows
    places: set[int]

    def __iter__(self) -> Iterator[Row]:
        return (decode(line) for place, line in enumerate(self.rows.lines()) if place in self.places)


def _rated(row: Row, score: int, expected: float | None, judge: str, origin: str) -> Row:
    """A `rating` that the row came with, such as its readers', is kept as `original_rating`."""
    tags: Json = {"rating": score, "rated_by": judge, "rating_from": origin}
    if expected is not None:
        tags["expected_rating"] = expected
    if "rated_by" in row and "rating" in row and isinstance(row["rating"], int):  # by an earlier judge
        return with_tags(without(row, *Rate.adds), **tags)
    return with_tags(
        row, **tags, **({"original_rating": row["rating"]} if row.get("rating") == score else {})
    )
