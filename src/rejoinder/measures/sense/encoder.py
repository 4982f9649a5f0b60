"""Run a small BERT model in ONNX Runtime, with low-rank changes of our own added to its weights."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rejoinder.formats.tokenizer import Numbering
from rejoinder.measures.sense.graph import Floats, bert_layers
from rejoinder.measures.sense.published import WEIGHTS

R = TypeVar("R")
GPU, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
GPU_BATCH = 256
LETTERS_PER_TOKEN = 12  # seldom passed, so text beyond this need not be tokenised


class Tokens(NamedTuple):
    """What the encoder reads, special tokens included."""

    ids: list[int]
    second: int | None = None  # where the second text of a pair starts


def session_of(weights: Mapping[str, Floats], folder: Path, on_gpu: bool = False) -> Any:
    """The layers of the model in `folder`, with these weights, ready to run."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Beyond this level it fuses each sum with its normalisation, which is several times slower.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    graph = bert_layers(weights, json.loads((folder / "config.json").read_bytes()), not on_gpu)
    return onnxruntime.InferenceSession(graph, options, [GPU, CPU] if on_gpu else [CPU])


class Bert:
    """On a processor it works in 8-bit integers, whose scale is set by all that is read at once.

    So each text is read alone, which wastes nothing on padding and makes no result depend on another text.
    Threads take different texts. On a GPU it works in floats, on batches of texts of one length.
    """

    def __init__(self, folder: Path, adapter: Mapping[str, Floats] | None = None) -> None:
        """An adapter's `NAME.lora_B @ NAME.lora_A` is added to `NAME.weight`. Other weights replace."""
        import onnxruntime
        from safetensors.numpy import load_file

        numbering = Numbering(folder / "tokenizer.json")
        self.ids, self.opens, self.parts = (
            numbering.ids,
            numbering.specials["[CLS]"],
            numbering.specials["[SEP]"],
        )

        saved = {name.removeprefix("bert."): value for name, value in load_file(folder / WEIGHTS).items()}
        weights = _merged(saved, adapter or {})
        self._words, self._places, self._sides = (
            weights[f"embeddings.{kind}_embeddings.weight"] for kind in ("word", "position", "token_type")
        )
        self._on_gpu = GPU in onnxruntime.get_available_providers()
        self._session = session_of(weights, folder, self._on_gpu)

    def start_of(self, text: str, most: int) -> list[int]:
        return self.ids(text[: most * LETTERS_PER_TOKEN])[:most]

    def end_of(self, text: str, most: int) -> list[int]:
        return self.ids(text[-most * LETTERS_PER_TOKEN :])[-most:]

    def one(self, ids: list[int]) -> Tokens:
        return Tokens([self.opens, *ids, self.parts])

    def pair(self, first: list[int], second: list[int]) -> Tokens:
        return Tokens([self.opens, *first, self.parts, *second, self.parts], len(first) + 2)

    def read(self, texts: Sequence[Tokens], head: Callable[[Floats, Tokens], R]) -> list[R]:
        """What `head` makes of each text's final states, which have a row for each token."""

        def run(batch: list[int]) -> list[tuple[int, R]]:
            given = np.stack([self._embedded(texts[n]) for n in batch])
            (states,) = self._session.run(None, {"embeddings": given})
            return [(n, head(own, texts[n])) for n, own in zip(batch, states, strict=True)]

        by_length, size = defaultdict(list), GPU_BATCH if self._on_gpu else 1
        for n, text in enumerate(texts):
            by_length[len(text.ids)].append(n)
        batches = [alike[at : at + size] for alike in by_length.values() for at in range(0, len(alike), size)]
        with ThreadPoolExecutor(threads := _threads()) as pool:
            shared = threads > 1 and len(batches) > 1
            made = dict(one for some in (pool.map if shared else map)(run, batches) for one in some)
        return [made[n] for n in range(len(texts))]

    def _embedded(self, text: Tokens) -> Floats:
        sides = np.arange(len(text.ids)) >= (text.second or len(text.ids))
        summed: Floats = (
            self._words[text.ids] + self._places[: len(text.ids)] + self._sides[sides.astype(int)]
        )
        return summed


def _merged(saved: dict[str, Floats], adapter: Mapping[str, Floats]) -> dict[str, Floats]:
    own = {name: value.astype(np.float32) for name, value in adapter.items()}
    weights = saved | {name: value for name, value in own.items() if name in saved}
    for layer in (name.removesuffix(".lora_A") for name in own if name.endswith(".lora_A")):
        # In doubles, so that the order in which a library adds leaves no trace.
        change = own[f"{layer}.lora_B"].astype(float) @ own[f"{layer}.lora_A"].astype(float)
        weights[f"{layer}.weight"] = weights[f"{layer}.weight"] + change.astype(np.float32)
    return weights


def _threads() -> int:
    """Workers are told to use one, since they fill the cores already."""
    import loky

    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(asked), 1) if asked.isdigit() else int(loky.cpu_count())
