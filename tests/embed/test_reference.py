"""Models that are run from safetensors agree with their reference implementation."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from kh_core.catalog.recipe import MULTILINGUAL_MODEL, Embedding
from kh_core.embed.cross_encoder import CrossEncoder
from kh_core.embed.model import open_model

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]

EMBEDDERS = [
    MULTILINGUAL_MODEL,
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "distilbert/distilbert-base-uncased",
    "FacebookAI/roberta-base",
    "dense",
]
FAMILIES = ["bert", "xlm-roberta", "distilbert", "mpnet", "modernbert"]
RERANKERS = ["cross-encoder/ms-marco-MiniLM-L6-v2", *FAMILIES]
QUERY = "How much holiday do employees have?"
TEXTS = [
    "Staff get 25 days of annual leave.",
    "Die Fähre fährt im Winter nicht. 会議室は三階です。",
    # Longer than ModernBERT's local attention, and than MPNet's ranges of distance.
    " ".join(f"Pump {number} was checked on day {number * 7}, and passed." for number in range(16)),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="module")
def reference(folder):
    """KH_REFERENCE_PYTHON may name a Python that has sentence-transformers. Otherwise one is installed."""
    if not (python := os.environ.get("KH_REFERENCE_PYTHON")):
        python = folder / "environment/bin/python"
        subprocess.run([sys.executable, "-m", "venv", folder / "environment"], check=True)
        packages = ["torch==2.13.0", "sentence-transformers"]
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--no-compile", *packages], check=True)
    request = {"folder": str(folder), "families": FAMILIES, "embedders": EMBEDDERS, "rerankers": RERANKERS}
    request |= {"query": QUERY, "texts": TEXTS}
    script = Path(__file__).parents[1] / "support/reference_models.py"
    answer = subprocess.run(
        [python, "-P", script], input=json.dumps(request), cwd=folder, stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(answer.stdout.splitlines()[-1])


@pytest.mark.parametrize("name", EMBEDDERS)
def test_vectors_are_those_of_sentence_transformers(name, folder, reference, record_property):
    model = open_model(Embedding(model=name, file="model.safetensors"), folder)
    theirs = np.array(reference["vectors"][name])
    ours = np.array([*model.embed(TEXTS).vectors, model.embed_query(QUERY)])
    cosines = (ours * theirs).sum(axis=1) / np.linalg.norm(theirs, axis=1)
    record_property("cosine", float(cosines.min()))
    assert cosines.min() > 0.997


@pytest.mark.parametrize("name", RERANKERS)
def test_a_rerankers_scores_are_those_of_transformers(name, folder, reference):
    ours = CrossEncoder(name, folder).scores(QUERY, TEXTS)
    assert ours == pytest.approx(reference["scores"][name], rel=0.03, abs=0.05)
