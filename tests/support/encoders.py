"""A tiny BERT of random weights, saved as safetensors, with the English model's tokenizer."""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from kh_core.catalog.recipe import ENGLISH_MODEL
from kh_core.embed.model_files import find_files

WIDTH = 16


def save_encoder(folder, labels=0, seed=0, **config):
    random, layer = np.random.default_rng(seed), "encoder.layer.0."
    dense = [f"attention.self.{name}" for name in ("query", "key", "value")]
    dense += ["attention.output.dense", "intermediate.dense", "output.dense"]
    rows = {"embeddings.word_embeddings": 30522, "embeddings.position_embeddings": 512, "pooler.dense": WIDTH}
    rows |= {layer + name: WIDTH for name in dense} | ({"classifier": labels} if labels else {})
    weights = {
        f"{name}.weight": random.normal(0, 0.3, (count, WIDTH)).astype(np.float32) for name, count in rows.items()
    }
    for name in ("embeddings", layer + "attention.output", layer + "output"):
        weights[f"{name}.LayerNorm.weight"] = np.ones(WIDTH, np.float32)
    folder.mkdir(exist_ok=True)
    save_file(weights, folder / "model.safetensors")
    usual = {"model_type": "bert", "num_hidden_layers": 1, "num_attention_heads": 2, "max_position_embeddings": 512}
    (folder / "config.json").write_text(json.dumps(usual | config))
    (folder / "tokenizer.json").write_bytes(find_files(ENGLISH_MODEL, None, Path()).tokenizer.read_bytes())
    return folder
