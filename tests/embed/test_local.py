import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from kh_core.catalog.recipe import ENGLISH_MODEL, Embedding
from kh_core.chunk.splitter import split_many
from kh_core.embed.model import EmbeddingError, InputRefused, open_model
from kh_core.embed.model_files import find_files

TEXTS = ["Staff get 25 days of annual leave.", "Restart the database after an upgrade."]


@pytest.fixture(scope="module")
def model():
    return open_model(Embedding(model=ENGLISH_MODEL), Path())


@pytest.fixture
def folder(tmp_path):
    files = find_files(ENGLISH_MODEL, None, Path())
    folder = tmp_path / "mine"
    (folder / "1_Pooling").mkdir(parents=True)
    (folder / "model.onnx").symlink_to(files.weights)
    (folder / "tokenizer.json").symlink_to(files.tokenizer)
    return folder


def test_a_question_is_nearest_to_its_answer(model):
    vectors, used = model.embed(TEXTS)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    leave, database = vectors @ model.embed_query("how much holiday do employees have?")
    assert leave > database + 0.2
    assert used == sum(model.count_tokens(TEXTS))


def test_a_vector_depends_on_neither_its_batch_nor_its_thread(model):
    with ThreadPoolExecutor(2) as pool:
        alone = list(pool.map(lambda text: model.embed([text]).vectors[0], TEXTS))
    np.testing.assert_allclose(alone, model.embed(TEXTS).vectors, atol=1e-7)


def test_a_long_query_is_cut_but_a_long_document_never_is(model):
    assert model.max_tokens == 256
    assert model.embed_query("word " * 5000).shape == (384,)
    with pytest.raises(InputRefused):
        model.embed(["word " * 255])


def test_chunks_fit_the_window_with_the_prefix():
    model = open_model(Embedding(model=ENGLISH_MODEL, document_prefix="search document: ", max_tokens=40), Path())
    [chunks] = split_many([("# 見出し\n\n" + "{a:[1,2]} 漢字 한국어 " * 60, ())], 1000, model)
    assert len(model.embed([chunk.embed_text for chunk in chunks]).vectors) == len(chunks) > 10


def test_a_folder_is_run_with_its_own_pooling_and_length(model, folder):
    (folder / "sentence_bert_config.json").write_text(json.dumps({"max_seq_length": 100}))
    (folder / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))
    mine = open_model(Embedding(model="mine"), folder.parent)
    assert mine.max_tokens == 100
    first_token = open_model(Embedding(model=ENGLISH_MODEL, pooling="cls"), Path()).embed_query("leave")
    np.testing.assert_allclose(mine.embed_query("leave"), first_token)
    assert first_token @ model.embed_query("leave") < 0.99


@pytest.mark.parametrize("name", ["model.onnx", "tokenizer.json", "config.json"])
def test_a_damaged_file_is_named(folder, name):
    (folder / name).unlink(missing_ok=True)
    (folder / name).write_text("damaged")
    with pytest.raises(EmbeddingError, match=name):
        open_model(Embedding(model=str(folder)), Path()).embed(TEXTS)


def test_a_missing_folder_is_not_looked_for_on_the_hub(tmp_path):
    with pytest.raises(EmbeddingError, match="does not exist"):
        open_model(Embedding(model="./absent"), tmp_path).embed(TEXTS)


def embed_elsewhere(home, **environment):
    """Embeds TEXTS and a long query with the default model, in a new process."""
    code = f"""
import json, pathlib
from kh_core.catalog.recipe import ENGLISH_MODEL, Embedding
from kh_core.embed.model import open_model
model = open_model(Embedding(model=ENGLISH_MODEL), pathlib.Path({str(home)!r}))
vectors = [*model.embed({TEXTS}).vectors, model.embed_query("word " * 5000)]
print(json.dumps([model.max_tokens, model.count_tokens({TEXTS}), [vector.tolist() for vector in vectors]]))
"""
    return subprocess.run([sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True)


def assert_agrees(process, model):
    assert process.returncode == 0, process.stderr
    window, counts, vectors = json.loads(process.stdout)
    assert (window, counts) == (model.max_tokens, model.count_tokens(TEXTS))
    np.testing.assert_allclose(vectors, [*model.embed(TEXTS).vectors, model.embed_query("word " * 5000)], atol=1e-6)


def test_with_no_network_the_error_names_the_model_and_a_folder_that_then_serves(model, folder, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    error = embed_elsewhere(tmp_path, **offline).stderr.splitlines()[-1]
    assert f"hf download {ENGLISH_MODEL}" in error
    shutil.copytree(folder, error.partition("copy that folder to ")[2].removesuffix("."), symlinks=True)
    assert_agrees(embed_elsewhere(tmp_path, **offline), model)


@pytest.mark.slow
def test_the_tokenizers_that_transformers_needs_gives_the_same_vectors(model, tmp_path):
    install = ["pip", "install", "--quiet", "--no-deps", "--target", tmp_path / "older", "tokenizers>=0.23.1,<0.24"]
    subprocess.run([sys.executable, "-m", *install], check=True)
    assert_agrees(embed_elsewhere(tmp_path, PYTHONPATH=str(tmp_path / "older")), model)


def test_a_cached_model_needs_no_hub_client(model):
    model.embed(TEXTS)
    code = """
import sys, pathlib
from kh_core.catalog.recipe import ENGLISH_MODEL, Embedding
from kh_core.embed.model import open_model
open_model(Embedding(model=ENGLISH_MODEL), pathlib.Path()).embed_query("leave")
assert "huggingface_hub" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
