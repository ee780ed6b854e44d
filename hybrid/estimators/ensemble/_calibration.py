"""What held-out labels decide: a member's temperature, the members' weights, the views' powers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from hybrid._typing import Array
from hybrid.estimators.ensemble._ensemble import multiply
from hybrid.estimators.ensemble._members import temper
from hybrid.models import log_softmax

# The constants of this file were set on the thirty tables and the posts.
# With fewer labels than this, the ensemble's weights stay close to uniform.
_PRIOR_LABELS = 5
# Before any label is seen, a temperature is expected to leave a typical row these log odds.
_TYPICAL_LOG_ODDS = 3.5
_LEAST_MARGIN = 0.1  # less than this may be no more than where the optimiser stopped
_STEPS = np.linspace(-4, 4, 25)  # of ln T, in standard deviations of its prior
# "robust" suits tables, and "plain" texts or embeddings of many classes, given enough labels.
_LOG_PRIOR_OF_TEMPERING = {"robust": 0, "plain": -1}
# The prior's standard deviation of the log of a view's power. On other tables and texts than the
# book's, 1 let a few lucky labels sway it too much.
_POWER_SPREAD = 0.5


def brier_scores(log_probabilities: Array, truth: Array) -> Array:
    """Return each row's squared distance from certainty of its true class."""
    return (_residuals(log_probabilities, truth) ** 2).sum(axis=1)


def _residuals(log_probabilities: Array, truth: Array) -> Array:
    residuals = np.exp(log_probabilities)
    residuals[np.arange(len(truth)), truth] -= 1
    return residuals


def prior_temperature(evidence: Array) -> float:
    """Return the temperature that is expected before any label is held out."""
    margins = np.diff(np.partition(evidence, -2)[:, -2:])
    return float(max(np.median(margins), _LEAST_MARGIN) / _TYPICAL_LOG_ODDS)


def fit_temperature(evidence: Array, truth: Array, frequencies: Array) -> tuple[float, str]:
    """Return T at the posterior mean of ln T, which no labels can send to zero or infinity.

    Also return the tempering: "robust", unless the labels are clearly likelier under "plain".
    """
    temperatures = prior_temperature(evidence) * np.exp(_STEPS)
    rows = np.arange(len(truth))
    posteriors = {}
    for kind, log_prior in _LOG_PRIOR_OF_TEMPERING.items():
        tables = (temper(evidence, temperature, frequencies, kind) for temperature in temperatures)
        log_likelihoods = np.array([table[rows, truth].sum() for table in tables])
        posteriors[kind] = log_likelihoods - _STEPS**2 / 2 + log_prior
    kind = max(posteriors, key=lambda kind: np.logaddexp.reduce(posteriors[kind]))
    return float(np.exp(softmax(posteriors[kind]) @ np.log(temperatures))), kind


def best_weights(tables: Sequence[Array], truth: Array) -> Array:
    """Minimise the Brier score of the tables' average, plus (5 / n)² times Σ w ln w."""
    residuals = np.array([_residuals(table, truth).ravel() for table in tables])
    products = residuals @ residuals.T * len(truth) / _PRIOR_LABELS**2

    def cost(logits: Array) -> tuple[float, Array]:
        log_weights = log_softmax(logits)
        weights = np.exp(log_weights)
        slopes = 2 * products @ weights + log_weights
        value = weights @ (products @ weights + log_weights)
        return value, weights * (slopes - weights @ slopes)

    even = np.zeros(len(tables))
    return softmax(minimize(cost, even, jac=True, method="L-BFGS-B", tol=1e-7).x)


def best_powers(views: dict[Any, Array], truth: Array, frequencies: Array) -> dict[Any, float]:
    """Return the most probable power of each view's evidence.

    An average of calibrated members is less sure than it should be, which calls for a power above
    1. Views that repeat each other call for one below 1.
    """

    def cost(log_powers: Array) -> float:
        powers = dict(zip(views, np.exp(log_powers), strict=True))
        table = multiply(views, powers, frequencies)
        log_prior = -np.sum((log_powers / _POWER_SPREAD) ** 2) / 2
        return -log_prior - table[np.arange(len(truth)), truth].sum()

    log_powers = minimize(cost, np.zeros(len(views)), method="L-BFGS-B").x
    return dict(zip(views, np.exp(log_powers).tolist(), strict=True))
