"""A step: frozen, validated settings and one method."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, cast

from pydantic.alias_generators import to_snake

from rejoinder.engine.accounting import accounted
from rejoinder.engine.recording import Item, Recording
from rejoinder.engine.settings import Settings
from rejoinder.engine.work import Work
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows
from rejoinder.rows.lineage import lineage
from rejoinder.rows.notes import Note
from rejoinder.rows.records import Aside, Json, Kind, Row, displaced


class Step(Settings):
    """Subclass this for work that needs all the rows, and RowStep for work on one at a time."""

    takes: ClassVar[Kind] = "any"
    gives: ClassVar[Kind | None] = None  # None: what it takes. "file" and "folder" are left in work.folder
    needs: ClassVar[tuple[str, ...]] = ()  # tags that its rows must carry
    adds: ClassVar[tuple[str, ...]] = ()
    outputs: ClassVar[tuple[str, ...]] = ("rows",)  # plain rows go to the first, an Aside to any
    # If so, the engine counts what it gives. If not, it follows each row by the `made_from` of what it gives.
    one_to_one: ClassVar[bool] = True
    cached: ClassVar[bool] = True
    verbatim: ClassVar[bool] = False  # if so, run alone, it passes on even a row that holds an API key
    user_edits: ClassVar[bool] = False  # if so, the file that it gives is not replaced once it is edited
    resumes: ClassVar[bool] = False  # if so, work.scratch outlives a kill

    @classmethod
    def use(cls) -> str:
        """Its name in recipes and on the command line."""
        return to_snake(cls.__name__).replace("_", "-")

    @classmethod
    def did(cls, row: Row) -> str:
        """What `why` says of a row that the step gave."""
        return "kept"

    def stages(self) -> list["Step"]:
        """The steps that run when this one is asked for, each cached alone."""
        return [self]

    def reads(self, state: Path) -> list[Path]:
        """Files beyond its settings on which its result depends, such as the grades. They may be absent."""
        return []

    def cites(self) -> list[str]:
        """Places that its result names. Other files are known by content alone, and may move freely."""
        return []

    def leaves(self) -> list[str]:
        """Patterns for the files in the folder that it gives, so that one in the way is found early."""
        return []

    def check(self, earlier: Sequence["Step"]) -> None:
        """Raise, before any step has run, if the settings cannot work after these steps."""

    def run(self, rows: Rows, work: Work) -> Iterable[Item]:
        raise NotImplementedError

    def summarize(self, rows: Rows, outputs: Mapping[str, Rows]) -> Iterable[Note]:
        """What there is to say once the outputs are written."""
        return ()


class RowStep(Step):
    """A step that treats each row alone, and so runs on every core and is cached by piece."""

    links: ClassVar[bool] = True  # whether a row with a new id is told what it was `made_from`

    def set_up(self) -> None:
        """Called once in each worker, before its first row. What the step then holds, it keeps."""

    def apply(self, row: Row) -> Iterable[Item]:
        """Yield what the row becomes, or a Drop with the reason."""
        raise NotImplementedError

    def apply_batch(self, rows: list[Row]) -> Iterable[Iterable[Item]]:
        """What each of about a megabyte of rows becomes. Define this where a model is faster on many."""
        return map(self.apply, rows)

    def has_tagged(self, row: Row) -> bool:
        """Whether the tags that it `adds` are its own, from an earlier run. Anyone else's are kept."""
        return False

    def run(self, rows: Rows, work: Work) -> Iterable[Item]:
        return self.recordings(rows, work)

    def recordings(self, rows: Rows, work: Work) -> Iterator[Recording]:
        return work.record(partial(_apply_in_worker, self, str(work.scratch)), rows)

    def apply_all(self, rows: list[Row]) -> Iterator[Item]:
        # Noted first, since a step may change a row in place.
        before = [(lineage(row) if self.links else [row["id"]], self._theirs(row)) for row in rows]
        for (forebears, theirs), items in zip(before, self.apply_batch(rows), strict=True):
            for item in accounted(forebears[0], items):
                if isinstance(made := item.row if isinstance(item, Aside) else item, dict):
                    self._complete(cast(Json, made), forebears, theirs)
                yield item

    def _theirs(self, row: Row) -> Json:
        held = {tag: row.get(tag) for tag in self.adds if tag in row}
        return {} if held and self.has_tagged(row) else held

    def _complete(self, made: Json, forebears: list[str], theirs: Json) -> None:
        if self.links and "id" not in made:
            raise RejoinderError(
                f'Step "{self.use()}" made a row with no "id" from "{forebears[0]}". Give it one.'
            )
        if self.links and made["id"] != forebears[0]:
            made["made_from"] = forebears
        if theirs:
            made |= displaced({**made, **theirs}, {tag: made[tag] for tag in theirs if tag in made})


_ready: dict[str, RowStep] = {}  # the step that this process is at, which reaches it afresh with each piece


def _apply_in_worker(step: RowStep, name: str, piece: Rows) -> Iterator[Any]:
    if name not in _ready:
        step.set_up()
        _ready.clear()
    return _ready.setdefault(name, step).apply_all(list(piece))
