"""The checks that every model's vectors pass before they are stored or searched with."""

import numpy as np
from numpy.typing import NDArray

from kh_core.catalog.recipe import MOST_DIMENSIONS
from kh_core.embed.model import EmbeddingError


def unit_vectors(rows: NDArray[np.float32], dimensions: int | None) -> NDArray[np.float32]:
    width = rows.shape[1]
    if dimensions and width != dimensions:
        raise EmbeddingError(
            f"The embedding model gives {width} dimensions, not {dimensions}: correct or remove `dimensions`."
        )
    if width > MOST_DIMENSIONS:
        raise EmbeddingError(
            f"The embedding model gives {width} dimensions and an index takes {MOST_DIMENSIONS}: set `dimensions`."
        )
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    if not (np.isfinite(lengths).all() and lengths.all()):
        raise EmbeddingError("The embedding model gave a vector that is zero or not finite: check the model.")
    units: NDArray[np.float32] = rows / lengths[:, None]
    return units
