"""Rows as examples: tokens that fit the context, each marked as learnt from or not."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejoinder.errors import RejoinderError
from rejoinder.models.rendering import Rendered, Renderer, TooLong
from rejoinder.pipeline.training.onsets import Sites, onset_places
from rejoinder.rows.conversation import rejected_text, repeated_text
from rejoinder.rows.notes import Finding
from rejoinder.rows.records import Drop, Row, trained
from rejoinder.text.passage import Span


@dataclass(frozen=True, slots=True)
class Example:
    ids: NDArray[np.int32]
    mask: NDArray[np.bool_]
    row: str = ""
    source: str = ""
    rejected: "Example | None" = None  # in a preference pair: the same prompt, with the worse reply
    onsets: NDArray[np.bool_] | None = None  # the tokens at which a loop starts

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def targets(self) -> int:
        """Nothing predicts the first token, so it never counts."""
        return int(self.mask[1:].sum())

    def pieces(self, size: int) -> list["Example"]:
        spans = (slice(start, start + size) for start in range(0, len(self), size))
        pieces = (replace(self, ids=self.ids[span], mask=self.mask[span]) for span in spans)
        return [piece for piece in pieces if piece.targets]


@dataclass
class Encoder:
    """Turns rows into examples, and keeps account of what did not fit."""

    renderer: Renderer
    context: int
    pairs: bool = False
    sites: Sites | None = None
    drops: list[Drop] = field(default_factory=list)
    lost_turns: int = 0

    def encode(self, row: Row) -> list[Example]:
        if self.pairs and not row.get("rejected"):
            self.drops.append(Drop(row["id"], "no_rejected"))
            return []
        if self.sites is not None and "messages" not in row:
            raise RejoinderError(f'Row "{row["id"]}" is not a conversation, so it has no loops to unlearn.')
        _check_trainable(row)
        try:
            examples = self._pair(row) if self.pairs else self._plain(row)
        except RejoinderError as error:
            raise RejoinderError(f'Row "{row["id"]}": {error}') from None
        if not examples:
            self.drops.append(Drop(row["id"], "too_long"))
        return examples

    def require(self, examples: Sized, role: str) -> None:
        if not examples:
            why = next(self.findings(), Finding("There are none.", "See what the earlier steps dropped."))
            raise RejoinderError(f"No {role} row can be used. {why.problem} {why.advice}")

    def findings(self) -> Iterator[Finding]:
        reasons = Counter(drop.reason for drop in self.drops)
        if self.lost_turns:
            yield Finding(
                f"{self.lost_turns:,} replies were not trained on: with their card and the turn that they "
                f"answer, they take more than {self.context:,} tokens.",
                "Raise `context`, if the model allows it.",
            )
        if reasons["no_rejected"]:
            yield Finding(
                f"{reasons['no_rejected']:,} rows have no `rejected` reply, so DPO left them out.",
                "To learn from those as well, fine-tune on them first.",
            )

    def _plain(self, row: Row) -> list[Example]:
        if "messages" not in row:
            ids = self.renderer.document(row["content"])
            return _example(row, Rendered(ids, [True] * len(ids))).pieces(self.context)
        found = list(self.renderer.examples(row["messages"], _learnt(row), self.context))
        self.lost_turns += found.count(None)
        examples = [_example(row, rendered) if rendered else None for rendered in found]
        if self.sites is not None:
            examples = list(self._with_onsets(row, examples, self.sites.get(row["id"], {})))
        return [example for example in reversed(examples) if example]

    def _with_onsets(
        self, row: Row, examples: Iterable[Example | None], spans: Mapping[int, list[Span]]
    ) -> Iterator[Example]:
        """The examples hold the trained turns latest first, and None stands for one that was lost."""
        turns = [n for n, learnt in enumerate(_learnt(row)) if learnt and n]
        for example in examples:
            if not example:
                turns.pop()
                continue
            onsets = np.zeros_like(example.mask)
            edges = np.flatnonzero(np.diff(example.mask, prepend=False, append=False))
            for start, end in edges.reshape(-1, 2)[::-1]:
                reply, ids = row["messages"][turn := turns.pop()]["content"], example.ids[start:end].tolist()
                onsets[start:end][onset_places(reply, spans.get(turn, []), ids, self.renderer.tokenizer)] = (
                    True
                )
            yield replace(example, onsets=onsets)

    def _pair(self, row: Row) -> list[Example]:
        if "messages" not in row or not _learnt(row)[-1]:
            raise RejoinderError("a preference pair must end with the chosen reply, with `train` on.")
        *history, chosen = row["messages"]
        if (rejected := rejected_text(row)) is None:
            raise RejoinderError("`rejected` must be a list that holds the worse reply as a message.")
        replies = [chosen["content"], rejected]
        try:
            history = min(
                (self.renderer.fit(history, self.context, reply, repeated_text(row)) for reply in replies),
                key=len,
            )
        except TooLong:
            self.lost_turns += 1
            return []
        better, worse = (_example(row, self.renderer.render(history, reply)) for reply in replies)
        return [replace(better, rejected=worse)]


def spread(examples: Sequence[Example], tokens: int) -> list[Example]:
    """Evenly spaced examples, with about this many tokens in all. No seed changes which."""
    count = min(len(examples), max(1, len(examples) * tokens // size(examples)))
    return [examples[n * len(examples) // count] for n in range(count)]


def size(examples: Iterable[Example]) -> int:
    return sum(map(len, examples))


def show_mask(examples: Sequence[Example], tokenizer: Any) -> str:
    """Each example as the model sees it, with brackets around what it learns from."""

    def shown(example: Example) -> str:
        runs = groupby(zip(example.ids.tolist(), example.mask, strict=True), key=lambda token: token[1])
        texts = ((learnt, tokenizer.decode([token for token, _ in run])) for learnt, run in runs)
        text = "".join(f"⟦{text}⟧" if learnt else text for learnt, text in texts)
        worse = f"\n\nRejected: {shown(example.rejected)}" if example.rejected else ""
        if example.onsets is not None:
            starts = [repr(tokenizer.decode([token])) for token in example.ids[example.onsets].tolist()]
            worse = f"\n\nLoops start at: {', '.join(starts) or 'no token'}"
        return f"{len(example):,} tokens, of which the {example.targets:,} in ⟦ ⟧ are trained:\n{text}{worse}"

    return "\n\n".join(map(shown, examples))


def _example(row: Row, rendered: Rendered) -> Example:
    ids, mask = np.array(rendered.ids, np.int32), np.array(rendered.mask, np.bool_)
    return Example(ids, mask, row["id"], str(row.get("source", "")))


def _learnt(row: Row) -> list[bool]:
    """A blank reply would teach a model to say nothing."""
    return [
        flag and bool(m["content"].strip()) for flag, m in zip(trained(row), row["messages"], strict=True)
    ]


def _check_trainable(row: Row) -> None:
    # A reply that opens a conversation with no card has no prompt to be learnt from.
    if not (any(_learnt(row)[1:]) if "messages" in row else row["content"].strip()):
        raise RejoinderError(
            f'Row "{row["id"]}" has no token to train on: it is empty, or no assistant turn after its first '
            "message has text and `train` on. Mend its flags, or remove it."
        )
