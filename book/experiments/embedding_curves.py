"""Test accuracy on pretrained embeddings: the classifier, its parts, and peers on the same vectors.

A peer is scored at each of a few settings, and the book reports its best. That favours the peers.
"""

import warnings
from functools import cache
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize
from sklearn.semi_supervised import SelfTrainingClassifier

from experiments import embedded, store
from experiments.newsgroups import draw_labels
from hybrid import HybridEmbeddingClassifier, HybridTextClassifier
from hybrid.estimators import DirectionCandidate
from hybrid.estimators.inputs import Smoothing

BUDGETS = {"banking77": [1, 5, 20], "newsgroups": [1, 5, 20], "photographs": [1, 5, 10]}
ALPHAS = [0, 0.4, 0.55, 0.7, 0.8, 1]
SMOOTHING = 0.7
INVERSE_PENALTIES = [3, 30, 300]
NEIGHBOURS = [7, 20, 40]
CLAMPS = [0.5, 0.9, 0.97]
PEERS = ["logistic regression", "nearest class mean", "self-training", "label spreading"]
#: In the open problem only so many of Banking77's intents have labels.
N_KNOWN = 20
#: In the rare one, every third intent keeps only this share of its queries.
RARE_SHARE = 0.1
SETTINGS = {
    "alphas": ALPHAS,
    "smoothing": SMOOTHING,
    "peers": [INVERSE_PENALTIES, NEIGHBOURS, CLAMPS],
    "posts": [embedded.N_POSTS, embedded.POST_CHARACTERS],
}
TASKS = [
    {"corpus": corpus, "n_labels": n_labels, "seed": seed}
    for corpus, budgets in (BUDGETS | {"open": [1, 5], "rare": [1, 5]}).items()
    for seed in range(8)
    for n_labels in budgets
]
#: These need no encoder, so the chapter computes them again.
TASKS += [{"corpus": "digits", "n_labels": n_labels, "seed": 0} for n_labels in (1, 5)]


class AlreadyRead(HybridEmbeddingClassifier):
    """Takes what `read` gives. Smoothing reads no label, so the draws can share it."""

    def _open(self, X: Any, reset: bool) -> Any:
        return X

    def _learn(self, inputs: Any, y: np.ndarray) -> Any:
        return inputs

    def _read(self, inputs: Any) -> Any:
        return inputs


def load(corpus: str, subset: str) -> tuple[np.ndarray, np.ndarray]:
    """Do as `embedded.load`, for the digits' pixels and the thinned Banking77 too."""
    if corpus == "digits":
        rows = slice(800) if subset == "train" else slice(800, None)
        x, classes = load_digits(return_X_y=True)
        return x[rows], classes[rows]
    x, classes = embedded.load(corpus.replace("rare", "banking77"), subset)
    if corpus != "rare":
        return x, classes
    kept = np.ones(len(x), bool)
    for k in range(0, classes.max() + 1, 3):
        rows = np.random.default_rng(k).permutation(np.flatnonzero(classes == k))
        kept[rows[max(6 * (subset == "train"), round(RARE_SHARE * len(rows))) :]] = False
    return x[kept], classes[kept]


@cache
def read(corpus: str) -> tuple[Any, Any]:
    """The training and test vectors as the classifier reads them, before it uses any label."""
    train, classes = load(corpus, "train")
    test, _ = load(corpus, "test")
    classifier = HybridEmbeddingClassifier(random_state=0)
    classifier._open(train, reset=True)
    return classifier._learn(train, classes), classifier._read(test)


def smoothed(corpus: str, share: float) -> list[np.ndarray]:
    return [Smoothing(share).transform(x).astype(np.float32) for x in read(corpus)]


@cache
def graphs(corpus: str) -> list[tuple[Any, Any]]:
    """For each of `NEIGHBOURS`, the training vectors' normalised graph, and the tests' edges."""
    train, test = smoothed(corpus, 0)
    found = []
    for k in NEIGHBOURS:
        # An empty post's vector is zero, which by plain distance would be everyone's neighbour.
        search = NearestNeighbors(n_neighbors=k, metric="cosine").fit(train)
        edges = search.kneighbors_graph().multiply(train.any(axis=1, keepdims=True)).tocsr()
        edges = edges.maximum(edges.T)
        scale = 1 / np.sqrt(np.asarray(edges.sum(axis=1)).clip(1))
        edges = edges.multiply(scale).multiply(scale.T).tocsr().astype(np.float32)
        found.append((edges, search.kneighbors_graph(test)))
    return found


def spread(corpus: str, y: np.ndarray) -> list[np.ndarray]:
    """The training vectors' scores after Zhou and others' label spreading, at each setting.

    scikit-learn's would search for the neighbours again at every fit.
    """
    source = np.float32(y[:, None] == np.arange(y.max() + 1))
    found = []
    for edges, _ in graphs(corpus):
        for clamp in CLAMPS:
            scores = source
            for _ in range(round(4 / (1 - clamp))):  # what is left is below exp(-4)
                scores = clamp * (edges @ scores) + (1 - clamp) * source
            found.append(scores.astype(float))
    return found


def spreading(corpus: str, y: np.ndarray) -> dict[str, list[np.ndarray]]:
    """A test example sums its neighbours' scores.

    scikit-learn first scales each vector's scores to sum to one, which hides how far it is from
    any label. Zhou and others leave them raw.
    """
    to_tests = [to_test for _, to_test in graphs(corpus) for _ in CLAMPS]
    pairs = list(zip(to_tests, spread(corpus, y), strict=True))
    return {
        "label spreading": [to_test @ normalize(scores, "l1") for to_test, scores in pairs],
        "raw spreading": [to_test @ scores for to_test, scores in pairs],
    }


def regressions(train: Any, test: Any, y: np.ndarray) -> list[np.ndarray]:
    models = [LogisticRegression(C=c, max_iter=1000) for c in INVERSE_PENALTIES]
    return [model.fit(train[y >= 0], y[y >= 0]).predict_proba(test) for model in models]


def peers(corpus: str, y: np.ndarray) -> dict[str, list[np.ndarray]]:
    """Each peer's scores for the classes of the test examples, at each of its settings."""
    raw = [normalize(load(corpus, subset)[0]) for subset in ("train", "test")]
    train, test = centred = smoothed(corpus, 0)
    members = y == np.arange(y.max() + 1)[:, None]
    regression = LogisticRegression(C=100, max_iter=1000)
    rules: list[dict] = [{"threshold": 0.75}, {"criterion": "k_best", "k_best": len(y) // 8}]
    trainers = [SelfTrainingClassifier(regression, max_iter=4, **rule) for rule in rules]
    return {
        "logistic regression": regressions(*raw, y) + regressions(*centred, y),
        "nearest class mean": [b @ normalize(members @ a).T for a, b in (raw, centred)],
        "self-training": [each.fit(train, y).predict_proba(test) for each in trainers],
        **spreading(corpus, y),
        "smoothed regression": regressions(*smoothed(corpus, SMOOTHING), y),
    }


def blends(corpus: str, y: np.ndarray, share: float, alphas: list[float]) -> list[np.ndarray]:
    """The default candidate's evidence about the test examples, at each α."""
    train, test = read(corpus)
    members = DirectionCandidate(train, 0, share).fit(y, alphas)
    return [member.evidence(member.encode(test))[0] for member in members]


def word_regression(corpus: str, y: np.ndarray) -> list[np.ndarray]:
    train, test = (embedded.examples(corpus, subset)[0] for subset in ("train", "test"))
    words = TfidfVectorizer(sublinear_tf=True).fit([train[n] for n in np.flatnonzero(y >= 0)])
    return regressions(words.transform(train), words.transform(test), y)


def text_classifier(corpus: str, y: np.ndarray) -> list[np.ndarray]:
    train, test = (embedded.examples(corpus, subset)[0] for subset in ("train", "test"))
    classifier = HybridTextClassifier(random_state=0, verbose=False)
    return [classifier.fit(train, y).predict_proba(test)]


def ours(corpus: str, y: np.ndarray, with_parts: bool) -> dict[str, list[np.ndarray]]:
    """The classifier's probabilities for the test examples, and perhaps its parts' evidence."""
    train, test = read(corpus)
    classifier = AlreadyRead(random_state=0, verbose=False).fit(train, y)
    tables = {"searched": [classifier.predict_proba(test)]}
    if with_parts:
        tables["fixed"] = blends(corpus, y, SMOOTHING, ALPHAS)
        tables["unsmoothed"] = blends(corpus, y, 0, [0.7])
    return tables


def draw(problem: str, n_labels: int, seed: int) -> tuple[str, np.ndarray, np.ndarray]:
    """The problem's corpus, its labels, and the test classes, with -1 for one that has no label."""
    corpus = problem.replace("open", "banking77")
    classes, truth = (load(corpus, subset)[1] for subset in ("train", "test"))
    y = draw_labels(classes, n_labels, seed)
    if problem != "open":
        return corpus, y, truth
    names = np.random.default_rng(seed).permutation(classes.max() + 1)
    names[names >= N_KNOWN] = -1
    return corpus, np.where(y < 0, -1, names[y]), names[truth]


def score(problem: str, tables: dict[str, list], truth: np.ndarray) -> dict[str, list[float]]:
    """Each method's balanced accuracy. Rare classes are scored by plain accuracy too."""
    known = truth >= 0
    result = {}
    for name, each in tables.items():
        guesses = [table[known].argmax(axis=1) for table in each]
        result[name] = [100 * balanced_accuracy_score(truth[known], one) for one in guesses]
        if problem == "open":
            result[f"{name}: area"] = [100 * roc_auc_score(known, t.max(axis=1)) for t in each]
        if problem == "rare":
            result[f"{name}: plain"] = [100 * np.mean(one == truth) for one in guesses]
    return result


def compute(corpus: str, n_labels: int, seed: int) -> dict[str, Any]:
    """The scores of every method on one draw of the labels."""
    warnings.filterwarnings("ignore", "The number of unique classes")  # with one label a class
    problem = corpus
    corpus, y, truth = draw(problem, n_labels, seed)
    tables = ours(corpus, y, with_parts=problem in ("banking77", "digits")) | peers(corpus, y)
    if problem != "open":
        del tables["raw spreading"]
    if problem == "banking77":
        tables["word regression"] = word_regression(corpus, y)
    if problem == "newsgroups":
        tables["text classifier"] = text_classifier(corpus, y)
    return score(problem, tables, truth)


def best(results: store.Results, method: str, corpus: str, n_labels: int) -> np.ndarray:
    """Each draw's score, at the method's setting with the best mean."""
    scores = results.array(method, corpus=corpus, n_labels=n_labels)
    return scores[:, scores.mean(axis=0).argmax()]


if __name__ == "__main__":
    store.run("embedding_curves", compute, TASKS, SETTINGS)
