"""Write a dataset as a trainer reads it, with that trainer's config."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from rejoinder.engine.batch import Batch, Item
from rejoinder.engine.settings import Pretrained, Source
from rejoinder.engine.work import Work
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows, encode
from rejoinder.formats.tokenizer import count_tokens
from rejoinder.formats.writer import write_rows
from rejoinder.measures.screening.screen import Screen, Screened
from rejoinder.pipeline.datasets.exporting.card import PAIRS, dataset_card
from rejoinder.pipeline.datasets.exporting.configs import CONFIGS, TrainerSetup
from rejoinder.pipeline.datasets.exporting.layouts import LAYOUTS
from rejoinder.pipeline.datasets.exporting.trainer_rows import ChatWriter, Count, Examples, as_text, dialogue
from rejoinder.rows.conversation import FILLER
from rejoinder.rows.records import REPAIR_LANE, Drop, Finding, Note, Row, Table

UNMARKED = Finding(
    "This layout cannot say which turns to train on, so a trainer will learn the loops too.",
    "Export for trl, axolotl, llama-factory or openai, or set your trainer to learn last turns only.",
)
NO_PAIRS = Finding(
    "No row has a `rejected` turn, so there are no pairs.", "`rejoinder rewrite` makes such rows."
)
NO_ROWS = Finding("No row is left to train on.", "dropped.jsonl gives each row's reason.", fails=True)


@dataclass
class _Part:
    """What a piece of the rows became."""

    account: list[Item] = field(default_factory=list)
    lines: defaultdict[str, list[bytes]] = field(default_factory=lambda: defaultdict(list))
    sources: Counter[str] = field(default_factory=Counter)
    longest: int = 0

    def add(self, row: Row, split: str, made: Examples) -> None:
        self.account.append({"id": row["id"], "split": split})
        self.lines[split] += map(encode, made.rows)
        self.lines[PAIRS[split]] += map(encode, made.pairs)
        self.sources[str(row.get("source"))] += 1
        self.longest = max(self.longest, made.longest)


@dataclass
class _Draft:
    """All the parts so far, with their lines waiting in a folder."""

    folder: Path
    counts: Counter[str] = field(default_factory=Counter)
    sources: Counter[str] = field(default_factory=Counter)
    longest: int = 0

    def add(self, part: _Part) -> None:
        for name, lines in part.lines.items():
            with (self.folder / name).open("ab" if self.counts[name] else "wb") as file:
                file.writelines(lines)
            self.counts[name] += len(lines)
        self.sources.update(part.sources)
        self.longest = max(self.longest, part.longest)

    def write(self, name: str, path: Path) -> None:
        with path.open("wb") as file:
            write_rows(Rows(self.folder / name) if self.counts[name] else Rows(), path.name, file)


class Export(Screened):
    """Write rows as a trainer reads them, with its config and a dataset card.

    A repair is trained on its last turn alone, and any other conversation on every assistant turn.
    A message's own `train` flag overrules both.
    """

    gives = "folder"
    one_to_one = False  # the validation rows are accounted for too

    for_: Literal["trl", "axolotl", "llama-factory", "openai", "sharegpt", "text"]
    """The trainer or layout. With `text`, each row is {"text": ...}, for completion training."""
    val: Source | None = None
    """Validation rows, to write beside the training rows."""
    format: Literal["jsonl", "parquet"] = "jsonl"
    """The type of file."""
    pairs: bool = False
    """Also write preference pairs: each repair chosen, and the loop that it replaces rejected."""
    base: Pretrained | None = None
    """The model to be trained. It is named in the config, and its tokenizer measures the rows."""
    max_tokens: int | None = Field(None, gt=0)
    """Trim longer conversations from their oldest turns, keeping the card. It needs `base`."""
    main_learning_rate: float = Field(2e-5, gt=0)
    """The main run's peak learning rate. For rows with repairs, the config sets an eighth of it."""
    filler: str = Field(FILLER, min_length=1)
    """What the user says before a greeting, or between two assistant turns, where roles must alternate."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.max_tokens and (not self.base or self.for_ in ("text", "openai")):
            raise ValueError("max_tokens trims conversations, and needs the open model's tokenizer as `base`")
        if self.for_ == "text" and self.pairs:
            raise ValueError("pairs are conversations, so they cannot be exported for text")
        if self.for_ == "openai" and self.format != "jsonl":
            raise ValueError("OpenAI takes only JSONL")
        return self

    def cites(self) -> list[str]:
        return [self._model or ""]

    @property
    def _model(self) -> str | None:
        """As the config names it. The config is run from another folder."""
        return self.base and str(Path(self.base).resolve() if Path(self.base).exists() else self.base)

    def run(self, rows: Rows, work: Work) -> Iterator[Item | Batch]:
        splits = {"train": rows} | ({"val": self.val.rows()} if self.val else {})
        repairs, masked = self._survey(splits.values())
        # TRL trains on one stretch of a row. LLaMA-Factory trains on all turns or the last, for a whole run.
        last_only = self.for_ == "trl" or (self.for_ == "llama-factory" and bool(masked or self.max_tokens))
        draft = _Draft(work.scratch)
        for name, split in splits.items():
            for part in work.map_pieces(partial(self._convert, name, last_only), split):
                draft.add(part)
                yield Batch.of(part.account)
        filled = ["train", *(name for name in ("val", *PAIRS.values()) if draft.counts[name])]
        for name in {*filled, *splits}:
            draft.write(name, work.folder / f"{name}.{self.format}")
        files = {name: f"{name}.{self.format}" for name in filled}
        plan = TrainerSetup(self._model, files, draft.longest, self.main_learning_rate, repairs, last_only)
        self._describe(plan, draft, work.folder)
        yield from self._notes(files, draft.counts, masked)

    def _survey(self, splits: Iterable[Rows]) -> tuple[bool, bool]:
        """Whether there are repairs, and whether any assistant turn is not to be learnt."""
        repairs = masked = False
        lines = (line for split in splits for _, line in split.lines())
        for row in (json.loads(line) for line in lines if self.for_ != "text" or b'"messages"' in line):
            if "messages" in row:
                repairs = repairs or row.get("lane") == REPAIR_LANE
                masked = masked or any(m["role"] == "assistant" and not m["train"] for m in dialogue(row))
            elif self.for_ != "text":
                raise RejoinderError(
                    f'Row "{row["id"]}" is not a conversation. Export stories with --for text.'
                )
        return repairs, masked

    def _convert(self, split: str, last_only: bool, piece: Rows) -> _Part:
        part, screen = _Part(), Screen(false_alarms=self.false_alarms)
        for row in piece:
            if split == "val" and screen.objection(row):  # the training rows were screened a stage earlier
                part.account += screen.apply(row)
            elif isinstance(made := self._examples(row, last_only), Drop):
                part.account.append(made)
            else:
                part.add(row, split, made)
        return part

    def _examples(self, row: Row, last_only: bool) -> Examples | Drop:
        count = self._counter()
        if self.for_ == "text":
            return as_text(row, count)
        writer = ChatWriter(LAYOUTS[self.for_], last_only, self.max_tokens, self.filler, self.pairs, count)
        return writer.examples(row)

    def _counter(self) -> Count:
        if self.base and self.for_ != "openai":
            return cache(partial(count_tokens, self.base))
        return lambda text: len(text.encode())  # no tokenizer makes more tokens than there are bytes

    def _describe(self, plan: TrainerSetup, draft: _Draft, folder: Path) -> None:
        """Write the trainer's configs and the dataset card."""
        settings = self.model_dump(mode="json", by_alias=True, exclude={"val", "base", "false_alarms"})
        card = dataset_card(plan.files, draft.counts, draft.sources, settings, self._loss(plan))
        for name, text in (CONFIGS[self.for_](plan) | {"README.md": card}).items():
            (folder / name).write_text(text, encoding="utf-8")

    def _loss(self, plan: TrainerSetup) -> str:
        if self.for_ == "text":
            return "Every token is trained on."
        if self.for_ == "sharegpt":
            return "This layout does not mark the turns to train on. Of a repair, only the last should be."
        if plan.last_turn_only:
            return "Each row ends in a turn to be learnt, and only that turn is trained on."
        return "Every assistant turn is trained on, unless it is marked otherwise."

    def _notes(self, files: dict[str, str], counts: Counter[str], masked: bool) -> Iterator[Note]:
        yield Table(f"Exported for {self.for_}", [{"file": files[n], "rows": counts[n]} for n in files])
        if masked and (self.for_ == "text" or not LAYOUTS[self.for_].marks_turns):
            yield UNMARKED
        if self.pairs and not counts["pairs"]:
            yield NO_PAIRS
        if not counts["train"]:
            yield NO_ROWS
