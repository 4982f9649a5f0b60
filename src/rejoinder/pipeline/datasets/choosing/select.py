"""The one step that chooses rows, so that no filter can starve a quota."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path

from pydantic import Field

from rejoinder.engine.recording import Item
from rejoinder.engine.settings import Source
from rejoinder.engine.step import Step
from rejoinder.engine.work import Work
from rejoinder.errors import RejoinderError
from rejoinder.formats.grade_store import current_grades, store_path
from rejoinder.formats.jsonl import Rows
from rejoinder.measures.screening.screen import Screen
from rejoinder.pipeline.datasets.choosing import coverage
from rejoinder.pipeline.datasets.choosing.assistants import OTHER_SPEAKERS, AssistantChoice
from rejoinder.pipeline.datasets.choosing.candidates import Candidate, check_tags
from rejoinder.pipeline.datasets.choosing.draw import GOLD, Draw, best_first
from rejoinder.pipeline.datasets.choosing.graded import Graded
from rejoinder.pipeline.datasets.choosing.quotas import Quotas
from rejoinder.rows.grade import Grade
from rejoinder.rows.lineage import derived, is_repeat, lineage, use_id
from rejoinder.rows.notes import Finding
from rejoinder.rows.records import Drop, Row, without

Standing = Candidate | Grade | str  # of a row in the pool: open to choice, gold, or why it stays out

NOTHING = Finding(
    "There is no conversation to select from.",
    "The earlier steps' counts show where the rows went.",
    fails=True,
)


class Select(Step, Quotas, AssistantChoice):
    """Choose tagged conversations: quotas for labels first, then the best of the rest.

    Quotas draw from the whole pool, and turn a row round where that puts the model on the answering
    side. The floors bind only the fill. Rows kept in review are gold; rejected ones stay out.
    """

    takes = "conversations"
    needs = ("score", "intents", "topics")
    adds = ("chosen_by",)
    one_to_one = False

    intent_quota: int = Field(250, ge=0)
    """The rows for each intent that has no quota of its own."""
    topic_quota: int = Field(0, ge=0)
    """The rows for each topic that has no quota of its own."""
    fill_to: int = Field(10_000, ge=0)
    """The most rows that the fill brings the total to. Quotas may exceed it, and gold's repeats are extra."""
    min_score: float = Field(0, ge=0, le=1)
    """The lowest score that the fill takes."""
    min_reply_words: float = Field(0, ge=0)
    """The lowest mean length of the assistant's turns that the fill takes."""
    exclude_dialect: bool = True
    """Keep rows that are heavy with dialect out of the fill."""
    max_book_share: float = Field(1, gt=0, le=1)
    """The largest share of the rows that one source may have. It binds quotas too."""
    reply_median: int | None = Field(None, ge=1)
    """The median reply length to aim at, in words. The fill ends early sooner than miss it."""
    turn_round: bool = True
    """Let a quota swap a conversation's roles. One with a system message or a chosen assistant keeps them."""
    gold_weight: int = Field(2, ge=1)
    """How many times each gold conversation appears."""
    val: Source | None = None
    """The validation rows. With them, gold from outside the pool can be let in without a leak."""
    hold: Source | None = None
    """Rows that await review. Whatever shares a passage with one stays out until it is graded."""
    false_alarms: Path | None = None
    """A file of ids of screened rows that you have found harmless. Gold is screened here, as edited."""

    def check(self, earlier: Sequence[Step]) -> None:
        """Rows that were tagged elsewhere, or by a step of the user's own, may carry any label."""
        taggers = [step for step in earlier if "intents" in step.adds]
        if taggers and all(type(step).__module__.startswith("rejoinder.") for step in earlier):
            self._check_labels([], [step.values().get("lexicon") for step in taggers])

    def reads(self, state: Path) -> list[Path]:
        return [store_path(state)]

    def run(self, rows: Rows, work: Work) -> Iterator[Item]:
        graded = Graded(current_grades(work.state), self.hold.rows() if self.hold else ())
        standings = [self._standing(row, graded) for row in rows]
        kept, left_out = graded.gold(self.val.rows() if self.val else None)
        cast = {key: self.with_chosen_assistant(row, self.turn_round) for key, row in kept.items()}
        gold = {key: _gold_row(row) for key, row in cast.items() if row}
        standings = [OTHER_SPEAKERS if isinstance(s, Grade) and s.key not in gold else s for s in standings]
        yield from self._screen(gold, standings)
        if self.assistant and not gold and standings.count(OTHER_SPEAKERS) == len(standings):
            raise self.nobody_fits()
        if not standings and not gold:
            yield NOTHING
            return
        golden = [Candidate.of(row, may_turn=False) for row in gold.values()]
        pool = [standing for standing in standings if isinstance(standing, Candidate)]
        kinds = self._kinds(pool + golden)
        usual = {"intent": self.intent_quota, "topic": self.topic_quota}
        quotas = self._quotas({label: usual[kind] for label, kind in kinds.items()})
        draw = self._draw_within_share(best_first(pool), golden, quotas)
        yield from self._rows(rows, standings, draw, gold)
        yield from coverage.account(pool + golden, draw, kinds, quotas, standings.count("in_review"))
        yield from self._early_end(pool, draw)
        yield from coverage.gold_share(len(gold), draw, self.gold_weight) if gold else ()
        if left_out and self.val:
            yield Finding(
                f"{left_out:,} gold conversations from validation books or passages were left out.",
                "Their grades are kept, and count again when a split puts those books on the training side.",
            )
        elif left_out:
            yield Finding(
                f"{left_out:,} gold conversations from outside the pool were left out.",
                "They may be validation data. Give the validation rows with --val, and the rest are let in.",
            )

    def _screen(self, gold: dict[str, Row], standings: list[Standing]) -> Iterator[Drop | Finding]:
        """Take out the gold that fails the screen. No earlier step saw its edits, or gold from outside."""
        screen = Screen(false_alarms=self.false_alarms)
        in_pool = {standing.key for standing in standings if isinstance(standing, Grade)}
        for key, row in list(gold.items()):
            if finding := screen.objection(row):
                del gold[key]
                yield finding
                if key not in in_pool:
                    yield Drop(row["id"], "screened")
        standings[:] = ["screened" if isinstance(s, Grade) and s.key not in gold else s for s in standings]

    def _standing(self, row: Row, graded: Graded) -> Standing:
        check_tags(row)
        if standing := graded.meet(row):
            return standing
        cast = self.with_chosen_assistant(row, self.turn_round)
        return Candidate.of(cast, self.turn_round) if cast else OTHER_SPEAKERS

    def _floor(self, candidate: Candidate) -> str | None:
        """What keeps a row out of the fill."""
        if candidate.dialect and self.exclude_dialect:
            return "dialect"
        if candidate.score < self.min_score and candidate.is_measured:
            return "low_score"
        if not candidate.straight.replies:
            return "no_reply"
        return "short_replies" if candidate.straight.mean_reply < self.min_reply_words else None

    def _draw_within_share(
        self, ranked: list[Candidate], gold: list[Candidate], quotas: dict[str, float]
    ) -> Draw:
        """A cap on books may shrink the total that it is a share of, so find the largest that holds."""
        fillers = [candidate for candidate in ranked if not self._floor(candidate)]

        def drawn(book_cap: float) -> Draw:
            draw = Draw(book_cap)
            for candidate in gold:
                draw.take(candidate, GOLD, candidate.straight)
            draw.meet_quotas(ranked, quotas)
            draw.fill(fillers, self.fill_to, self.reply_median)
            return draw

        def is_too_large(book_cap: int) -> bool:
            return book_cap > round(self.max_book_share * drawn(book_cap).total, 6)

        free = drawn(math.inf)
        largest = max(free.books.values(), default=0)
        if largest <= self.max_book_share * free.total:
            return free
        if not (book_cap := bisect_left(range(1, largest + 1), True, key=is_too_large)):
            raise RejoinderError(
                f"Too few books or rows are chosen for each book to stay within {self.max_book_share:g} of "
                f"them. Raise --max-book-share above {1 / drawn(1).total:.2g}."
            )
        return drawn(book_cap)

    def _rows(
        self, rows: Rows, standings: list[Standing], draw: Draw, gold: dict[str, Row]
    ) -> Iterator[Item]:
        """The pool in its order, then the gold that was not in it, then gold's repeats."""
        placed: dict[str, Row] = {}
        ids: set[str] = set()
        for row, standing in zip(rows, standings, strict=True):
            items: Iterable[Row | Drop]
            if isinstance(standing, Candidate):
                cast = self.with_chosen_assistant(row, self.turn_round) or row
                items = list(draw.rows(cast, standing)) or [Drop(row["id"], self._why_not(standing, draw))]
            elif isinstance(standing, Grade) and standing.key not in placed:
                items = [placed.setdefault(standing.key, gold[standing.key])]
            else:
                items = [Drop(row["id"], "duplicate" if isinstance(standing, Grade) else standing)]
            ids.update(item.id if isinstance(item, Drop) else item["id"] for item in items)
            yield from items
        outside = list(_with_new_ids((row for key, row in gold.items() if key not in placed), ids))
        repeats = [*placed.values(), *outside]
        yield from outside
        yield from _with_new_ids(repeats * (self.gold_weight - 1), ids)

    def _why_not(self, candidate: Candidate, draw: Draw) -> str:
        return self._floor(candidate) or ("book_share" if draw.is_capped(candidate) else "surplus")

    def _early_end(self, pool: list[Candidate], draw: Draw) -> Iterator[Finding]:
        if draw.total < self.fill_to and any(draw.is_open(row) and not self._floor(row) for row in pool):
            yield Finding(
                f"The fill ended at {draw.total:,} rows, since more would take the median reply further "
                f"from {self.reply_median} words.",
                "For more rows, add books or bring --reply-median nearer to the pool's.",
            )
        elif draw.total < self.fill_to and self.min_score:
            why = Counter(self._why_not(row, draw) for row in pool if row not in draw.chosen)
            rest = ", ".join(f"{count:,} {reason}" for reason, count in why.most_common())
            yield Finding(
                f"Only {draw.total:,} rows are good enough, of the {self.fill_to:,} that --fill-to allows."
                + (f" Left out: {rest}." if rest else ""),
                "A set is never padded. For more rows, add books"
                + (", or lower --min-score." if "low_score" in why else "."),
            )


def _gold_row(graded: Row) -> Row:
    """What was graded may have been a repeat in an earlier selection."""
    first, *forebears = lineage(graded)[is_repeat(graded) :]
    row = without(graded, "made_from", "repeat_of") | {"id": first, "chosen_by": GOLD}
    return row | {"made_from": forebears} if forebears else row


def _with_new_ids(rows: Iterable[Row], used: set[str]) -> Iterator[Row]:
    for row in rows:
        names = (use_id(row["id"], n) if n > 1 else row["id"] for n in count(1))
        used.add(name := next(name for name in names if name not in used))
        yield derived(row, name)
