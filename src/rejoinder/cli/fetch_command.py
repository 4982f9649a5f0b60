"""The command that gets books from Project Gutenberg."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rejoinder.cli.flags import state_option
from rejoinder.cli.late_flags import LateFlags

if TYPE_CHECKING:
    from rejoinder.pipeline.sources.books.gutenberg.fetching import Fetched
    from rejoinder.rows.notes import Finding


@click.command(cls=LateFlags, settings=["rejoinder.pipeline.sources.books.gutenberg.fetching:Fetch"])
@click.argument("numbers", nargs=-1, metavar="[NUMBER]...")
@click.option(
    "-o", "--output", metavar="DIR", help="The folder to fill. Without it, the books are only listed."
)
@state_option
def fetch(numbers: tuple[str, ...], output: str | None, state: Path, **flags: Any) -> None:
    """Get books from Project Gutenberg, by author, title, subject, language or number.

    A book must fit each kind of option. Give one twice for either of two values.

    \b
      rejoinder fetch --author "conan doyle" --title holmes
      rejoinder fetch 1661 2852 -o novels
    """
    from rejoinder.cli.printing import format_table, print_findings, printable, say
    from rejoinder.cli.steps import given
    from rejoinder.pipeline.sources.books.gutenberg.fetching import Fetch

    job = Fetch(**given(Fetch, flags) | {"number": numbers + flags["number"]})
    listings = job.find(state)
    if output is None:
        rows = [
            {"number": one.number, "title": one.title, "author": "; ".join(one.authors)} for one in listings
        ]
        click.echo(printable(format_table(rows)))
        say(f"\nFound {len(listings):,}. To fetch them, add -o DIR.")
        return
    results = []
    for count, result in enumerate(job.download(listings, output), 1):
        results.append(result)
        if result.outcome != "already there":
            say(f"{count:,}/{len(listings):,}  {result.listing.file_name}: {result.outcome}")
    outcomes = Counter(result.outcome for result in results)
    say(f"\n{output}: " + ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items()))
    print_findings(findings := _findings(results))
    if any(finding.fails for finding in findings):
        click.get_current_context().exit(1)


def _findings(results: "list[Fetched]") -> "list[Finding]":
    from rejoinder.rows.notes import Finding

    absent = [str(one.listing.number) for one in results if one.outcome in ("not on the mirror", "too large")]
    claimed = [one.listing.file_name for one in results if one.in_copyright]
    return [
        Finding(
            f"No text was fetched for {', '.join(absent)}.",
            "Some books have no plain text. For the rest, try another --mirror.",
            fails=len(absent) == len(results),
        )
    ] * bool(absent) + [
        Finding(
            f"Still in copyright: {', '.join(claimed)}.", "Read the terms in each file before you use it."
        )
    ] * bool(claimed)
