"""Instant imitations of a model's vectors."""

import functools
from collections.abc import Sequence
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

DIMENSIONS = 384
_WORDS = 12
_ROWS = 4096

Vectors = NDArray[np.float32]


@functools.cache
def _word_vectors() -> Vectors:
    """Random, but with most of their variance in a few dozen directions, as a real model's have."""
    generator = np.random.default_rng(0)
    spread = 1 / (1 + np.arange(DIMENSIONS) / 12)
    rotation, _ = np.linalg.qr(generator.standard_normal((DIMENSIONS, DIMENSIONS)))
    return np.asarray(generator.standard_normal((_ROWS, DIMENSIONS)) * spread @ rotation, dtype=np.float32)


def _rows(text: str) -> list[int]:
    """A dozen words from all through the text, and last the whole text, so that no two texts share a vector."""
    whole = text.encode()
    words = whole.lower().split()
    sample = [word for word in words[:: len(words) // (2 * _WORDS) + 1] if len(word) > 3] or [whole]
    return [*[crc32(word) % _ROWS for word in (sample * _WORDS)[:_WORDS]], crc32(whole) % _ROWS]


def hashed_vectors(texts: Sequence[str]) -> Vectors:
    """Unit vectors that lie close together when their texts share words, each a function of its text alone."""
    rows = np.array([_rows(text) for text in texts])
    table = _word_vectors()
    vectors: Vectors = table[rows[:, 0]]
    for column in rows.T[1:]:
        vectors += table[column]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors
