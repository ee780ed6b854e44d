"""The hybrid classifier for a model that the reader has written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.preprocessing import scale
from sklearn.utils.validation import validate_data

from hybrid._typing import Array
from hybrid.estimators.ensemble import (
    AveragingClassifier,
    Candidate,
    Maker,
    Member,
    Setting,
    blend,
    discriminate,
    fitted_shares,
    warn_unless_converged,
)
from hybrid.estimators.inputs import find_copied_rows
from hybrid.models import Data, Model, check_model, check_returned
from hybrid.training import train

# Both ends, and widths σ from 0.2 to 9. The first is used if no label can be held out.
_ALPHAS = (0.5, 0.0, 0.3, 0.4, 0.6, 0.75, 1.0)
# Limits for time, on each member's training. A hundredth of a nat changes no prediction much.
_SHORT: dict[str, Any] = {"tol": 1e-2, "max_iter": 200}


@dataclass(frozen=True)
class ModelCandidate(Candidate):
    """Any model of the rows ``x``, with its prior on θ. The blends share one generative θ̃."""

    model: Model
    x: Array
    seed: int

    def fit(self, y: Array, alphas: Sequence[float]) -> list[Member]:
        """See :class:`Candidate`."""
        options: dict = _SHORT | {"random_state": self.seed}
        data = Data(self.x, y)
        members = {}
        blends = [alpha for alpha in alphas if alpha < 1]
        if blends:
            fit = train(self.model, data, 0, progress=False, **options)
            warn_unless_converged(fit, "Give the model a proper prior, and try check_gradient.")
            first = Member.of(None, self.model, fit, fitted_shares(self.model, fit.theta, data))
            members = {
                a: blend(first, data.labelled, a, prior_on="theta", **_SHORT) for a in blends
            }
        if 1 in alphas:
            members[1] = discriminate(None, self.model, data.labelled, **options)
        return [members[alpha] for alpha in alphas]


@dataclass(kw_only=True, eq=False, repr=False)
class HybridModelClassifier(AveragingClassifier):
    """Any :class:`~hybrid.models.Model`, trained by equation (22) and averaged over α.

    Below α = 1, θ̃ is held at the generative fit while θ is optimised. To let both move, call
    :func:`~hybrid.training.train`. If no class has two labels, α is 0.5. It trains on at most about
    20,000 labelled and 10,000 unlabelled examples.

    Parameters
    ----------
    make_model : callable
        From ``(n_classes, n_features)`` to a model, so a class with that constructor will do.
        ``X`` must be finite numbers, and the model gets it unscaled, as ``data.x``. The model's
        prior is put on θ.
    alpha : "auto" or float
        From 0, generative, to 1, discriminative. "auto" averages over seven values.
    class_prior, class_weight, unlabelled, n_jobs, random_state, verbose
        As for :class:`HybridClassifierCV`, whose attributes from ``classes_`` to ``objective_`` it
        also has.

    Examples
    --------
    >>> from hybrid.models import GaussianModel
    >>> X = [[-2.0], [-1.0], [-1.5], [1.0], [2.0], [1.5]]
    >>> y = ["low", "low", None, "high", "high", None]
    >>> HybridModelClassifier(GaussianModel).fit(X, y).predict([[-3], [3]]).tolist()
    ['low', 'high']
    """

    make_model: Callable[[int, int], Model] = field(kw_only=False)

    def _open(self, X: Any, reset: bool) -> Array:
        return validate_data(self, X, dtype=["float64", "float32"], reset=reset)

    def _copies(self, x: Array) -> Array:
        return find_copied_rows(x)

    def _grid(self, x: Array, y: Array) -> list[Setting]:
        return [Setting({}, _ALPHAS)]

    def _maker(self, x: Array, y: Array, seed: int) -> Maker:
        if not callable(self.make_model):
            raise TypeError("make_model must make a model: pass the class, not an instance of it.")
        model = self.make_model(len(self.classes_), x.shape[1])
        check_model(model, Data(x, y), len(self.classes_), np.random.default_rng(seed))
        return lambda setting: ModelCandidate(model, x, seed)

    def _vectors(self, x: Array) -> Array:
        return scale(x)

    def predict_log_proba(self, X: Any) -> Array:
        """Return ln p(c | x, θ) of equation (11), calibrated and averaged, with shape (N, C)."""
        with np.errstate(invalid="ignore"):
            table = super().predict_log_proba(X)
        check_returned(table, table.shape, f"The table from {type(self.model_).__name__}.log_joint")
        return table
