"""What a report is made of. The template draws these, and knows nothing about steps."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, TypeGuard

from rejoinder.rows.notes import Finding, Known, Table

# Colours, by their names in the style sheet.
PALETTE = ("main", "aside", "good", "bad", "violet", "teal", "pink", "faint")

Part: TypeAlias = tuple[str, Literal["", "mark", "del", "ins"]]


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def percent(share: float) -> str:
    """How the report writes every rate."""
    return f"{share:.1%}"


@dataclass(frozen=True)
class Series:
    name: str
    values: Sequence[float | None]  # one for each label; None where nothing was measured
    tone: str = "main"
    style: Literal["solid", "dashed", "tick"] = "solid"
    points: Sequence[tuple[float, float]] = ()  # of a line


@dataclass(frozen=True)
class Chart:
    kind: Literal["bars", "stacked", "columns", "lines"]
    labels: list[str]
    series: list[Series]
    across: str  # the title of the horizontal axis
    up: str = ""
    shares: bool = False  # the values run from 0 to 1, and are shown as percentages
    edges: Sequence[str] = ()  # where each column's range starts, if they are ranges
    added: Sequence[int] = ()  # to each stack, by its step
    absent: str = ""  # stands for the figure of a bar that was not measured

    @property
    def legend(self) -> dict[str, Series]:
        """One entry for the series that share a name, such as the seeds of a variant."""
        return {series.name: series for series in self.series} if len(self.series) > 1 else {}

    def figure(self, value: float | None) -> str:
        return self.absent if value is None else percent(value) if self.shares else f"{value:,.0f}"

    def figures_at(self, place: int) -> str:
        values = [(series.name, series.values[place]) for series in self.series]
        return ", ".join(f"{name} {self.figure(n)}" for name, n in values if n is not None)


@dataclass(frozen=True)
class Quoted:
    """Some text under a label: a turn, a story, or a line that tells what was left out."""

    label: str
    parts: list[Part]
    kind: str = ""  # a role, "loop" or "rewrite"


@dataclass(frozen=True)
class Exhibit:
    id: str
    about: str = ""
    speeches: list[Quoted] = field(default_factory=list)
    abreast: int = 1  # speeches that stand side by side. With 0, as many as fit


@dataclass
class Section:
    title: str
    lead: str = ""
    chart: Chart | None = None
    examples: dict[str, list[Exhibit]] = field(default_factory=dict)  # a bar picks the group of its label
    opens_on: str = ""  # the group that shows at first, if not the first
    tables: list[Table] = field(default_factory=list)
    steps: tuple[str, ...] = ()  # those whose tables belong here
    houses: Known | None = None  # a table that belongs here, apart from its step's others
    replaces: tuple[str, ...] = ()  # steps' tables whose figures it gives itself, from what was written
    wide: bool = False  # its examples need the whole width
    findings: list[Finding] = field(default_factory=list)  # what the rows show that no step has said
