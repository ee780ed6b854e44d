"""From embeddings to directions, smoothed over their nearest neighbours."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from hybrid._jobs import repeatable
from hybrid._typing import Array
from hybrid.estimators.inputs._spreading import spread
from hybrid.estimators.inputs._vectors import ROUNDING, batches, find_originals, unit
from hybrid.estimators.inputs._views import Views

# Together these keep the references, as they are and smoothed, to 20 MB of a pickle.
_MOST_REFERENCES = 10_000
_MOST_AXES = 256
_MOST_NEIGHBOURS = 15  # as in UMAP's graph, by default
# These two were set on Banking77's training queries.
_PASSED_ON = 0.93  # in each round of spreading
_ONE_SIDED = 0.3  # the weight of a neighbour that would not choose the query; one that would, +1
_SPARE = 3  # further candidates, since single precision can misorder the last neighbours


@dataclass(frozen=True)
class Neighbourhood:
    """Some training vectors as ``references``, and the same after smoothing over one another."""

    centre: Array
    axes: Array
    n_neighbours: int = 0
    references: Any = None
    radii: Any = None
    smoothed: Any = None

    @classmethod
    @repeatable()
    def learn(cls, vectors: Array, n_classes: int, rng: np.random.Generator) -> Self:
        """Choose the references, and smooth them. Labels, copies and order play no part."""
        rows = find_originals(vectors)[0]
        rows = rows[np.count_nonzero(vectors, axis=1)[rows] > 0]
        if not len(rows):
            raise ValueError("X holds nothing: every text is empty, or every vector is zero.")
        if len(rows) > _MOST_REFERENCES:
            rows = rng.choice(rows, _MOST_REFERENCES, replace=False)
        sample = unit(vectors[rows].astype(float))
        centre = sample.mean(axis=0)
        sample -= centre
        sample = unit(sample)
        axes = _leading_axes(sample)
        references = unit(sample @ axes).astype(np.float32)
        # Few enough that a vector's neighbours can all be of its own class.
        n = len(references)
        k = int(min(_MOST_NEIGHBOURS, np.sqrt(n) / 2, n / n_classes / 3))
        space = cls(centre, axes, k, references, smoothed=references)
        if not k:
            return space
        distances, nearest = space.nearest(references)
        space = replace(space, radii=distances[:, -1].copy())
        weights = space.weights(distances, nearest)
        return replace(space, smoothed=unit(spread(references, weights.dot, _PASSED_ON)))

    def project(self, vectors: Array) -> Array:
        """Return directions from the centre, along the leading axes. A zero vector stays zero."""
        x = np.empty((len(vectors), self.axes.shape[1]), np.float32)
        for rows in batches(*vectors.shape):
            is_filled = vectors[rows].any(axis=1, keepdims=True)
            centred = unit(vectors[rows].astype(float)) - self.centre * is_filled
            x[rows] = unit(centred @ self.axes)
        return x

    @cached_property
    def _columns(self) -> Array:
        """The references as columns. BLAS multiplies one query by this copy twice as fast."""
        return self.references.T.copy()

    def nearest(self, x: Array) -> tuple[Array, Array]:
        """Return the distances and places of the nearest references, bar any equal to the query."""
        k = self.n_neighbours
        n_candidates = min(k + 1 + _SPARE, len(self.references))
        distances = np.empty((len(x), k), np.float32)
        places = np.empty((len(x), k), np.intp)
        for rows in batches(len(x), max(len(self.references), n_candidates * x.shape[1])):
            cosines = x[rows] @ self._columns
            candidates = cosines.argpartition(-n_candidates)[:, -n_candidates:]
            apart = np.linalg.norm(self.references[candidates] - x[rows, None], axis=2)
            order = apart.argsort()
            has_itself = apart.min(axis=1, keepdims=True) < ROUNDING
            chosen = np.where(has_itself, order[:, 1 : k + 1], order[:, :k])
            distances[rows] = np.take_along_axis(apart, chosen, axis=1)
            places[rows] = np.take_along_axis(candidates, chosen, axis=1)
        return distances, places

    def weights(self, distances: Array, nearest: Array, is_filled: Any = True) -> csr_array:
        """Return each query's weights on the references, which sum to one unless it is blank."""
        is_mutual = distances <= self.radii[nearest] + ROUNDING
        weights = _ONE_SIDED + is_mutual
        weights *= is_filled / weights.sum(axis=1, keepdims=True)
        starts = np.arange(len(nearest) + 1) * self.n_neighbours
        entries = weights.ravel().astype(np.float32), nearest.ravel(), starts
        return csr_array(entries, (len(nearest), len(self.references)))

    @np.errstate(under="ignore")
    def read(self, vectors: Array) -> Views:
        """Return each vector's "direction", its "neighbours", and their mean, "around"."""
        x = self.project(vectors)
        if not self.n_neighbours:
            return Views({"direction": x, "around": x})
        neighbours = self.weights(*self.nearest(x), is_filled=x.any(axis=1, keepdims=True))
        around = neighbours @ self.smoothed
        return Views({"direction": x, "neighbours": neighbours, "around": around})


def _leading_axes(centred: Array) -> Array:
    """Return the principal axes as columns, from the smaller of the two square matrices."""
    n_rows, width = centred.shape
    if width <= max(n_rows, _MOST_AXES):
        return np.linalg.eigh(centred.T @ centred)[1][:, -_MOST_AXES:].copy()
    variances, loadings = np.linalg.eigh(centred @ centred.T)
    loadings = loadings[:, variances > ROUNDING**2][:, -_MOST_AXES:]
    # Random axes make up the number, or a query unlike all of a few rows would seem like some.
    others = np.random.default_rng(0).normal(size=(width, _MOST_AXES - loadings.shape[1]))
    return np.linalg.qr(np.hstack([centred.T @ loadings, others]))[0]


@dataclass(frozen=True)
class Smoothing:
    """Moves a vector some share of the way to its neighbours' mean, and back to unit length."""

    share: float

    def transform(self, x: Views) -> Array:
        """Take what `Neighbourhood.read` gives to one vector an example."""
        direction = x.parts["direction"].astype(float)
        return unit((1 - self.share) * direction + self.share * x.parts["around"])
