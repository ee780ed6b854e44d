"""First guesses at the missing labels of a table, from which EM starts."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import NearestNeighbors

from hybrid._typing import Array
from hybrid.estimators.inputs import spread
from hybrid.models import Data

# These three were set on the thirty tables and on curved toy classes.
_NEIGHBOURS = 10
# An edge's weight falls to exp(-8) at a row's furthest neighbour, so labels follow the nearest.
_DECAY = 8.0
_PASSED_ON = 0.99  # near 1, so that a label reaches the far end of a long class


def _edge_weights(x: Array) -> Any:
    """Return the normalised weights of the edges between each row and its nearest neighbours.

    scikit-learn's ``LabelSpreading`` weighs all of a row's neighbours alike, and so lets labels
    jump across narrow gaps.
    """
    n = len(x)
    k = min(_NEIGHBOURS, n - 1)
    distances, neighbours = NearestNeighbors(n_neighbors=k).fit(x).kneighbors()
    weights = np.exp(-_DECAY * (distances / (distances[:, -1:] + 1e-6)) ** 2)
    edges = sparse.csr_array((weights.ravel(), neighbours.ravel(), k * np.arange(n + 1)), (n, n))
    edges = edges + edges.T
    normaliser = sparse.diags_array(edges.sum(axis=1) ** -0.5)
    return normaliser @ edges @ normaliser


class NeighbourGraph:
    """The graph of a table's rows. It is built when it is first needed, and serves every fold."""

    def __init__(self, x: Array) -> None:
        self.x = x
        self._edges: Any = None  # not a cached_property, whose lock can deadlock a Dask worker

    def guess(self, y: Array) -> Array:
        """Spread the labels, which follows curved classes. A row that none reaches keeps its -1."""
        if (y >= 0).all():
            return y
        if self._edges is None:
            self._edges = _edge_weights(self.x)
        sources = 1.0 * (y[:, None] == np.arange(y.max() + 1))
        scores = spread(sources, self._edges.dot, _PASSED_ON)
        is_reached = (y < 0) & scores.any(axis=1)
        return np.where(is_reached, scores.argmax(axis=1), y)


def guess_at_random(data: Data, rng: np.random.Generator) -> Array:
    """Guess by the nearest of a few rows, one drawn from each class."""
    rows = [rng.choice(np.flatnonzero(data.y == k)) for k in range(data.y.max() + 1)]
    return np.where(data.y < 0, pairwise_distances_argmin(data.x, data.x[rows]), data.y)
