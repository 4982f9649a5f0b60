"""How each trainer wants a row, and a preference pair, written."""

from collections.abc import Callable
from dataclasses import dataclass

from rejoinder.exporting.dialogue import Dialogue, Turn
from rejoinder.records import Row

SHAREGPT_NAMES = {"system": "system", "user": "human", "assistant": "gpt"}


@dataclass(frozen=True)
class Layout:
    row: Callable[[Dialogue], Row]
    pair: Callable[[Dialogue, Turn], Row]  # a dialogue that ends in the chosen turn, and the rejected one
    strict: bool = True  # whether roles must alternate, starting with the user
    marks_turns: bool = True  # whether a trainer can be told which turns to learn


def _messages(turns: Dialogue) -> list[Row]:
    return [turn.message for turn in turns]


def _trl_row(turns: Dialogue) -> Row:
    return {"prompt": _messages(turns[:-1]), "completion": [turns[-1].message]}


def _trl_pair(turns: Dialogue, rejected: Turn) -> Row:
    return {"prompt": _messages(turns[:-1]), "chosen": [turns[-1].message], "rejected": [rejected.message]}


def _axolotl_row(turns: Dialogue) -> Row:
    return {"messages": [turn.message | {"train": turn.train} for turn in turns]}


def _plain_row(turns: Dialogue) -> Row:
    return {"messages": _messages(turns)}


def _plain_pair(turns: Dialogue, rejected: Turn) -> Row:
    return {"messages": _messages(turns[:-1]), "chosen": turns[-1].message, "rejected": rejected.message}


def _openai_row(turns: Dialogue) -> Row:
    weighted = [t.message | ({"weight": int(t.train)} if t.role == "assistant" else {}) for t in turns]
    return {"messages": weighted}


def _openai_pair(turns: Dialogue, rejected: Turn) -> Row:
    return {
        "input": {"messages": _messages(turns[:-1])},
        "preferred_output": [turns[-1].message],
        "non_preferred_output": [rejected.message],
    }


def _sharegpt(turn: Turn) -> Row:
    return {"from": SHAREGPT_NAMES[turn.role], "value": turn.content}


def _sharegpt_row(turns: Dialogue) -> Row:
    return {"conversations": list(map(_sharegpt, turns))}


def _sharegpt_pair(turns: Dialogue, rejected: Turn) -> Row:
    return _sharegpt_row(turns[:-1]) | {"chosen": _sharegpt(turns[-1]), "rejected": _sharegpt(rejected)}


LAYOUTS = {
    "trl": Layout(_trl_row, _trl_pair),
    "axolotl": Layout(_axolotl_row, _plain_pair),
    "llama-factory": Layout(_plain_row, _plain_pair),
    "openai": Layout(_openai_row, _openai_pair, strict=False),
    "sharegpt": Layout(_sharegpt_row, _sharegpt_pair, strict=False, marks_turns=False),
}
