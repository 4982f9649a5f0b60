"""How each trainer wants a row, and a preference pair, written."""

from collections.abc import Callable
from dataclasses import dataclass

from rejoinder.rows.records import Json, Message

Dialogue = list[Message]  # only those whose `train` is on are learnt from

SHAREGPT_NAMES = {"system": "system", "user": "human", "assistant": "gpt"}


@dataclass(frozen=True)
class Layout:
    row: Callable[[Dialogue], Json]
    pair: Callable[[Dialogue, Message], Json]  # a dialogue that ends in the chosen turn, and the rejected one
    strict: bool = True  # whether roles must alternate, starting with the user
    marks_turns: bool = True  # whether a trainer can be told which turns to learn


def _message(turn: Message) -> Json:
    return {"role": turn["role"], "content": turn["content"]}


def _messages(turns: Dialogue) -> list[Json]:
    return list(map(_message, turns))


def _trl_row(turns: Dialogue) -> Json:
    return {"prompt": _messages(turns[:-1]), "completion": _messages(turns[-1:])}


def _trl_pair(turns: Dialogue, rejected: Message) -> Json:
    return {"prompt": _messages(turns[:-1]), "chosen": _messages(turns[-1:]), "rejected": [rejected]}


def _axolotl_row(turns: Dialogue) -> Json:
    return {"messages": [_message(turn) | {"train": turn.get("train", False)} for turn in turns]}


def _plain_row(turns: Dialogue) -> Json:
    return {"messages": _messages(turns)}


def _plain_pair(turns: Dialogue, rejected: Message) -> Json:
    return {"messages": _messages(turns[:-1]), "chosen": _message(turns[-1]), "rejected": rejected}


def _openai_row(turns: Dialogue) -> Json:
    weighted = [
        _message(turn) | ({"weight": int(turn["train"])} if turn["role"] == "assistant" else {})
        for turn in turns
    ]
    return {"messages": weighted}


def _openai_pair(turns: Dialogue, rejected: Message) -> Json:
    return {
        "input": {"messages": _messages(turns[:-1])},
        "preferred_output": _messages(turns[-1:]),
        "non_preferred_output": [rejected],
    }


def _sharegpt(turn: Message) -> Json:
    return {"from": SHAREGPT_NAMES[turn["role"]], "value": turn["content"]}


def _sharegpt_row(turns: Dialogue) -> Json:
    return {"conversations": list(map(_sharegpt, turns))}


def _sharegpt_pair(turns: Dialogue, rejected: Message) -> Json:
    return _sharegpt_row(turns[:-1]) | {"chosen": _sharegpt(turns[-1]), "rejected": _sharegpt(rejected)}


LAYOUTS = {
    "trl": Layout(_trl_row, _trl_pair),
    "axolotl": Layout(_axolotl_row, _plain_pair),
    "llama-factory": Layout(_plain_row, _plain_pair),
    "openai": Layout(_openai_row, _openai_pair, strict=False),
    "sharegpt": Layout(_sharegpt_row, _sharegpt_pair, strict=False, marks_turns=False),
}
