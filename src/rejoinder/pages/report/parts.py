"""What a report is made of. The template draws these, and knows nothing about steps."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from rejoinder.rows.notes import Finding, Known, Table

# Colours, by their names in the style sheet.
PALETTE = ("main", "aside", "good", "bad", "violet", "teal", "pink", "faint")
TONES = (*PALETTE, "muted", "line")

Part: TypeAlias = tuple[str, Literal["", "mark", "del", "ins"]]


@dataclass(frozen=True)
class Series:
    name: str
    values: Sequence[float | tuple[float, float] | None]  # one for each label, or points
    tone: str = "main"
    style: Literal["solid", "dashed", "tick"] = "solid"


@dataclass(frozen=True)
class Chart:
    kind: Literal["bars", "stacked", "columns", "lines"]
    labels: list[str]
    series: list[Series]
    across: str  # the title of the horizontal axis
    up: str = ""
    shares: bool = False  # the values run from 0 to 1, and are shown as percentages
    edges: Sequence[str] = ()  # where each column's range starts, if they are ranges

    @property
    def legend(self) -> dict[str, Series]:
        """One entry for the series that share a name, such as the seeds of a variant."""
        return {series.name: series for series in self.series} if len(self.series) > 1 else {}

    def figure(self, value: float) -> str:
        return f"{round(value * 100, 1):g}%" if self.shares else f"{value:,.0f}"

    def figures_at(self, place: int) -> str:
        values = [(series.name, series.values[place]) for series in self.series]
        return ", ".join(f"{name} {self.figure(n)}" for name, n in values if isinstance(n, int | float))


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
    abreast: bool = False  # its speeches stand side by side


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
    findings: list[Finding] = field(default_factory=list)  # what the rows show that no step has said
