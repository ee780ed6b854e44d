"""The labelling loop: what to label next, and what the labels so far say of the accuracy."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.metrics import euclidean_distances, pairwise_distances_argmin_min
from sklearn.utils import gen_batches

from hybrid._typing import Array
from hybrid.estimators._labels import check_order, read_labels, split_labels
from hybrid.estimators._spelling import plain_spelling, spell

# A batch is to cover so many unlabelled examples at most, and is picked from so many of those.
_MOST_CONSIDERED, _CANDIDATES = 10_000, (30, 1000)
# Candidates for each pick. With more, or when the labels so far are all of one class, the picks
# crowd to the middle of the data, and miss a class that lies around it.
_CHOICE, _NARROW_CHOICE = 10, 3
# Standard errors below and above. The folds' mistakes are not independent, and they train on fewer
# labels than the final model, which is as a rule better. So 1.96 would cover too seldom.
_REACH = np.array([-2.2, 2.8])
_TESTED_LABELS, _TESTED_OTHERS, _LEAST_OTHERS, _REDRAWS = 500, 1000, 20, 40
# Labels were picked if they cover the data better than the redraws by so many standard deviations.
_TOO_EVEN = 2.5


def accuracy_interval(
    labels: Array, predicted: Array, ease: int, picked: bool
) -> tuple[float, float]:
    """Return Wilson's interval for the mean recall, open on any side that the labels misjudge.

    ``predicted`` is -1 for a label that was never hidden.
    """
    n_classes, scored = labels.max() + 1, predicted >= 0
    counts = np.bincount(labels[scored], minlength=n_classes)
    if not (tested := counts > 0).any():
        return 0.0, 1.0
    right = np.bincount(labels[predicted == labels], minlength=n_classes)
    recall = np.mean(right[tested] / counts[tested])
    n = tested.sum() ** 2 / np.sum(1 / counts[tested])
    half = _REACH * np.sqrt(recall * (1 - recall) / n + (_REACH / n) ** 2 / 4)
    low, high = (recall + _REACH**2 / n / 2 + half) / (1 + _REACH**2 / n)
    low, high = (0 if ease > 0 else low), (1 if ease < 0 or picked else high)
    share = tested.mean()  # of an untested class nothing is known
    return float(max(0, share * low)), float(min(1, share * high + 1 - share))


def seem_picked(classifier: Any, x: Any, y: Array, classes: Array) -> bool:
    """Whether the labels cover the data better than random ones of the same ``classes`` would.

    Hiding such a label leaves a hole, so the held-out accuracy is as a rule too low.
    """
    rng = np.random.default_rng(0)
    shown = rng.permutation(np.flatnonzero(y >= 0))[:_TESTED_LABELS]
    others = _unlabelled(classifier, x, y, rng)[:_TESTED_OTHERS]
    if len(others) < _LEAST_OTHERS:
        return False
    rows = np.append(shown, others)
    vectors, classes = classifier._vectors(x[rows]), pd.factorize(classes[rows])[0]
    slots = np.argsort(classes, kind="stable") < len(shown)
    draws = [np.arange(len(shown))]
    draws += [np.lexsort([rng.random(len(rows)), classes])[slots] for _ in range(_REDRAWS)]
    sums = np.full(len(draws), 2e-6 * vectors.var(axis=0, dtype=float).sum() + 1e-300)
    for part in gen_batches(len(rows), 200):
        distances = euclidean_distances(vectors, vectors[part], squared=True)
        sums += [distances[some].min(axis=0).sum() for some in draws]
    ours, *costs = np.log(sums)
    return bool(ours < np.mean(costs) - _TOO_EVEN * np.std(costs) - 1e-6)


def _unlabelled(classifier: Any, x: Any, y: Array, rng: np.random.Generator) -> Array:
    return rng.permutation(np.flatnonzero((y < 0) & ~classifier._is_blank(x)))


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


def pick(classifier: Any, x: Any, y: Array, n: int, rng: np.random.Generator) -> Array:
    """Return the positions of a batch, best first. ``classifier`` has read ``x``, and is spare.

    The batch lowers Σ doubt × (distance to the nearest label)² over the unlabelled examples.
    """
    rows, vectors, is_first = _consider(classifier, x, y, n, rng)
    x, y = x[rows], y[rows]
    if not (is_first := is_first[y < 0]).any():
        return rows[:0]
    pool, labelled = vectors[y < 0], vectors[y >= 0]
    doubt, nearest = np.ones(len(pool)), np.full(len(pool), 4 * (pool**2).sum(axis=1).max())
    if len(labelled):
        nearest = pairwise_distances_argmin_min(pool, labelled, metric="sqeuclidean")[1]
    if y.max() > 0:
        classifier._fit(x, y, hide=False)
        doubt = doubts(classifier._average.predict(x[np.flatnonzero(y < 0)])[0], y[y >= 0], nearest)
    # Candidates are drawn in proportion to what they cost, and any beyond them follow as drawn.
    drawn = np.argsort(-doubt * nearest / rng.exponential(size=len(pool)), kind="stable")
    n_candidates = np.clip(n * (_NARROW_CHOICE if y.max() == 0 else _CHOICE), *_CANDIDATES)
    candidates, rest = np.split(drawn[is_first[drawn]], [n_candidates])
    distances = euclidean_distances(pool[candidates], pool, squared=True)
    batch = candidates[cover(distances, nearest, doubt, n)]
    return rows[y < 0][np.append(batch, rest)[:n]]


def _consider(
    classifier: Any, x: Any, y: Array, n: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Return the labelled rows and enough others, their vectors, and which are no repeat."""
    if not len(others := _unlabelled(classifier, x, y, rng)):
        return others, others, others > 0
    size = max(_MOST_CONSIDERED, n)
    while True:
        rows = np.append(np.flatnonzero(y >= 0), others[:size])
        vectors = np.asarray(classifier._vectors(x[rows]), dtype=float)
        vectors = vectors - vectors.mean(axis=0)
        is_first = ~pd.Series([*map(bytes, vectors.round(6) + 0.0)]).duplicated().to_numpy()
        if size >= len(others) or np.count_nonzero(is_first & (y[rows] < 0)) >= n:
            return rows, vectors, is_first
        size *= 4


def doubts(log_probabilities: Array, labels: Array, nearest: Array) -> Array:
    """Return a stand-in for the chance that each example is misclassified.

    The classes seen once say what share is of a class with no label, and those lie far from any.
    Otherwise the margin counts, and only by its rank, since the model is not calibrated.
    """
    share = (np.count_nonzero(np.bincount(labels) == 1) + 1) / (len(labels) + 1)
    unseen = np.minimum(1, share * nearest / (nearest.mean() or 1))
    second, first = np.partition(log_probabilities, -2)[:, -2:].T
    return unseen + (1 - unseen) * (rankdata(second - first) / len(first)) ** 2


def cover(distances: Array, nearest: Array, doubt: Array, n: int) -> list[int]:
    """Take up to ``n`` rows of ``distances`` in turn, each to lower ``doubt @ nearest`` most.

    A candidate's gain can only shrink, so it is worked out again only when it seems the best.
    """
    batch: list[int] = []
    gains = np.full(len(distances), np.inf)
    while len(batch) < min(n, len(distances)):
        best = int(gains.argmax())
        gains[best] = doubt @ np.maximum(nearest - distances[best], 0)
        if gains.argmax() == best:
            batch.append(best)
            nearest, gains[best] = np.minimum(nearest, distances[best]), -np.inf
    return batch
