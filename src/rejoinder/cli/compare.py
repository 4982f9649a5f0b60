"""The command that sets two batteries, or several training runs, side by side."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from rejoinder.errors import RejoinderError


@click.command()
@click.argument("results", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the tables and findings as JSON.")
@click.option("--sense/--no-sense", default=True, help="Judge sense and paraphrase too.  [default: on]")
@click.option("--encoder", metavar="FOLDER", help="A copy of the encoder, for a machine with no network.")
def compare(results: tuple[Path, ...], as_json: bool, sense: bool, encoder: str | None) -> None:
    """Say whether a model got better or worse, or is within noise.

    Give two battery results, before and after, or the folders of several training runs, the
    baseline first. It refuses what was not measured alike, and names what differs.
    """
    from rejoinder.cli.printing import format_table, print_findings, printable
    from rejoinder.pipeline.training.training_record import FILE
    from rejoinder.rows.notes import Finding, Table

    results = tuple(path.parent if path.name == FILE else path for path in results)
    if all(path.is_dir() for path in results):
        from rejoinder.pipeline.evaluation.run_comparison import compare_runs

        notes = compare_runs(results)
    elif len(results) == 2 and not any(path.is_dir() for path in results):
        from rejoinder.measures.sense.sensing import Sensing
        from rejoinder.pipeline.evaluation.battery_comparison import compare_batteries

        notes = compare_batteries(results[0], results[1], Sensing(sense=sense, encoder=encoder))
    else:
        raise RejoinderError("Give two battery results, before and after, or the folders of training runs.")
    tables = {note.title: note.rows for note in notes if isinstance(note, Table)}
    findings = [note for note in notes if isinstance(note, Finding)]
    if as_json:
        click.echo(json.dumps({"tables": tables, "findings": list(map(asdict, findings))}, indent=2))
    else:
        click.echo(printable("\n\n".join(f"{title}\n{format_table(rows)}" for title, rows in tables.items())))
        print_findings(findings)
