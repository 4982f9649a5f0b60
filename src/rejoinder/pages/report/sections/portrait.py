"""A character's card, and some of the scenes that were written for them."""

from collections.abc import Iterator

from rejoinder.formats.cards import fill_names
from rejoinder.measures.screening.screen import passes
from rejoinder.pages.report.blocks import Exhibit, Quoted, Section
from rejoinder.pages.report.evidence import Evidence
from rejoinder.pages.report.excerpts import WITHHELD, example, spread
from rejoinder.rows.records import Json

FIELDS = {
    "description": "description",
    "personality": "personality",
    "scenario": "scenario",
    "first_mes": "first message",
    "alternate_greetings": "other greetings",
    "mes_example": "example dialogue",
}
SCENES, TURNS = 40, 30


def character(evidence: Evidence) -> Iterator[Section]:
    for card in (result.facts["card"] for result in evidence.run.results if "card" in result.facts):
        lead = "The card, as card.json and card.png hold it."
        yield Section(f"Card: {card['name']}", lead, examples={"card": [_card(card)]})
        name, written = evidence.product
        if rows := spread(evidence.written.rows, SCENES):
            lead = f"{len(rows):,} of the {written.count:,} in {name}. Check who speaks each line."
            yield Section("Scenes", lead, examples={name: [example(row, most=TURNS) for row in rows]})


def _card(card: Json) -> Exhibit:
    if not passes(card):
        return WITHHELD
    texts = {label: card.get(field) or "" for field, label in FIELDS.items()}
    joined = {label: "\n\n".join(text) if isinstance(text, list) else text for label, text in texts.items()}
    filled = {label: fill_names(text, card["name"], "User") for label, text in joined.items() if text}
    return Exhibit("", speeches=[Quoted(label, [(text, "")], "story") for label, text in filled.items()])
