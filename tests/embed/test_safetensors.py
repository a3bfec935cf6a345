"""A model with no ONNX export. test_reference.py checks its vectors."""

import json

import numpy as np
import pytest

from kh_core.catalog.recipe import Embedding
from kh_core.embed.cross_encoder import CrossEncoder
from kh_core.embed.model import EmbeddingError, open_model
from tests.support.encoders import save_encoder


@pytest.fixture(autouse=True)
def assets(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path / "assets"))
    return tmp_path / "assets"


def vector(folder, text="annual leave", **settings):
    return open_model(Embedding(model=str(folder), **settings), folder).embed_query(text)


def test_a_graph_is_built_once_and_again_when_the_weights_change(tmp_path, assets):
    first = vector(folder := save_encoder(tmp_path / "mine"))
    (kept,) = assets.rglob("*.onnx")
    written = kept.stat().st_mtime_ns
    np.testing.assert_array_equal(vector(folder), first)
    assert kept.stat().st_mtime_ns == written

    assert vector(save_encoder(folder, seed=1)) @ first < 0.9
    (replaced,) = assets.rglob("*.onnx")
    assert replaced != kept


def test_a_cache_that_cannot_be_written_does_not_stop_the_model(tmp_path, assets):
    assets.write_text("not a folder")
    assert vector(save_encoder(tmp_path / "mine")).shape == (16,)


def test_the_models_own_prompt_is_used_unless_the_recipe_has_one(tmp_path):
    folder = save_encoder(tmp_path / "mine")
    expected = vector(folder, "ask: annual leave"), vector(folder, "find: annual leave")
    (folder / "config_sentence_transformers.json").write_text(json.dumps({"prompts": {"query": "ask: "}}))
    np.testing.assert_array_equal([vector(folder), vector(folder, query_prefix="find: ")], expected)


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"model_type": "t5"}, "of type t5, and only bert"),
        ({"position_embedding_type": "alibi"}, "has alibi positions"),
        ({"hidden_act": "mish"}, "has the activation mish"),
        ({"num_hidden_layers": 2}, "has no encoder.layer.1"),
    ],
)
def test_a_model_that_cannot_be_run_as_it_was_trained_is_refused(tmp_path, config, words):
    with pytest.raises(EmbeddingError, match=words):
        vector(save_encoder(tmp_path / "mine", **config))


def test_damaged_weights_and_a_model_of_the_wrong_kind_are_named(tmp_path):
    for labels, words in ((0, "check that it is a cross-encoder"), (3, "gives no single score")):
        with pytest.raises(EmbeddingError, match=words):
            CrossEncoder(str(save_encoder(tmp_path / "mine", labels)), tmp_path).scores("a", ["b"])
    (tmp_path / "mine/model.safetensors").write_text("damaged")
    with pytest.raises(EmbeddingError, match="safetensors cannot be read"):
        vector(tmp_path / "mine")
