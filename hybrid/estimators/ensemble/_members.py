"""A member of the ensemble, which is one trained model, and the short ways to train one."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from hybrid._typing import Array
from hybrid.models import Data, DirectionModel, Model, MultinomialModel, log_softmax
from hybrid.objectives import class_log_posterior
from hybrid.training import Fit, train


@dataclass(frozen=True, eq=False)
class Member:
    """One trained model.

    ``encoding.transform`` takes examples to what the model reads, and None leaves them as they
    are. ``shares`` are the class probabilities that θ's posterior assumes. A model may have more
    classes than that: the rest are components of no class.
    """

    encoding: Any
    model: Any
    theta: Array
    theta_tilde: Any
    shares: Array
    #: A few steps of EM, with no test of where they ended, do not count as converged.
    converged: bool = False
    n_iter: int = 1
    objective: float = np.nan
    temperature: float = 1.0
    #: "raw" divides all of ln p(c | x, θ) by the temperature. For the other kinds, see `temper`.
    tempering: str = "plain"
    #: These three are the search's. ``place`` is the member's row in ``cv_results_``.
    weight: float = 1.0
    view: str | None = None
    place: int = 0

    @classmethod
    def of(cls, encoding: Any, model: Model, fit: Fit, shares: Array) -> "Member":
        """Return the member that ``train`` has fitted."""
        status = fit.converged, max(fit.n_iter, 1), fit.value
        return cls(encoding, model, fit.theta, fit.theta_tilde, shares, *status)

    def encode(self, x: Any) -> Data:
        """Return the examples as the model reads them."""
        x = x if self.view is None else x.parts[self.view]
        z = x if self.encoding is None else self.encoding.transform(x)
        return z if isinstance(z, Data) else Data(z)

    @cached_property
    def _linear_form(self) -> tuple[Array, Array] | None:
        """The slopes and intercepts of the log joint, if it is linear in x.

        Normalising θ costs far more than one prediction, so it is done here, once.
        """
        model = self.model
        if type(model) not in (MultinomialModel, DirectionModel) or model.n_components > 1:
            return None
        # Each unit vector, and then zero.
        probes = sparse.eye_array(model.n_features + 1, model.n_features, format="csr")
        table = np.ascontiguousarray(model.log_joint(self.theta, Data(probes))[0])
        table[:-1] -= table[-1]
        return table[:-1], table[-1]

    def evidence(self, data: Data) -> tuple[Array, Any]:
        """Return ln p(x | c) up to a constant for each row, and any log odds of no class."""
        if self._linear_form is None:
            table = class_log_posterior(self.model, self.theta, data)
        else:
            slopes, intercepts = self._linear_form
            table = data.x @ slopes + intercepts
        known = table[:, : len(self.shares)]
        other = table[:, len(self.shares) :]
        odds = None
        if other.size:
            odds = np.logaddexp.reduce(other, axis=1) - np.logaddexp.reduce(known, axis=1)
        return known - np.log(self.shares), odds

    def log_proba(self, data: Data, frequencies: Array) -> Array:
        """Return the tempered ln p(c | x), were the classes as frequent as this."""
        evidence = self.evidence(data)[0]
        if self.tempering == "raw":
            return log_softmax((evidence + np.log(self.shares)) / self.temperature)
        return temper(evidence, self.temperature, frequencies, self.tempering)


def temper(evidence: Array, temperature: float, frequencies: Array, tempering: str) -> Array:
    """Return log probabilities, having softened the evidence and not the classes' frequencies.

    A Gaussian's log odds grow with the square of a distance, so that one odd row could set the
    temperature for all. "robust" leaves small log odds alone, and takes the log of large ones.
    """
    evidence = (evidence - evidence.max(axis=-1, keepdims=True)) / temperature
    evidence = 2 * np.arcsinh(evidence / 2) if tempering == "robust" else evidence
    return log_softmax(np.log(frequencies) + evidence)


def label_frequencies(y: Array) -> Array:
    """Return each class's share of the labels."""
    return np.bincount(y[y >= 0]) / np.count_nonzero(y >= 0)


def fitted_shares(model: Model, theta_tilde: Array, data: Data) -> Array:
    """Return the class shares that θ̃ sees in the data. At a maximum of (19) they are its π."""
    counts = np.bincount(data.labelled.y).astype(float)
    for block in data.blocks:
        posterior = np.exp(class_log_posterior(model, theta_tilde, block)[block.y < 0])
        counts += posterior.sum(axis=0)[: len(counts)]
    return counts / counts.sum()


class _Reweighted:
    """A model of the labelled examples, which need not have been drawn in the classes' shares."""

    def __init__(self, model: Model, log_ratios: Array) -> None:
        self.model = model
        self.log_ratios = log_ratios

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("model"), name)

    def log_joint(self, theta: Array, data: Data) -> Any:
        table, pullback = self.model.log_joint(theta, data)
        return table + np.pad(self.log_ratios, (0, table.shape[1] - len(self.log_ratios))), pullback


def blend(generative: Member, labelled: Data, alpha: float, **options: Any) -> Member:
    """Return a generative member after θ is optimised on (22), with θ̃ held still.

    The labels are predicted at their own frequencies, so that θ need not move to explain those.
    """
    if alpha == 0:
        return generative
    log_ratios = np.log(label_frequencies(labelled.y) / generative.shares)
    model: Any = _Reweighted(generative.model, log_ratios)
    start = generative.theta_tilde
    options = {"prior_on": "theta_tilde"} | options
    if options["prior_on"] == "theta_tilde":  # then the prior is a constant, and a costly one
        model.log_prior = lambda theta: (0.0, 0 * theta)
        model.prior_information = np.zeros_like
    fit = train(model, labelled, alpha, start=start, hold_tilde=True, progress=False, **options)
    member = Member.of(generative.encoding, generative.model, fit, generative.shares)
    return replace(member, converged=fit.converged and generative.converged)


def discriminate(encoding: Any, model: Model, labelled: Data, **options: Any) -> Member:
    """Return the member at α = 1, which reads only the labelled examples."""
    fit = train(model, labelled, 1, progress=False, **options)
    return Member.of(encoding, model, fit, label_frequencies(labelled.y))
