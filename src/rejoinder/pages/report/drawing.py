"""Where a chart's marks go, in percent of its plot. The page draws them, in its own colours."""

from dataclasses import dataclass
from math import ceil, floor, log10

from rejoinder.pages.report.blocks import Chart, Series

MOST_TICKS = 5
TICK_ROOM = 42  # characters that fit under a plot in a narrow window


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    shares: bool = False
    whole: bool = False  # only whole numbers are marked

    def at(self, value: float | None) -> str:
        return f"{100 * ((value or 0) - self.low) / (self.high - self.low or 1):.2f}"

    @property
    def ticks(self) -> list[tuple[str, str]]:
        """Round figures, each with its place."""
        least = max((self.high - self.low or 1) / MOST_TICKS, self.whole)
        step = next(s for n in (1, 2, 5, 10) if (s := n * 10.0 ** floor(log10(least))) >= least * 0.999)
        values = (n * step for n in range(ceil(self.low / step), floor(self.high / step + 1e-9) + 1))
        return [(self.at(value), f"{value * 100:.4g}%" if self.shares else _short(value)) for value in values]


@dataclass(frozen=True)
class Drawing:
    values: Axis
    steps: Axis  # across a chart of lines
    names: list[tuple[str, str]]  # under columns or lines, each with its place

    def point(self, step: float, value: float) -> str:
        return f"{self.steps.at(step)},{self.values.at(value)}"

    def line(self, series: Series) -> str:
        return " ".join(self.point(*point) for point in series.points)

    def lowest(self, series: Series) -> str:
        return self.point(*min(series.points, key=lambda point: point[1]))


def draw(chart: Chart) -> Drawing:
    if chart.kind == "lines":
        points = [point for series in chart.series for point in series.points] or [(0, 0)]
        steps, losses = zip(*points, strict=True)
        across, margin = Axis(min(steps), max(steps), whole=True), (max(losses) - min(losses)) / 20 or 0.5
        return Drawing(Axis(min(losses) - margin, max(losses) + margin), across, across.ticks)
    groups = zip(*([value or 0 for value in series.values] for series in chart.series), strict=True)
    most = max((sum(group) if chart.kind == "stacked" else max(group) for group in groups), default=0)
    across, names = Axis(0, len(chart.labels)), chart.edges or chart.labels
    every = ceil(len(names) * (max(map(len, names), default=0) + 1) / TICK_ROOM) or 1
    places = [(across.at(n if chart.edges else n + 0.5), name) for n, name in enumerate(names)]
    return Drawing(Axis(0, most or 1, chart.shares, whole=not chart.shares), across, places[::every])


def _short(count: float) -> str:
    return f"{count / 1e6:g}M" if count >= 1e6 else f"{count / 1e3:g}k" if count >= 1e3 else f"{count:g}"
