"""A fit's class prior, given or estimated, and how far the predictions are moved towards it."""

from typing import NamedTuple

import numpy as np

from hybrid._typing import Array
from hybrid.estimators.ensemble._class_prior import Scores, share_quantiles, shift_to
from hybrid.estimators.ensemble._ensemble import Ensemble
from hybrid.estimators.ensemble._folds import Training
from hybrid.estimators.ensemble._members import label_frequencies
from hybrid.estimators.ensemble._search import Search, Selection
from hybrid.models import log_softmax


class Shares(NamedTuple):
    """Each class's share of the training examples.

    Attributes
    ----------
    estimates : array of shape (3, C)
        The low end of a 95% interval, the estimate, and the high end.
    shift
        What to add to the ensemble's log probabilities.
    assumed
        The shares that the predictions then assume, or None if they have not been moved.
    """

    estimates: Array
    shift: Array | float
    assumed: Array | None = None


def impose_shares(given: Array, training: Training, table: Array, inlier: Array) -> Shares:
    """Move the mean prediction to the shares that the user knows.

    ``table`` and ``inlier`` are what `Ensemble.predict` says of the rows that were trained on.
    """
    # Reweighted like this, the labelled examples too are in the given shares.
    ratios = given / label_frequencies(training.y)
    of_examples = np.where(training.y >= 0, ratios[training.y], 1)
    of_copies = np.bincount(training.copies, of_examples) / np.bincount(training.copies)
    weights = training.stands_for(inlier) * of_copies[training.copies[training.rows]]
    shift = shift_to(given, Scores(np.exp(table), weights))
    return Shares(np.array([given] * 3), shift, given)


def estimate_shares(
    ensemble: Ensemble,
    training: Training,
    table: Array,
    inlier: Array,
    search: Search | None,
    selection: Selection,
) -> Shares:
    """Estimate the shares, and move to those that rule out a class's frequency among the labels."""
    is_labelled = training.y >= 0
    n_labelled = np.bincount(training.y[is_labelled], training.repeats[is_labelled])
    is_open = ~is_labelled[training.rows]
    if not is_open.any():
        return Shares(np.array([n_labelled / n_labelled.sum()] * 3), ensemble.shift)

    refitted = Scores(np.exp(table[is_open]), training.stands_for(inlier)[is_open])
    of_unlabelled = _shares_of_unlabelled(training, refitted, search, selection)
    n_unlabelled = training.repeats[~is_labelled].sum() * inlier[is_open].mean()
    estimates = (n_labelled + n_unlabelled * of_unlabelled) / (n_labelled.sum() + n_unlabelled)

    # A rough estimate would cost accuracy where the labels' frequencies are right.
    frequencies = ensemble.frequencies
    low, _, high = of_unlabelled
    is_refuted = (frequencies < low) | (frequencies > high)
    if search is None or not is_refuted.any():
        return Shares(estimates, ensemble.shift)
    usual = np.exp(log_softmax(np.log(frequencies) + ensemble.shift))
    assumed = np.where(is_refuted, estimates[1], usual)
    return Shares(estimates, np.log(assumed / frequencies), assumed)


def _shares_of_unlabelled(
    training: Training, refitted: Scores, search: Search | None, selection: Selection
) -> Array:
    """Return the low end, the estimate and the high end of the unlabelled examples' shares."""
    counts = training.n_labels
    odds = refitted.table
    if search is None:
        nothing = Scores(refitted.table[:0], refitted.weights[:0])
        low, _, high = share_quantiles(nothing, training.y[:0], refitted, counts)
    else:
        table, inlier = selection.held_out
        labelled = Scores(np.exp(table), inlier)
        table, inlier = selection.unlabelled
        weights = inlier * training.repeats[np.concatenate(search.unlabelled_folds)]
        unlabelled = Scores(np.exp(table), weights)
        low, median, high = share_quantiles(labelled, search.truth, unlabelled, counts)
        odds = odds * median / counts
    # The refitted ensemble has seen more labels, and scores every example.
    estimate = np.average(odds / odds.sum(axis=1, keepdims=True), 0, refitted.weights)
    return np.array([np.minimum(low, estimate), estimate, np.maximum(high, estimate)])
