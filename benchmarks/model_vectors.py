"""The default model's real vectors, cached on disk, for comparisons of quality."""

import functools
import hashlib
import sqlite3
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np

from benchmarks.environments import CACHE, ROOT
from benchmarks.vectors import Vectors
from kh_core.catalog.recipe import Embedding
from kh_core.embed.model import Model, open_model

_SETTINGS = Embedding.model_validate({})


@functools.cache
def _model() -> Model:
    return open_model(_SETTINGS, ROOT)


def model_vectors(texts: Sequence[str]) -> Vectors:
    """A text that passes the model's window is cut there, as sentence-transformers does for the peers' users."""
    keys = [hashlib.sha256(f"{_SETTINGS.space}{text}".encode()).digest() for text in texts]
    CACHE.mkdir(exist_ok=True)
    with closing(sqlite3.connect(CACHE / "vectors.sqlite", timeout=60)) as cache, cache:
        cache.execute("create table if not exists vectors (key blob primary key, vector blob)")
        known = dict(row for key in keys for row in cache.execute("select * from vectors where key = ?", [key]))
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
        with ThreadPoolExecutor(_model().concurrency) as pool:
            made = dict(zip(new, map(np.ndarray.tobytes, pool.map(_model().embed_query, new.values())), strict=True))
        cache.executemany("insert or ignore into vectors values (?, ?)", made.items())
    known |= made
    return np.array([np.frombuffer(known[key], np.float32) for key in keys])
