"""What a report is made of. The template draws these, and knows nothing about steps."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from rejoinder.records import Finding, Table

Tone: TypeAlias = Literal["main", "muted", "aside", "bad"] | int  # a number picks a colour from a palette
Part: TypeAlias = tuple[str, Literal["", "mark", "del", "ins"]]


@dataclass(frozen=True)
class Series:
    name: str
    values: Sequence[float | tuple[float, float] | None]  # one for each label, or points
    tone: Tone = "main"
    style: Literal["solid", "dashed", "tick"] = "solid"


@dataclass(frozen=True)
class Chart:
    kind: Literal["bars", "stacked", "columns", "lines"]
    labels: list[str]
    series: list[Series]
    across: str  # the title of the horizontal axis
    up: str = ""
    shares: bool = False  # the values run from 0 to 1, and are shown as percentages


@dataclass(frozen=True)
class Speech:
    """Some text under a label: a turn, a story, or a line that tells what was left out."""

    label: str
    parts: list[Part]
    kind: str = ""  # a role, "loop" or "rewrite"


@dataclass(frozen=True)
class Example:
    id: str
    about: str = ""
    speeches: list[Speech] = field(default_factory=list)
    abreast: bool = False  # its speeches stand side by side


@dataclass
class Section:
    title: str
    lead: str = ""
    chart: Chart | None = None
    examples: dict[str, list[Example]] = field(default_factory=dict)  # a bar picks the group of its label
    opens_on: str = ""  # the group that shows at first, if not the first
    tables: list[Table] = field(default_factory=list)
    steps: tuple[str, ...] = ()  # those whose tables belong here
    findings: list[Finding] = field(default_factory=list)  # what the rows show that no step has said
