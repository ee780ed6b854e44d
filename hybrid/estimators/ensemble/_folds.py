"""Which examples are trained on and which are held out. Classes are indices, and -1 is no label."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hybrid._typing import Array


@dataclass(frozen=True)
class Training:
    """The examples of one fit.

    Attributes
    ----------
    y, copies
        Each example's class, and a number that its copies share.
    repeats
        How many examples each one stands for, which is 0 for a spare copy or an unlabelled blank.
    rows
        Those that the final members are trained on.
    """

    y: Array
    copies: Array
    repeats: Array
    rows: Array

    @property
    def distinct_y(self) -> Array:
        """The classes, with no label on a spare copy."""
        return np.where(self.repeats > 0, self.y, -1)

    @property
    def n_labels(self) -> Array:
        """Each class's number of labels, without the spare copies."""
        y = self.distinct_y
        return np.bincount(y[y >= 0])

    def stands_for(self, inlier: Array) -> Array:
        """Count each of ``rows``, given the probability that it has a class if it has no label."""
        return self.repeats[self.rows] * np.where(self.y[self.rows] >= 0, 1, inlier)


def choose_training(
    y: Array, copies: Array, is_blank: Any, most_rows: tuple[int, int], rng: np.random.Generator
) -> Training:
    """Set spare copies and unlabelled blanks aside, and `subsample` the rest."""
    is_used = ~(is_blank & (y < 0))
    repeats = np.zeros(len(y))
    repeats[is_used] = count_repeats(y[is_used], pd.factorize(copies[is_used])[0])
    distinct = np.flatnonzero(repeats)
    rows = distinct[subsample(y[distinct], *most_rows, rng)]
    return Training(y, copies, repeats, rows)


def count_repeats(y: Array, copies: Array) -> Array:
    """Return how many examples each one stands for in training, which is 0 for a spare copy.

    One copy stands for all. Where copies have conflicting labels, as few are kept as will keep the
    labels' proportions. Unlabelled copies of a labelled example are counted with it.
    """
    sizes = np.bincount(copies)
    if len(sizes) == len(y):
        return np.ones(len(y))
    has_label = np.bincount(copies, y >= 0) > 0
    alike = pd.Series(y).groupby([copies, y])
    n_alike = alike.transform("size").to_numpy()
    is_wanted = (y >= 0) | ~has_label[copies]
    divisors = np.zeros(len(sizes), dtype=n_alike.dtype)
    np.gcd.at(divisors, copies[is_wanted], n_alike[is_wanted])
    is_kept = is_wanted & (alike.cumcount().to_numpy() < n_alike // divisors[copies])
    return is_kept * (sizes / np.bincount(copies, is_kept))[copies]


def subsample(y: Array, n_labelled: int, n_unlabelled: int, rng: np.random.Generator) -> Array:
    """Draw about so many rows of each kind, in order. A rare class keeps up to ten of its rows."""
    share = n_labelled / np.count_nonzero(y >= 0)
    kept = []
    for k in range(-1, y.max() + 1):
        rows = np.flatnonzero(y == k)
        size = n_unlabelled if k < 0 else max(10, round(share * len(rows)))
        kept.append(rows if len(rows) <= size else rng.choice(rows, size, replace=False))
    return np.sort(np.concatenate(kept))


def deal_folds(y: Array, n_splits: int, rng: np.random.Generator | None) -> list[Array]:
    """Deal each class's rows to at most ``n_splits`` folds. A class with one label is left out."""
    members = [np.flatnonzero(y == k) for k in np.flatnonzero(np.bincount(y[y >= 0]) > 1)]
    if not members:
        raise ValueError(
            "Every class has only one labelled row, so none can be held out. "
            "Label at least two rows of each class."
        )
    n_splits = min(n_splits, max(map(len, members)))
    dealt = np.concatenate(members if rng is None else [*map(rng.permutation, members)])
    return [np.sort(dealt[fold::n_splits]) for fold in range(n_splits)]


def deal_copies(y: Array, copies: Array, n_splits: int, rng: np.random.Generator) -> list[Array]:
    """Do as `deal_folds`, with copies in one fold. There may be no fold that can be held out."""
    first_labels = np.where(pd.Series(copies).duplicated(), -1, y)
    if np.bincount(first_labels[first_labels >= 0]).max() < 2:
        return []
    folds = deal_folds(first_labels, n_splits, rng)
    return hold_out_groups([copies[firsts] for firsts in folds], y, copies)


def hold_out_groups(folds: list[Array], y: Array, groups: Array) -> list[Array]:
    """Return the rows of each fold's groups, less any that would take the last of a class along."""
    held_out = []
    for fold in folds:
        is_held = np.isin(groups, fold)
        is_needed = is_held & (y >= 0) & ~np.isin(y, y[~is_held])
        is_held &= ~np.isin(groups, groups[is_needed])
        if is_held.any():
            held_out.append(np.flatnonzero(is_held))
    return held_out
