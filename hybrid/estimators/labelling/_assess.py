"""Measuring a classifier by cross-validation on the labels that were drawn at random."""

from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.utils import indexable

from hybrid._jobs import progress_bar
from hybrid._typing import Array
from hybrid.estimators.inputs import count_examples, find_copies, read_labels
from hybrid.estimators.labelling._assessment import Assessment
from hybrid.estimators.labelling._fitting import last_step, predict_rows
from hybrid.estimators.labelling._intervals import exact_interval, share_interval
from hybrid.estimators.labelling._picking import Picker, read_positions

# As in scikit-learn's cross-validation. Each fold is one whole fit.
_N_FOLDS = 5


def assess(classifier: Any, X: Any, y: Any, sample: Any) -> Assessment:
    """Measure a classifier on those of its labels that were drawn at random.

    The sample is split into five folds. Each is predicted by a clone that was fitted without that
    fold's labels, or those of their copies. So this costs five fits, and no label is set aside.

    Parameters
    ----------
    classifier : classifier
        It is neither fitted nor changed. One that makes no use of unlabelled examples is given
        the labelled ones alone, and one with no ``predict_proba`` supports no threshold.
    X, y : array-like
        All the examples and all the labels, picked ones included, as for ``fit``.
    sample : sequence of int
        The positions in ``X`` of the labelled examples that were drawn at random from it. Hide
        their labels when you call ``next_to_label``, or its picks will avoid them and may bias the
        estimate.

    Examples
    --------
    >>> from hybrid import HybridClassifier
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs(200, centers=[[0, 0], [9, 9]], random_state=0)  # in a random order
    >>> y[40:] = -1
    >>> assessment = assess(HybridClassifier(), X, y, sample=range(40))
    >>> assessment.accuracy, round(assessment.accuracy_interval[0], 2)
    (1.0, 0.91)
    """
    (X,) = indexable(X)
    unlabelled = getattr(last_step(classifier), "unlabelled", "auto")
    classes, codes = read_labels(X, y, unlabelled, count_examples(X))
    sample = _read_sample(sample, codes)
    if hasattr(classifier, "_encoded"):  # so that no fold encodes the examples again
        classifier, X = classifier._encoded(X)
    copies = _find_copies(classifier, X, classes, codes)

    # Every example gets one prediction, so that the sample's are like those of all the others.
    folds = _assign_folds(copies, sample)
    predicted = np.empty(len(codes), int)
    confidence = np.empty(len(codes))
    verbose = getattr(classifier, "verbose", None)
    for fold in progress_bar("Assessing", verbose, np.unique(folds)):
        rows = np.flatnonzero(folds == fold)
        is_hidden = np.isin(copies, copies[np.intersect1d(rows, sample)])
        shown = np.where(is_hidden, -1, codes)
        predicted[rows], confidence[rows] = predict_rows(classifier, X, classes, shown, rows)

    n_distinct = len(np.unique(copies[sample]))
    accuracy = np.mean(predicted[sample] == codes[sample])
    low, high = exact_interval(accuracy * n_distinct, n_distinct)
    index = pd.Index(classes, name="class")
    columns = {
        "position": sample,
        "label": classes[codes[sample]],
        "predicted": classes[predicted[sample]],
        "confidence": confidence[sample],
    }
    return Assessment(
        accuracy=float(accuracy),
        accuracy_interval=(float(low), float(high)),
        recall=_recall(codes, predicted, sample, copies).set_axis(index),
        shares=_shares(codes, predicted, sample).set_axis(index),
        predictions=pd.DataFrame(columns),
        n_distinct=n_distinct,
    )


def _read_sample(sample: Any, codes: Array) -> Array:
    sample = np.unique(read_positions(sample, len(codes), "sample"))
    if not len(sample):
        raise ValueError("sample is empty. Label some examples that are drawn at random from X.")
    if len(unlabelled := sample[codes[sample] < 0]):
        raise ValueError(
            f"sample holds {len(unlabelled)} examples with no label, such as position "
            f"{unlabelled[0]}. Label them, as 'other' if no class fits."
        )
    return sample


def _find_copies(classifier: Any, X: Any, classes: Array, codes: Array) -> Array:
    """Return a number for each example, which its copies share."""
    if isinstance(classifier, Picker):
        reader = clone(classifier)
        reader.classes_ = classes
        return reader._copies(reader._learn(reader._open(X, reset=True), codes))
    if issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "fiub"):
        return find_copies(X)
    if isinstance(X, pd.DataFrame):
        return pd.factorize(pd.util.hash_pandas_object(X, index=False))[0]
    return pd.factorize(np.array([joblib.hash(example) for example in X]))[0]


def _assign_folds(copies: Array, sample: Array) -> Array:
    """Deal the distinct examples to folds in a shuffled order, those of the sample first."""
    shuffled = np.random.default_rng(0).permutation(np.unique(copies))
    is_sampled = np.isin(shuffled, copies[sample])
    dealt = np.append(shuffled[is_sampled], shuffled[~is_sampled])
    return pd.Index(dealt).get_indexer(copies) % min(_N_FOLDS, is_sampled.sum())


def _recall(codes: Array, predicted: Array, sample: Array, copies: Array) -> pd.DataFrame:
    rows = []
    for k in range(codes.max() + 1):
        members = sample[codes[sample] == k]
        n_distinct = len(np.unique(copies[members]))
        recall = np.mean(predicted[members] == k) if n_distinct else np.nan
        bounds = exact_interval(recall * n_distinct, n_distinct)
        rows.append([recall, *map(float, bounds)])
    return pd.DataFrame(rows, columns=["estimate", "low", "high"])


def _shares(codes: Array, predicted: Array, sample: Array) -> pd.DataFrame:
    rows = []
    for k in range(codes.max() + 1):
        found = share_interval(codes[sample] == k, predicted[sample] == k, np.mean(predicted == k))
        # Whatever the sample says, a class has its labelled examples, and none of the others'.
        least = np.mean(codes == k)
        rows.append(np.clip(found, least, least + np.mean(codes < 0)))
    return pd.DataFrame(rows, columns=["estimate", "low", "high"])
