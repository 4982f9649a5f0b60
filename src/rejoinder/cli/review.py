"""`rejoinder review`: grade rows in a browser."""

import tempfile
from pathlib import Path

import click

from rejoinder.cli.flags import state_option


@click.command()
@click.argument("inputs", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--books",
    metavar="FOLDER",
    multiple=True,
    help="Where to find source passages.  [default: the books that cached runs read]",
)
@click.option("--port", type=click.IntRange(0, 65535), help="[default: 8642, or any free one]")
@click.option("--browser/--no-browser", default=True, help="Open the page.  [default: browser]")
@state_option
def review(
    inputs: tuple[str, ...], books: tuple[str, ...], port: int | None, browser: bool, state: Path
) -> None:
    """Keep, reject, grade and edit rows in a local page, by keyboard."""
    from rejoinder.cli.locating import gather_grades, is_foreign, state_for
    from rejoinder.cli.printing import say
    from rejoinder.formats.grade_store import store_path
    from rejoinder.formats.sources import Downloads, find_files
    from rejoinder.pages.review import server
    from rejoinder.pages.review.desk import Desk
    from rejoinder.pages.review.passages import Passages
    from rejoinder.workflows.history import recall

    temporary = click.get_current_context().with_resource(tempfile.TemporaryDirectory())
    downloads = Downloads(Path(temporary), Path(temporary))
    files = find_files(inputs, downloads)
    state = state_for([file.path for file in files], state)
    gather_grades([file.path for file in files], state)
    reads = {result.entry: result for run in recall(state) for result in run.results if result.use == "read"}
    passages = Passages(find_files(books, downloads), list(reads.values()))
    name = files[0].name + (f" and {len(files) - 1:,} more" if files[1:] else "")
    with server.listen(port) as listener:
        desk, token = Desk(files, state), server.access_token(state)
        address = f"http://{server.HOST}:{listener.getsockname()[1]}/#{token}"
        say(f"Reviewing {name}. Each decision goes to {store_path(state.resolve())}. Ctrl-C stops.")
        if is_foreign(state, files[0].path):
            say(
                "No run with that state folder wrote these rows. For grades to apply, give the run's --state."
            )
        click.echo(address)
        if browser:
            _open(address)
        server.serve(server.create_app(name, desk, passages, token), listener)


def _open(address: str) -> None:
    """In a thread, since a browser may not return until it is closed."""
    import os
    import threading
    import webbrowser

    os.environ.pop("TERM", None)  # or else, with no display, a text browser would take the terminal
    threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
