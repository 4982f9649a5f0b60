"""Write a dataset as a trainer reads it, with that trainer's config."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from rejoinder.engine.batch import Batch, Item
from rejoinder.engine.settings import Pretrained, Source
from rejoinder.engine.work import Work
from rejoinder.errors import RejoinderError
from rejoinder.exporting import dialogue
from rejoinder.exporting.card import dataset_card
from rejoinder.exporting.configs import CONFIGS, Plan
from rejoinder.exporting.dialogue import Dialogue, Turn
from rejoinder.exporting.layouts import LAYOUTS
from rejoinder.formats.jsonl import Rows, encode
from rejoinder.formats.tokenizer import count_tokens
from rejoinder.formats.writer import write_rows
from rejoinder.records import REPAIR_LANE, Drop, Finding, Row, Table, text_of
from rejoinder.screening.screen import Screen, Screened

UNMARKED = Finding(
    "The ShareGPT layout cannot say which turns to train on, so a trainer will learn the loops too.",
    "Export for trl, axolotl, llama-factory or openai, or set your trainer to learn last turns only.",
)


@dataclass
class _Part:
    """What some rows became."""

    account: list[Item] = field(default_factory=list)
    lines: defaultdict[str, list[bytes]] = field(default_factory=lambda: defaultdict(list))
    sources: Counter[str] = field(default_factory=Counter)
    longest: int = 0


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
    filler: str = Field("[Continue]", min_length=1)
    """What the user says before a greeting, or between two assistant turns, where roles must alternate."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.max_tokens and (not self.base or self.for_ in ("text", "openai")):
            raise ValueError("max_tokens trims conversations, and needs the open model's tokenizer as `base`")
        if self.for_ == "openai" and self.format != "jsonl":
            raise ValueError("OpenAI takes only JSONL")
        return self

    def run(self, rows: Rows, work: Work) -> Iterator[Item | Batch]:
        splits = {"train": rows} | ({"val": self.val.rows()} if self.val else {})
        repairs, masked = self._survey(row for split in splits.values() for row in split)
        # TRL trains on one stretch of a row. LLaMA-Factory trains on all turns or the last, for a whole run.
        last_only = (
            self.for_ == "trl"
            or bool(self.for_ != "text" and self.max_tokens)
            or (self.for_ == "llama-factory" and masked)
        )
        whole, counts = _Part(), Counter[str]()
        with ExitStack() as stack:
            out = {name: stack.enter_context((work.scratch / name).open("wb")) for name in [*splits, "pairs"]}
            for name, split in splits.items():
                for part in work.map_pieces(partial(self._convert, name, last_only), split):
                    yield Batch.of(part.account)
                    whole.sources.update(part.sources)
                    whole.longest = max(whole.longest, part.longest)
                    for file, lines in part.lines.items():
                        out[file].writelines(lines)
                        counts[file] += len(lines)
        files = {name: f"{name}.{self.format}" for name in out if counts[name] or name == "train"}
        for name in [*splits, *files.keys() - splits.keys()]:
            with (work.folder / f"{name}.{self.format}").open("wb") as written:
                write_rows(Rows(work.scratch / name), written.name, written)
        base = self.base and (str(Path(self.base).resolve()) if Path(self.base).exists() else str(self.base))
        plan = Plan(base, files, whole.longest, self.main_learning_rate, repairs, last_only)
        settings = self.model_dump(mode="json", by_alias=True, exclude={"val", "base", "false_alarms"})
        card = dataset_card(files, counts, whole.sources, settings, self._loss(last_only))
        for name, text in (CONFIGS[self.for_](plan) | {"README.md": card}).items():
            (work.folder / name).write_text(text, encoding="utf-8")
        yield Table(
            f"Exported for {self.for_}",
            [{"file": file, "rows": counts[name]} for name, file in files.items()],
        )
        if self.for_ == "sharegpt" and masked:
            yield UNMARKED
        if self.pairs and not counts["pairs"]:
            yield Finding(
                "No row has a `rejected` turn, so there are no pairs.", "`rejoinder rewrite` makes such rows."
            )
        if not counts["train"]:
            yield Finding("No row is left to train on.", "dropped.jsonl gives each row's reason.", fails=True)

    def _survey(self, rows: Iterable[Row]) -> tuple[bool, bool]:
        """Whether there are repairs, and whether any assistant turn is not to be learnt."""
        repairs = masked = False
        for row in rows if self.for_ != "text" else ():
            if "messages" not in row:
                raise RejoinderError(
                    f'Row "{row["id"]}" is not a conversation. Export stories with --for text.'
                )
            repairs = repairs or row.get("lane") == REPAIR_LANE
            masked = masked or any(t.role == "assistant" and not t.train for t in dialogue.dialogue(row))
        return repairs, masked

    def _loss(self, last_only: bool) -> str:
        if self.for_ == "text":
            return "Every token is trained on."
        if self.for_ == "sharegpt":
            return "This layout does not mark the turns to train on. Of a repair, only the last should be."
        if last_only:
            return "Each row ends in a turn to be learnt, and only that turn is trained on."
        return "Every assistant turn is trained on, unless it is marked otherwise."

    def _convert(self, split: str, last_only: bool, piece: Rows) -> _Part:
        part, count = _Part(), cache(self._counter())
        screen = Screen(false_alarms=self.false_alarms)
        for row in piece:
            if split == "val" and (verdict := list(screen.apply(row))) != [row]:
                part.account += verdict
            elif reason := self._add(row, split, last_only, count, part):
                part.account.append(Drop(row["id"], reason))
            else:
                part.account.append({"id": row["id"], "split": split})
                part.sources[str(row.get("source"))] += 1
        return part

    def _counter(self) -> Callable[[str], int]:
        if self.base and self.for_ != "openai":
            return partial(count_tokens, self.base)
        return lambda text: len(text.encode())  # no tokenizer makes more tokens than there are bytes

    def _add(
        self, row: Row, split: str, last_only: bool, count: Callable[[str], int], part: _Part
    ) -> str | None:
        """Add the row's lines to the part, or give the reason why it has none."""
        if self.for_ == "text":
            if not (text := text_of(row)).strip():
                return "empty"
            part.lines[split].append(encode({"id": row["id"], "source": row.get("source"), "text": text}))
            part.longest = max(part.longest, count(text) + dialogue.MESSAGE_OVERHEAD)
            return None
        if any(message["role"] == "tool" or "tool_calls" in message for message in row["messages"]):
            return "tool_use"
        if not (turns := dialogue.dialogue(row)):
            return "nothing_to_train"
        layout = LAYOUTS[self.for_]
        turns = dialogue.alternating(turns, self.filler) if layout.strict else turns
        fitted = [self._fit(one, count) for one in (dialogue.prefixes(turns) if last_only else [turns])]
        if not all(fitted):
            return "too_long"
        part.lines[split] += (encode(layout.row(one)) for one in fitted)
        if self.pairs and split == "train" and (loop := _rejected(row)):
            prompt = self._fit([*turns[:-1], max(turns[-1], loop, key=lambda t: count(t.content))], count)[
                :-1
            ]
            if prompt:
                part.lines["pairs"].append(encode(layout.pair([*prompt, turns[-1]], loop)))
                fitted.append([*prompt, loop])
        part.longest = max(part.longest, *(dialogue.length(one, count) for one in fitted))
        return None

    def _fit(self, turns: Dialogue, count: Callable[[str], int]) -> Dialogue:
        return dialogue.trimmed(turns, self.max_tokens, count) if self.max_tokens else turns


def _rejected(row: Row) -> Turn | None:
    match row.get("rejected"):
        case [*_, {"content": str(text)}] | {"content": str(text)} | {"value": str(text)} | str(text):
            return Turn("assistant", text)
    return None
