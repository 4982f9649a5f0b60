"""What a model has already read, kept so that each turn of a conversation costs only its new tokens."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer

from rejoinder.formats.limits import MB

MOST_BYTES = 2048 * MB
SPARE_TOKENS = 64


class RoomyLayer(DynamicLayer):  # type: ignore[no-untyped-call]
    """The stock layer copies itself for every token, which on a CPU is nearly half the cost of a reply."""

    _given: Any = None

    def update(self, keys: Any, values: Any, *_: Any, **__: Any) -> tuple[Any, Any]:  # type: ignore[override]
        if not self.is_initialized:
            self.lazy_initialization(keys, values)
        start = self.get_seq_length()
        end = start + keys.shape[2]
        if self.keys is not self._given or end > self._rooms[0].shape[2]:  # rows have left, or it is full
            self._rooms: list[Any] = [
                new.new_empty(*new.shape[:2], end + SPARE_TOKENS, new.shape[3]) for new in (keys, values)
            ]
            if start:
                self._rooms[0][:, :, :start], self._rooms[1][:, :, :start] = self.keys, self.values
        self._rooms[0][:, :, start:end], self._rooms[1][:, :, start:end] = keys, values
        self.keys, self.values = (room[:, :, :end] for room in self._rooms)
        self._given = self.keys
        return self.keys, self.values


@dataclass(eq=False)
class _Reading:
    tokens: Any
    prompt: int  # how many of them were the prompt
    layers: list[tuple[torch.Tensor, torch.Tensor]]  # keys and values, each as heads by tokens by width

    def __post_init__(self) -> None:
        self.size = sum(keys.nbytes + values.nbytes for keys, values in self.layers)

    def shared_with(self, tokens: Any) -> int:
        most = min(len(self.tokens), len(tokens))
        return int(np.append(self.tokens[:most] != tokens[:most], True).argmax())


class PromptMemory:
    """The keys and values of recent conversations. Models with other kinds of layer go without."""

    def __init__(self, model: Any) -> None:
        self.device, kinds = model.device, [type(layer) for layer in DynamicCache(config=model.config).layers]
        self.depth = len(kinds) if set(kinds) == {DynamicLayer} else 0
        self.readings: list[_Reading] = []

    def recall(self, prompts: list[list[int]]) -> tuple[Any, list[int]]:
        """A cache for a batch, padded on the right, and how many tokens of each prompt it holds."""
        if not self.depth:
            return None, [0] * len(prompts)
        # The last token is always read, since it gives the logits.
        found = [self._nearest(np.array(prompt[:-1])) for prompt in prompts]
        cache: Any = DynamicCache()
        cache.layers = [RoomyLayer() for _ in range(self.depth)]  # type: ignore[no-untyped-call]
        if self.readings:
            for depth, layer in enumerate(cache.layers):
                past = [[half[:, :count] for half in reading.layers[depth]] for count, reading in found]
                layer.update(*(_batched(halves).to(self.device) for halves in zip(*past, strict=True)))
        # A conversation that has moved on will not be asked for again as it was.
        outgrown = [reading for count, reading in found if reading and count >= reading.prompt]
        self.readings = [reading for reading in self.readings if reading not in outgrown]
        return cache, [count for count, _ in found]

    def keep(self, prompt: list[int], said: list[int], cache: Any, row: int, seen: torch.Tensor) -> None:
        """`seen` marks the places in that row of the cache that are not padding."""
        if self.depth:
            layers = [(one.keys[row][:, seen].cpu(), one.values[row][:, seen].cpu()) for one in cache.layers]
            self.readings.append(_Reading(np.array(prompt + said), len(prompt), layers))
            while sum(reading.size for reading in self.readings) > MOST_BYTES:
                del self.readings[0]

    def _nearest(self, tokens: Any) -> tuple[int, Any]:
        shared = ((reading.shared_with(tokens), reading) for reading in self.readings)
        return max(shared, key=lambda pair: pair[0], default=(0, None))


def _batched(rows: tuple[torch.Tensor, ...]) -> torch.Tensor:
    padded = torch.nn.utils.rnn.pad_sequence([row.transpose(0, 1) for row in rows], batch_first=True)
    return padded.transpose(1, 2)
