"""`accuracy_interval_` on texts and their embeddings with random labels, and the true accuracy.

Each draw takes some of the classes, and sets a third of their training texts aside as new examples.
The posts' test set was written later, so its accuracy is kept too, to show what drift does.
"""

from functools import cache
from typing import Any

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from experiments import banking77, embedded, newsgroups, store
from experiments.table_methods import interval_report
from hybrid import HybridEmbeddingClassifier, HybridTextClassifier

SETTINGS: dict[str, Any] = {"n_classes": [2, 5, 10, 20], "most_texts": 4500}
TASKS = [
    {"data": data, "per_class": per_class, "seed": seed}
    for seed in range(24)
    for data in ("posts", "banking77")
    for per_class in (5, 25)
]
TASKS += [task | {"data": f"embedded {task['data']}"} for task in TASKS]


@cache
def load(data: str, subset: str) -> tuple[np.ndarray, np.ndarray]:
    if data.startswith("embedded"):
        return embedded.load(data.split()[1].replace("posts", "newsgroups"), subset)
    if data == "banking77":
        texts, classes = banking77.load(subset)
    else:
        texts, classes = (newsgroups.load(subset)[field] for field in ("data", "target"))
    return np.array(texts, dtype=object), classes


def compute(data: str, per_class: int, seed: int) -> dict[str, Any]:
    """The interval, and the mean recall on the texts set aside and on the test set."""
    (texts, classes), rng = load(data, "train"), np.random.default_rng(seed)
    large = np.flatnonzero(np.bincount(classes) >= 75)
    chosen = rng.choice(large, SETTINGS["n_classes"][seed % 4], replace=False)
    rows = rng.permutation(np.flatnonzero(np.isin(classes, chosen)))[: SETTINGS["most_texts"]]
    new, pool = np.split(rows, [len(rows) // 3])
    few = newsgroups.draw_labels(classes[pool], per_class, seed)
    kind = HybridEmbeddingClassifier if data.startswith("embedded") else HybridTextClassifier
    classifier = kind(random_state=seed, verbose=False).fit(texts[pool], few)
    test, truth = load(data, "test")
    kept = np.isin(truth, chosen)
    later = balanced_accuracy_score(truth[kept], classifier.predict(test[kept]))
    return interval_report(classifier, classifier.predict(texts[new]), classes[new]) | {
        "test": round(later, 4)
    }


if __name__ == "__main__":
    store.run("text_intervals", compute, TASKS, SETTINGS)
