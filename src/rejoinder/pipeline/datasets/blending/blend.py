"""Mix sets of rows by share."""

import json
import random
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import accumulate, chain, compress
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rejoinder.engine.recording import Item
from rejoinder.engine.settings import Pretrained, Source
from rejoinder.engine.step import Step
from rejoinder.engine.work import Work
from rejoinder.errors import RejoinderError, choices
from rejoinder.formats.jsonl import Rows
from rejoinder.formats.tokenizer import count_tokens
from rejoinder.models.model import estimate_tokens
from rejoinder.pipeline.datasets.blending.portions import Portion, Supply, all_shares, size
from rejoinder.rows.lineage import derived, use_id
from rejoinder.rows.notes import Finding, Note, Table
from rejoinder.rows.records import Drop, Row, trained
from rejoinder.text.passage import count_words

SLACK = 0.005  # so that a third may be written 0.333
FAMILIES_SHOWN = 20
TOO_SMALL_A_SHARE = "its share is less than one row", "Give the other sets more rows, or raise --repeats."
NO_ROWS = "it has no rows", "See what the earlier steps dropped, or give it more rows."


def _fraction(value: Any) -> Any:
    if isinstance(value, str) and value.endswith("%"):
        return float(value[:-1]) / 100
    if isinstance(value, int | float) and value > 1:
        raise ValueError(f"a share is at most 1. Write {value / 100:g} or {value:g}%")
    return value


Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_fraction)]


def _learnt(row: Row) -> tuple[int, int]:
    """The turns and the words that a trainer learns from."""
    if "messages" not in row:
        return 1, count_words(row["content"])
    texts = [message["content"] for message in compress(row["messages"], trained(row))]
    return len(texts), sum(map(count_words, texts))


class Blend(Step):
    """Mix other sets into the input by share of rows or tokens, and shuffle them.

    The input is the set named "main", and it fills whatever share the others leave. The blend is
    the largest that reaches every share, unless a total is given. For example:

    \b
      rejoinder blend mix.jsonl --add repairs=repairs.jsonl --share repairs=30% -o blend.jsonl
    """

    one_to_one = False  # the added sets' rows are accounted for too

    add: dict[str, Source] = Field(default_factory=dict)
    """A further set, as NAME=FILE."""
    share: dict[str, Share] = Field(default_factory=dict)
    """A set's share of the blend, as NAME=0.3 or NAME=30%. Sets with none divide the rest by their sizes."""
    by: Literal["rows", "tokens", "trained-tokens"] = "rows"
    """What the shares and the total count. Trained tokens leave out prompts, and a repair's history."""
    tokenizer: Pretrained | None = None
    """The tokenizer that counts tokens. Without one, they are estimated from bytes."""
    total: int | None = Field(None, gt=0)
    """The size of the blend, in rows or tokens."""
    sized_by: str | None = None
    """A set to use once and in full, such as one that was paid for. It fixes the size of the blend."""
    repeats: int = Field(1, ge=1, le=1000)
    """The most times that one row may be used. A set that is too small for its share is then repeated."""
    weight: dict[str, Annotated[float, Field(ge=0)]] = Field(default_factory=dict)
    """How much likelier a family's rows are than others of their set, as FAMILY=2 or SET.FAMILY=2."""
    family_field: str = "family"
    """The field that names a row's family. A row without it has its source as its family."""
    input_name: str = "main"
    """The name of the set that the input forms."""
    advised: dict[str, tuple[Share, Share]] = Field(default_factory=dict)
    """Warn if a set's share falls outside a range, as NAME=[0.25,0.35]."""
    alone: bool = False
    """Allow the added sets to make up the whole blend, with nothing from the input."""
    seed: int = 0
    """Another number gives other rows, in another order."""

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        names, given = [self.input_name, *self.add], sum(self.share.values())
        if self.input_name in self.add:
            raise ValueError(f'"{self.input_name}" is the input. Give the added set another name')
        for name in filter(None, [*self.share, *self.advised, self.sized_by]):
            if name not in names:
                raise ValueError(f'no set "{name}". Give it with --add {name}=FILE. {choices(name, names)}')
        if self.total and self.sized_by:
            raise ValueError("total and sized_by both fix the size of the blend. Give one")
        if given > 1 + SLACK or (len(self.share) == len(names) and given < 1 - SLACK):
            raise ValueError(f"the shares come to {given:.0%}, and must come to 100%")
        if self.share.get(self.input_name, 1 - given) < 1e-9 and not self.alone:
            raise ValueError(self._refusal("The shares leave nothing for"))
        return self

    def _refusal(self, cause: str) -> str:
        others = " and ".join(self.add) or "nothing"
        return (
            f'{cause} "{self.input_name}", so the blend would be {others} alone, '
            "and a model trained on it would forget the rest. If you mean that, give --alone"
        )

    def run(self, rows: Rows, work: Work) -> Iterator[Item]:
        sets = {self.input_name: rows} | {name: source.rows() for name, source in self.add.items()}
        pools = {name: self._pool(name, members, work) for name, members in sets.items()}
        self._check_weights(pools)
        capacities = {name: pool.capacity() for name, pool in pools.items()}
        if not capacities[self.input_name] and any(capacities.values()) and not self.alone:
            raise RejoinderError(self._refusal("There are no rows to take from") + ".")
        shares = all_shares(self.share, capacities)
        limits = {name: capacities[name] / share for name, share in shares.items() if share}
        drawn = self._draw(pools, shares, limits)
        yield from self._shuffled(sets, drawn)
        for name, pool in pools.items():
            used = set(drawn[name])
            yield from (Drop(e.id, "over_share", {"set": name}) for e in pool.entries if e not in used)
        yield from self._tables(pools, drawn, shares)
        yield from self._findings(pools, drawn, limits)

    def _draw(
        self, pools: Mapping[str, Supply], shares: Mapping[str, float], limits: Mapping[str, float]
    ) -> dict[str, list[Portion]]:
        """`limits` has the size of the blend at which each set runs out, if no row is repeated."""
        wanted = self.total or limits.get(self.sized_by or "") or max(limits.values(), default=0)
        total = min(wanted, self.repeats * min(limits.values(), default=0))
        drawn: dict[str, list[Portion]] = {name: [] for name in pools}
        owed = 0.0  # what rounding has left over so far, which costs the first set no row
        for name in sorted(limits, key=lambda name: (name != self.sized_by, limits[name])):
            owed += total * shares[name]
            drawn[name] = pools[name].draw(owed, self.repeats, random.Random(f"{self.seed} {name}"))
            owed -= size(drawn[name])
        return drawn

    def _pool(self, name: str, rows: Rows, work: Work) -> Supply:
        pieces = enumerate(work.measure(self._entries, rows))
        entries = [
            entry._replace(place=(shard, entry.place[1])) for shard, piece in pieces for entry in piece
        ]
        families = dict.fromkeys(entry.family for entry in entries)
        return Supply(entries, {f: self.weight.get(f"{name}.{f}", self.weight.get(f, 1)) for f in families})

    def _entries(self, piece: Rows) -> list[Portion]:
        lines = list(piece.lines())
        rows = zip(map(json.loads, lines), accumulate(map(len, lines), initial=0), strict=False)
        return [
            Portion(row["id"], (0, at), self._family(row), self._size(row), *_learnt(row)) for row, at in rows
        ]

    def _family(self, row: Row) -> str:
        family = row.get(self.family_field, row.get("source"))
        return family if isinstance(family, str) else json.dumps(family)

    def _size(self, row: Row) -> int:
        if self.by == "rows":
            return 1
        if "messages" in row:
            said = zip(row["messages"], trained(row), strict=True)
            text = "\n".join(message["content"] for message, learnt in said if learnt or self.by == "tokens")
        else:
            text = row["content"]
        return count_tokens(self.tokenizer, text) if self.tokenizer else estimate_tokens(text)

    def _check_weights(self, pools: Mapping[str, Supply]) -> None:
        known = {key for name, pool in pools.items() for f in pool.weights for key in (f, f"{name}.{f}")}
        for key in sorted(self.weight.keys() - known):
            families = list(dict.fromkeys(family for pool in pools.values() for family in pool.weights))
            raise RejoinderError(f'No row is of the family "{key}". {choices(key, families[:100])}')

    def _shuffled(self, sets: Mapping[str, Rows], drawn: Mapping[str, list[Portion]]) -> Iterator[Item]:
        order = [(name, entry) for name, entries in drawn.items() for entry in entries]
        random.Random(self.seed).shuffle(order)
        uses = Counter[str]()
        for name, entry in order:
            line = sets[name].line_at(*entry.place)
            uses[entry.id] += 1
            yield line if uses[entry.id] == 1 else derived(json.loads(line), use_id(entry.id, uses[entry.id]))

    def _tables(
        self, pools: Mapping[str, Supply], drawn: Mapping[str, list[Portion]], shares: Mapping[str, float]
    ) -> Iterator[Note]:
        whole = max(sum(map(size, drawn.values())), 1)
        unit = self.by.replace("-", " ") + ("" if self.tokenizer or self.by == "rows" else " (estimated)")
        turns = max(sum(entry.turns for entry in chain(*drawn.values())), 1)
        words = max(sum(entry.words for entry in chain(*drawn.values())), 1)
        sets, families = [], []
        for name, entries in drawn.items():
            line = {
                "set": name,
                "available": len(pools[name].entries),
                "rows": len(entries),
                unit: size(entries),
            }
            line |= {"asked": round(shares[name], 4), "reached": round(size(entries) / whole, 4)}
            line["of trained turns"] = round(sum(entry.turns for entry in entries) / turns, 4)
            line["of trained words"] = round(sum(entry.words for entry in entries) / words, 4)
            sets.append(line)
            sizes = Counter[str]()
            for entry in entries:
                sizes[entry.family] += entry.size
            families += [
                {"set": name, "family": family, unit: taken, "share of set": round(taken / sizes.total(), 4)}
                for family, taken in sizes.most_common(FAMILIES_SHOWN)
            ]
        yield Table("Shares", sets)
        if len(families) > len(sets) or self.weight:
            yield Table("Families", families)

    def _findings(
        self, pools: Mapping[str, Supply], drawn: Mapping[str, list[Portion]], limits: Mapping[str, float]
    ) -> Iterator[Note]:
        whole = sum(map(size, drawn.values()))
        missing = [name for name in pools if self.share.get(name) and not drawn[name]]
        for name in missing:
            why, advice = TOO_SMALL_A_SHARE if name in limits else NO_ROWS
            yield Finding(f'The blend holds nothing of "{name}": {why}.', advice, fails=True)
        if not whole:
            return
        scarce = min(limits, key=limits.__getitem__)
        remedy = f'Give "{scarce}" more rows or a smaller share, or raise --repeats.'
        if self.total and limits[scarce] * self.repeats < self.total * (1 - SLACK):
            yield Finding(
                f'"{scarce}" ran out at {whole:,} of the {self.total:,} {self.by} asked for.', remedy
            )
        elif not self.total:
            for name in [self.sized_by] if self.sized_by else self.add:
                if name != scarce and 0 < size(drawn[name]) < 0.9 * pools[name].capacity():
                    counts = f"{len(drawn[name]):,} of the {len(pools[name].entries):,} rows"
                    yield Finding(f'Only {counts} of "{name}" fit, because "{scarce}" ran out.', remedy)
        for name, (low, high) in self.advised.items():
            share = size(drawn[name]) / whole
            if name not in missing and not low - SLACK <= share <= high + SLACK:
                yield Finding(
                    f'"{name}" is {share:.0%} of the blend, outside the advised {low:.0%} to {high:.0%}.',
                    "Change its share, unless you have tested this one.",
                )
