"""Books to the scenes of one character."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import repeat
from statistics import fmean

from pydantic import Field

from rejoinder.engine.accounting import accounted
from rejoinder.engine.recording import Item
from rejoinder.engine.step import Step
from rejoinder.engine.work import Work
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows
from rejoinder.measures.sense.readability import is_english_talk
from rejoinder.measures.sense.sensing import Sensing
from rejoinder.pipeline.datasets.character.briefing import Briefing
from rejoinder.pipeline.datasets.character.encounters import Staging, Unused, Volley
from rejoinder.pipeline.datasets.character.gestures import ACTION
from rejoinder.pipeline.datasets.character.identity import Billing, Identity, billings, identify, name_words
from rejoinder.pipeline.datasets.character.sketching import sketch
from rejoinder.pipeline.datasets.character.telling import Telling, title_of
from rejoinder.pipeline.datasets.tagging.typography import typeset
from rejoinder.pipeline.sources.books.reading import BookStep, source_of, with_author
from rejoinder.rows.notes import Finding, Note, Table
from rejoinder.rows.records import Aside, Drop, Message, Row, with_tags, without

FEW_SCENES = 50


class Roleplay(BookStep):
    """Turn books into one character's scenes, with that character as the assistant.

    A system message says who, where and with whom. The user plays everyone else. What each book
    says of the character is set aside in `sketches`, from which `portray` makes a card.
    """

    gives = "conversations"
    outputs = ("rows", "sketches")
    adds = ("character", "chapter", "place", "sense", "form", "fixed_roles")

    name: str = Field(min_length=1)
    """The character, by any of their names."""
    min_sense: float = Field(0.35, ge=0, le=1)
    """Leave out a scene whose replies, on average, answer what was said less surely than this."""
    staging: Staging
    sensing: Sensing

    def check(self, earlier: Sequence[Step]) -> None:
        self.sensing.check()

    def run(self, rows: Rows, work: Work) -> Iterator[Item]:
        step = self.model_copy(update={"hearing": self.hearing.reviewed(work.state)})
        casts = [one for piece in work.measure(partial(_casts, step), rows) for one in piece]
        yield from work.record(partial(_played, step), rows, repeat(identify(self.name, casts)))

    def play(self, row: Row, identity: Identity) -> Iterator[Item]:
        if row["id"] not in identity.in_book:
            yield Drop(row["id"], "character_absent")
            return
        book, speeches = self.hearing.of(row, self.staging.actions)
        voices = Counter(speech.speaker for speech in speeches)
        who = next(one for one, _ in voices.most_common() if one.name == identity.in_book[row["id"]])
        is_short_form = set(name_words(str(who.name))) <= set(name_words(identity.name))
        telling = Telling(book, speeches, {} if is_short_form else {who: identity.name})
        about = without(with_author(row), "title", "content", "made_from")
        about |= {"source": source_of(row), "form": book.form}
        title = title_of(row, book)
        work = " by ".join(filter(None, [title, title and about.get("author")]))
        used, scenes = 0, 0
        for scene in self.staging.scenes(telling, speeches, who):
            if isinstance(scene, Unused):
                yield Drop(
                    f"{row['id']}:{scene.turn.speech.start}", scene.reason, {"text": scene.turn.content[:200]}
                )
            elif isinstance(made := self._row(about, telling, scene, identity.name, work), Drop):
                yield made
            else:
                used, scenes = used + len(scene), scenes + 1
                yield made
        drawn = sketch(telling, speeches, who, self.sensing.model(), self.staging.has_slur)
        yield Aside("sketches", {**about, "id": f"{row['id']}:sketch", "title": title, **drawn})
        line = {
            "book": row["id"],
            "known as": who.name,
            "speeches": voices[who],
            "replies": used,
            "scenes": scenes,
        }
        yield Table("The character in each book", [line])

    def _row(self, about: Row, telling: Telling, scene: list[Volley], name: str, work: str) -> Row | Drop:
        briefing, start = Briefing(telling, scene, name), scene[0].start
        messages, row_id = briefing.messages(work), f"{about['id']}:{start}"
        if self.staging.has_slur(whole := "\n".join(message["content"] for message in messages)):
            return Drop(row_id, "slur")
        english = is_english_talk([whole])
        messages = [message | {"content": typeset(message["content"], english)} for message in messages]
        sense = self._sense(scene, messages[2::2])
        if sense is not None and sense < self.min_sense:
            return Drop(row_id, "low_sense", {"sense": sense, "text": scene[0].reply.content[:200]})
        return with_tags(
            about | {"id": row_id, "messages": messages},
            character=name,
            chapter=f"{about['id']}:{telling.chapter(start)}",
            place=briefing.place,
            sense=sense,
            fixed_roles=True,
        )

    def _sense(self, scene: list[Volley], replies: list[Message]) -> float | None:
        """The mean over the replies, each of which is given its own."""
        answering = [(one, reply) for one, reply in zip(scene, replies, strict=True) if one.heard]
        pairs = [(_spoken(one.heard[-1].content), _spoken(one.reply.content)) for one, _ in answering]
        model = self.sensing.model()
        for (_, reply), sense in zip(answering, model.answers(pairs) if model else (), strict=False):
            if sense is not None:
                reply["sense"] = sense
        senses = [reply["sense"] for reply in replies if "sense" in reply]
        return round(fmean(senses), 4) if senses else None

    def summarize(self, rows: Rows, outputs: Mapping[str, Rows]) -> Iterator[Note]:
        if not (count := outputs["rows"].count):
            raise RejoinderError(
                f'"{self.name}" speaks, but in no scene that can be used. Add books, or lower '
                "--min-confidence and --min-sense. `rejoinder quotes` shows who was taken to say what."
            )
        if count < FEW_SCENES:
            yield Finding(
                f"The books give only {count} scene{'s' * (count > 1)}, which is little to train on.",
                "Add more of the character's books, or mix these rows with others by `rejoinder blend`.",
            )


def _casts(step: Roleplay, piece: Rows) -> list[list[Billing]]:
    heard = ((with_author(row), *step.hearing.of(row, step.staging.actions)) for row in piece)
    return [billings(row["id"], str(row.get("author") or ""), book.text, said) for row, book, said in heard]


def _played(step: Roleplay, piece: Rows, identity: Identity) -> Iterator[Item]:
    for row in piece:
        yield from accounted(row["id"], step.play(row, identity))


def _spoken(content: str) -> str:
    return typeset(ACTION.sub("", content).strip())
