"""Write the cast of some books as a file to correct."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat

from pydantic import Field

from rejoinder.engine.recording import Item
from rejoinder.engine.step import Step
from rejoinder.engine.work import Work
from rejoinder.formats.jsonl import Rows
from rejoinder.measures.screening.screen import Screen
from rejoinder.models.jobs import Job, insist
from rejoinder.models.model import Request, Sampling
from rejoinder.models.model_step import ModelStep
from rejoinder.pipeline.sources.books.cast_file import cast_text
from rejoinder.pipeline.sources.books.doubts import TOKENS_PER_ANSWER, Doubt, answers, doubts_in, question
from rejoinder.pipeline.sources.books.hearing import Hearing, names_of
from rejoinder.pipeline.sources.books.speakers.corrections import FIRST_PERSON, Corrections, Credit, Member
from rejoinder.pipeline.sources.books.speakers.speech import Speech, plain_name
from rejoinder.rows.notes import Finding, Table
from rejoinder.rows.records import Drop, Row

SHOWN = 8  # people named in the summary for each book


@dataclass(frozen=True)
class BookSurvey:
    """What was found in one book."""

    names: tuple[str, ...]
    members: dict[Member, int]
    doubts: list[Doubt]


class Cast(ModelStep):
    """Write who is who in books as a TOML file, which you can correct and give back with --cast.

    With --endpoint and --model, that model is also asked who speaks wherever this is in doubt, and its
    answers are added to the file. Use --dry-run first to see what that would cost.
    """

    takes = "documents"
    gives = "file"
    user_edits = True

    hearing: Hearing

    ask_below: float = Field(0.8, gt=0, le=1)
    """With a model, ask about the speeches whose confidence is under this."""

    def needs_model(self) -> bool:
        return bool(self.connection.endpoint or self.connection.model or self.spending.dry_run)

    def stages(self) -> list[Step]:
        """Only the passages that are sent are screened, so that no book loses its cast."""
        return [self]

    def run(self, rows: Rows, work: Work) -> Iterator[Item]:
        hearing = self.hearing.reviewed(work.state)
        given, least = hearing.corrections, self.ask_below if self.connection.is_given else 0
        pieces = work.measure(partial(_surveys, hearing, least), rows, repeat(repr(given)))
        surveys = [survey for piece in pieces for survey in piece]
        for survey in surveys:
            name = survey.names[0]
            yield {"id": name, "people": len(survey.members)} if survey.members else Drop(name, "no_speakers")
        yield Table("Cast", [_summary(survey) for survey in surveys if survey.members])
        credits = list(given.credits)
        if self.connection.is_given:
            yield from self._asking([doubt for survey in surveys for doubt in survey.doubts], credits, work)
        counts = {member: count for survey in surveys for member, count in survey.members.items()}
        cast = Corrections(_with_given(surveys, given), tuple(dict.fromkeys(credits)))
        (work.folder / "cast.toml").write_text(cast_text(cast, counts), encoding="utf-8")

    def _asking(self, doubts: list[Doubt], credits: list[Credit], work: Work) -> Iterator[Item]:
        """Add the model's answers to the credits."""
        screen, clear, answered = Screen(false_alarms=self.false_alarms), [], 0
        for doubt in doubts:
            if objection := screen.objection(
                Row(id=doubt["id"], made_from=doubt["made_from"], content=doubt["content"])
            ):
                yield Finding(
                    f"A passage of {doubt['book']} was screened out, and not sent.", objection.advice
                )
            else:
                clear.append(doubt)
        for result in self.ask(self._ask, clear, work):
            if isinstance(result, list):
                credits += result
                answered += len(result)
            elif not isinstance(result, Drop):
                yield result
        asked = sum(len(doubt["speeches"]) for doubt in clear)
        yield Table("Doubts", [{"passages": len(clear), "speeches": asked, "answered": answered}])
        if 2 * answered < asked and not self.spending.dry_run:
            yield Finding(
                f"{asked - answered:,} of {asked:,} doubtful speeches got no usable answer.",
                "Try --retry-failed, or a stronger model.",
            )

    def _ask(self, doubt: Doubt) -> Job[list[Credit] | Drop]:
        room = TOKENS_PER_ANSWER * (len(doubt["speeches"]) + 2)
        reply = yield from insist(
            Request(question(doubt), Sampling(0, top_k=0, max_tokens=room)), on=("empty",)
        )
        if not (named := answers(doubt, reply.text)):
            return Drop(doubt["id"], "unreadable" if reply.outcome == "ok" else reply.outcome)
        return [
            Credit(doubt["book"], start, named[place], opens=opens, by=self.connection.name)
            for place, (start, opens) in enumerate(doubt["speeches"])
            if place in named
        ]


def members_of(book: Row, speeches: list[Speech]) -> dict[Member, int]:
    """Each named speaker with the number of their speeches, most first."""
    members, taken = {}, set[tuple[str, ...]]()
    for person, count in Counter(speech.speaker for speech in speeches).most_common():
        if person.name:
            names = {plain_name(name): name for name in person.aliases if plain_name(name) not in taken}
            taken.update(names)
            members[Member(person.name, person.gender, tuple(names.values()), book["id"])] = count
    return members


def _surveys(hearing: Hearing, least: float, piece: Rows, _: str) -> list[BookSurvey]:
    """The last argument stands for the corrections in the piece's key."""
    surveys = []
    for row in piece:
        book, speeches = hearing.of(row)
        doubts = list(doubts_in(row["id"], book, speeches, least))
        surveys.append(BookSurvey(names_of(row), members_of(row, speeches), doubts))
    return surveys


def _with_given(surveys: list[BookSurvey], given: Corrections) -> tuple[Member, ...]:
    """The people who were found, and all in the user's own file that those entries do not repeat."""
    everywhere = {member.name for member in given.members if member.book is None}
    found, replaced = [], set[tuple[str | None, str]]()
    for survey in surveys:
        narrator = given.about(*survey.names).narrator
        for member in survey.members:
            if member.name not in everywhere:
                found.append(
                    replace(member, names=member.names + (FIRST_PERSON,) * (member.name == narrator))
                )
                replaced.update((book, member.name) for book in survey.names)
    taken = {(member.book, plain_name(name)) for member in found for name in member.names}
    kept = (
        replace(
            member, names=tuple(name for name in member.names if (member.book, plain_name(name)) not in taken)
        )
        for member in given.members
        if (member.book, member.name) not in replaced
    )
    return (*kept, *found)


def _summary(survey: BookSurvey) -> dict[str, object]:
    chief = ", ".join(f"{member.name} ({count:,})" for member, count in list(survey.members.items())[:SHOWN])
    return {"book": survey.names[0], "people": len(survey.members), "who speaks most": chief}
