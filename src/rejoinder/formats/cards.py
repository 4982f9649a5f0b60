"""Character cards, versions 1 to 3, as JSON or inside a PNG."""

import base64
import io
import json
import random
import re
import zlib
from dataclasses import asdict, dataclass, fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rejoinder.errors import RejoinderError
from rejoinder.formats.prose import read_text

if TYPE_CHECKING:
    from PIL.Image import Image

CHARACTER = re.compile(r"\{\{char\}\}|<BOT>|<CHAR>", re.IGNORECASE)
USER = re.compile(r"\{\{(?:user|random_user_\d+)\}\}|<USER>", re.IGNORECASE)
MACRO = re.compile(
    r"\{\{(//|(?:random|pick|roll|reverse|comment|hidden_key)[: ]):?([^{}]*)\}\}", re.IGNORECASE
)
DICE = re.compile(r"\s*(?:(\d{0,2})d)?(\d{1,6})\s*([+-]\d{1,6})?\s*", re.IGNORECASE)
EXAMPLE_BREAK = re.compile("<START>|END_OF_DIALOG", re.IGNORECASE)
MOST_NESTED = 8
ACTIVE = re.compile(r"\{(?=\{)|<(?=(?:BOT|CHAR|USER|START)>)|END_(?=OF_DIALOG)", re.IGNORECASE)
ONLY_IN_V3 = ("nickname", "group_only_greetings")


def inert(text: str) -> str:
    """The text with a space in whatever a front end would take for a macro."""
    return ACTIVE.sub(r"\g<0> ", text)


def fill_names(text: str, character: str, user: str = "User") -> str:
    """The text as a front end would send it. What a macro leaves to chance is the same for the same text."""
    text = USER.sub(lambda _: user, CHARACTER.sub(lambda _: character, text))
    for _ in range(MOST_NESTED if "{{" in text else 0):
        text = MACRO.sub(partial(_expanded, zlib.crc32(text.encode(errors="replace"))), text)
    return text


def _expanded(seed: int, macro: re.Match[str]) -> str:
    name, argument, luck = macro[1].lower().rstrip(": "), macro[2], random.Random(seed + macro.start())
    if name in ("random", "pick"):
        options = argument.split("::") if "::" in argument else re.split(r"(?<!\\),", argument)
        return luck.choice(options).replace("\\,", ",").strip()
    if name == "roll" and (dice := DICE.fullmatch(argument)):
        rolls = (luck.randint(1, max(int(dice[2]), 1)) for _ in range(int(dice[1] or 1)))
        return str(sum(rolls) + int(dice[3] or 0))
    return argument[::-1] if name == "reverse" else ""


@dataclass(frozen=True)
class Card:
    name: str
    nickname: str = ""
    system_prompt: str = ""
    description: str = ""
    personality: str = ""
    scenario: str = ""
    mes_example: str = ""
    first_mes: str = ""
    tags: tuple[str, ...] = ()
    alternate_greetings: tuple[str, ...] = ()
    creator_notes: str = ""

    def system_message(self, user: str = "User") -> str:
        examples = EXAMPLE_BREAK.sub("", self.mes_example).strip()
        parts = [
            self.system_prompt.replace("{{original}}", "").strip() or f"You are {self.name}.",
            self.description,
            self.personality and f"Personality: {self.personality}",
            self.scenario and f"Scenario: {self.scenario}",
            examples and f"Example dialogue:\n{examples}",
        ]
        return self._fill("\n\n".join(part.strip() for part in parts if part.strip()), user)

    def greeting(self, user: str = "User") -> str:
        return self._fill(self.first_mes, user)

    def _fill(self, text: str, user: str) -> str:
        return fill_names(text.replace("\r\n", "\n"), self.nickname or self.name, user)


def is_card(value: Any) -> bool:
    return isinstance(value, dict) and (
        str(value.get("spec")).startswith("chara_card") or ("name" in value and "first_mes" in value)
    )


def read_card(path: Path) -> Card:
    try:
        saved = json.loads(_embedded(path) if path.suffix.lower() == ".png" else read_text(path))
        data = saved.get("data") or saved
        if not data["name"]:
            raise KeyError("name")
        texts = {field.name: str(data.get(field.name) or "") for field in fields(Card) if field.type is str}
        return Card(
            **texts, tags=_texts(data, "tags"), alternate_greetings=_texts(data, "alternate_greetings")
        )
    except json.JSONDecodeError as error:
        raise RejoinderError(f"{path} is not valid JSON: {error}. Mend it, or export it again.") from None
    except (ValueError, LookupError, AttributeError, TypeError, RecursionError):
        raise RejoinderError(
            f"{path} is not a character card with a name. Export the card again, as JSON or PNG: "
            "editing or uploading a picture often strips the card from it."
        ) from None


def _texts(data: dict[str, Any], name: str) -> tuple[str, ...]:
    listed = data.get(name) or []
    return tuple(map(str, listed if isinstance(listed, list) else [listed]))


def _embedded(path: Path) -> bytes:
    from PIL import PngImagePlugin  # slow to import, and most runs never need it

    try:
        with PngImagePlugin.PngImageFile(path) as picture:
            return base64.b64decode(picture.text.get("ccv3") or picture.text["chara"])
    except SyntaxError as error:  # Pillow's word for "not a PNG"
        raise ValueError from error


def card_json(card: Card, version: int = 3) -> bytes:
    """With every field that the specification of version 2 or 3 requires."""
    data = asdict(card) | dict.fromkeys(("post_history_instructions", "creator", "character_version"), "")
    data |= {"extensions": {}, "group_only_greetings": []}
    for name in ONLY_IN_V3 if version < 3 else [] if card.nickname else ["nickname"]:
        del data[name]
    saved = {"spec": f"chara_card_v{version}", "spec_version": f"{version}.0", "data": data}
    return json.dumps(saved, ensure_ascii=False, indent=2).encode(errors="replace") + b"\n"


def card_png(card: Card, picture: "Image") -> bytes:
    """The picture with both versions of the card in it, since older front ends read only the second."""
    from PIL import PngImagePlugin

    chunks, out = PngImagePlugin.PngInfo(), io.BytesIO()
    for keyword, version in (("chara", 2), ("ccv3", 3)):
        chunks.add_text(keyword, base64.b64encode(card_json(card, version)).decode())
    picture.save(out, "PNG", pnginfo=chunks)
    return out.getvalue()
