"""`rejoinder backup`."""

from pathlib import Path

import click

from rejoinder.cli.flags import state_option

ABSENT, DAMAGED, BEHIND = 3, 4, 5  # exit statuses


@click.command()
@click.argument("destination", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--include",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="A further folder to keep. It is remembered for this destination.",
)
@click.option("--verify", is_flag=True, help="Check the backup, and compare the project with it.")
@click.option("--restore", is_flag=True, help="Bring back missing files. None is overwritten.")
@click.option(
    "--to", type=click.Path(file_okay=False, path_type=Path), help="Restore into this folder instead."
)
@click.option("--new", is_flag=True, help="Start afresh where an earlier backup has gone.")
@state_option
def backup(
    destination: Path,
    include: tuple[Path, ...],
    verify: bool,
    restore: bool,
    to: Path | None,
    new: bool,
    state: Path,
) -> None:
    """Copy grades, recipes and the call journal to another disk, verify them, or restore them.

    Exit status: 3 if the disk is not there, 4 if files in the backup are missing or changed,
    5 if the project holds something that was never backed up.
    """
    from rejoinder.cli.printing import say
    from rejoinder.workflows.backup import actions

    if (verify and restore) or (to and not restore):
        raise click.UsageError("Give --verify or --restore, not both. --to goes with --restore.")
    context = click.get_current_context()
    try:
        if verify:
            verb, outcome = "Sound", actions.verify(destination, state, include)
        elif restore:
            verb, outcome = "Restored", actions.restore(destination, state, to)
        else:
            verb, outcome = "Copied", actions.back_up(destination, state, include, new)
    except actions.DiskAbsent as error:
        say(str(error))
        context.exit(ABSENT)
    say(f"{verb}: {len(outcome.done):,} file{'s' * (len(outcome.done) != 1)}.")
    for name, fault in outcome.damaged.items():
        say(f"{name}: {fault} in the backup")
    for name, how in outcome.behind.items():
        say(f"{name}: {how}")
    if verify and (outcome.damaged or outcome.behind):
        say(f"Run `rejoinder backup {destination}` to copy them from the project.")
    context.exit(DAMAGED if outcome.damaged else BEHIND if outcome.behind else 0)
