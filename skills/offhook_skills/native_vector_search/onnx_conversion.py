"""This module turns the published weights of a BERT or MPNet model into an ONNX model.

Such weights are made for PyTorch, which is far too large to install for this. The result takes one
text, and gives a vector for each token. Its matrices are rounded to eight bits, which makes it
a third of the size.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import numpy_helper, parser
from safetensors import safe_open

_MODEL = """
<ir_version: 10, opset_import: ["": 23, "com.microsoft": 1]>
encoder (int64[1, tokens] input_ids) => (float[1, tokens, width] vectors) {{
    {steps}
}}
"""
_BLOCK = 128
# These are each kind's names for the query, key, value, output and norm of a layer's attention.
_ATTENTION = {
    "bert": ("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm"),
    "mpnet": ("attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm"),
}


def to_onnx(weights: Path, config: Path) -> bytes:
    """Return the ONNX model for these `model.safetensors` and `config.json` files."""
    with safe_open(weights, "numpy") as stored:
        graph = _EncoderGraph(stored, json.loads(config.read_bytes()))
    model = parser.parse_model(_MODEL.format(steps="\n".join(graph.steps)))
    while graph.constants:
        name, values = graph.constants.popitem()
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    serialized: bytes = model.SerializeToString()
    return serialized


class _EncoderGraph:
    """This holds a model's steps and constants. Each method adds some, and names its result."""

    def __init__(self, stored: Any, settings: dict[str, Any]) -> None:
        self._tensor = stored.get_tensor
        self._settings = settings
        self._is_mpnet = settings["model_type"] == "mpnet"
        self.steps: list[str] = []
        self.constants: dict[str, NDArray[Any]] = {}
        length = self._step("Squeeze", self._step("Shape<start = 1>", "input_ids"))
        places = self._step("Range", np.array(0, np.int64), length, np.array(1, np.int64))
        tokens = self._embeddings(places)
        biases = [self._distance_bias(places)] if self._is_mpnet else []
        for number in range(settings["num_hidden_layers"]):
            tokens = self._layer(f"encoder.layer.{number}", tokens, biases)
        self.steps.append(f"vectors = Identity({tokens})")

    def _embeddings(self, places: str) -> str:
        by_word = self._tensor("embeddings.word_embeddings.weight").astype(np.float16)
        by_place = self._tensor("embeddings.position_embeddings.weight")
        if self._is_mpnet:
            by_place = by_place[self._settings["pad_token_id"] + 1 :]
        else:
            by_place = by_place + self._tensor("embeddings.token_type_embeddings.weight")[0]
        words = self._step("Cast<to = 1>", self._step("Gather", by_word, "input_ids"))
        placed = self._step("Gather", by_place, places)
        return self._add_and_norm("embeddings.LayerNorm", words, placed)

    def _distance_bias(self, places: str) -> str:
        """MPNet adds to each attention score a number for how far apart the two tokens are."""
        longest = self._settings["max_position_embeddings"]
        # A negative index counts from the end, so the offsets that look back are put there.
        offsets = np.r_[0:longest, -longest:0]
        # Each direction has 16 buckets: one for each distance under 8, and wider ones up to 128.
        distances = np.abs(offsets)
        wide = np.minimum(2 * np.log2(np.maximum(distances, 1)) + 2, 15).astype(int)
        buckets = np.where(distances < 8, distances, wide) + 16 * (offsets > 0)
        by_offset = self._tensor("encoder.relative_attention_bias.weight")[buckets].T
        column = self._step("Unsqueeze", places, np.array([1], np.int64))
        return self._step("Gather<axis = 2>", by_offset[None], self._step("Sub", places, column))

    def _layer(self, name: str, tokens: str, biases: list[str]) -> str:
        *inputs, output, norm = (
            f"{name}.attention.{part}" for part in _ATTENTION[self._settings["model_type"]]
        )
        heads = self._settings["num_attention_heads"]
        attention = self._step(
            f"Attention<q_num_heads = {heads}, kv_num_heads = {heads}>",
            *(self._dense(part, tokens) for part in inputs),
            *biases,
        )
        tokens = self._add_and_norm(norm, self._dense(output, attention), tokens)
        wide = self._step("Gelu", self._dense(f"{name}.intermediate.dense", tokens))
        narrow = self._dense(f"{name}.output.dense", wide)
        return self._add_and_norm(f"{name}.output.LayerNorm", narrow, tokens)

    def _dense(self, name: str, tokens: str) -> str:
        matrix, bias = self._weight_and_bias(name)
        rows, columns = matrix.shape
        blocks = matrix.reshape(rows, -1, _BLOCK)
        scales = np.abs(blocks).max(axis=2) / 127
        rounded = (np.rint(blocks / scales[..., None]) + 128).astype(np.uint8)
        # Level 4 rounds the tokens in blocks too. One scale for all of them would ruin MPNet's.
        multiply = (
            f"com.microsoft.MatMulNBits<K = {columns}, N = {rows}, bits = 8, "
            f"block_size = {_BLOCK}, accuracy_level = 4>"
        )
        return self._step("Add", self._step(multiply, tokens, rounded, scales), bias)

    def _add_and_norm(self, name: str, first: str, second: str) -> str:
        return self._step(
            f"LayerNormalization<epsilon = {self._settings['layer_norm_eps']:e}>",
            self._step("Add", first, second),
            *self._weight_and_bias(name),
        )

    def _weight_and_bias(self, name: str) -> list[NDArray[np.float32]]:
        return [self._tensor(f"{name}.{part}") for part in ("weight", "bias")]

    def _step(self, operator: str, *inputs: str | NDArray[Any]) -> str:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        result = f"step{len(self.steps)}"
        self.steps.append(f"{result} = {operator}({', '.join(names)})")
        return result

    def _constant(self, values: NDArray[Any]) -> str:
        name = f"constant{len(self.constants)}"
        self.constants[name] = values
        return name
