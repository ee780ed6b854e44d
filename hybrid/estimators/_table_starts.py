"""First guesses at the missing labels of a table, from which EM starts."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import NearestNeighbors

from hybrid._typing import Array
from hybrid.estimators.inputs import spread
from hybrid.models import Data

# These three were set on the thirty tables and on curved toy classes.
_NEIGHBOURS = 10
# An edge's weight falls to exp(-8) at a row's furthest neighbour, so labels follow the nearest.
_DECAY = 8.0
# So near 1 that a label reaches the far end of a long class. At 0.99, an isolated label takes the
# rows nearest to it from their own class.
_PASSED_ON = 0.997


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
    return (normaliser @ edges @ normaliser).astype(np.float32)  # twice as fast for many classes


class Guesser:
    """Guesses for one table's rows, each worked out once for all the models that ask for it."""

    def __init__(self, x: Array) -> None:
        self.x = x
        self._edges: Any = None  # not a cached_property, whose lock can deadlock a Dask worker
        self._known: dict[tuple[bytes, bool], Array] = {}

    def __call__(self, y: Array, curved: bool) -> Array:
        if (y >= 0).all():
            return y
        key = y.tobytes(), curved
        if key not in self._known:
            guess = self._by_neighbours(y) if curved else self._linearly(y)
            self._known[key] = np.where(y < 0, guess, y)
        return self._known[key]

    def _linearly(self, y: Array) -> Array:
        """Use logistic regression. On a wide table the model's own fit to the labels does worse."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # a rough fit will do
            warnings.filterwarnings("ignore", "The number of unique classes")
            return LogisticRegression().fit(self.x[y >= 0], y[y >= 0]).predict(self.x)

    def _by_neighbours(self, y: Array) -> Array:
        """Spread the labels, which follows curved classes. A row that none reaches gets -1."""
        if self._edges is None:
            self._edges = _edge_weights(self.x)
        sources = (y[:, None] == np.arange(y.max() + 1)).astype(np.float32)
        scores = spread(sources, self._edges.dot, _PASSED_ON)
        scores *= sources.sum(axis=0) / scores.sum(axis=0)  # keep the classes' proportions
        return np.where(scores.any(axis=1), scores.argmax(axis=1), -1)


def guess_at_random(data: Data, rng: np.random.Generator) -> Array:
    """Guess by the nearest of a few rows, one drawn from each class."""
    rows = [rng.choice(np.flatnonzero(data.y == k)) for k in range(data.y.max() + 1)]
    return np.where(data.y < 0, pairwise_distances_argmin(data.x, data.x[rows]), data.y)
