"""A card from the books alone. Every sentence of it is quoted or counted."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from statistics import median

from rejoinder.formats.cards import Card, inert
from rejoinder.pipeline.datasets.character.briefing import STRANGERS, listed
from rejoinder.pipeline.datasets.character.gestures import words_said
from rejoinder.pipeline.datasets.character.idiom import habits, pet_phrases
from rejoinder.pipeline.datasets.character.showpieces import examples, greetings
from rejoinder.rows.records import Json, Row, turns

QUOTED_CHARS = 1300  # a card is sent with every message, so it is kept to some 1,000 tokens in all
GREETINGS, EXAMPLES, PHRASES, MANNERS, NAMES, COMPANY, TITLES = 3, 3, 8, 5, 5, 4, 3
NOTES = "Made by Rejoinder. The greetings, examples and quotations are taken from the books."
HABIT = 2  # times that a manner or a name must occur


@dataclass(frozen=True)
class Testimony:
    text: str
    by: str | None
    worth: float
    is_own: bool


class Dossier:
    def __init__(self, scenes: list[Row], sketches: list[Json]) -> None:
        self._scenes, self._sketches = scenes, sketches
        replies = [message for row in scenes for message in turns(row) if message["role"] == "assistant"]
        self.name = Counter(message.get("name", "") for message in replies).most_common(1)[0][0]
        self._lengths = [words_said(message["content"]) for message in replies]
        self._phrases = pet_phrases(scenes, PHRASES)
        found = (
            Testimony(text, remark["by"], remark["worth"], remark["by"] == one["short_name"])
            for one in sketches
            for text, remark in zip(one["content"].split("\n\n"), one["remarks"], strict=False)
        )
        self.quoted = sorted({one.text: one for one in found}.values(), key=lambda one: -one.worth)

    def card(self, summary: str = "", writer: str = "") -> Card:
        """A model's summary goes before the quotations, and takes up some of their room."""
        first, *others = greetings(self._scenes, GREETINGS)
        shown = examples(
            [row for row in self._scenes if row is not first.row] or self._scenes, self._phrases, EXAMPLES
        )
        place = first.row.get("place")
        parts = [self.introduction(), summary, *self._quotations(QUOTED_CHARS - len(summary) // 2)]
        return Card(
            self.name,
            description=inert("\n\n".join(filter(None, parts))),
            personality=inert(self.voice()),
            scenario="{{char}} is talking with {{user}}." + inert(f" Place: {place}.") * bool(place),
            first_mes=first.text,
            alternate_greetings=tuple(piece.text for piece in others),
            mes_example="\n".join(piece.text for piece in shown),
            creator_notes=NOTES + f" {writer} wrote the summary, from those quotations." * bool(summary),
        )

    def introduction(self) -> str:
        gender = next((one["gender"] for one in self._sketches), None)
        he, him = {"F": ("She", "her"), "M": ("He", "him")}.get(gender or "", (self.name, self.name))
        names = [name for name in self._usual("called") if self.name not in name][:NAMES]
        heard = (one.get("name") for row in self._scenes for one in turns(row) if one["role"] == "user")
        partners = Counter(name for name in heard if name and " and " not in name)
        company = [name for name, _ in partners.most_common() if name not in STRANGERS.values()][:COMPANY]
        parts = [
            f"{self.name} is a character in {self._works()}.",
            names and f"People call {him} {listed(names, 'or')}.",
            company and f"{he} talks most with {listed(company)}.",
        ]
        return " ".join(str(part) for part in parts if part)

    def _works(self) -> str:
        titles = [*dict.fromkeys(one["title"] for one in self._sketches if one["title"])]
        titles[TITLES:] = ["other books"] * bool(titles[TITLES:])
        signed = (str(one.get("author") or "").strip(". ") for one in reversed(self._sketches))
        authors = list({name.split()[-1]: name for name in signed if name}.values())  # once, however spelt
        return listed(titles or ["a book"]) + (f", by {listed(authors)}" if authors else "")

    def _quotations(self, room: int) -> list[str]:
        kept = [one for one in self.quoted if (room := room - len(one.text)) >= 0]
        order = list(dict.fromkeys(one.by for one in sorted(kept, key=lambda one: one.is_own)))
        blocks = []
        for by, group in groupby(sorted(kept, key=lambda one: order.index(one.by)), lambda one: one.by):
            lines = [f'"{one.text}"' for one in group]
            blocks.append("\n".join([f"In the words of {by or 'the book'}:", *lines]))
        return blocks

    def voice(self) -> str:
        manners, usual = self._usual("manners")[:MANNERS], round(median(self._lengths))
        phrases = ", ".join(f'"{one}"' for one in self._phrases)
        longest = sorted(self._lengths)[len(self._lengths) * 9 // 10]
        parts = [
            manners[1:] and f"{self.name} speaks, by turns, {listed(manners)}.",
            (ways := habits(self._scenes)) and f"Compared with the others, {self.name} {listed(ways)}.",
            self._phrases and f"Favourite turns of phrase: {phrases}.",
            f"A usual reply is about {usual} words long, and a long one about {longest}.",
        ]
        return " ".join(str(part) for part in parts if part)

    def _usual(self, field: str) -> list[str]:
        counts = sum((Counter[str](one[field]) for one in self._sketches), Counter[str]())
        return [name for name, count in counts.most_common() if count >= max(HABIT, counts.total() / 25)]
