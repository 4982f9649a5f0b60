"""Read an application's export by the JMESPath expressions that describe it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from rejoinder.formats.chats.branches import path_to
from rejoinder.formats.chats.chat_messages import as_messages, plain_text
from rejoinder.formats.chats.rendered import transcript, under_names
from rejoinder.formats.limits import NothingSaid, Omissions, Unreadable
from rejoinder.rows.records import Json

PICTURE = "[picture]"


@dataclass(frozen=True)
class AppExport:
    """Where an application keeps each part of a chat. Only the first four attributes are needed."""

    name: str
    note: str  # for the manual
    keys: str  # a chat has all of these; `messages.x` is a key of its first message
    messages: str  # a list, or else the whole chat as one text
    within: str = ""  # the chats, in a file that holds them in one object
    # Of a message: `role` or `name` or both, and `content`. In a tree, `id` and `parent`.
    # `voice` tells speakers apart where they have no names.
    each: Mapping[str, str] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)  # what is no turn, and its test
    last: str = "`null`"  # the id of the message that ends the chosen branch
    system: str = "`null`"
    labels: Mapping[str, str] = field(default_factory=dict)  # in a text: each role's names
    tags: Mapping[str, str] = field(default_factory=dict)
    joins: str = ""  # what goes between one speaker's messages, if they are parts of one turn
    mend: Callable[[str], str] = str

    def chats(self, value: Json) -> list[Any] | None:
        """The chats in a whole export, if that is what this is."""
        if not self.within or self.within.partition(".")[0] not in value:
            return None
        found = _search(self.within, value)
        chats = found if isinstance(found, list) else [found]
        wanted = {key.partition(".")[0] for key in self.keys.split()}
        return chats if chats and isinstance(chats[0], dict) and wanted <= chats[0].keys() else None

    def read(self, chat: Json, omitted: Omissions) -> Json | None:
        """A row with `messages` and tags, or None if the chat is not this application's after all."""
        found = _search(self.messages, chat)
        if not isinstance(found, list | str):
            return None
        saved = self._in_text(found, chat) if isinstance(found, str) else self._listed(found, chat, omitted)
        if not saved:
            raise NothingSaid("the chat has no messages with words in them")
        messages = [m for m in self._joined(as_messages(saved, omitted)) if m["content"].strip()] or None
        if not messages:
            raise NothingSaid("the chat holds nothing but reasoning")
        if system := plain_text(_search(self.system, chat)).strip():
            messages.insert(0, {"role": "system", "content": system})
        tags = {tag: _search(path, chat) for tag, path in self.tags.items()}
        return {"messages": messages} | {tag: value for tag, value in tags.items() if value not in (None, "")}

    def _in_text(self, text: str, chat: Json) -> list[Json]:
        names = {role: str(_search(path, chat) or "") for role, path in self.labels.items()}
        roles = {name: role for role, some in names.items() for name in some.split("||$||") if name}
        return transcript(text, preamble=True) or (under_names(text, roles) if roles else [])

    def _listed(self, found: list[Any], chat: Json, omitted: Omissions) -> list[Json]:
        nodes = [{key: _search(path, one) for key, path in self.each.items()} | {"": one} for one in found]
        kept = []
        for node in path_to(_search(self.last, chat), nodes, omitted):
            parts = node["content"] if isinstance(node["content"], list) else []
            node["content"] = self.mend(plain_text(node["content"]))
            if node.get("role") == "user" and not node["content"] and any(map(_is_picture, parts)):
                node["content"] = PICTURE  # or the replies on each side of it would become one
            if what := next((what for what, test in self.left_out.items() if _search(test, node[""])), None):
                omitted[what] += 1
            elif node["content"].strip():
                kept.append(node)
            elif node.get("role") not in (None, "system") or node.get("name"):
                omitted["messages without words"] += 1
        if len({str(node.get("name")) for node in kept}) > 1 and all(
            n.get("role") == "assistant" for n in kept
        ):
            return [node | {"role": None} for node in kept]  # people who play through a bot
        voices = list(dict.fromkeys(str(node["voice"]) for node in kept if node.get("voice")))
        for node in kept:
            if len(voices) > 1 and node.get("voice") and not node.get("name"):
                node["name"] = f"Character {voices.index(str(node['voice'])) + 1}"
        return kept

    def _joined(self, messages: list[Json]) -> list[Json]:
        turns: list[Json] = []
        for message in messages:
            if (
                self.joins
                and turns
                and all(turns[-1].get(key) == message.get(key) for key in ("role", "name"))
            ):
                turns[-1]["content"] = self.joins.join(
                    filter(None, (turns[-1]["content"], message["content"]))
                )
            else:
                turns.append(message)
        return turns


def _is_picture(part: Any) -> bool:
    return isinstance(part, dict) and "image" in str(part.get("content_type") or part.get("type"))


def _search(path: str, value: Any) -> Any:
    try:
        return _compiled(path).search(value)
    except (ValueError, TypeError) as error:
        raise Unreadable(f"a part of the export has an unexpected type ({str(error)[:120]})") from None


@cache
def _compiled(path: str) -> Any:
    import jmespath

    return jmespath.compile(path)
