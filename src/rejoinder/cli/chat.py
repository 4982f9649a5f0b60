"""The `chat` command."""

import random
import re
import sys
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from rejoinder.cli.late_flags import LateFlags

if TYPE_CHECKING:
    from rejoinder.models.checkpoint import Checkpoint
    from rejoinder.models.model import Sampling
    from rejoinder.rows.records import Message

HELP = "/retry draws the last reply again, /new starts afresh, and /quit or Ctrl-D ends."


@click.command(
    cls=LateFlags,
    settings=["rejoinder.models.character:CharacterSettings", "rejoinder.models.sampling:SamplingSettings"],
)
@click.argument("checkpoint")
@click.option("--seed", type=click.IntRange(0), help="Repeat an earlier chat.  [default: a new one]")
def chat(checkpoint: str, seed: int | None, **flags: Any) -> None:
    """Talk to a checkpoint, a folder or a hub name, in the terminal."""
    from rejoinder.cli.printing import say
    from rejoinder.cli.steps import given
    from rejoinder.models.character import CharacterSettings
    from rejoinder.models.checkpoint import Checkpoint
    from rejoinder.models.sampling import SamplingSettings

    sampling = SamplingSettings(**given(SamplingSettings, flags)).sampling
    opening = CharacterSettings(**given(CharacterSettings, flags)).opening()
    seed = random.randrange(10_000) if seed is None else seed
    model, luck, messages = Checkpoint(checkpoint), random.Random(seed), list(opening)
    settings = {**asdict(sampling), "seed": seed, "context": model.context}
    say(f"{checkpoint}: {', '.join(f'{name} {value}' for name, value in settings.items())}\n{HELP}")
    while (line := _ask()) != "/quit":
        if line == "/new":
            messages = list(opening)
        elif line == "/retry":
            if len(messages) > len(opening):
                messages[-1:] = _answer(model, messages[:-1], sampling, luck)
        elif re.fullmatch(r"/[a-z]+", line):  # a slip of the hand should not enter the conversation
            say(HELP)
        elif line:
            asked: list[Message] = [*messages, {"role": "user", "content": line}]
            if reply := _answer(model, asked, sampling, luck):
                messages = asked + reply


def _ask() -> str:
    click.echo("\n> ", nl=False, err=True)
    try:
        line = sys.stdin.readline()
    except KeyboardInterrupt:
        line = ""
    return line.strip() if line else "/quit"


def _answer(
    model: "Checkpoint", messages: "list[Message]", sampling: "Sampling", luck: random.Random
) -> "list[Message]":
    """Stream the reply, which Ctrl-C cuts short. There is none to a message that cannot fit."""
    from rejoinder.cli.printing import printable, say
    from rejoinder.models.rendering import TooLong

    try:
        if lost := len(messages) - len(model.visible(messages, sampling)):
            say(f"(The oldest {lost} messages no longer fit the context.)")
    except TooLong as error:
        say(f"{error} Say less, or use a shorter card.")
        return []
    pieces = []
    with suppress(KeyboardInterrupt):
        for piece in model.stream(messages, sampling, luck.getrandbits(32)):
            pieces.append(piece)
            click.echo(printable(piece), nl=False)
    click.echo()
    return [{"role": "assistant", "content": "".join(pieces)}]
