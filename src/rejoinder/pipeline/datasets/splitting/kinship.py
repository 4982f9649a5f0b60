"""Which rows must stay on one side of a split: editions, volumes, and rows that share a long turn."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rejoinder.errors import RejoinderError
from rejoinder.pipeline.filters.duplicates.corpus import Numbers
from rejoinder.rows.lineage import lineage, plain_name, work_of
from rejoinder.rows.records import Row, text_of, turns
from rejoinder.text.grams import Hashes, hashed_chunks, letters

LONG_TURN = 15  # words
GRAM = 24  # letters in each of the runs that stand for a text
SHARED, FEWEST_SHARED = 0.2, 4  # editions share this much of the shorter one's runs
# A run in half of the texts, within these bounds, may be a licence or a greeting, so it counts for less.
COMMON, COMMON_WEIGHT = (4, 12), 0.25
NEIGHBOURS = 3  # pairing each holder of a run with the next few is enough to connect them all


def sampling(size: int) -> int:
    """One in how many runs to take from an input of this size, so that a few million are held at most."""
    return max(64, 1 << (size >> 22).bit_length())


def name_hash(name: str | bytes) -> int:
    data = name.encode(errors="replace") if isinstance(name, str) else name
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest())


@dataclass(frozen=True)
class Holdings:
    """Hashes, and the row that holds each."""

    hashes: Hashes
    rows: Numbers

    @classmethod
    def of(cls, each_row: list[Hashes]) -> "Holdings":
        rows = np.repeat(np.arange(len(each_row)), [len(hashes) for hashes in each_row])
        return cls(np.concatenate([_hashes([]), *each_row]), rows)

    @classmethod
    def join(cls, parts: list["Holdings"], starts: Numbers) -> "Holdings":
        rows = [part.rows + start for part, start in zip(parts, starts, strict=False)]
        return cls(np.concatenate([part.hashes for part in parts]), np.concatenate(rows))

    def only(self, wanted: NDArray[np.bool_]) -> "Holdings":
        return Holdings(self.hashes[wanted], self.rows[wanted])


@dataclass(frozen=True)
class Survey:
    """All that a split needs to know of the rows, without their text."""

    names: Hashes  # for each row, the value that it is split by
    originals: Hashes  # for each row, the story or conversation that it came from
    chapters: Hashes  # for each row, its `chapter` within that value, or 0 if it has none
    titles: Hashes  # for each row, its name as the title of a work
    volumes: Holdings  # the works that rows call themselves volumes of
    long_turns: Holdings
    grams: Holdings

    @classmethod
    def of(cls, rows: Iterable[Row], by: str, one_in: int) -> "Survey":
        names, originals, chapters, titles, volumes, long_turns, grams = [], [], [], [], [], [], []
        for row in rows:
            name = name_of(row, by)
            title = name if by == "source" else str(row.get("title") or "")
            names.append(name)
            originals.append(lineage(row)[-1])
            chapters.append(name_hash(f"{name} {row.get('chapter')}") if "chapter" in row else 0)
            titles.append(plain_name(title))
            volumes.append(_hashes([work] if (work := work_of(title)) else []))
            long_turns.append(_hashes(_long_turns(row)))
            chunks = (chunk for _, chunk in hashed_chunks(letters(text_of(row)), GRAM))
            grams.append(np.concatenate([_hashes([]), *(chunk[chunk < 2**64 // one_in] for chunk in chunks)]))
        return cls(
            _hashes(names),
            _hashes(originals),
            np.array(chapters, np.uint64),
            _hashes(titles),
            Holdings.of(volumes),
            Holdings.of(long_turns),
            Holdings.of(grams),
        )

    @classmethod
    def join(cls, parts: list["Survey"]) -> "Survey":
        starts = np.cumsum([0, *(len(part.names) for part in parts)])
        return cls(
            np.concatenate([part.names for part in parts]),
            np.concatenate([part.originals for part in parts]),
            np.concatenate([part.chapters for part in parts]),
            np.concatenate([part.titles for part in parts]),
            Holdings.join([part.volumes for part in parts], starts),
            Holdings.join([part.long_turns for part in parts], starts),
            Holdings.join([part.grams for part in parts], starts),
        )


def name_of(row: Row, by: str) -> str:
    if by not in row:
        raise RejoinderError(f'Cannot split by "{by}": row "{row["id"]}" has only {", ".join(row)}.')
    return lineage(row)[-1] if by == "id" else str(row.get(by))


def _hashes(names: Iterable[str | bytes]) -> Hashes:
    return np.array([name_hash(name) for name in names], np.uint64)


def _long_turns(row: Row) -> list[bytes]:
    """A document counts as one turn."""
    texts = [turn["content"] for turn in turns(row)] if "messages" in row else [text_of(row)]
    return sorted({letters(text) for text in texts if _is_long(text)})


def _is_long(text: str) -> bool:
    unspaced = len(text) >= 3 * LONG_TURN and len(text.encode(errors="replace")) > 2 * len(text)
    return unspaced or len(text.split(maxsplit=LONG_TURN)) >= LONG_TURN


class Kin:
    """Groups of rows, which can be joined. `groups` gives each row's group, numbered from 0."""

    def __init__(self, groups: Numbers) -> None:
        self.groups = groups
        self._sizes = np.bincount(groups)
        self._heads = np.arange(len(self._sizes))

    def families(self) -> Numbers:
        """For each row, the first of the groups that its own is joined to."""
        while not np.array_equal(above := self._heads[self._heads], self._heads):
            self._heads = above
        return self._heads[self.groups]

    def join_volumes(self, survey: Survey) -> None:
        """A first volume often has no number, so a bare title joins the numbered ones."""
        bare = np.flatnonzero(np.isin(survey.titles, survey.volumes.hashes))
        marks = [survey.volumes, Holdings(survey.titles[bare], bare)]
        self.join_holders(Holdings.join(marks, np.zeros(2, np.int64)))

    def join_holders(self, marks: Holdings, most_rows: float = np.inf) -> None:
        """Join the groups that hold the same mark, so long as no family grows beyond `most_rows`."""
        hashes, groups = self._distinct(marks)
        same = hashes[1:] == hashes[:-1]
        self._join(zip(groups[:-1][same], groups[1:][same], strict=True), most_rows)

    def join_editions(self, grams: Holdings) -> None:
        hashes, groups = self._distinct(grams)
        held, count = np.bincount(groups), len(self._sizes)
        repeated = np.flatnonzero(hashes[1:] == hashes[:-1])
        repeated = np.union1d(repeated, repeated + 1)
        hashes, groups = hashes[repeated], groups[repeated]
        holders = np.unique(hashes, return_counts=True)[1]
        common = holders > np.clip(count / 2, *COMMON)
        weight = np.repeat(np.where(common, COMMON_WEIGHT, 1), holders)
        pairs, weights = [], []
        for gap in range(1, NEIGHBOURS + 1):
            at = np.flatnonzero(hashes[gap:] == hashes[:-gap])
            pairs.append(groups[at] * count + groups[at + gap])
            weights.append(weight[at])
        distinct, which = np.unique(np.concatenate(pairs), return_inverse=True)
        shared = np.bincount(which, np.concatenate(weights))
        first, second = np.divmod(distinct, count)
        close = shared >= np.maximum(SHARED * np.minimum(held[first], held[second]), FEWEST_SHARED)
        self._join(zip(first[close], second[close], strict=True))

    def _distinct(self, marks: Holdings) -> tuple[Hashes, Numbers]:
        """Each hash once for each group that holds it, in order."""
        groups = self.groups[marks.rows]
        order = np.lexsort((groups, marks.hashes))
        hashes, groups = marks.hashes[order], groups[order]
        new = np.ones(len(order), bool)
        new[1:] = (hashes[1:] != hashes[:-1]) | (groups[1:] != groups[:-1])
        return hashes[new], groups[new]

    def _join(self, pairs: Iterator[tuple[int, int]], most_rows: float = np.inf) -> None:
        for pair in pairs:
            first, second = sorted(map(self._head, pair))
            if first != second and self._sizes[first] + self._sizes[second] <= most_rows:
                self._heads[second] = first
                self._sizes[first] += self._sizes[second]

    def _head(self, group: int) -> int:
        while self._heads[group] != group:
            self._heads[group] = self._heads[self._heads[group]]
            group = self._heads[group]
        return group
