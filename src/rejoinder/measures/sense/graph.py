"""The layers of a BERT model as an ONNX graph, built from its published weights.

Building it here, and not fetching an exported one, lets our own small changes be added to the weights first.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejoinder.rows.records import Json

Floats = NDArray[np.float32]
RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's fused operators
LARGEST = 63  # with an eighth bit, sums overflow on processors that lack VNNI


def bert_layers(weights: Mapping[str, Floats], config: Json, quantised: bool) -> bytes:
    """A graph from summed `embeddings` to final `states`. It has no mask, so nothing may be padded."""
    from onnx import TensorProto, helper

    graph = _Graph(weights, config["layer_norm_eps"], quantised)
    states = graph.normalised("embeddings", "embeddings")
    for layer in (f"encoder.layer.{n}" for n in range(config["num_hidden_layers"])):
        views = [graph.dense(states, f"{layer}.attention.self.{view}") for view in ("query", "key", "value")]
        heard = graph.add("MultiHeadAttention", views, num_heads=config["num_attention_heads"])
        states = graph.output(heard, states, f"{layer}.attention.output")
        wide = graph.add("Gelu", [graph.dense(states, f"{layer}.intermediate.dense")])
        states = graph.output(wide, states, f"{layer}.output")
    shape = ["texts", "tokens", config["hidden_size"]]
    ends = [[helper.make_tensor_value_info(end, TensorProto.FLOAT, shape)] for end in ("embeddings", states)]
    whole = helper.make_graph(graph.nodes, "bert", ends[0], ends[1], graph.constants)
    operators = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)]
    return bytes(helper.make_model(whole, opset_imports=operators, ir_version=8).SerializeToString())


class _Graph:
    def __init__(self, weights: Mapping[str, Floats], epsilon: float, quantised: bool) -> None:
        self.weights, self.epsilon, self.quantised = weights, epsilon, quantised
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, inputs: list[str], domain: str = RUNTIME, **attributes: Any) -> str:
        from onnx.helper import make_node

        self.nodes.append(make_node(operator, inputs, [f"n{len(self.nodes)}"], domain=domain, **attributes))
        return str(self.nodes[-1].output[0])

    def constant(self, value: NDArray[Any]) -> str:
        from onnx.numpy_helper import from_array

        self.constants.append(from_array(value, f"c{len(self.constants)}"))
        return str(self.constants[-1].name)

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
