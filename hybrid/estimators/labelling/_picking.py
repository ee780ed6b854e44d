"""What to label next: what is asked of a classifier, and which examples may be offered."""

from abc import ABC, abstractmethod
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_scalar

from hybrid._jobs import repeatable
from hybrid._typing import Array, Seed, as_generator
from hybrid.estimators.inputs import (
    check_order,
    count_examples,
    find_copies,
    plain_spelling,
    read_labels,
    spell,
    split_labels,
)
from hybrid.estimators.labelling._covering import cover

# A batch is to cover a sample of this many distinct examples, which bounds its time and memory.
_MOST_CONSIDERED = 10_000


class Picker(ABC):
    """Gives a classifier `next_to_label`. The abstract methods are all that labelling asks of it.

    ``x`` is what `_learn` returned, or some rows of it. ``y`` is class indices, or -1 for no label.
    """

    classes_: Array
    unlabelled: Any
    random_state: Seed

    @abstractmethod
    def _open(self, X: Any, reset: bool) -> Any:
        """Check ``X`` against the fit, or as a new fit's if ``reset``."""

    @abstractmethod
    def _learn(self, inputs: Any, y: Array) -> Any:
        """Learn how to read what `_open` gave, and return it in a form that rows can index."""

    @abstractmethod
    def _is_blank(self, x: Any) -> Any:
        """Mark the examples that hold nothing."""

    @abstractmethod
    def _copies(self, x: Any) -> Array:
        """Return a number for each example, which its copies share."""

    @abstractmethod
    def _vectors(self, x: Any) -> Array:
        """Return a short vector for each example, such that like examples are close."""

    def next_to_label(self, X: Any, y: Any = None, n: int = 10, *, exclude: Any = ()) -> Array:
        """Return the positions in ``X`` of the unlabelled examples to label next, best first.

        Each stands for many examples that are far from any label: they lie nearest the centres of
        k-means, with the labelled examples as further centres that cannot move. No pick is blank,
        or a copy of another pick or of a labelled example. The fitted model is not used, so you can
        call this before ``fit``.

        Parameters
        ----------
        y : array-like of shape (N,), optional
            The labels so far, as for ``fit``, but there need be none.
        n : int
            How many to return, or fewer if there are not so many distinct unlabelled examples.
        exclude : sequence of int
            Positions in ``X`` that are never offered, and nor are their copies.
        """
        check_scalar(n, "n", Integral, min_val=1)
        reader = clone(self)
        inputs = reader._open(X, reset=True)
        reader.classes_, codes = read_pool(X, y, self.unlabelled, count_examples(inputs))
        excluded = read_positions(exclude, len(codes), "exclude")
        x = reader._learn(inputs, codes)

        is_open = (codes < 0) & ~reader._is_blank(x)
        if len(excluded):
            copies = reader._copies(x)
            is_open &= ~np.isin(copies, copies[excluded])
        labelled = np.flatnonzero(codes >= 0)
        rows, counts = _distinct(x, is_open, labelled)
        if not len(rows):
            return rows

        rng = as_generator(self.random_state)
        some = rng.permutation(len(rows))[: max(_MOST_CONSIDERED, n)]
        with repeatable():
            vectors = np.asarray(reader._vectors(x[np.append(rows[some], labelled)]), dtype=float)
            pool, fixed = np.split(vectors, [len(some)])
            return rows[some][cover(pool, counts[some], fixed, n, rng)]


def _distinct(x: Any, is_open: Array, labelled: Array) -> tuple[Array, Array]:
    """Return the first of each set of equal open rows that no label equals, and the sets' sizes."""
    numbers = find_copies(x)
    rows = np.flatnonzero(is_open & ~np.isin(numbers, numbers[labelled]))
    _, first, counts = np.unique(numbers[rows], return_index=True, return_counts=True)
    return rows[first], counts


def read_positions(positions: Any, n_rows: int, name: str) -> Array:
    """Return positions as integers, and refuse a mask, or anything that is not a row's position."""
    found = np.array([*positions])
    if found.size and (found.dtype.kind not in "iu" or found.ndim != 1):
        raise TypeError(
            f"{name} must hold positions in X, as integers. For a mask, pass np.flatnonzero(mask)."
        )
    if len(outside := found[(found < 0) | (found >= n_rows)]):
        raise ValueError(
            f"{name} has {outside[0]}, but the positions in X run from 0 to {n_rows - 1}. For the "
            "names of a DataFrame's rows, pass X.index.get_indexer(names)."
        )
    return found.astype(int)


def read_pool(X: Any, y: Any, unlabelled: Any, n_rows: int) -> tuple[Array, Array]:
    """Do as `read_labels`, but allow one class or none."""
    is_labelled, labels = split_labels([None] * n_rows if y is None else y, unlabelled)
    if len({plain_spelling(spell(label)) for label in set(labels.tolist())}) > 1:
        return read_labels(X, y, unlabelled, n_rows)
    if len(is_labelled) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_rows} and {len(is_labelled)}. "
            "y needs an entry for every row, with None where the class is unknown."
        )
    check_order(X, y, "y")
    return labels[:1], np.where(is_labelled, 0, -1)
