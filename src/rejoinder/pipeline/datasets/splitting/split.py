"""Set validation data aside, so that nothing in it is also trained on."""

import hashlib
import json
from collections import Counter
from collections.abc import Generator, Iterator, Mapping
from itertools import repeat

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from rejoinder.engine.recording import Item
from rejoinder.engine.settings import Source
from rejoinder.engine.step import Step
from rejoinder.engine.work import Work
from rejoinder.formats.jsonl import Rows, id_in
from rejoinder.pipeline.datasets.splitting.kinship import Holdings, Kin, Survey, name_hash, sampling
from rejoinder.pipeline.filters.duplicates.corpus import Numbers
from rejoinder.rows.notes import Fact, Finding, Note, Table
from rejoinder.rows.records import Aside, Drop, text_of
from rejoinder.text.grams import Hashes

Mask = NDArray[np.bool_]

TRAIN, VAL, LEAK = range(3)
STRETCHES = 40
SLACK, CLOSE = 2, 1.4  # the factor by which the share may be missed: as a rule, and where chapters are known
FEW_ROWS = 100  # with fewer, nobody expects the share to be met
SOURCES_SHOWN = 20


class Split(Step):
    """Set validation rows aside by source, with no book or long turn on both sides.

    Editions and volumes of one book stay together, and so do rows made from one story or
    conversation. Where sources are too few to make up the share, whole chapters are set aside if the
    rows have a `chapter`, and otherwise whole stretches of one source.
    """

    outputs = ("train", "val")
    verbatim = True

    share: float = Field(0.05, ge=0, le=0.5)
    """About how much of the rows to set aside."""
    by: str = "source"
    """The field whose values stay whole. "id" splits by story or conversation."""
    seed: int = 0
    """Another number gives another choice."""
    like: Source | None = None
    """The validation rows of an earlier split. Rows from the same books are set aside, and no others."""

    def run(self, rows: Rows, work: Work) -> Iterator[Item]:
        if not rows.size:
            return
        how = repeat(self.by), repeat(sampling(rows.size))
        pieces = list(work.measure(Survey.of, rows, *how))
        if self.like:
            earlier = work.measure(Survey.of, self.like.rows(), *how)
            count = sum(len(piece.names) for piece in pieces)
            val, leaks = _follow(Survey.join([*pieces, *earlier]), count), np.zeros(count, bool)
            if val.all():
                yield Finding(
                    "Every row comes from a validation source, so none is left to train on.",
                    "Add more sources.",
                )
        else:
            survey = Survey.join(pieces)
            pieces.clear()
            val, leaks = yield from self._divide(survey)
        sides = np.where(leaks, LEAK, np.where(val, VAL, TRAIN)).astype(np.uint8)
        ends = np.cumsum([shard.rows for shard in rows.shards])
        yield from work.record(_dealt, rows, (part.tobytes() for part in np.split(sides, ends[:-1])))

    def _divide(self, survey: Survey) -> Generator[Note, None, tuple[Mask, Mask]]:
        """Which rows are for validation, and which of those must go for sharing a long turn with training."""
        count = len(survey.names)
        kin, names, slack = yield from self._units(survey)
        long_turns = _without_stock_turns(survey.long_turns, count)
        if len(long_turns.rows) < len(survey.long_turns.rows):
            yield Finding(
                "Most rows share one long turn, such as a greeting, so it stands on both sides of the split.",
                "Leave that turn out when you read validation loss.",
            )
        kin.join_holders(long_turns, most_rows=count / 2)
        val = self._choose(kin.families(), names, slack)
        trained = long_turns.hashes[~val[long_turns.rows]]
        leaks = np.zeros(count, bool)
        leaks[long_turns.rows[np.isin(long_turns.hashes, trained)]] = True
        leaks &= val
        taken = (val & ~leaks).sum()
        if self.share and not (
            self.share / 4 <= taken / count <= self.share * 4 or (taken and count < FEW_ROWS)
        ):
            yield Finding(
                f"Validation holds {taken} of {count} rows, far from the {self.share:.0%} asked for.",
                "Rows that belong together are never parted. Add more sources, or change --by.",
            )
        return val, leaks

    def _units(self, survey: Survey) -> Generator[Note, None, tuple[Kin, Hashes, float]]:
        """The largest parts of which the share can be made, their names, and how far it may be overshot."""
        books, count = _books(survey), len(survey.names)
        families, has_chapters = books.families(), self.by == "source" and bool(survey.chapters.all())
        is_few = self.by == "source" and (has_chapters or count >= FEW_ROWS)
        can_stay = not is_few or self._meets(families, survey.names, CLOSE if has_chapters else SLACK)
        if not self.share or (survey.originals == survey.originals[0]).all() or (families.any() and can_stay):
            return books, survey.names, CLOSE if has_chapters else SLACK
        if has_chapters:
            chapters = _parts(survey, survey.chapters)
            if self._meets(chapters.families(), survey.chapters, CLOSE):
                yield Fact("validation_by", "chapter")
                return chapters, survey.chapters, CLOSE
        sizes = np.bincount(families)
        parted = families == np.where(sizes > self.share * count, sizes, count + 1).argmin()
        names = survey.names[np.unique(families, return_index=True)[1]][_numbered(families)]
        names[parted] = _stretches(survey.originals[parted])
        or_else = "" if self.by == "id" or has_chapters else ", or split chats and stories --by id"
        yield Finding(
            "All the rows come from one source or work, so validation takes whole stretches of it."
            if parted.all()
            else "No whole sources come near the share asked for, so validation takes stretches of one.",
            f"Validation loss may flatter the model. Add sources{or_else}.",
        )
        return _parts(survey, names), names, SLACK

    def _meets(self, families: Numbers, names: Hashes, slack: float) -> bool:
        return bool(self.share / slack <= self._choose(families, names, slack).mean() <= self.share * slack)

    def _choose(self, families: Numbers, names: Hashes, slack: float) -> Mask:
        """Take families in an order that their own names fix, so that a newcomer displaces few or none."""
        sizes, target = np.bincount(families), self.share * len(families)
        ranks = np.full(len(sizes), 2**64 - 1, np.uint64)
        np.minimum.at(ranks, families, names * np.uint64(name_hash(str(self.seed)) | 1))
        order = np.argsort(ranks, kind="stable")
        order = order[sizes[order] > 0]
        chosen, taken = [], 0
        for family in order:
            if taken >= target:
                break
            if taken + sizes[family] <= slack * target:
                chosen.append(family)
                taken += sizes[family]
        if target and not chosen and len(order) > 1:
            chosen = [order[sizes[order].argmin()]]
        return np.isin(families, chosen)

    def summarize(self, rows: Rows, outputs: Mapping[str, Rows]) -> Iterator[Note]:
        fingerprint, sources = hashlib.sha256(), Counter[str]()
        for row in outputs["val"]:
            fingerprint.update(json.dumps([row["id"], text_of(row)]).encode())
            sources[row.get("source", "")] += 1
        if not self.like:
            yield Fact("validation_fingerprint", fingerprint.hexdigest()[:16])
        if sources and self.by == "source" and not self.like:
            listed = [
                {"source": source, "rows": count} for source, count in sources.most_common(SOURCES_SHOWN)
            ]
            yield Table("Validation sources", listed)


def _dealt(piece: Rows, sides: bytes) -> Iterator[Item]:
    for line, side in zip(piece.lines(), sides, strict=True):
        yield (
            line
            if side == TRAIN
            else Aside("val", line)
            if side == VAL
            else Drop(id_in(line), "on_both_sides")
        )


def _numbered(names: Hashes | Numbers) -> Numbers:
    return np.unique(names, return_inverse=True)[1]


def _books(survey: Survey) -> Kin:
    kin = _parts(survey, survey.names)
    kin.join_volumes(survey)
    return kin


def _parts(survey: Survey, names: Hashes) -> Kin:
    kin = Kin(_numbered(names))
    kin.join_holders(Holdings(survey.originals, np.arange(len(names))))
    kin.join_editions(survey.grams)
    return kin


def _follow(survey: Survey, count: int) -> Mask:
    """Which of the first `count` rows are kin to the rest, the earlier validation rows."""
    kin = _books(survey)
    kin.join_holders(_without_stock_turns(survey.long_turns, len(survey.names)))
    families = kin.families()
    return np.isin(families[:count], families[count:])


def _stretches(originals: Hashes) -> Hashes:
    """A name for each row's stretch. Rows made from one original go where the first of them stands."""
    _, first, which = np.unique(originals, return_index=True, return_inverse=True)
    names = np.array([name_hash(f"stretch {number}") for number in range(STRETCHES)], np.uint64)
    return names[first[which] * STRETCHES // len(originals)]


def _without_stock_turns(long_turns: Holdings, count: int) -> Holdings:
    """A turn that most rows hold cannot be kept to one side."""
    _, which, holders = np.unique(long_turns.hashes, return_inverse=True, return_counts=True)
    return long_turns.only(holders[which] <= max(count / 2, 4))
