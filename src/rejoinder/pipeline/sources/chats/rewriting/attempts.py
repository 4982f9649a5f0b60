"""The record of a site's drafts, and what a run's records add up to."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from rejoinder.models.model import Reply
from rejoinder.rows.notes import Finding, Note, Table
from rejoinder.rows.records import Drop

REMEDIES = {
    "style": "Read them in the ledger, then try another --prompt or a stronger model.",
    "length": "Try a model that follows a word count, or widen --min-length and --max-length.",
    "overlap": "Try a higher --temperature, or a stronger model than the one that looped.",
    "beats": "Try a stronger model, or --beats any.",
    "format": "Try a stronger model, or --no-keep-format.",
    "impersonation": "Try a stronger model. If it should write the user's part, leave that out of --kinds.",
    "paraphrase": "Try a higher --temperature, or a stronger model than the one that looped.",
    "shape": "Try a stronger model than the one that looped.",
    "sense": "Read them in the ledger. Try a stronger model, or if they do make sense, --no-sense.",
    "contradiction": "Read them in the ledger. If your characters should argue so, give --no-consistent.",
    "judge": "Read them in the ledger, then try a stronger rewriter, or another --judge.",
    "unjudged": "The judge gave none of the words that it was asked for. Try another --judge.",
    "cliche": "The rewriter says the same in every chat. Try a higher --temperature, or another model.",
    "cut_off": "Try a model that follows a word count. If it reasons at length, raise --max-tokens.",
    "empty": "If the model reasons before it replies, give it room with --max-tokens.",
}


@dataclass(frozen=True)
class Attempts:
    id: str
    result: Reply | Drop
    failures: list[list[str]]  # the gates that each draft failed; none, for the accepted one


class Tally:
    def __init__(self) -> None:
        self._drafts = Counter[int]()
        self._accepted = Counter[int]()
        self._gates = Counter[str]()

    def add(self, failures: list[list[str]]) -> None:
        for number, gates in enumerate(failures, 1):
            self._drafts[number] += 1
            self._accepted[number] += not gates
            self._gates.update(gates)

    def notes(self) -> Iterator[Note]:
        drafts = self._drafts.total()
        if not drafts:
            return
        counts = [(str(number), count, self._accepted[number]) for number, count in self._drafts.items()]
        yield Table(
            "Acceptance by attempt",
            [
                {"attempt": name, "drafts": count, "accepted": accepted, "rate": round(accepted / count, 4)}
                for name, count, accepted in [*counts, ("all", drafts, self._accepted.total())]
            ],
        )
        yield Table(
            "Rejections by gate",
            [
                {"gate": gate, "drafts": count, "share of drafts": round(count / drafts, 4)}
                for gate, count in self._gates.most_common()
            ],
        )
        for gate, count in self._gates.most_common(1):
            if gate in REMEDIES and (count > drafts / 2 or not self._accepted.total()):
                yield Finding(f'{count:,} of {drafts:,} drafts were rejected as "{gate}".', REMEDIES[gate])
