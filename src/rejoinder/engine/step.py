"""A step: frozen, validated settings and one method."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_snake

from rejoinder.engine.batch import Batch, Item
from rejoinder.engine.settings import Pointer, explain, map_pointers
from rejoinder.engine.work import Work
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows
from rejoinder.rows.records import Aside, Drop, Kind, Note, Row


class Settings(BaseModel):
    """Each field is a setting. The string under it is its help, in Python, recipes and flags alike."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        defer_build=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        alias_generator=lambda name: name.rstrip("_"),  # `for_` in Python is `for` elsewhere
        validate_by_name=True,
    )

    def __init__(self, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise RejoinderError(
                explain(error, [name.rstrip("_") for name in type(self).model_fields])
            ) from None

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in type(self).model_fields}

    def pointers(self) -> list[Pointer]:
        """Everything that the settings point at."""
        found: list[Pointer] = []
        map_pointers(self.values(), found.append)
        return found


class Step(Settings):
    """Subclass this for work that needs all the rows, and RowStep for work on one at a time."""

    takes: ClassVar[Kind] = "any"
    gives: ClassVar[Kind | None] = None  # None: what it takes. "file" and "folder" are left in work.folder
    needs: ClassVar[tuple[str, ...]] = ()  # tags that its rows must carry
    adds: ClassVar[tuple[str, ...]] = ()
    outputs: ClassVar[tuple[str, ...]] = ("rows",)  # plain rows go to the first, an Aside to any
    one_to_one: ClassVar[bool] = True  # if so, the engine checks that rows in = rows kept + rows dropped
    cached: ClassVar[bool] = True

    @classmethod
    def use(cls) -> str:
        """Its name in recipes and on the command line."""
        return to_snake(cls.__name__).replace("_", "-")

    def stages(self) -> list["Step"]:
        """The steps that run when this one is asked for, each cached alone."""
        return [self]

    def reads(self, state: Path) -> list[Path]:
        """Files beyond its settings on which its result depends, such as the grades. They may be absent."""
        return []

    def cites(self) -> list[str]:
        """Places that its result names. Other files are known by content alone, and may move freely."""
        return []

    def check(self, earlier: Sequence["Step"]) -> None:
        """Raise, before any step has run, if the settings cannot work after these steps."""

    def run(self, rows: Rows, work: Work) -> Iterable[Item | Batch]:
        raise NotImplementedError

    def summarize(self, rows: Rows, outputs: Mapping[str, Rows]) -> Iterable[Note]:
        """What there is to say once the outputs are written."""
        return ()


class RowStep(Step):
    """A step that treats each row alone, and so runs on every core."""

    def apply(self, row: Row) -> Iterable[Item]:
        """Yield what the row becomes, or a Drop with the reason."""
        raise NotImplementedError

    def run(self, rows: Rows, work: Work) -> Iterable[Item | Batch]:
        return work.map_pieces(self._apply_to_piece, rows)

    def _apply_to_piece(self, piece: Rows) -> Batch:
        return Batch.of(item for row in piece for item in self._accounted(row))

    def _accounted(self, row: Row) -> Iterator[Item]:
        heard = False
        for item in self.apply(row):
            heard = heard or isinstance(item, dict | Drop | Aside)
            yield item
        if not heard:
            yield Drop(row["id"], "no_output")
