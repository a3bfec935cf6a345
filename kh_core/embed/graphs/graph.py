"""An ONNX graph under construction, whose layers take their weights by name from a safetensors file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 (it teaches NumPy bfloat16)
import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

INPUTS = ("input_ids", "token_type_ids", "position_ids")

Value = str
"""The name of a tensor in the graph."""

_BLOCK = 128
_ROWS_AT_ONCE = 8192
# A checkpoint that was saved with a head has its encoder under one of these.
_BODIES = ("bert.", "roberta.", "distilbert.", "mpnet.", "model.")
_OLD_NAMES = {".gamma": ".weight", ".beta": ".bias"}


class Graph:
    """It reads one text at a time, so there is no padding to mask. States have the shape [1, tokens, width]."""

    def __init__(self) -> None:
        self._model = helper.make_model(
            helper.make_graph([], "encoder", [], []),
            opset_imports=[helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)],
            ir_version=11,
        )
        self._graph = self._model.graph
        self._graph.input.extend(helper.make_tensor_value_info(name, TensorProto.INT64, [1, "n"]) for name in INPUTS)
        self._weights: dict[str, Any] = {}

    def read(self, file: Path, under: str = "") -> None:
        """Makes a file's weights known to the layers. None is loaded until it is used."""
        opened: Any = safe_open(file, "numpy")
        for stored in opened.keys():  # noqa: SIM118 (it cannot be iterated)
            name = next((stored.removeprefix(body) for body in _BODIES if stored.startswith(body)), stored)
            for old, new in _OLD_NAMES.items():
                name = name.replace(old, new)
            self._weights[under + name] = opened.get_slice(stored)

    def has(self, name: str) -> bool:
        return name in self._weights

    def weight(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._weights[name][:], np.float32)

    def finish(self, output: Value, name: str) -> bytes:
        self._graph.node.append(helper.make_node("Identity", [output], [name]))
        self._graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
        serialised: bytes = self._model.SerializeToString()
        return serialised

    def node(self, operator: str, *inputs: Value | NDArray[Any] | np.generic, **attributes: Any) -> Value:
        """Adds an operator. An input that is an array becomes a constant."""
        names = [given if isinstance(given, str) else self._constant(np.asarray(given)) for given in inputs]
        output = f"value{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, array: NDArray[Any]) -> Value:
        name = f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def lookup(self, name: str, ids: Value) -> Value:
        return self.node("Gather", self.weight(f"{name}.weight"), ids)

    def tokens(self, name: str) -> Value:
        """Looks the text's tokens up. The table is most of a multilingual model, so it is kept in 8 bits."""
        table = self._weights[f"{name}.weight"]
        rows = table.get_shape()[0]
        parts = [
            _quantised(np.asarray(table[start : min(start + _ROWS_AT_ONCE, rows)], np.float32))
            for start in range(0, rows, _ROWS_AT_ONCE)
        ]
        codes, scales = (self.node("Gather", np.concatenate(half), "input_ids") for half in zip(*parts, strict=True))
        return self.node("Mul", self.node("Cast", codes, to=TensorProto.FLOAT), scales)

    def linear(self, name: str, states: Value) -> Value:
        return self.split_linear(name, states, 1)[0]

    def split_linear(self, name: str, states: Value, parts: int) -> Sequence[Value]:
        """Runs in 8 bits with a scale for each block, since a few large values spoil one for a whole tensor."""
        weights = np.split(self.weight(f"{name}.weight"), parts)
        biases = np.split(self.weight(f"{name}.bias"), parts) if self.has(f"{name}.bias") else []
        outputs = []
        for part, weight in enumerate(weights):
            height, width = weight.shape
            codes, scales = _quantised(np.pad(weight, [(0, 0), (0, -width % _BLOCK)]).reshape(height, -1, _BLOCK))
            output = self.node(
                "MatMulNBits", states, (codes.astype(np.int16) + 128).astype(np.uint8), scales[..., 0],
                domain="com.microsoft", K=width, N=height, bits=8, block_size=_BLOCK, accuracy_level=4,
            )  # fmt: skip
            outputs.append(self.node("Add", output, biases[part]) if biases else output)
        return outputs

    def norm(self, name: str, states: Value, epsilon: float) -> Value:
        weights = [self.weight(f"{name}.{part}") for part in ("weight", "bias") if self.has(f"{name}.{part}")]
        return self.node("LayerNormalization", states, *weights, epsilon=epsilon)

    def attention(self, query: Value, key: Value, value: Value, heads: int, mask: Value | None = None) -> Value:
        return self.node("Attention", query, key, value, *filter(None, [mask]), q_num_heads=heads, kv_num_heads=heads)

    def distances(self) -> Value:
        """How far each token lies after each other, with the shape [tokens, tokens]."""
        return self.node("Sub", "position_ids", self.node("Transpose", "position_ids"))

    def activation(self, name: str, states: Value) -> Value:
        """Takes the name that a config.json gives it, or that of PyTorch's class."""
        match name.rpartition(".")[2].lower():
            case "gelu":
                return self.node("Gelu", states)
            case "gelu_new" | "gelu_fast" | "gelu_pytorch_tanh":
                return self.node("Gelu", states, approximate="tanh")
            case "silu" | "swish":
                return self.node("Mul", states, self.node("Sigmoid", states))
            case "relu" | "tanh" | "identity" as plain:
                return self.node(plain.title(), states)
        raise NotImplementedError(f"the activation {name}")

    def pooled(self, pooling: str, states: Value) -> Value:
        if pooling in ("cls", "lasttoken"):
            return self.node("Gather", states, np.int64(0 if pooling == "cls" else -1), axis=1)
        return self.node(f"Reduce{pooling.title()}", states, np.array([1], np.int64), keepdims=0)


def _quantised(weights: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Gives codes, and a scale for each run along the last axis."""
    scales = np.maximum(np.abs(weights).max(axis=-1, keepdims=True) / 127, np.float32(1e-12))
    return np.rint(weights / scales).astype(np.int8), scales
