"""What a model has already read, kept so that each turn of a conversation costs only its new tokens."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import psutil
import torch
from torch.nn.functional import pad
from transformers import AttentionInterface, AttentionMaskInterface, Cache, DynamicCache, DynamicLayer
from transformers.masking_utils import ALL_MASK_ATTENTION_FUNCTIONS
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

MOST_BYTES = psutil.virtual_memory().total // 4
ROOM = 32  # tokens by which a layer grows
NAME, PLAIN_ATTENTION = "rejoinder", ("llama", "mistral", "qwen2", "qwen3")


def speed_up_attention(model: Any) -> None:
    """On a CPU, two plain products attend from one new token in half the time of the fused kernel."""
    if model.device.type == "cpu" and model.config.model_type in PLAIN_ATTENTION:
        AttentionInterface.register(NAME, _attend)
        AttentionMaskInterface.register(NAME, ALL_MASK_ATTENTION_FUNCTIONS["sdpa"])
        model.set_attn_implementation(NAME)


def _attend(module: Any, query: Any, keys: Any, values: Any, mask: Any, **options: Any) -> Any:
    rows, heads, length, width = query.shape
    if length > 1:
        return ALL_ATTENTION_FUNCTIONS["sdpa"](module, query, keys, values, mask, **options)
    # The heads that share their keys are taken together, so that those are read once.
    scores = (query.reshape(rows, keys.shape[1], -1, width) @ keys.mT).float() * options["scaling"]
    scores = scores if mask is None else scores.masked_fill(~mask, -torch.inf)
    return (scores.softmax(dim=-1).to(values.dtype) @ values).reshape(rows, 1, heads, width), None


class _RoomyLayer(DynamicLayer):  # type: ignore[no-untyped-call]
    """Has room for the next tokens. The library's layer copies all that it holds for each new one."""

    keys: Any
    values: Any
    used = 0

    def update(self, key_states: Any, value_states: Any, *_: Any, **__: Any) -> tuple[Any, Any]:
        if not self.is_initialized:
            self.lazy_initialization(key_states, value_states)
            self.keys, self.values = key_states[:, :, :0], value_states[:, :, :0]
        new = slice(self.used, self.used + key_states.shape[2])
        if lacking := self.get_mask_sizes(key_states.shape[2])[0] - self.keys.shape[2]:
            self.keys, self.values = (pad(half, (0, 0, 0, lacking)) for half in (self.keys, self.values))
        self.keys[:, :, new], self.values[:, :, new], self.used = key_states, value_states, new.stop
        return self.keys, self.values

    def get_seq_length(self) -> int:
        return self.used

    def get_mask_sizes(self, query_length: int) -> tuple[int, int]:
        return math.ceil((self.used + query_length) / ROOM) * ROOM, 0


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
    """The keys and values of recent conversations.

    Models with other kinds of layer go without, as do those that are spread over several devices.
    """

    def __init__(self, model: Any) -> None:
        self.device, kinds = model.device, [type(layer) for layer in DynamicCache(config=model.config).layers]
        whole = all(weights.device == self.device for weights in model.parameters())
        self.depth = len(kinds) if whole and set(kinds) == {DynamicLayer} else 0
        self.readings: list[_Reading] = []

    def recall(self, prompts: list[list[int]]) -> tuple[Any, list[int]]:
        """A cache for a batch, padded on the right, and how many tokens of each prompt it holds."""
        if not self.depth:
            return None, [0] * len(prompts)
        # The last token is always read, since it gives the logits.
        found = [self._nearest(np.array(prompt[:-1])) for prompt in prompts]
        cache: Any = Cache([_RoomyLayer() for _ in range(self.depth)])  # type: ignore[no-untyped-call]
        if self.readings:
            for depth in range(self.depth):
                past = [[half[:, :count] for half in reading.layers[depth]] for count, reading in found]
                cache.update(*(_batched(half).to(self.device) for half in zip(*past, strict=True)), depth)
        # A conversation that has moved on will not be asked for again as it was.
        outgrown = [reading for count, reading in found if reading and count >= reading.prompt]
        self.readings = [reading for reading in self.readings if reading not in outgrown]
        return cache, [count for count, _ in found]

    def unread(self, prompt: list[int]) -> int:
        return len(prompt) - self._nearest(np.array(prompt))[0]

    def keep(self, prompt: list[int], said: list[int], cache: Any, row: int, seen: torch.Tensor) -> None:
        """`seen` marks the places in that row of the cache that are not padding."""
        if self.depth:
            held = seen.nonzero().flatten()
            layers = [(one.keys[row][:, held].cpu(), one.values[row][:, held].cpu()) for one in cache.layers]
            self.readings.append(_Reading(np.array(prompt + said), len(prompt), layers))
            while sum(reading.size for reading in self.readings) > MOST_BYTES:
                del self.readings[0]

    def _nearest(self, tokens: Any) -> tuple[int, Any]:
        shared = ((reading.shared_with(tokens), reading) for reading in self.readings)
        return max(shared, key=lambda pair: pair[0], default=(0, None))


def _batched(rows: tuple[torch.Tensor, ...]) -> torch.Tensor:
    padded = torch.nn.utils.rnn.pad_sequence([row.transpose(0, 1) for row in rows], batch_first=True)
    return padded.transpose(1, 2)
