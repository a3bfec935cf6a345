"""Builds the whole graph of an embedding model or a reranker."""

from safetensors import SafetensorError

from kh_core.embed.graphs.families import FAMILIES
from kh_core.embed.graphs.graph import Graph, Value
from kh_core.embed.model import EmbeddingError
from kh_core.embed.model_files import SAFETENSORS, ModelFiles


def build(files: ModelFiles, pooling: str | None) -> bytes:
    """With a pooling the graph gives a `sentence_embedding`, and without one a classifier's `logits`."""
    config, graph = files.settings("config.json"), Graph()
    if not (family := FAMILIES.get(config.get("model_type", ""))):
        raise EmbeddingError(
            f"The model {files.name} is of type {config.get('model_type')}, and only {', '.join(FAMILIES)} run "
            "from safetensors: choose one of those, or an ONNX export."
        )
    try:
        graph.read(files.weights)
        states = family.encoder(graph, config)
        if pooling is None:
            return graph.finish(family.classifier(graph, config, states), "logits")
        return graph.finish(_after_pooling(graph, files, graph.pooled(pooling, states)), "sentence_embedding")
    except NotImplementedError as error:
        raise EmbeddingError(f"The model {files.name} has {error}, so it needs an ONNX export.") from None
    except KeyError as error:
        kind = "an embedding model" if pooling else "a cross-encoder"
        raise EmbeddingError(f"The model {files.name} has no {error.args[0]}: check that it is {kind}.") from None
    except (SafetensorError, OSError, ValueError, TypeError) as error:
        raise EmbeddingError(
            f"The model's {files.weights.name} cannot be read ({type(error).__name__}): fetch the model again."
        ) from None


def _after_pooling(graph: Graph, files: ModelFiles, vector: Value) -> Value:
    """Applies the further modules that sentence-transformers lists for the model."""
    for module in files.modules():
        kind, path = module["type"].rpartition(".")[2], module["path"]
        if kind == "Dense":
            graph.read(files.folder / path / SAFETENSORS, under=f"{path}/")
            activation = files.settings(f"{path}/config.json")["activation_function"]
            vector = graph.activation(activation, graph.linear(f"{path}/linear", vector))
        elif kind == "Normalize":
            vector = graph.node("LpNormalization", vector)
        elif kind not in ("Transformer", "Pooling"):
            raise NotImplementedError(f"a {kind} module")
    return vector
