"""Learning curves from no labels: the rule of `next_to_label`, and its rivals.

To keep this to minutes, each data set is read once, and every curve is scored by the classifier's
members with equal weights and no cross-validation. They also give the margins. Every rule gets the
same vectors. Every third table, and Banking77's training queries, were used in designing the rule.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin

import hybrid
from experiments import embedded, keel, newsgroups, store
from hybrid.estimators import cover

IN_ROUNDS = ["next_to_label", "with doubt", "k-means, then margins", "random"]
#: These start afresh for each budget, so they must know it beforehand.
AT_ONCE = ["next_to_label, at once", "k-means, at once"]
#: The labels after each batch, as a multiple of the number of classes.
BUDGETS = {"banking77": [1, 2, 4, 8], "posts": [2, 5, 15], "tables": [5, 12, 25]}
SETTINGS: dict[str, Any] = {"budgets": BUDGETS, "posts": {"train": 3000, "test": 2000}}
TABLES = [name for name in keel.NAMES if name not in keel.NAMES[::3]]
TASKS = [{"data": table, "seed": 0} for table in TABLES]
TASKS += [{"data": data, "seed": seed} for data in ("banking77", "posts") for seed in range(3)]


def examples(data: str) -> tuple[Any, list[Any], list[np.ndarray]]:
    """A classifier, the pool and the test examples, and their classes. A table is split 2 to 1."""
    rng = np.random.default_rng(0)
    if data == "banking77":
        inputs, classes = zip(*(embedded.load(data, s) for s in ("train", "test")), strict=True)
        return hybrid.HybridEmbeddingClassifier(), [*inputs], [*classes]
    if data == "posts":
        inputs, classes = [], []
        for subset, size in SETTINGS["posts"].items():
            posts = newsgroups.load(subset)
            rows = rng.permutation(len(posts.data))[:size]
            inputs.append([posts.data[row] for row in rows])
            classes.append(posts.target[rows])
        return hybrid.HybridTextClassifier(), inputs, classes
    X, y = keel.load(data)
    parts = np.split(rng.permutation(len(y)), [2 * len(y) // 3])
    return hybrid.HybridClassifierCV(), [X.iloc[p] for p in parts], [y[p] for p in parts]


class Pool:
    """A data set as its classifier reads it."""

    def __init__(self, data: str) -> None:
        self.classifier, (pool, test), (self.y, self.truth) = examples(data)
        reader = self.classifier.set_params(random_state=0, verbose=False)
        self.x = reader._learn(reader._open(pool, True), np.full(len(self.y), -1))
        self.test = reader._read(reader._open(test, False))
        self.vectors = np.asarray(reader._vectors(self.x), dtype=float)
        self.rows = np.flatnonzero(np.ones(len(self.y), bool) & ~reader._is_blank(self.x))

    def score(self, labelled: np.ndarray) -> tuple[float, np.ndarray]:
        """The test accuracy (%) with some rows labelled, and each row's margin."""
        classifier = clone(self.classifier)
        codes = np.full(len(self.y), -1)
        classifier.classes_, codes[labelled] = np.unique(self.y[labelled], return_inverse=True)
        if len(classifier.classes_) == 1:
            return 100 * np.mean(self.truth == classifier.classes_[0]), np.zeros(len(codes))
        classifier._fit(self.x, codes, calibrate=False)
        predicted = classifier.classes_[classifier._ensemble.log_proba(self.test).argmax(axis=1)]
        second, first = np.sort(classifier._ensemble.log_proba(self.x))[:, -2:].T
        return 100 * np.mean(predicted == self.truth), first - second

    def pick(self, method: str, labelled: np.ndarray, margins: Any, n: int, seed: int) -> Any:
        """The next ``n`` rows by a method. ``margins`` is None until there are labels."""
        rng = np.random.default_rng(seed)
        rows = np.setdiff1d(self.rows, labelled)
        vectors = self.vectors[rows]
        if method == "random":
            return rng.permutation(rows)[:n]
        if method.startswith("k-means") and margins is None:
            centres = KMeans(n, random_state=seed).fit(vectors).cluster_centers_
            return rows[pairwise_distances_argmin(centres, vectors)]
        if method == "k-means, then margins":
            return rows[np.argsort(margins[rows], kind="stable")[:n]]
        weights = np.ones(len(rows))
        if method == "with doubt" and margins is not None:
            weights = (rankdata(-margins[rows]) / len(rows)) ** 2
        return rows[cover(vectors, weights, self.vectors[labelled], n, rng)]


read = lru_cache(1)(Pool)


def compute(data: str, seed: int) -> dict[str, list[float]]:
    """Each method's test accuracy (%) at each budget."""
    pool = read(data)
    score = lru_cache(lambda rows: pool.score(np.array(rows)))  # several share a first batch
    curves: dict[str, list[float]] = {}
    for method in IN_ROUNDS + AT_ONCE:
        curves[method] = []
        for step, budget in enumerate(BUDGETS.get(data, BUDGETS["tables"])):
            if step == 0 or method in AT_ONCE:
                labelled = np.array([], int)
                margins = None
            n = budget * (pool.y.max() + 1) - len(labelled)
            labelled = np.append(labelled, pool.pick(method, labelled, margins, n, seed))
            accuracy, margins = score(tuple(labelled))
            curves[method].append(round(accuracy, 2))
    return curves


if __name__ == "__main__":
    store.run("labelling_curves", compute, TASKS, SETTINGS)
