"""The passes of `dedup`: scan the rows, pair candidates by fingerprints, verify each, and sift."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise, repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128_digest

from rejoinder.engine.keys import digest
from rejoinder.engine.recording import MAIN, Item, Recording
from rejoinder.engine.work import Work
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows, decode, id_in
from rejoinder.pipeline.filters.duplicates.all_pairs import all_pairs
from rejoinder.pipeline.filters.duplicates.buckets import Dealt, bucket_count, write_buckets
from rejoinder.pipeline.filters.duplicates.containment import settle_parts
from rejoinder.pipeline.filters.duplicates.corpus import PLACE, Address, Corpus, Numbers, line_at
from rejoinder.pipeline.filters.duplicates.fingerprints import MOST_ROWS, POSITION_BITS, Sampler
from rejoinder.pipeline.filters.duplicates.likeness import compared_text
from rejoinder.pipeline.filters.duplicates.matching import KEPT, Cause, Matches, settle
from rejoinder.pipeline.filters.duplicates.pairs import PART, choose_pairs, distinct, find_hits, rows_of
from rejoinder.rows.records import Drop, Json


def without_duplicates(
    rows: Rows, held_out: Rows, threshold: float, exhaustive: bool, contained: bool, work: Work
) -> Iterator[Recording]:
    both = held_out + rows
    corpus = Corpus(both.folder, work.scratch)
    sampler = Sampler(threshold, bucket_count(both.size), contained)
    hands = _scan(both, corpus, sampler if threshold < 100 else None, work)
    found = list(_candidates(corpus, write_buckets(hands, work.scratch / "fingerprints"), sampler, work))
    if threshold < 100:
        found += all_pairs(corpus, threshold, work, only_cheap=not exhaustive)
    pairs = distinct(np.concatenate([np.zeros(0, np.int64), *found]))
    found.clear()
    start = held_out.count
    copies, parts = np.split(pairs, [np.searchsorted(pairs, PART)])
    matches = settle(corpus, copies[rows_of(copies)[0] >= start], threshold, work)
    settle_parts(corpus, parts, matches, start, threshold, work)
    _add_exact(matches, corpus.places()["first"])
    return _sifted(rows, corpus, matches, start, work)


@dataclass(frozen=True)
class _Scanned:
    places: NDArray[np.void]
    fingerprints: Dealt | None  # with rows numbered from the start of the piece


def _scan_piece(piece: Rows, sampler: Sampler | None) -> _Scanned:
    sizes, texts, lengths, is_story = [], [], [], []
    for line in piece.lines():
        text = compared_text(row := decode(line))
        sizes.append(len(line))
        texts.append(text.encode())
        lengths.append(len(text))
        is_story.append("messages" not in row)
    places = np.zeros(len(texts), PLACE)
    places["offset"], places["length"] = np.cumsum(sizes) - sizes, lengths
    places["digest"] = list(map(xxh3_128_digest, texts))
    hand = sampler.fingerprints(texts, np.array(lengths), np.array(is_story)) if sampler else None
    return _Scanned(places, hand)


def _scan(rows: Rows, corpus: Corpus, sampler: Sampler | None, work: Work) -> Iterator[Dealt]:
    """Yield the rows' fingerprints, and at the end write the corpus's index."""
    if rows.count > MOST_ROWS:
        raise RejoinderError(f"Dedup takes at most {MOST_ROWS:,} rows. Run it on parts of the input.")
    parts, count = [], 0
    for shard, scanned in enumerate(work.measure(_scan_piece, rows, repeat(sampler))):
        if hand := scanned.fingerprints:
            yield replace(hand, values=hand.values + np.uint64(count << POSITION_BITS))
        parts.append(scanned.places.copy())
        parts[-1]["shard"] = shard
        count += len(scanned.places)
    places = np.concatenate(parts)
    _, firsts, which = np.unique(places["digest"], return_index=True, return_inverse=True)
    places["first"] = firsts[which]
    corpus.save(rows, places)


def _candidates(corpus: Corpus, fingerprints: list[Path], sampler: Sampler, work: Work) -> Iterator[Numbers]:
    with work.progress(2 * len(fingerprints), unit="bucket") as bar:

        def hits() -> Iterator[Dealt]:
            hands = work.map(partial(find_hits, corpus, sampler.threshold, sampler.buckets), fingerprints)
            for bucket, hand in zip(fingerprints, hands, strict=True):
                bucket.unlink()
                bar.update()
                yield hand

        for pairs in work.map(partial(choose_pairs, corpus), write_buckets(hits(), work.scratch / "hits")):
            bar.update()
            yield pairs


def _add_exact(matches: Matches, first: Numbers) -> None:
    """An exact copy matches its original, or whichever row the original matched."""
    copies = np.flatnonzero(first != np.arange(len(first)))
    matches.follow(copies, first[copies])
    of_kept = copies[matches.rows[copies] == KEPT]
    matches.rows[of_kept], matches.similarities[of_kept] = first[of_kept], 100


def _sifted(rows: Rows, corpus: Corpus, matches: Matches, start: int, work: Work) -> Iterator[Recording]:
    """Each piece without the rows that go. A piece that loses the same rows as before is cached."""
    reader, tasks = corpus.reader(), []
    bounds = pairwise(accumulate((shard.rows for shard in rows.shards), initial=start))
    for piece, (first, end) in zip(rows.pieces(), bounds, strict=True):
        verdicts = {}
        for row in (np.flatnonzero(matches.rows[first:end] != KEPT) + first).tolist():
            match, score, cause = (
                int(matches.rows[row]),
                float(matches.similarities[row]),
                matches.causes[row],
            )
            reason = Cause(cause).name.lower() if cause else "duplicate" if score == 100 else "near_duplicate"
            detail = {"similarity": round(score, 2)} | ({"against": True} if match < start else {})
            verdicts[row - first] = (reason, reader.address(match), detail)
        tasks.append((digest(piece.digest, list(verdicts.items())), (piece, verdicts)))
    return work.cached(work.recorder(_without_copies), tasks)


def _without_copies(piece: Rows, verdicts: dict[int, tuple[str, Address, Json]]) -> Iterator[Item]:
    if not verdicts:
        yield Recording({MAIN: list(piece.shards)})
        return
    for number, line in enumerate(piece.lines()):
        if number not in verdicts:
            yield line
            continue
        reason, address, detail = verdicts[number]
        yield Drop(id_in(line), reason, {"duplicate_of": id_in(line_at(piece.folder, address))} | detail)
