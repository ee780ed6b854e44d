"""The weighted average of members that makes a classifier's predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hybrid._typing import Array
from hybrid.estimators.ensemble._members import Member
from hybrid.estimators.ensemble._outliers import InlierCurve
from hybrid.models import log_softmax


@dataclass(frozen=True)
class Ensemble:
    """The members that predict, and all that is done to their predictions, in this order.

    Attributes
    ----------
    members, frequencies
        Members that read the same view are averaged, at the labels' frequencies.
    powers
        Each view's evidence is raised to its power, and the views' are multiplied.
    shift
        Added to the log probabilities, to move them to the class prior.
    outliers
        A member with components of no class, and the curve that calibrates its outlier score.
        An outlier gets the class prior.
    missed
        The share of each class that the members may miss altogether, and that could be anywhere.
    prior
        The class prior that those two fall back on, if the user gave it.
    log_weights
        Added last, for ``class_weight``.
    """

    members: list[Member]
    frequencies: Array
    powers: dict[str | None, float] = field(default_factory=dict)
    shift: Array | float = 0.0
    outliers: tuple[Member, InlierCurve] | None = None
    missed: Array | float = 0.0
    prior: Array | None = None
    log_weights: Array | float = 0.0

    @property
    def heaviest(self) -> Member:
        """The member with most weight."""
        return max(self.members, key=lambda member: member.weight)

    def allowing_for(self, n_labels: Array) -> "Ensemble":
        """Return an ensemble that is no surer than so many labels of each class can make it.

        The class prior gets one more label of each class, as in Laplace's rule of succession. The
        square in ``missed`` is empirical: the temperatures already allow for most mistakes.
        """
        return replace(self, shift=np.log1p(1 / n_labels), missed=(0.5 / n_labels) ** 2)

    def tables(self, x: Any, members: Sequence[Member]) -> list[Array]:
        """Return some members' calibrated log probabilities, with one encoding held at a time."""
        tables: dict[Member, Array] = {}
        for key in dict.fromkeys(id(member.encoding) for member in members):
            alike = [member for member in members if id(member.encoding) == key]
            data = alike[0].encode(x)
            tables |= {member: member.log_proba(data, self.frequencies) for member in alike}
        return [tables[member] for member in members]

    def predict(self, x: Any) -> tuple[Array, Array]:
        """Return the unshifted ln p(c | x) given that x has a class, and the chance that it has."""
        members = [member for member in self.members if member.weight]
        weights = [member.weight for member in members]
        views = average([member.view for member in members], weights, self.tables(x, members))
        table = multiply(views, self.powers, self.frequencies)
        if self.outliers is None:
            return table, np.ones(len(table))
        member, curve = self.outliers
        _, scores = member.evidence(member.encode(x))
        return table, curve.probability(scores)

    def finish(self, table: Array, inlier: Array) -> Array:
        """Take what `predict` gave to the final log probabilities."""
        table = log_softmax(table + self.shift)
        log_prior = log_softmax(np.log(self.frequencies) + self.shift)
        if self.prior is not None:
            log_prior = np.log(self.prior)
        trusted = inlier[:, None] * (1 - self.missed)
        with np.errstate(divide="ignore"):
            table = np.logaddexp(np.log(trusted) + table, np.log1p(-trusted) + log_prior)
        return log_softmax(table + self.log_weights)

    def log_proba(self, x: Any) -> Array:
        """Return ln p(c | x), with shape (N, C)."""
        return self.finish(*self.predict(x))


def average(views: Sequence[Any], weights: Any, tables: Sequence[Array]) -> dict[Any, Array]:
    """Return the log of each view's weighted average, given a view and a weight for each table."""
    averages: dict[Any, Any] = {}
    for view, weight, table in zip(views, weights, tables, strict=True):
        if weight:
            averages[view] = np.logaddexp(averages.get(view, -np.inf), np.log(weight) + table)
    return averages


def multiply(views: dict[Any, Array], powers: dict[Any, float], frequencies: Array) -> Array:
    """Join views that are independent given the class: their likelihoods multiply."""
    prior = np.log(frequencies)
    evidence = sum(powers.get(view, 1.0) * (table - prior) for view, table in views.items())
    return log_softmax(prior + evidence)
