"""Draw a chart's plot with Matplotlib, as SVG that stretches to any width and takes the page's colours.

Only marks and figures are drawn here. Names come from users' rows, so the page sets them as plain text.
"""

import io
import re
from dataclasses import dataclass
from math import ceil
from typing import Any

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rejoinder.pages.report.parts import TONES, Chart, Series

WIDTH, POINTS_PER_INCH = 400, 72  # a point is a pixel until the page stretches the plot
TICK_ROOM = 42  # characters that fit under a plot in a narrow window
# Matplotlib needs real colours, so these stand in for the style sheet's variables while it draws.
INKS = {tone: f"#fe00{n:02x}" for n, tone in enumerate(TONES)}
STYLE = {
    "svg.fonttype": "none",
    "font.size": 11,
    "font.family": "DejaVu Sans",  # only to measure with: it comes with Matplotlib, so is the same everywhere
    "text.color": INKS["faint"],
    "axes.axisbelow": True,
    "grid.color": INKS["line"],
    **{"xtick.color": INKS["faint"], "xtick.bottom": False},
    **{"ytick.color": INKS["faint"], "ytick.left": False},
}


@dataclass(frozen=True)
class Drawing:
    marks: Markup  # what goes inside an <svg>
    height: int
    width: int = WIDTH


def draw(chart: Chart) -> Drawing:
    with matplotlib.style.context(["default", STYLE]):  # whatever the user's own settings are
        figure = Figure((WIDTH / POINTS_PER_INCH, _height(chart) / POINTS_PER_INCH), frameon=False)
        axes = figure.add_axes((0, 0, 1, 1), frameon=False)  # figures spill into the page's margins
        {"bars": _bars, "stacked": _stacked, "columns": _columns, "lines": _lines}[chart.kind](axes, chart)
        for mark in figure.findobj():
            mark.set_clip_on(False)
        figure.savefig(svg := io.StringIO(), format="svg")
    return Drawing(_for_the_page(svg.getvalue()), _height(chart))


def _height(chart: Chart) -> int:
    rows = len(chart.labels)
    return {
        "bars": rows * (14 + 11 * len(_solid(chart))),
        "stacked": rows * 25,
        "columns": 250,
        "lines": 340,
    }[chart.kind]


def _for_the_page(svg: str) -> Markup:
    """Without its prologue, which has the date, and its ids, which every chart would repeat."""
    marks = svg[svg.index("<g") : svg.rindex("</svg>")]
    marks = re.sub(r' id="[^"]*"|font[\w-]*: [^;"]*;? ?', "", marks)
    marks = re.sub(r" (−[\d,]+)</text>", r' <tspan class="lost">\1</tspan></text>', marks)
    for tone, ink in INKS.items():
        marks = marks.replace(ink, f"var(--{tone})")
    return Markup(" ".join(marks.split()))


def _bars(axes: Axes, chart: Chart) -> None:
    solid = _solid(chart)
    for series, places, thickness in _abreast(solid, len(chart.labels)):
        values = _numbers(series)
        bars = axes.barh(places, values, thickness, color=INKS[series.tone])
        axes.bar_label(bars, [chart.figure(value) for value in values], padding=6)
    for series in (series for series in chart.series if series.style == "tick"):
        places = np.flatnonzero(values := _numbers(series))
        axes.vlines(values[places], places - 0.42, places + 0.42, INKS[series.tone], linewidth=2)
    _sideways(axes, chart)


def _stacked(axes: Axes, chart: Chart) -> None:
    """Each stack is labelled with what was kept, and then with what was lost."""
    ends = lost = np.zeros(len(chart.labels))
    for series in chart.series:
        bars = axes.barh(range(len(ends)), _numbers(series), 0.74, left=ends, color=INKS[series.tone])
        ends = ends + _numbers(series)
        lost = _numbers(series) if series.tone == "bad" else lost
    figures = zip(_numbers(chart.series[0]), lost, strict=True)
    axes.bar_label(
        bars, [f"{n:,.0f} −{gone:,.0f}" if gone else f"{n:,.0f}" for n, gone in figures], padding=6
    )
    _sideways(axes, chart)


def _columns(axes: Axes, chart: Chart) -> None:
    for series, places, thickness in _abreast(chart.series, len(chart.labels)):
        axes.bar(places, _numbers(series), thickness, color=INKS[series.tone])
    names = chart.edges or chart.labels
    every = ceil(len(names) * (max(map(len, names)) + 1) / TICK_ROOM)
    axes.set_xticks(np.arange(len(names))[::every] - (0.5 if chart.edges else 0), names[::every])
    axes.set(xlim=(-0.5, len(chart.labels) - 0.5), ylim=(0, axes.dataLim.ymax * 1.05 or 1))
    _measure(axes.yaxis, chart)


def _lines(axes: Axes, chart: Chart) -> None:
    for series in chart.series:
        (steps, losses), ink = np.array(series.values, float).reshape(-1, 2).T, INKS[series.tone]
        if series.style == "dashed":
            axes.plot(steps, losses, color=ink, linewidth=1.2, dashes=(3, 3))
        elif len(steps):
            axes.plot(steps, losses, color=ink, linewidth=2)
            # A stroke of no length stays round when the plot is stretched, as a marker would not.
            lowest = [losses.argmin()] * 2
            axes.plot(steps[lowest], losses[lowest], color=ink, linewidth=9, solid_capstyle="round")
    axes.margins(x=0.01, y=0.05)
    _measure(axes.xaxis, chart)
    axes.xaxis.grid(False)
    axes.yaxis.set(major_locator=MaxNLocator(6, steps=[1, 2, 5, 10]), major_formatter="{x:g}")
    axes.yaxis.grid(True)


def _solid(chart: Chart) -> list[Series]:
    return [series for series in chart.series if series.style == "solid"]


def _numbers(series: Series) -> Any:
    return np.nan_to_num(np.array(series.values, float))


def _abreast(group: list[Series], count: int) -> list[tuple[Series, Any, float]]:
    """Each series, with the middles of its bars and their thickness."""
    room = 0.78 / len(group)
    return [
        (series, np.arange(count) + room * (n - (len(group) - 1) / 2), room * 0.94)
        for n, series in enumerate(group)
    ]


def _sideways(axes: Axes, chart: Chart) -> None:
    axes.set(yticks=[], ylim=(len(chart.labels) - 0.5, -0.5), xlim=(0, axes.dataLim.xmax or 1))
    _measure(axes.xaxis, chart)


def _measure(axis: Axis, chart: Chart) -> None:
    """Round figures along an axis, each with a grid line."""
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=not chart.shares))
    axis.set_major_formatter(lambda value, _: chart.figure(value) if chart.shares else _short(value))
    axis.grid(True)


def _short(count: float) -> str:
    return f"{count / 1e6:g}M" if count >= 1e6 else f"{count / 1e3:g}k" if count >= 1e3 else f"{count:g}"
