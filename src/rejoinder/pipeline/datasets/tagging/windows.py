"""Short exchanges around the turns that carry chosen labels."""

from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import Field

from rejoinder.engine.settings import Names
from rejoinder.engine.step import RowStep
from rejoinder.measures.screening.slurs import SlurSettings
from rejoinder.pipeline.datasets.tagging.tag import TAGS, Tagging, is_tagged
from rejoinder.rows.matches import moved
from rejoinder.rows.records import Drop, Match, Message, Row, has_fixed_roles

ROLES = ("user", "assistant")


@dataclass
class Window:
    start: int
    end: int
    hits: list[Match]


class Windows(RowStep, Tagging, SlurSettings):
    """Cut tagged windows out of conversations, around the matches of chosen labels."""

    takes = "conversations"
    adds = TAGS

    labels: Names = ()
    """The intents and topics to look for.  [default: all]"""
    context: int = Field(2, ge=0)
    """The turns to keep on each side of a hit, while they are clean. An intent always keeps its answer."""
    max_damage: float = Field(0, ge=0, le=1)
    """A turn with more OCR damage than this is not clean."""

    def has_tagged(self, row: Row) -> bool:
        return is_tagged(row)

    def apply(self, row: Row) -> Iterator[Row | Drop]:
        if slur := self.slur_in(row):
            yield slur
            return
        hits = [m for m in self._tagger.matches(row) if not self.labels or m["label"] in self.labels]
        clean = [self._is_clean(message) for message in row["messages"]] if hits else []
        windows = _merged([window for hit in hits if (window := _around(hit, clean, self.context))])
        if not windows:
            yield Drop(row["id"], "no_clean_exchange" if hits else "no_hit")
        for window in windows:
            cut, hits = _cut(row, window)
            yield self._tagger.tagged(cut, matches=hits)

    def _is_clean(self, message: Message) -> bool:
        damage = message.get("damage")
        damaged = isinstance(damage, int | float) and damage > self.max_damage
        return message["role"] in ROLES and bool(message["content"].strip()) and not damaged


def _around(hit: Match, clean: list[bool], context: int) -> Window | None:
    """The least exchange that holds a hit, widened while the turns are clean.

    Whether there is one never depends on the context, so a wider context cannot lose a hit.
    """
    start = hit["turn"]
    last = hit.get("last_turn", start)
    if not all(clean[start : last + 1]):
        return None
    first, end = start, last + 1
    if end - start < 2:
        if clean[end : end + 1] == [True]:
            end += 1
        elif hit["kind"] == "topic" and start and clean[start - 1]:
            start -= 1
        else:
            return None
    while start > max(first - context, 0) and clean[start - 1]:
        start -= 1
    while end < min(last + 1 + context, len(clean)) and clean[end]:
        end += 1
    return Window(start, end, [hit])


def _merged(windows: list[Window]) -> list[Window]:
    merged: list[Window] = []
    for window in sorted(windows, key=lambda window: window.start):
        if merged and window.start < merged[-1].end:
            merged[-1].end = max(merged[-1].end, window.end)
            merged[-1].hits += window.hits
        else:
            merged.append(window)
    return merged


def _cut(row: Row, window: Window) -> tuple[Row, list[Match]]:
    """The window as a row, and its hits. Whoever says its first intent, or else speaks first, is the user."""
    messages = row["messages"]
    system = [message for message in messages[:1] if message["role"] == "system"]
    asker = min((hit["turn"] for hit in window.hits if hit["kind"] == "intent"), default=window.start)
    swap = messages[asker]["role"] == "assistant" and not has_fixed_roles(row)
    role = dict(zip(ROLES, reversed(ROLES) if swap else ROLES, strict=True))
    kept = [message | {"role": role[message["role"]]} for message in messages[window.start : window.end]]
    shift = len(system) - window.start
    hits = [moved(h, h["turn"] + shift, h.get("last_turn", 0) + shift, role[h["role"]]) for h in window.hits]
    name = f"{row['id']}:{window.start}-{window.end - 1}"
    return row | {"id": name, "messages": system + kept}, hits
