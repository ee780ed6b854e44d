"""The Gaussian models that suit a table, and their short and full training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from hybrid._typing import Array
from hybrid.estimators._table_starts import Guesser, guess_at_random
from hybrid.estimators.ensemble import (
    Candidate,
    Member,
    Setting,
    blend,
    discriminate,
    fitted_shares,
    label_frequencies,
    subsample,
    warn_unless_converged,
)
from hybrid.estimators.inputs import Encoding, fit_encoding
from hybrid.models import Data, Diagonal, Full, GaussianModel, Spherical, Tied
from hybrid.training import train

FAMILIES: dict = {"full": Full, "tied": Tied, "diag": Diagonal, "spherical": Spherical}
MAX_PARAMETERS = 5_000_000  # a limit for memory, of about 2 GB
# Training holds about this many float64 vectors of the parameters' length.
_BYTES_PER_PARAMETER = 50 * 8
# The constants below, and the grid, were set on the thirty tables.
# A mixture has up to so many components a class, with at least so many rows for each.
_MIXTURE_SIZE = 16
_ROWS_PER_COMPONENT = 5
# A full training's start is found on at most this many labelled rows and as many unlabelled ones.
_START_ROWS = 4000
# The limits of a member's short training.
_BLEND: dict[str, Any] = {"solver": "lbfgs", "tol": 0.3, "max_iter": 7}
_DISCRIMINATE: dict[str, Any] = _BLEND | {"max_iter": 10, "hold_tilde": True}

# Scale, kernel, most axes, covariance type, whether a mixture, shrinkage, the values of α.
# The first α is used if no label can be held out.
_GRID = [
    ("columns", False, 128, "tied", False, 0.005, (0.4, 0.0)),
    ("columns", False, 128, "tied", False, 0.6, (0.5, 1.0)),
    ("columns", False, 32, "full", False, 0.01, (0.0,)),
    ("columns", False, None, "diag", False, 0.2, (0.0, 0.5)),
    ("global", False, 64, "tied", True, 0.05, (0.0, 0.5)),
    ("ranks", False, 64, "tied", False, 0.05, (0.0, 0.3, 0.5)),
    ("ranks", False, 32, "full", False, 0.3, (0.3,)),
    ("ranks", False, None, "spherical", False, 0.05, (0.0, 0.5)),
    ("ranks", False, 64, "tied", True, 0.5, (0.0, 0.4)),
    ("ranks", True, 48, "tied", False, 0.1, (0.0, 0.4)),
    ("ranks", True, 48, "tied", False, 0.6, (1.0,)),
]


@dataclass(frozen=True)
class Structure:
    """The form of the class densities, for any number of rows."""

    n_classes: int
    n_features: int
    covariance_type: str
    n_components: int
    shrinkage: float

    @property
    def n_parameters(self) -> int:
        """The length of θ."""
        return self.model(1).layout.size

    def model(self, n_rows: int, mean_strength: float = 0.01) -> GaussianModel:
        """Return the model whose prior has the share ``shrinkage`` in an average covariance."""
        shape = n_rows, self.n_features
        n_gaussians = self.n_classes * self.n_components
        shrunk = FAMILIES[self.covariance_type].shrunk
        family = shrunk(self.shrinkage, shape, n_gaussians, mean_strength)
        return GaussianModel(
            self.n_classes, self.n_features, family, n_components=self.n_components
        )

    def model_at(self, alpha: float, data: Data) -> tuple[GaussianModel, str]:
        """Return the model to train at α, and where its prior goes.

        Below 1 the prior is on θ̃, and θ inherits it through the coupling. At 1 nothing is
        inherited, so it is on both, sized for the labelled rows, and it holds the means about as
        logistic regression's C = 1 holds the weights.
        """
        if alpha < 1:
            return self.model(len(data)), "theta_tilde"
        return self.model(len(data.labelled), mean_strength=1.0), "both"

    def check_size(self) -> None:
        """Refuse a model too large for memory, and name the richest family that fits."""
        size = self.n_parameters
        if size <= MAX_PARAMETERS:
            return
        remedies = [
            f"Use covariance_type={name!r}, or fewer features."
            for name in FAMILIES
            if replace(self, covariance_type=name).n_parameters <= MAX_PARAMETERS
        ]
        raise ValueError(
            f"covariance_type={self.covariance_type!r} with {self.n_features:,} features and "
            f"{self.n_classes * self.n_components:,} components has {size:,} parameters, which "
            f"need about {size * _BYTES_PER_PARAMETER / 1e9:,.1f} GB of memory to train; the limit "
            f"is {MAX_PARAMETERS:,}. {[*remedies, 'Use fewer features or components.'][0]}"
        )


@dataclass(frozen=True)
class TableCandidate(Candidate):
    """Gaussians for the encoded table ``z``. With ``options`` for `train`, a refit is in full."""

    structure: Structure
    encoding: Encoding
    z: Array
    guesser: Guesser
    seed: int
    options: dict[str, Any] | None = None
    labelled_only: bool = False

    def fit(self, y: Array, alphas: Sequence[float]) -> list[Member]:
        """See :class:`Candidate`."""
        return self._train_briefly(y, alphas, is_refit=False)

    def _train_briefly(self, y: Array, alphas: Sequence[float], is_refit: bool) -> list[Member]:
        """All α below 1 share the generative θ̃, which a full training would let move."""
        data = Data(self.z, y)
        labelled = data.labelled
        seen = labelled if self.labelled_only else data
        blends = [alpha for alpha in alphas if alpha < 1]
        members = {}
        if blends or is_refit:  # a refitted member's θ̃ serves `score_samples`, even at α = 1
            curved = self.structure.n_components > 1
            guess = seen.y if self.labelled_only else self.guesser(y, curved)
            first = self._generative(seen, guess)
            if is_refit:
                once: dict = _BLEND | {"max_iter": 1, "prior_on": "theta_tilde", "progress": False}
                check = train(first.model, seen, 0, start=first.theta, **once)
                first = replace(first, converged=check.converged and not check.n_iter)
            members = {alpha: blend(first, labelled, alpha, **_BLEND) for alpha in blends}
        if 1 in alphas:
            model, prior_on = self.structure.model_at(1, data)
            start = model.start(labelled, np.random.default_rng([self.seed, 0]))
            options: dict = _DISCRIMINATE | {"prior_on": prior_on, "start": start}
            alone = discriminate(self.encoding, model, labelled, **options)
            members[1] = replace(alone, theta_tilde=first.theta_tilde if is_refit else None)
        return [members[alpha] for alpha in alphas]

    def encoded(self, rows: Array) -> Data:
        """See :class:`Candidate`."""
        return Data(self.z[rows])

    def _generative(self, data: Data, guess: Array, restart: int = 0) -> Member:
        model = self.structure.model(len(data))
        tilde = model.start_by_em(data, guess, np.random.default_rng([self.seed, restart]))
        shares = np.exp(model.layout.unpack(tilde)["class_logits"])
        return Member(self.encoding, model, tilde, tilde, shares / shares.sum())

    def refit(self, y: Array, alphas: Sequence[float]) -> list[Member]:
        """See :class:`Candidate`."""
        if self.options is None:
            return self._train_briefly(y, alphas, is_refit=True)
        data = Data(self.z, y)
        (alpha,) = alphas
        model, prior_on = self.structure.model_at(alpha, data)
        start = partial(self._start, data, alpha)
        fit = train(model, data, alpha, prior_on=prior_on, start=start, **self.options)
        remedy = "max_iter or tol" if fit.status == "max_iter" else "tol or shrinkage"
        warn_unless_converged(fit, f"Raise {remedy}.")
        shares = fitted_shares(model, fit.theta_tilde, data) if alpha < 1 else label_frequencies(y)
        return [Member.of(self.encoding, model, fit, shares)]

    def _start(self, data: Data, alpha: float, restart: int) -> Array:
        """Return the starts of θ and θ̃, with shape (2, P). They decide which optimum is found."""
        rng = np.random.default_rng([self.seed, restart])
        some = data[subsample(data.y, _START_ROWS, _START_ROWS, rng)]
        # The guess that suits the model first, then the other, and then random ones.
        curved = (self.structure.n_components > 1) == (restart == 0)
        guess = guess_at_random(some, rng) if restart > 1 else Guesser(some.x)(some.y, curved)
        first = self._generative(some, guess, restart)
        theta = first.theta
        if alpha == 1:  # θ must not depend on an unlabelled row
            theta = self.structure.model_at(1, data)[0].start(data.labelled, rng)
        elif len(data.labelled) <= _START_ROWS:  # with many labels θ̃ already suits them
            theta = blend(first, data.labelled, alpha, **_BLEND).theta
        return np.array([theta, first.theta_tilde])


def table_grid(x: Array, y: Array) -> list[Setting]:
    """Return the settings that suit a table of this size."""
    n_classes = int(y.max()) + 1
    grid: list[Setting] = []
    size = int(np.clip(len(x) // (_ROWS_PER_COMPONENT * n_classes), 2, _MIXTURE_SIZE))
    for scale, kernel, axes, form, is_mixture, shrinkage, alphas in _GRID:
        n_axes = axes and max(axes, n_classes)
        n_axes = n_axes if n_axes and (kernel or n_axes < x.shape[1]) else None
        structure = Structure(n_classes, n_axes or x.shape[1], form, size**is_mixture, shrinkage)
        params = {"covariance_type": form, "n_components": structure.n_components}
        params |= {"shrinkage": shrinkage, "scale": scale, "kernel": kernel, "n_axes": n_axes}
        if structure.n_parameters <= MAX_PARAMETERS or not grid:
            grid.append(Setting(params, alphas, "table"))
    return grid


class TableMaker:
    """Makes the candidates for one table, which share their encodings and their first guesses."""

    def __init__(self, x: Array, y: Array, seed: int, options: dict[str, Any] | None) -> None:
        self.x = x
        self.y = y
        self.seed = seed
        self.options = options
        self._encodings: dict[tuple, Encoding] = {}
        self._tables: dict[tuple, Array] = {}
        self._guessers: dict[tuple, Guesser] = {}

    def __call__(self, setting: Setting) -> TableCandidate:
        form, n_components, shrinkage, scale, kernel, n_axes = setting.params.values()
        width = min(self.x.shape[1], n_axes or self.x.shape[1])
        structure = Structure(int(self.y.max()) + 1, width, form, n_components, shrinkage)
        if not kernel:  # before the principal axes, which may not fit in memory either
            structure.check_size()
        if n_axes or FAMILIES[form].is_correlated:
            # At α = 1 the labelled rows alone set the axes, so that no other row can move θ.
            labelled_only = setting.alphas == (1,) and not n_axes
            encoding, z = self._rotated(scale, kernel, n_axes, labelled_only)
        else:
            encoding = self._encoding(scale, kernel)
            z = self._features(scale, kernel)
        structure = replace(structure, n_features=z.shape[1])
        structure.check_size()
        key = scale, kernel, n_components > 1
        guesser = self._guessers.setdefault(key, Guesser(z))
        return TableCandidate(structure, encoding, z, guesser, self.seed, self.options)

    def _encoding(self, scale: str, kernel: bool) -> Encoding:
        if (scale, kernel) not in self._encodings:
            if kernel:
                encoding = self._encoding(scale, False).with_kernel(self.x)
            else:
                encoding = fit_encoding(self.x, self.y >= 0, scale)
            self._encodings[scale, kernel] = encoding
        return self._encodings[scale, kernel]

    def _features(self, scale: str, kernel: bool) -> Array:
        if (scale, kernel) not in self._tables:
            self._tables[scale, kernel] = self._encoding(scale, kernel).transform(self.x)
        return self._tables[scale, kernel]

    def _rotated(
        self, scale: str, kernel: bool, n_axes: int | None, labelled_only: bool
    ) -> tuple[Encoding, Array]:
        """Return an encoding that ends in principal axes, and the table as it encodes it."""
        key = scale, kernel, n_axes, labelled_only
        if key not in self._tables:
            encoding = self._encoding(scale, kernel)
            if self.options is None and not labelled_only:  # a search shares the unrotated features
                features = self._features(scale, kernel)
                encoding = encoding.rotated(features, n_axes, encoded=True)
                self._tables[key] = features @ encoding.axes
            else:
                encoding = encoding.rotated(
                    self.x[self.y >= 0] if labelled_only else self.x, n_axes
                )
                self._tables[key] = encoding.transform(self.x)
            self._encodings[key] = encoding
        return self._encodings[key], self._tables[key]
