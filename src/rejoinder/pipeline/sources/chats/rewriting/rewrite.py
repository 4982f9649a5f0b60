"""Cut a conversation at a loop, and end it with a fresh turn."""

import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypedDict, cast

from pydantic import Field

from rejoinder.engine.accounting import accounted
from rejoinder.engine.recording import MAIN, Item
from rejoinder.engine.step import Step
from rejoinder.engine.work import Work
from rejoinder.formats.jsonl import Rows
from rejoinder.formats.prose import read_text
from rejoinder.measures.screening.screen import screens_out
from rejoinder.models.jobs import Job
from rejoinder.models.model import ROOM_TO_REASON, Reply, Request, Sampling, estimate_tokens
from rejoinder.models.model_step import ModelStep
from rejoinder.pipeline.sources.chats.marked_sites import unmatched
from rejoinder.pipeline.sources.chats.rewriting import prompt
from rejoinder.pipeline.sources.chats.rewriting.attempts import Attempts, Tally
from rejoinder.pipeline.sources.chats.rewriting.balance import Balance, beats_table
from rejoinder.pipeline.sources.chats.rewriting.cliches import Cliches
from rejoinder.pipeline.sources.chats.rewriting.gates import CURES, Gates
from rejoinder.pipeline.sources.chats.rewriting.judge import FAULTS, GOOD, JudgedConnection
from rejoinder.pipeline.sources.chats.rewriting.site import Site
from rejoinder.pipeline.sources.chats.rewriting.style import has_beats
from rejoinder.rows.lineage import lineage, repair_id
from rejoinder.rows.notes import Finding, Note
from rejoinder.rows.records import REPAIR_LANE, Drop, Json, Message, Row
from rejoinder.text.passage import count_words

FILE_ENDING = re.compile(r"(?:\.(?:jsonl?|ndjson|parquet|csv|tsv|gz|zst|bz2|xz|zip))+$", re.IGNORECASE)
FAULTY_REPLIES = {
    "cut_off": "It ran too long and was cut off. Write about {length}.",
    "empty": "It was empty. Write about {length}.",
}


class _Cut(TypedDict):
    """A conversation, and a turn of it that loops."""

    id: str
    chat: Row
    turn: int
    kind: str
    severity: float
    earlier: int


@dataclass(frozen=True)
class _WorstFirst:
    """The sites by tenths of severity, so that a cap is spent on the worst, and no chat is held in memory."""

    cuts: Iterable[_Cut]

    def __iter__(self) -> Iterator[_Cut]:
        for tenth in sorted({int(10 * cut["severity"]) for cut in self.cuts}, reverse=True):
            yield from (cut for cut in self.cuts if int(10 * cut["severity"]) == tenth)


class Rewrite(ModelStep):
    """Have a model write a fresh turn at each loop, and keep those that pass the gates.

    Each row is a conversation, word for word, up to a looping turn, and then the repair in its place.
    The worst loops are repaired first. A rejected draft is tried again, and the model is told what failed.
    """

    takes = "conversations"
    adds = ("lane", "family", "rejected", "beats")
    one_to_one = False

    connection: JudgedConnection
    gates: Gates
    prompt: Path | None = None
    """A file for the instruction, with any of {words} {length} {beats} {feedback} {message} {replaced}."""
    attempts: int = Field(3, ge=1)
    """The most drafts to ask for at one site."""
    temperature: float = Field(0.7, ge=0, le=2)
    """The sampling temperature."""
    max_tokens: int | None = Field(None, ge=1)
    """The longest reply, reasoning included. By default, what a draft needs, and more once that fails."""
    max_prompt_tokens: int = Field(16_000, ge=1)
    """Leave the oldest turns out of a longer prompt. The card stays, and the row keeps them all."""
    beat_share: float | None = Field(None, ge=0, le=1)
    """Drop repairs until this share of them have *asterisk actions*."""
    seed: int = 0
    """Another number gives other drafts."""

    def stages(self) -> list[Step]:
        balance = [] if self.beat_share is None else [Balance(beat_share=self.beat_share, seed=self.seed)]
        return [*super().stages(), *balance]

    def check(self, earlier: Sequence[Step]) -> None:
        if not self.spending.dry_run:
            self.gates.set_up()

    def run(self, rows: Rows, work: Work) -> Iterator[Item]:
        sites, done = Rows(), dict[str, Attempts]()
        for part in work.record(self._cut_at_sites, rows):
            sites += work.store.rows(part.shards.pop(MAIN, []))
            yield part
        if rows.size and not sites.size:
            yield Finding("No conversation loops, so there was nothing to rewrite.", "Try more chats.")
        yield from unmatched(self.gates.marked, rows)
        cuts = cast(Iterable[_Cut], sites)
        for item in self.ask(self._mend, _WorstFirst(cuts), work, lambda one: isinstance(one.result, Drop)):
            if isinstance(item, Attempts):
                done[item.id] = item
            else:
                yield item
        yield from self._repairs((cut, done[cut["id"]]) for cut in cuts if cut["id"] in done)

    def _repairs(self, done: Iterable[tuple[_Cut, Attempts]]) -> Iterator[Item]:
        """In the order of the input."""
        cliches, tally = Cliches(), Tally()
        for cut, attempts in done:
            result, failures = attempts.result, attempts.failures
            if isinstance(result, Drop):
                yield result
            elif self.gates.variety and (phrase := cliches.admit(result.text, self._site(cut))):
                yield Drop(cut["id"], "cliche", {"draft": result.text, "phrase": phrase})
                failures = [*failures[:-1], ["cliche"]]
            else:
                yield _repair(cut, result, len(failures))
            tally.add(failures)
        yield from tally.notes()

    def summarize(self, rows: Rows, outputs: Mapping[str, Rows]) -> Iterator[Note]:
        yield beats_table("Beats", outputs["rows"])

    @cached_property
    def _template(self) -> str:
        return prompt.check_template(read_text(self.prompt)) if self.prompt else prompt.TEMPLATE

    def _cut_at_sites(self, piece: Rows) -> Iterator[Item]:
        return (item for row in piece for item in accounted(row["id"], self._sites(row)))

    def _sites(self, row: Row) -> Iterator[Json | Drop]:
        taken, rest = self.gates.sites(row)
        if not taken + rest:
            yield Drop(row["id"], "no_loop")
        turns = {hit.turn for hit in taken}
        for hit in sorted(taken + rest, key=lambda hit: hit.turn):
            site_id = repair_id(row["id"], hit.turn)
            if hit.turn not in turns:
                yield Drop(site_id, "too_mild" if hit.severity < self.gates.min_severity else "max_sites")
            elif all(message["role"] != "user" for message in row["messages"][: hit.turn]):
                yield Drop(site_id, "no_user_turn")
            else:
                evidence = {"kind": hit.kind, "severity": hit.severity, "earlier": hit.earlier}
                yield {"id": site_id, "chat": row, "turn": hit.turn, **evidence}

    def _site(self, cut: _Cut) -> Site:
        *history, replaced = _up_to_site(cut)
        return Site(history, replaced, self.gates.ignored)

    def _mend(self, cut: _Cut) -> Job[Attempts]:
        name, site = cut["id"], self._site(cut)
        sent = prompt.context(site, self.max_prompt_tokens)
        hints = [CURES[cut["kind"]]] if cut["kind"] in CURES else []
        objections: dict[str, str] = {}
        failures: list[list[str]] = []
        room = self.max_tokens or _room(site, self.gates.max_length)
        while len(failures) < self.attempts:
            feedback = ["Your last draft was rejected.", *objections.values()] if objections else hints
            reply = yield self._request(site, sent, feedback, room, len(failures))
            if reply.outcome == "overflow" and (half := prompt.halved(sent)) != sent:
                sent = half
                continue
            if reply.outcome not in ("ok", *FAULTY_REPLIES):
                return Attempts(name, Drop(name, reply.outcome, {"error": reply.error}), failures)
            if _is_screened(_repair(cut, reply, len(failures) + 1), cut):
                return Attempts(name, Drop(name, "screened"), [*failures, ["screened"]])
            objections = self._objections(reply, site)
            if self.connection.judge and not objections:
                verdict = yield from self.connection.verdict_on(reply.text, site)
                if not verdict.text:
                    unjudged = Drop(name, "unjudged", {"draft": reply.text, "error": verdict.error})
                    return Attempts(name, unjudged, [*failures, ["unjudged"]])
                objections = {} if verdict.text == GOOD else {"judge": FAULTS[verdict.text]}
            failures.append(list(objections))
            if not objections:
                return Attempts(name, reply, failures)
            if reply.outcome == "cut_off" and count_words(reply.text) < site.words and not self.max_tokens:
                room += ROOM_TO_REASON  # the tokens went on something other than the draft
        detail = {"draft": reply.text, "objections": objections}
        return Attempts(name, Drop(name, next(iter(objections)), detail), failures)

    def _request(
        self, site: Site, sent: list[Message], feedback: list[str], room: int, attempt: int
    ) -> Request:
        last = prompt.wording(
            self._template, site, self.gates.wants_beats(site), feedback, sent[-1]["content"]
        )
        # Each draft has its own seed, which tells it from the others in the journal. It is not taken from
        # the id, which may be a file's name and line: moving a chat would pay for its drafts again.
        draft = f"{self.seed} {attempt} {len(site.history)} {site.replaced['content']}"
        return Request(
            [*sent[:-1], {"role": "user", "content": last}],
            Sampling(temperature=self.temperature, top_k=0, max_tokens=room),
            seed=zlib.crc32(draft.encode(errors="replace")) >> 1,
        )

    def _objections(self, reply: Reply, site: Site) -> dict[str, str]:
        if reply.outcome in FAULTY_REPLIES:
            return {reply.outcome: FAULTY_REPLIES[reply.outcome].format(length=site.length(site.words))}
        return self.gates.objections(reply.text, site, instruction=prompt.PLACEHOLDER.sub("", self._template))


def _up_to_site(cut: _Cut) -> list[Message]:
    """The history, and the looping turn."""
    return list(cut["chat"]["messages"][: cut["turn"] + 1])


def _is_screened(repair: Row, cut: _Cut) -> bool:
    """The draft is also read in the whole chat, whose tags and later turns the repair does not carry."""
    chat, turn, draft = cut["chat"], cut["turn"], repair["messages"][-1]
    with_draft: Row = chat | {"messages": [*chat["messages"][:turn], draft, *chat["messages"][turn:]]}
    views = [(Row(id=cut["id"], messages=_up_to_site(cut)), repair), (chat, with_draft)]
    return any(screens_out(draft["content"], before, after) for before, after in views)


def _room(site: Site, max_length: float) -> int:
    """Tokens for the longest draft that could pass, even from a tokenizer that suits its script badly."""
    text = site.replaced["content"]
    per_word = 1.3 * estimate_tokens(text) / max(count_words(text), 1)
    return round(site.words * max_length * min(per_word, 8)) + 16


def _repair(cut: _Cut, reply: Reply, attempts: int) -> Row:
    """The published schema, and more. `train` flags go, since one that is on would teach the history."""
    *history, replaced = (message.copy() for message in _up_to_site(cut))
    for message in history:
        message.pop("train", None)
    source = str(cut["chat"]["source"]).removeprefix(f"{REPAIR_LANE}:")
    speaker = Message(role=replaced["role"], content="")
    speaker |= {"name": replaced["name"]} if "name" in replaced else {}
    return {
        "id": cut["id"],
        "made_from": lineage(cut["chat"]),
        "lane": REPAIR_LANE,
        "family": FILE_ENDING.sub("", source.rstrip("/").rpartition("/")[2]),
        "source": f"{REPAIR_LANE}:{source}",
        "messages": [*history, speaker | {"content": reply.text}],
        "rejected": [speaker | {"content": replaced["content"]}],
        "kind": cut["kind"],
        "severity": cut["severity"],
        "earlier": cut["earlier"],
        "attempts": attempts,
        "beats": has_beats(reply.text),
        "rewriter": reply.model,
    }
