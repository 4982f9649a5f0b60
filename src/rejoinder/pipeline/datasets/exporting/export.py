"""Write a dataset as a trainer reads it, with that trainer's config."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import version
from itertools import repeat
from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from rejoinder.engine.accounting import accounted
from rejoinder.engine.recording import Added, Item, Subtotal
from rejoinder.engine.settings import Pretrained, Source
from rejoinder.engine.work import Work
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows
from rejoinder.formats.tokenizer import context_length, count_tokens
from rejoinder.formats.writer import write_rows
from rejoinder.measures.screening.screen import Screen, Screened
from rejoinder.pipeline.datasets.exporting.card import PAIRS, dataset_card
from rejoinder.pipeline.datasets.exporting.configs import CONFIGS, TrainerSetup, rough_parameters
from rejoinder.pipeline.datasets.exporting.layouts import LAYOUTS
from rejoinder.pipeline.datasets.exporting.trainer_rows import ChatWriter, Count, as_text, dialogue
from rejoinder.rows.conversation import FILLER, alternating
from rejoinder.rows.notes import Finding, Table
from rejoinder.rows.records import Aside, Drop, Json, is_repair

NO_PAIRS = Finding(
    "No row has a `rejected` turn, so there are no pairs.", "`rejoinder rewrite` makes such rows."
)
NO_ROWS = Finding("No row is left to train on.", "dropped.jsonl gives each row's reason.", fails=True)
USES = {
    "train": "sft.yaml: not shown to reduce loops",
    "val": "validates sft.yaml",
    PAIRS["train"]: "dpo.yaml: train on this to cure loops",
    PAIRS["val"]: "validates dpo.yaml",
}

SHARDS = ("train", "val", *PAIRS.values())  # what the rows become, before it is joined into files


class _Survey(NamedTuple):
    repairs: bool
    masked: bool  # some assistant turn is not to be learnt
    too_long: bool
    titled: bool
    rated: bool


@dataclass
class _Totals:
    sources: Counter[str] = field(default_factory=Counter)
    longest: int = 0


class Export(Screened):
    """Write rows as a trainer reads them, with its config and a dataset card.

    A repair is trained on its last turn alone, and any other conversation on every assistant turn.
    A message's own `train` flag overrules both.
    """

    gives = "folder"

    for_: Literal["trl", "axolotl", "llama-factory", "openai", "sharegpt", "text"]
    """The trainer or layout. With `text`, each row is {"text": ...}, for completion training."""
    val: Source | None = None
    """Validation rows, to write beside the training rows."""
    format: Literal["jsonl", "parquet"] = "jsonl"
    """The type of file."""
    pairs: bool = False
    """Also write preference pairs: each repair chosen, and the loop that it replaces rejected."""
    only_pairs: bool = False
    """Write the pairs, and no rows for plain fine-tuning."""
    base: Pretrained | None = None
    """The model to be trained. It is named in the config, and its tokenizer measures the rows."""
    max_tokens: int | None = Field(None, gt=0)
    """Trim longer conversations from their oldest turns, keeping the card. By default, `base`'s context."""
    main_learning_rate: float = Field(2e-5, gt=0)
    """The main run's peak learning rate. For rows with repairs, sft.yaml sets an eighth of it."""
    filler: str = Field(FILLER, min_length=1)
    """What the user says before a greeting, or between two assistant turns, where roles must alternate."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.max_tokens and (not self.base or self.for_ in ("text", "openai")):
            raise ValueError("max_tokens trims conversations, and needs the open model's tokenizer as `base`")
        if self.for_ == "text" and self._pairs:
            raise ValueError("pairs are conversations, so they cannot be exported for text")
        if self.for_ == "openai" and self.format != "jsonl":
            raise ValueError("OpenAI takes only JSONL")
        return self

    def cites(self) -> list[str]:
        return [self._model or "", version("rejoinder")]

    def leaves(self) -> list[str]:
        return [*(f"{name}.{self.format}" for name in self._names), *self._texts(self._setup({}, 0), "")]

    @property
    def _pairs(self) -> bool:
        return self.pairs or self.only_pairs

    @property
    def _names(self) -> list[str]:
        """The files that may be written. The first always is."""
        splits = ["train", "val"] if self.val else ["train"]
        return splits * (not self.only_pairs) + [PAIRS[split] for split in splits if self._pairs]

    @property
    def _model(self) -> str | None:
        """As the config names it. The config is run from another folder."""
        return self.base and str(Path(self.base).resolve() if Path(self.base).exists() else self.base)

    def run(self, rows: Rows, work: Work) -> Iterator[Item]:
        splits = {"train": rows} | ({"val": self.val.rows()} if self.val else {})
        limit = self._limit()
        surveys = list(work.measure(self._survey, sum(splits.values(), Rows()), repeat(limit)))
        survey = _Survey(*(any(one[n] for one in surveys) for n in range(len(_Survey._fields))))
        # TRL trains on one stretch of a row. LLaMA-Factory trains on all turns or the last, for a whole run.
        last_only = self.for_ == "trl" or (
            self.for_ == "llama-factory" and (survey.masked or survey.too_long)
        )
        columns: Json = {"title": ""} if survey.titled else {}
        columns |= {"rating": 0, "rating_from": ""} if survey.rated else {}
        made, totals = dict.fromkeys(SHARDS, Rows()), _Totals()
        for split, given in splits.items():
            for part in work.record(
                self._convert, given, repeat(split), repeat(last_only), repeat(limit), repeat(columns)
            ):
                made = {name: made[name] + work.store.rows(part.shards.pop(name, ())) for name in SHARDS}
                totals.sources += part.subtotals[0].sources
                totals.longest = max(totals.longest, part.subtotals[0].longest)
                yield part
        yield Added(splits.get("val", Rows()).count)
        first = self._names[0]
        files = {name: f"{name}.{self.format}" for name in self._names if made[name].count or name == first}
        for name in {*files, *splits} & {*self._names}:
            with (work.folder / f"{name}.{self.format}").open("wb") as file:
                write_rows(made[name], file.name, file)
        counts = {name: made[name].count for name in SHARDS}
        setup = self._setup(files, min(totals.longest, limit or totals.longest), survey.repairs, last_only)
        settings = {k: v for k, v in self.shown().items() if k not in ("val", "base", "false_alarms")}
        card = dataset_card(
            files, counts, totals.sources, {k.rstrip("_"): v for k, v in settings.items()}, self._loss(setup)
        )
        for name, text in self._texts(setup, card).items():
            (work.folder / name).write_text(text, encoding="utf-8")
        uses = USES if "pairs" in files and self.for_ in CONFIGS else {}
        lines = [{"file": files[n], "rows": counts[n]} | ({"use": uses[n]} if uses else {}) for n in files]
        yield Table(f"Exported for {self.for_}", lines)
        yield from [NO_PAIRS] * (self._pairs and not counts["pairs"]) + [NO_ROWS] * (not counts[first])

    def _limit(self) -> int | None:
        context = context_length(self.base) if self.base and self.for_ != "openai" else None
        return min(filter(None, [self.max_tokens, context]), default=None)

    def _setup(
        self, files: dict[str, str], longest: int, repairs: bool = False, last_only: bool = False
    ) -> TrainerSetup:
        files = files or {name: f"{name}.{self.format}" for name in self._names}
        size = rough_parameters(self.base) if self.base and self._pairs and self.for_ in CONFIGS else None
        return TrainerSetup(self._model, files, longest, self.main_learning_rate, repairs, last_only, size)

    def _texts(self, setup: TrainerSetup, card: str) -> dict[str, str]:
        """The trainer's configs and the dataset card."""
        return (CONFIGS[self.for_](setup) if self.for_ in CONFIGS else {}) | {"README.md": card}

    def _survey(self, piece: Rows, limit: int | None) -> _Survey:
        rows = list(piece)
        if self.for_ != "text" and (story := next((row for row in rows if "messages" not in row), None)):
            raise RejoinderError(
                f'Row "{story["id"]}" is not a conversation. Export stories with --for text.'
            )
        chats = [dialogue(row) for row in rows if "messages" in row]
        masked = any(m["role"] == "assistant" and not m["train"] for chat in chats for m in chat)
        lengths = (self._writer(False, limit).length(alternating(chat, self.filler)) for chat in chats)
        too_long = self.for_ == "llama-factory" and limit is not None and any(n > limit for n in lengths)
        titled, rated = (any(row.get(name) for row in rows) for name in ("title", "rated_by"))
        return _Survey(any(map(is_repair, rows)), masked, too_long, titled, rated)

    def _convert(
        self, piece: Rows, split: str, last_only: bool, limit: int | None, columns: Json
    ) -> Iterator[Item]:
        totals, screen = _Totals(), Screen(false_alarms=self.false_alarms)
        for row in piece:
            if split == "val" and screen.objection(row):  # the training rows were screened a stage earlier
                yield from screen.apply(row)
                continue
            is_text = self.for_ == "text"
            made = (
                as_text(row, self._counter(), columns)
                if is_text
                else self._writer(last_only, limit).examples(row)
            )
            if isinstance(made, Drop):
                yield made
                continue
            if self.only_pairs and not made.pairs:
                yield Drop(row["id"], "pair_too_long" if made.lost_pair else "no_pair")
                continue
            lost = [Drop(f"{row['id']}:pair", "pair_too_long")] * made.lost_pair
            yield from accounted(row["id"], [{"id": row["id"], "split": split}, *lost])
            yield from (Aside(split, line) for line in made.rows if not self.only_pairs)
            yield from (Aside(PAIRS[split], line) for line in made.pairs)
            totals.sources[str(row.get("source"))] += 1
            totals.longest = max(totals.longest, made.longest)
        yield Subtotal(totals)

    def _writer(self, last_only: bool, limit: int | None) -> ChatWriter:
        return ChatWriter(LAYOUTS[self.for_], last_only, limit, self.filler, self._pairs, self._counter())

    def _counter(self) -> Count:
        if self.base and self.for_ != "openai":
            return cache(partial(count_tokens, self.base))
        return lambda text: len(text.encode())  # no tokenizer makes more tokens than there are bytes

    def _loss(self, plan: TrainerSetup) -> str:
        if self.for_ == "text":
            return "Every token is trained on."
        if self.only_pairs:
            return "Each pair has a reply to prefer, and the loop that it replaces."
        if self.for_ == "sharegpt":
            return "Every assistant turn is trained on. Replies that are not to be learnt were left out."
        if plan.last_turn_only:
            return "Each row ends in a turn to be learnt, and only that turn is trained on."
        return "Every assistant turn is trained on, unless it is marked otherwise."
