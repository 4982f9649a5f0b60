"""Drop duplicates: find candidates by fingerprints, then verify each."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise, repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from rejoinder.engine.recording import MAIN, Item, Recording
from rejoinder.engine.settings import Source
from rejoinder.engine.step import Step
from rejoinder.engine.work import Work
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows, id_in
from rejoinder.pipeline.filters.duplicates.all_pairs import all_pairs
from rejoinder.pipeline.filters.duplicates.buckets import Dealt, bucket_count, write_buckets
from rejoinder.pipeline.filters.duplicates.corpus import PLACE, Corpus, Numbers
from rejoinder.pipeline.filters.duplicates.fingerprints import MOST_ROWS, POSITION_BITS, Sampler
from rejoinder.pipeline.filters.duplicates.matching import KEPT, Matches, settle
from rejoinder.pipeline.filters.duplicates.pairs import choose_pairs, find_hits, rows_of
from rejoinder.rows.notes import Finding
from rejoinder.rows.records import Drop, text_of

LOWEST_SURE_THRESHOLD = 80


class Dedup(Step):
    """Drop each story or conversation that is the same, or nearly, as an earlier one.

    In input order, a row goes when its `rapidfuzz.fuzz.ratio` with an earlier kept row reaches the
    threshold. Every drop is verified, and names its match and the similarity.
    """

    threshold: float = Field(85, ge=50, le=100)
    """The similarity at which a row goes. 100 drops exact duplicates only."""
    exhaustive: bool = False
    """Compare all pairs, not only those that share fingerprints. It misses nothing, and is very slow."""
    against: Source | None = None
    """Further rows, such as an evaluation set. A row that matches one of them goes too."""

    def run(self, rows: Rows, work: Work) -> Iterator[Item]:
        if not rows.size:
            return
        both = (self.against.rows() if self.against else Rows()) + rows
        corpus, sampler = Corpus(both.folder, work.scratch), Sampler(self.threshold, bucket_count(both.size))
        by_fingerprint = self.threshold < 100 and not self.exhaustive
        hands = _scan(both, corpus, sampler if by_fingerprint else None, work)
        found = list(_candidates(corpus, write_buckets(hands, work.scratch / "fingerprints"), sampler, work))
        if self.threshold < 100:
            found += all_pairs(corpus, self.threshold, work, only_cheap=not self.exhaustive)
        pairs = np.unique(np.concatenate([np.zeros(0, np.int64), *found]))
        found.clear()
        start = both.count - rows.count
        matches = settle(corpus, pairs[rows_of(pairs)[0] >= start], self.threshold, work)
        _add_exact(matches, corpus.places()["first"])
        bounds = pairwise(accumulate((shard.rows for shard in rows.shards), initial=start))
        verdicts = (Matches(matches.rows[a:b], matches.similarities[a:b]) for a, b in bounds)
        sift = work.recorder(partial(_without_copies, corpus, start))
        yield from work.map(sift, zip(rows.pieces(), verdicts, strict=True))
        if by_fingerprint and self.threshold < LOWEST_SURE_THRESHOLD:
            yield Finding(
                f"Below a threshold of {LOWEST_SURE_THRESHOLD}, fingerprints miss some duplicates.",
                "Use --exhaustive to find them all.",
            )


@dataclass(frozen=True)
class _Scanned:
    places: NDArray[np.void]
    digests: bytes
    fingerprints: Dealt | None  # with rows numbered from the start of the piece


def _scan_piece(piece: Rows, sampler: Sampler | None) -> _Scanned:
    lines = list(piece.lines())
    texts = [text_of(json.loads(line)) for line in lines]
    places = np.zeros(len(lines), PLACE)
    places["offset"], places["length"] = (
        list(accumulate(map(len, lines[:-1]), initial=0)),
        list(map(len, texts)),
    )
    digests = b"".join(hashlib.sha256(text.encode()).digest()[:16] for text in texts)
    return _Scanned(places, digests, sampler.fingerprints(texts) if sampler else None)


def _scan(rows: Rows, corpus: Corpus, sampler: Sampler | None, work: Work) -> Iterator[Dealt]:
    """Yield the rows' fingerprints, and at the end write the corpus's index."""
    if rows.count > MOST_ROWS:
        raise RejoinderError(f"Dedup takes at most {MOST_ROWS:,} rows. Run it on parts of the input.")
    parts, digests, count = [], bytearray(), 0
    for shard, scanned in enumerate(work.measure(_scan_piece, rows, repeat(sampler))):
        if hand := scanned.fingerprints:
            yield replace(hand, values=hand.values + np.uint64(count << POSITION_BITS))
        parts.append(scanned.places.copy())
        parts[-1]["shard"] = shard
        digests += scanned.digests
        count += len(scanned.places)
    places = np.concatenate(parts)
    _, firsts, which = np.unique(np.frombuffer(digests, "S16"), return_index=True, return_inverse=True)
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
    originals = first[copies]
    kept = matches.rows[originals] == KEPT
    matches.rows[copies] = np.where(kept, originals, matches.rows[originals])
    matches.similarities[copies] = np.where(kept, 100, matches.similarities[originals])


def _without_copies(corpus: Corpus, start: int, task: tuple[Rows, Matches]) -> Iterator[Item]:
    (piece, matches), reader = task, corpus.reader()
    if (matches.rows == KEPT).all():
        yield Recording({MAIN: list(piece.shards)})
        return
    for line, match, ratio in zip(
        piece.lines(), matches.rows.tolist(), matches.similarities.tolist(), strict=True
    ):
        if match == KEPT:
            yield line
            continue
        detail = {"duplicate_of": id_in(reader.line(match)), "similarity": round(ratio, 2)}
        reason = "duplicate" if ratio == 100 else "near_duplicate"
        yield Drop(id_in(line), reason, detail | ({"against": True} if match < start else {}))
