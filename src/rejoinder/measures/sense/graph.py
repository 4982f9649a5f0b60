"""The layers of a BERT model as an ONNX graph, built from its published weights.

Building it here, and not fetching an exported one, lets our own small changes be added to the weights first.
"""

import runpy
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejoinder.rows.records import Json

Floats = NDArray[np.float32]
RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's fused operators
TYPES = {"float32": 1, "int8": 3}  # as ONNX numbers them
LARGEST = 63  # with an eighth bit, sums overflow on processors that lack VNNI


def bert_layers(weights: Mapping[str, Floats], config: Json, quantised: bool) -> bytes:
    """A graph from summed `embeddings` to final `states`. It has no mask, so nothing may be padded."""
    graph = _Graph(weights, config["layer_norm_eps"], quantised)
    states = graph.normalised("embeddings", "embeddings")
    for layer in (f"encoder.layer.{n}" for n in range(config["num_hidden_layers"])):
        views = [graph.dense(states, f"{layer}.attention.self.{view}") for view in ("query", "key", "value")]
        heard = graph.add("MultiHeadAttention", views, num_heads=config["num_attention_heads"])
        states = graph.output(heard, states, f"{layer}.attention.output")
        wide = graph.add("Gelu", [graph.dense(states, f"{layer}.intermediate.dense")])
        states = graph.output(wide, states, f"{layer}.output")
    shape = {"dim": [{"dim_param": "texts"}, {"dim_param": "tokens"}, {"dim_value": config["hidden_size"]}]}
    kind = {"tensor_type": {"elem_type": TYPES["float32"], "shape": shape}}
    ends = {"input": [{"name": "embeddings", "type": kind}], "output": [{"name": states, "type": kind}]}
    model = _model_class()(
        graph={"name": "bert", "node": graph.nodes, "initializer": graph.constants, **ends},
        opset_import=[{"domain": "", "version": 17}, {"domain": RUNTIME, "version": 1}],
        ir_version=8,
    )
    return bytes(model.SerializeToString())


@cache
def _model_class() -> Any:
    """ONNX's schema alone. Importing the whole package takes longer than all the rest of a small run."""
    package = find_spec("onnx")
    assert package and package.origin
    return runpy.run_path(str(Path(package.origin).with_name("onnx_ml_pb2.py")))["ModelProto"]


class _Graph:
    def __init__(self, weights: Mapping[str, Floats], epsilon: float, quantised: bool) -> None:
        self.weights, self.epsilon, self.quantised = weights, epsilon, quantised
        self.nodes: list[Json] = []
        self.constants: list[Json] = []

    def add(self, operator: str, inputs: list[str], domain: str = RUNTIME, **attributes: float) -> str:
        given = [
            {"name": name}
            | ({"type": "INT", "i": value} if isinstance(value, int) else {"type": "FLOAT", "f": value})
            for name, value in attributes.items()
        ]
        ends = {"input": inputs, "output": [name := f"n{len(self.nodes)}"]}
        self.nodes.append({"op_type": operator, "domain": domain, "attribute": given, **ends})
        return name

    def constant(self, value: NDArray[Any]) -> str:
        content = {"dims": value.shape, "data_type": TYPES[value.dtype.name], "raw_data": value.tobytes()}
        self.constants.append({"name": (name := f"c{len(self.constants)}"), **content})
        return name

    def normalised(self, given: str, name: str) -> str:
        own = [self.constant(self.weights[f"{name}.LayerNorm.{part}"]) for part in ("weight", "bias")]
        return self.add("LayerNormalization", [given, *own], "", epsilon=self.epsilon)

    def dense(self, given: str, name: str) -> str:
        weight, bias = self.weights[f"{name}.weight"].T, self.constant(self.weights[f"{name}.bias"])
        if not self.quantised:
            return self.add("Add", [self.add("MatMul", [given, self.constant(weight)], ""), bias], "")
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-12) / LARGEST
        whole = np.rint(weight / scale).astype(np.int8)
        return self.add("DynamicQuantizeMatMul", [given, *map(self.constant, (whole, scale)), "", bias])

    def output(self, given: str, residue: str, name: str) -> str:
        return self.normalised(self.add("Add", [self.dense(given, f"{name}.dense"), residue], ""), name)
