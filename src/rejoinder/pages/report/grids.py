"""Any step's table, made ready to draw: aligned, formatted, and cut to fit the page."""

import html
import re
from dataclasses import dataclass
from typing import Any

from rejoinder.pages.report.blocks import is_number
from rejoinder.pages.report.excerpts import clip
from rejoinder.rows.notes import Table
from rejoinder.rows.records import Json

MOST_COLUMNS, CELL_WIDTH = 60, 300
ROOM, CELL_MARKUP = 2_000_000, 30  # bytes: for all tables together, and around a cell
SHARE = re.compile(r"(?i)(^|[ _])(share|rate|yield)s?($|[ _])")


@dataclass(frozen=True)
class Column:
    name: str
    numeric: bool
    pattern: str  # for its numbers


@dataclass(frozen=True)
class Grid:
    title: str
    columns: list[Column]
    rows: list[list[str]]
    left_out: int


def fit(tables: list[Table]) -> dict[int, Grid]:
    """A grid for each table's `id`. Short tables leave what they don't need of their room to long ones."""
    grids, room = {}, ROOM
    for left, table in zip(range(len(tables), 0, -1), sorted(tables, key=lambda t: len(t.rows)), strict=True):
        grids[id(table)], size = _grid(table, room // left)
        room -= size
    return grids


def _grid(table: Table, room: int) -> tuple[Grid, int]:
    """As many rows as fit in `room` bytes, and the bytes that they take."""
    names = list(dict.fromkeys(name for row in table.rows for name in row))[:MOST_COLUMNS]
    columns = [_column(table, name) for name in names]
    rows: list[list[str]] = []
    size = 0
    while size < room and len(rows) < len(table.rows):
        rows.append([_cell(table.rows[len(rows)], column) for column in columns])
        size += len(html.escape("".join(rows[-1])).encode(errors="replace")) + CELL_MARKUP * len(columns)
    return Grid(table.title, columns, rows, len(table.rows) - len(rows)), size


def cell_text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(cell_text, value))
    if isinstance(value, dict):
        return ", ".join(f"{key} {cell_text(inner)}" for key, inner in value.items())
    if is_number(value):
        return f"{value:,.0f}" if value == int(value) or abs(value) >= 1000 else f"{value:.4g}"
    return "" if value is None else str(value)


def _column(table: Table, name: str) -> Column:
    values = [row[name] for row in table.rows if row.get(name) is not None]
    numbers = [abs(value) for value in values if is_number(value)]
    least, largest = min(filter(None, numbers), default=0), max(numbers, default=0)
    is_fraction = any(isinstance(value, float) for value in values)
    if largest <= 1 and (SHARE.search(name) or (SHARE.search(table.title) and is_fraction)):
        pattern = ".1%"
    elif least >= 100 or all(number == int(number) for number in numbers):
        pattern = ".0f" if name.lower() in ("year", "seed", "id") else ",.0f"
    else:
        pattern = ",.1f" if least >= 1 and largest >= 10 else ",.3f" if least >= 0.001 else ".3g"
    return Column(name, 2 * len(numbers) > len(values), pattern)


def _cell(row: Json, column: Column) -> str:
    value = row.get(column.name)
    return format(value, column.pattern) if is_number(value) else clip(cell_text(value), CELL_WIDTH)
