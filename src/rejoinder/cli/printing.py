"""What the terminal shows: counts as steps finish, then tables and findings, on standard error."""

import re
from collections.abc import Iterable
from typing import Any

import click

from rejoinder.engine.result import Result, Run
from rejoinder.formats.remote import public
from rejoinder.rows.notes import Finding
from rejoinder.rows.records import Json
from rejoinder.text.api_keys import without_keys

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
TABLE_ROWS, CELL_WIDTH = 24, 60


def printable(text: str) -> str:
    """Users' text must not drive the terminal, nor leave a key in a log."""
    return CONTROL.sub("\ufffd", without_keys(text).replace("\r\n", "\n"))


def say(text: str = "") -> None:
    click.echo(printable(text), err=True)


def format_table(rows: list[Json]) -> str:
    from tabulate import tabulate

    def cell(value: Any) -> Any:
        if isinstance(value, float):
            return round(value, 4)
        text = " ".join((", ".join(map(str, value)) if isinstance(value, list) else str(value)).split())
        return None if value is None else text if len(text) <= CELL_WIDTH else text[: CELL_WIDTH - 1] + "…"

    return tabulate(
        [{key: cell(value) for key, value in row.items()} for row in rows], "keys", disable_numparse=True
    )


def print_counts(result: Result) -> None:
    if result.preview is not None:
        return
    reasons = ", ".join(f"{reason} {count:,}" for reason, count in result.dropped.items())
    parts = [f"{result.taken:>9,} in  →  {_given(result)}" if result.taken else f"{'':>17}{_given(result)}"]
    parts += [f"added: {result.added:,}"] * bool(result.added and result.taken)
    parts += [f"dropped: {reasons}"] * bool(reasons) + ["(cached)"] * result.reused
    say(f"{result.label:<24} {'   '.join(parts)}")


def _given(result: Result) -> str:
    files = sum(path.is_file() for path in result.folder.rglob("*"))
    if files and not any(result.kept.values()):
        return "1 file" if files == 1 else f"{files:,} files"
    several = len(result.kept) > 1
    return ", ".join(f"{count:,} {name if several else 'out'}" for name, count in result.kept.items())


def print_tables(run: Run) -> None:
    for result in run.results:
        for title, rows in result.tables.items():
            if len(rows) > TABLE_ROWS and "report.html" in run.outputs:
                say(f"\n{title}: {len(rows):,} rows, in the report.")
            elif rows:
                more = f"\n… and {len(rows) - TABLE_ROWS:,} more" if len(rows) > TABLE_ROWS else ""
                say(f"\n{title}\n{format_table(rows[:TABLE_ROWS])}{more}")
        if preview := result.preview:
            say(f"\n{preview}\n\nThis was a dry run: nothing was sent or written.")


def print_findings(findings: Iterable[Finding]) -> None:
    for finding in findings:
        say(f"\n{'Failed' if finding.fails else 'Attention'}: {finding.problem}\n  {finding.advice}")


def _written(run: Run) -> Iterable[str]:
    """What stands in the output folder itself."""
    return dict.fromkeys(
        name.partition("/")[0] + " (empty)" * ("/" not in name and written.rows == 0)
        for name, written in run.outputs.items()
    )


def run_and_print(what: Any, inputs: Iterable[str], output: str, quiet: bool, **how: Any) -> None:
    from rejoinder.workflows.running import run

    done = run(
        what, list(inputs), output, quiet=quiet, finished=lambda r: None if quiet else print_counts(r), **how
    )
    if not quiet:
        print_tables(done)
    print_findings(done.findings)
    if done.outputs and not quiet:
        say(f"\nWrote {public(output)}: {', '.join(_written(done))}")
    if not done.ok:
        click.get_current_context().exit(1)
