"""The layers of each family of encoders, under the names that its checkpoints give them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto

from kh_core.embed.graphs.graph import Graph, Value

Config = dict[str, Any]


class Family(NamedTuple):
    encoder: Callable[[Graph, Config], Value]
    """Gives each token's last state."""
    classifier: Callable[[Graph, Config, Value], Value]
    """Gives the logits for those states."""


class _Layer(NamedTuple):
    """The names within a layer of BERT's shape."""

    path: str
    query_key_value: tuple[str, str, str]
    attended: str
    attended_norm: str
    widen: str
    narrow: str
    last_norm: str


_BERT = _Layer(
    "encoder.layer", ("attention.self.query", "attention.self.key", "attention.self.value"), "attention.output.dense",
    "attention.output.LayerNorm", "intermediate.dense", "output.dense", "output.LayerNorm",
)  # fmt: skip
_MPNET = _BERT._replace(
    query_key_value=("attention.attn.q", "attention.attn.k", "attention.attn.v"),
    attended="attention.attn.o",
    attended_norm="attention.LayerNorm",
)
_DISTILBERT = _Layer(
    "transformer.layer", ("attention.q_lin", "attention.k_lin", "attention.v_lin"), "attention.out_lin",
    "sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm",
)  # fmt: skip


def _stack(graph: Graph, config: Config, names: _Layer, first_position: int = 0, mask: Value | None = None) -> Value:
    """The embeddings and layers that BERT shares with its descendants."""
    if (positions := config.get("position_embedding_type", "absolute")) != "absolute":
        raise NotImplementedError(f"{positions} positions")
    epsilon = config.get("layer_norm_eps", 1e-12)
    places = graph.node("Add", "position_ids", np.int64(first_position))
    states = graph.node(
        "Add", graph.tokens("embeddings.word_embeddings"), graph.lookup("embeddings.position_embeddings", places)
    )
    if graph.has("embeddings.token_type_embeddings.weight"):
        # A tokenizer may mark the second text of a pair although its model knows only one type.
        types = graph.node("Min", "token_type_ids", np.int64(config.get("type_vocab_size", 2) - 1))
        states = graph.node("Add", states, graph.lookup("embeddings.token_type_embeddings", types))
    states = graph.norm("embeddings.LayerNorm", states, epsilon)
    for number in range(config["num_hidden_layers"]):
        layer = f"{names.path}.{number}."
        query, key, value = (graph.linear(layer + name, states) for name in names.query_key_value)
        attended = graph.attention(query, key, value, config["num_attention_heads"], mask)
        states = graph.node("Add", graph.linear(layer + names.attended, attended), states)
        states = graph.norm(layer + names.attended_norm, states, epsilon)
        wide = graph.activation(config.get("hidden_act", "gelu"), graph.linear(layer + names.widen, states))
        states = graph.node("Add", graph.linear(layer + names.narrow, wide), states)
        states = graph.norm(layer + names.last_norm, states, epsilon)
    return states


def _bert(graph: Graph, config: Config) -> Value:
    return _stack(graph, config, _BERT)


def _roberta(graph: Graph, config: Config) -> Value:
    return _stack(graph, config, _BERT, config.get("pad_token_id", 1) + 1)


def _distilbert(graph: Graph, config: Config) -> Value:
    names = {"num_hidden_layers": "n_layers", "num_attention_heads": "n_heads", "hidden_act": "activation"}
    return _stack(graph, {usual: config[own] for usual, own in names.items()}, _DISTILBERT)


def _mpnet(graph: Graph, config: Config) -> Value:
    """Its attention has a learnt bias for each of 32 ranges of distance, which widen from 8 tokens to 128."""
    most = config["max_position_embeddings"]
    distances = np.arange(-most, most + 1)
    far = 8 + (np.log2(np.maximum(np.abs(distances), 8) / 8) * 2).astype(int)
    ranges = 16 * (distances > 0) + np.where(np.abs(distances) < 8, np.abs(distances), np.minimum(far, 15))
    biases = graph.weight("encoder.relative_attention_bias.weight")[ranges].T[None]
    mask = graph.node("Gather", biases, graph.node("Add", graph.distances(), np.int64(most)), axis=2)
    return _stack(graph, config, _MPNET, 2, mask)


def _modernbert(graph: Graph, config: Config) -> Value:
    """Its positions are rotary, and most layers attend only to nearby tokens."""
    heads, epsilon = config["num_attention_heads"], config.get("norm_eps", 1e-5)
    nearby = graph.node("LessOrEqual", graph.node("Abs", graph.distances()), np.int64(config["local_attention"] // 2))
    masks = {"full_attention": None, "sliding_attention": nearby}
    rotations = {kind: _rotation(graph, config, kind) for kind in masks}
    kinds = config.get("layer_types") or [
        "sliding_attention" if number % config["global_attn_every_n_layers"] else "full_attention"
        for number in range(config["num_hidden_layers"])
    ]
    states = graph.norm("embeddings.norm", graph.tokens("embeddings.tok_embeddings"), epsilon)
    for number, kind in enumerate(kinds):
        layer = f"layers.{number}."
        normed = graph.norm(layer + "attn_norm", states, epsilon) if number else states
        query, key, value = graph.split_linear(layer + "attn.Wqkv", normed, 3)
        query, key = (graph.node("RotaryEmbedding", each, *rotations[kind], num_heads=heads) for each in (query, key))
        attended = graph.attention(query, key, value, heads, masks[kind])
        states = graph.node("Add", states, graph.linear(layer + "attn.Wo", attended))
        wide, gate = graph.split_linear(layer + "mlp.Wi", graph.norm(layer + "mlp_norm", states, epsilon), 2)
        gated = graph.node("Mul", graph.activation(config["hidden_activation"], wide), gate)
        states = graph.node("Add", states, graph.linear(layer + "mlp.Wo", gated))
    return graph.norm("final_norm", states, epsilon)


def _rotation(graph: Graph, config: Config, kind: str) -> tuple[Value, Value]:
    """The cosines and sines for each position. Version 5 of transformers moved their settings."""
    stated = (config.get("rope_parameters") or {}).get(kind, {})
    if stated.get("rope_type", "default") != "default" or config.get("rope_scaling"):
        raise NotImplementedError("scaled rotary positions")
    local = config.get("local_rope_theta") if kind == "sliding_attention" else None
    base = stated.get("rope_theta") or local or config["global_rope_theta"]
    width = config["hidden_size"] // config["num_attention_heads"]
    places = graph.node("Unsqueeze", graph.node("Cast", "position_ids", to=TensorProto.FLOAT), np.array([2], np.int64))
    angles = graph.node("Mul", places, (base ** (-np.arange(0, width, 2) / width)).astype(np.float32))
    return graph.node("Cos", angles), graph.node("Sin", angles)


def _two_layers(first: str, activation: str, second: str) -> Callable[[Graph, Config, Value], Value]:
    return lambda graph, _, states: graph.linear(
        second, graph.activation(activation, graph.linear(first, graph.pooled("cls", states)))
    )


def _modernbert_classifier(graph: Graph, config: Config, states: Value) -> Value:
    pooled = graph.linear("head.dense", graph.pooled(config.get("classifier_pooling", "cls"), states))
    activated = graph.activation(config.get("classifier_activation", "gelu"), pooled)
    return graph.linear("classifier", graph.norm("head.norm", activated, config.get("norm_eps", 1e-5)))


_ROBERTA = Family(_roberta, _two_layers("classifier.dense", "tanh", "classifier.out_proj"))
FAMILIES = {
    "bert": Family(_bert, _two_layers("pooler.dense", "tanh", "classifier")),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "camembert": _ROBERTA,
    "distilbert": Family(_distilbert, _two_layers("pre_classifier", "relu", "classifier")),
    "mpnet": _ROBERTA._replace(encoder=_mpnet),
    "modernbert": Family(_modernbert, _modernbert_classifier),
}
"""By the `model_type` of a config.json."""
