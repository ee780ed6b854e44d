"""Examples of no labelled class: the part of the unlabelled mixture that no label comes from.

A member with components of no class gives each example an outlier score. The labels are then a
sample of all the examples, each drawn in proportion to p(some class | score).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from hybrid._typing import Array

# The prior: one data set in ten has such examples. If so, p(some class | score) is 1 up to one
# of these quantiles of the unlabelled scores, and falls exponentially at one of these rates for
# each standard deviation of the scores. The one in ten was chosen on Banking77's inboxes.
_ANY_OUTLIERS = 0.1
_QUANTILES = np.linspace(0.025, 0.975, 39)
_RATES = np.array([1.0, 2.0, 4.0, 8.0, 16.0])
_LEAST_LOG_PROBABILITY = -7.0  # one in a thousand, so that an odd label rules nothing out


class InlierCurve(NamedTuple):
    """ln p(some class | outlier score), as straight lines between some knots."""

    scores: Array
    log_probabilities: Array

    def probability(self, scores: Array) -> Array:
        """Return the probability that each example belongs to a labelled class."""
        return np.exp(np.interp(scores, self.scores, self.log_probabilities))


def _label_weights(predicted: Array, labels: Array) -> Array:
    """Return how much each label counts, if its class is as common as it is predicted to be.

    The weights sum to Kish's effective sample size. Unweighted, a large class that has few labels
    would be taken for outliers, since those labels explain it less well.
    """
    n_predicted = np.bincount(predicted, minlength=labels.max() + 1) + 1
    weights = n_predicted[labels] / np.bincount(labels)[labels]
    return weights * weights.sum() / (weights @ weights)


def fit_inlier_curve(scores: Array, predicted: Array, labels: Array) -> InlierCurve | None:
    """Return the posterior mean of the curve, or None if there are probably no outliers.

    ``scores`` and ``predicted`` are of the examples that have these ``labels``, and then the rest.
    """
    unlabelled = scores[len(labels) :]
    if not len(unlabelled) or not unlabelled.std():
        return None
    thresholds = np.quantile(unlabelled, _QUANTILES)
    slopes = _RATES / unlabelled.std()

    def log_curves(at: Array) -> Array:
        excess = np.maximum(at - thresholds[:, None], 0)
        falls = slopes[:, None, None] * excess
        return np.maximum(-falls, _LEAST_LOG_PROBABILITY).reshape(-1, len(at))

    curves = log_curves(scores)
    # A class's only label is never held out, so it could not vouch for that class's examples.
    is_comparable = np.isin(predicted, labels)
    is_comparable[: len(labels)] = True
    log_means = np.log(np.exp(curves[:, is_comparable]).mean(axis=1, keepdims=True))
    log_likelihoods = (curves[:, : len(labels)] - log_means) @ _label_weights(predicted, labels)

    # With no outliers the curve is flat, and its log likelihood is zero.
    log_evidence = logsumexp(log_likelihoods) - np.log(len(curves))
    if log_evidence < np.log((1 - _ANY_OUTLIERS) / _ANY_OUTLIERS):
        return None
    beyond = thresholds[-1] + unlabelled.std() * -_LEAST_LOG_PROBABILITY / _RATES[::-1]
    knots = np.append(thresholds, beyond)
    log_posterior = log_likelihoods - logsumexp(log_likelihoods)
    return InlierCurve(knots, logsumexp(log_posterior[:, None] + log_curves(knots), axis=0))
