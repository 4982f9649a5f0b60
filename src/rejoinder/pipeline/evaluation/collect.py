"""Gather chats from a model, to find its loops in."""

import math
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from pydantic import Field

from rejoinder.engine.recording import Item
from rejoinder.engine.step import Step
from rejoinder.engine.work import Work
from rejoinder.formats.cards import read_card
from rejoinder.formats.jsonl import Rows
from rejoinder.measures.screening.screen import Screen
from rejoinder.models.character import Character
from rejoinder.models.jobs import Job, insist
from rejoinder.models.model import Reply, Request
from rejoinder.pipeline.evaluation.episodes import BUILT_IN, Episode, Script, distinct, parse, read_tables
from rejoinder.pipeline.evaluation.player import Play, Player
from rejoinder.rows.records import Drop, Json
from rejoinder.text.sentences import SENTENCE_END


class Collect(Player):
    """Collect chats from a model, with characters and user turns not in the battery.

    Each chat pairs a character with a script of user turns. Raising --chats later pays only for
    the new ones. A reply that is cut off is trimmed to its last whole sentence, as front ends do.
    """

    gives = "conversations"

    chats: int = Field(200, ge=1, le=100_000)
    """How many to collect. No pairing is played twice until all have been."""
    cast: Path | None = None
    """A TOML file whose [[character]] and [[script]] tables replace the built-in ones of that kind."""
    card: tuple[Path, ...] = ()
    """Character cards, JSON or PNG, to play in the place of the built-in characters."""

    def stages(self) -> list[Step]:
        return [self, Screen(false_alarms=self.false_alarms)]

    def run(self, rows: Rows, work: Work) -> Iterator[Item]:
        pairings = list(self._pairings(*self._cast()))
        self.screen(row["episode"] for row in pairings if row["repeat"] == 0)
        return self.ask(self._chat, pairings, work)

    def _cast(self) -> tuple[list[Character], list[Script]]:
        characters, scripts = _read_cast(self.cast) if self.cast else ([], [])
        characters += [Character.of(read_card(path)) for path in self.card]
        usual_characters, usual_scripts = _read_cast(BUILT_IN / "cast.toml")
        return distinct(characters or usual_characters), distinct(scripts or usual_scripts)

    def _pairings(self, characters: list[Character], scripts: list[Script]) -> Iterator[Play]:
        """Both lists turn at each chat, so that even a few are varied. They slip a place when they meet."""
        cycle = math.lcm(len(characters), len(scripts))
        for number in range(self.chats):
            repeat, place = divmod(number, len(characters) * len(scripts))
            character = characters[place % len(characters)]
            script = scripts[(place + place // cycle) % len(scripts)]
            system, greeting = character.system, character.greeting
            name = f"{character.name}:{script.name}"
            episode = Episode(name=name, system=system, greeting=greeting, turns=script.turns)
            tags = {"character": character.name, "script": script.name}
            yield {
                "id": f"{self.connection.name}:{name}:{self.seed}:{repeat}",
                "episode": episode,
                "repeat": repeat,
                "tags": tags,
            }

    def _chat(self, row: Play) -> Job[Json | Drop]:
        transcript = yield from self.play(row)
        if transcript.fault:
            return Drop(row["id"], transcript.fault)
        sampling = {
            key: value for key, value in asdict(self.sampling).items() if key not in transcript.unsent
        }
        return {
            "id": row["id"],
            "source": self.connection.name,
            "messages": transcript.messages(row["episode"]),
            "model": ", ".join(transcript.answered_by) or self.connection.name,
            "sampling": sampling | {"seed": self.seed},
            **row["tags"],
        }

    def goes_on(self, reply: Reply) -> bool:
        return bool(reply.text) and super().goes_on(reply)

    def respond(self, request: Request) -> Job[Reply]:
        reply = yield from insist(request, on=("empty",))
        ends = [found.end() for found in SENTENCE_END.finditer(reply.text)]
        return replace(reply, text=reply.text[: ends[-1]]) if reply.outcome == "cut_off" and ends else reply


def _read_cast(path: Path) -> tuple[list[Character], list[Script]]:
    tables = read_tables(path, "character", "script")
    return parse(Character, tables, path), parse(Script, tables, path)
