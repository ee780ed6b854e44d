"""From a user's numbers to the coordinates in which a model is trained.

Every random choice is made among rows that `_sample` has sorted by their content. An encoding
therefore does not depend on the order of the rows or columns, nor on a column's units.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils import gen_batches
from sklearn.utils.extmath import randomized_svd

from hybrid._typing import Array
from hybrid.estimators.inputs._copies import find_copies, is_first_copy

# Limits for time and memory: the rows of a sample or a block, and the cells of a block (1.6 MB).
_BLOCK_ROWS = 4096
_BLOCK_CELLS = 200_000
# A column that varies by less than this share of its size holds only float64's rounding error.
_ROUNDING = 1e-14
# Further out than this many units, squared distances would drown the differences between classes.
_FARTHEST = 1e12
# A column's bulk is this share of its distinct values: those nearest to their median.
_BULK = 0.9
# An outlier is further out than so many times the bulk's radius, which for a Gaussian is at 8 σ.
_OUTLIER_RADII = 5
# Each outlier moves their limit out by this many radii, so that ten stay 4 σ clear of the rest.
_RADII_PER_OUTLIER = 0.25
# The points of a column's map from values to normal scores. They limit the stored model's size.
_KNOTS = 200
# The kernel's centres. Time grows with their square, and the grid keeps only 48 axes of them.
_KERNEL_CENTRES = 250
# The summed variance of the kernel's features: 1 for each of those 48 axes, as for scaled columns.
_KERNEL_VARIANCE = 48
# A limit for time on the factors of the imputer's probabilistic PCA.
_FACTORS = 16
# The imputer's least noise, as a share of a column's variance, so that it trusts no one column.
_LEAST_NOISE = 0.1
# A Gaussian has 1 cell in 16,000 beyond this many σ. The imputer reads no more into one.
_IMPUTER_CLIP = 4.0


@dataclass(frozen=True)
class Scaling:
    """The map x -> (x - centre) / units."""

    centre: Array
    units: Array

    @property
    def log_jacobian(self) -> float:
        """What takes a log density of the transformed rows back to the input's units."""
        return float(-np.log(self.units).sum())

    @np.errstate(over="ignore", under="ignore")
    def transform(self, x: Array) -> Array:
        """Return a new float64 array, with no other copy of ``x`` on the way."""
        z = np.empty(x.shape)
        for rows in _blocks(x):
            z[rows] = np.clip((x[rows] - self.centre) / self.units, -_FARTHEST, _FARTHEST)
        return z


def _blocks(x: Array) -> list[slice]:
    n_rows = min(_BLOCK_ROWS, 1 + _BLOCK_CELLS // max(1, x.shape[1]))
    return [slice(start, start + n_rows) for start in range(0, len(x), n_rows)]


def fit_scaling(x: Array, labelled: Array, scale: str | None) -> Scaling:
    """Centre ``x``, and give unit variance to each column, to the average column, or to none."""
    centre, deviations = spreads(x)
    largest = deviations.max()
    if scale is None:  # centred on the labelled rows, so that no other row can move θ at α = 1
        if largest > _FARTHEST:
            raise ValueError("X varies by more than 1e12. Use scale='global' or scale='columns'.")
        return Scaling(spreads(x[labelled])[0], np.ones(x.shape[1]))
    overall = largest * np.sqrt(np.mean((deviations / largest) ** 2)) if largest else 1.0
    has_own_unit = (deviations > 0) & (scale == "columns")
    return Scaling(centre, np.where(has_own_unit, deviations, overall))


@np.errstate(under="ignore")
def spreads(x: Array) -> tuple[Array, Array]:
    """Return each column's mean and standard deviation in float64, ignoring NaN."""
    extremes = np.nan_to_num(np.array([np.fmin.reduce(x), np.fmax.reduce(x)], dtype=np.float64))
    size = np.abs(extremes).max(axis=0)  # in units of this, no square overflows
    size[size == 0] = 1.0
    origin = extremes[0] / size  # measured from this, a constant column sums to exactly 0
    counts = np.maximum(len(x) - np.isnan(x).sum(axis=0), 1)
    total = sum(np.nansum(x[rows] / size - origin, axis=0) for rows in _blocks(x))
    mean = origin + total / counts
    squares = sum(np.nansum((x[rows] / size - mean) ** 2, axis=0) for rows in _blocks(x))
    deviation = np.sqrt(squares / counts)
    return mean * size, np.where(deviation > _ROUNDING, deviation * size, 0.0)


@np.errstate(over="ignore", under="ignore")
def tame_limits(x: Array, swamping: float = 0.35) -> Array | None:
    """Return limits, of shape (2, d), for the columns whose variance is swamped by outliers.

    Clipped to those, an outlier is still the extreme of its column, but no longer hides the
    differences between the other rows. A code such as -999 is an outlier however common it is.

    A column is limited if its standard deviation exceeds ``swamping`` times the width of its bulk.
    For a Gaussian, 0.35 means that outliers make up a quarter of the variance. If no column is
    limited, return None.
    """
    values = np.vstack([_sample(x), np.fmin.reduce(x), np.fmax.reduce(x)], dtype=float)
    distinct = np.sort(values, axis=0)
    distinct[1:][distinct[1:] == distinct[:-1]] = np.nan
    median = _lower_quantile(distinct, 0.5)
    radius = _lower_quantile(np.abs(distinct - median), _BULK)
    has_width = radius > 1e-9 * np.abs(median)  # and is not one value with rounding errors
    is_swamped = has_width & (spreads(x)[1] > 2 * swamping * radius)
    limits = np.repeat([[-np.inf], [np.inf]], x.shape[1], axis=1)
    for j in np.flatnonzero(is_swamped):
        offsets = (x[:, j] - median[j]) / radius[j]
        if (np.abs(offsets) > _OUTLIER_RADII).any():
            limits[0, j] = median[j] - radius[j] * _upper_limit(-offsets)
            limits[1, j] = median[j] + radius[j] * _upper_limit(offsets)
    return limits if np.isfinite(limits).any() else None


def _upper_limit(offsets: Array) -> float:
    """A lone outlier is put just beyond the other rows. Many may be a class, and stay apart."""
    n_outliers = np.sum(offsets > _OUTLIER_RADII)
    if not n_outliers:
        return _OUTLIER_RADII
    edge = offsets[offsets <= _OUTLIER_RADII].max()
    return float(edge + min(n_outliers * _RADII_PER_OUTLIER, _OUTLIER_RADII))


def _lower_quantile(x: Array, q: float) -> Array:
    """As `np.nanquantile` with ``method="lower"``, which is slow with many columns."""
    counts = np.sum(~np.isnan(x), axis=0)
    ranks = (q * (counts - 1)).astype(int)
    return np.sort(x, axis=0)[ranks, np.arange(x.shape[1])]


@dataclass(frozen=True)
class Gaps:
    """An imputer by probabilistic PCA: u = W h + ε, with h ~ N(0, I) and ε ~ N(0, v I).

    u is a standardised row, W is ``loadings``, and v is ``noise``.
    """

    scaling: Scaling
    loadings: Array
    noise: float

    def fill(self, x: Array) -> Array:
        """Replace each missing value by its mean given the row's other cells.

        Marginalising it out of each class's Gaussian is no more accurate at α = 0, and less so
        above it, where θ no longer describes the rows. Chapter 19 measures both.
        """
        incomplete = np.isnan(x).any(axis=1)
        if not incomplete.any():
            return x
        u = self.scaling.transform(x[incomplete]).clip(-_IMPUTER_CLIP, _IMPUTER_CLIP)
        is_observed = ~np.isnan(u)
        # E[h | u] = (WᵀW + v I)⁻¹ Wᵀu, over the observed cells of each row.
        d, k = self.loadings.shape
        outer_products = self.loadings[:, :, None] * self.loadings[:, None]
        gram = (is_observed @ outer_products.reshape(d, -1)).reshape(len(u), k, k)
        projection = np.where(is_observed, u, 0.0) @ self.loadings
        factors = np.linalg.solve(gram + self.noise * np.eye(k), projection[..., None])[..., 0]
        expected = self.scaling.centre + self.scaling.units * (factors @ self.loadings.T)
        filled = x.copy()
        filled[incomplete] = np.where(is_observed, x[incomplete], expected)
        return filled


def fit_gaps(x: Array) -> Gaps:
    """Fit the imputer to the principal axes of the rows, with each gap at its column's mean."""
    n, d = x.shape
    scaling = fit_scaling(x, np.ones(n, dtype=bool), "columns")
    u = np.nan_to_num(scaling.transform(x), copy=False)
    u.clip(-_IMPUTER_CLIP, _IMPUTER_CLIP, out=u)
    n_factors = min(_FACTORS, (d + 1) // 2)
    axes, variances, leftover = _principal_axes(u, n_factors)
    noise = max(leftover, _LEAST_NOISE)
    return Gaps(scaling, axes * np.sqrt((variances - noise).clip(0)), noise)


def _principal_axes(z: Array, n_axes: int) -> tuple[Array, Array, float]:
    """Return the leading axes as columns, their variances, and the mean variance along the rest."""
    # Transposed, the random start mixes rows and not columns, whose order then does not matter.
    _, singular_values, axes = randomized_svd(z, n_axes, n_iter=7, transpose=True, random_state=0)
    variances = singular_values**2 / len(z)
    total = np.einsum("nd,nd->", z, z) / len(z)
    n_dropped = z.shape[1] - len(axes)
    return axes.T, variances, (total - variances.sum()) / max(n_dropped, 1)


@dataclass(frozen=True)
class Kernel:
    """Nyström features: a row's RBF similarities to some training rows, whitened and scaled."""

    centres: Array
    gamma: float
    whitening: Array
    scaling: Scaling

    def transform(self, z: Array) -> Array:
        """Return the features, of which there are as many as centres."""
        similarities = rbf_kernel(z, self.centres, self.gamma)
        return self.scaling.transform(similarities @ self.whitening.T)


@dataclass(frozen=True)
class Encoding:
    """In order: clipping or normal scores, scaling, imputation, kernel features, principal axes.

    ``leftover`` is the mean variance along the axes that were dropped, or 0 if none was.
    """

    scaling: Scaling
    gaps: Gaps
    knots: list[tuple[Array, Array]] | None = None
    kernel: Kernel | None = None
    axes: Array | None = None
    leftover: float = 0.0
    limits: Array | None = None

    @property
    def is_affine(self) -> bool:
        """Whether a density of the coordinates is also one of the table's own numbers."""
        return self.knots is None and self.kernel is None

    def _features(self, x: Array) -> Array:
        if self.limits is not None:
            x = x.clip(*self.limits)
        z = self.scaling.transform(_normal_scores(x, self.knots))
        z = self.gaps.fill(z)
        return z if self.kernel is None else self.kernel.transform(z)

    def transform(self, x: Array) -> Array:
        """Return a new array, with no other copy of ``x`` on the way."""
        for rows in _blocks(x):
            block = self._features(x[rows])
            if self.axes is not None:
                block = block @ self.axes
            if rows.start == 0:
                z = np.empty((len(x), block.shape[1]))
            z[rows] = block
        return z

    def log_remainder(self, x: Array) -> Array | float:
        """What a log density of the coordinates lacks: the scaling's Jacobian, and dropped axes."""
        if self.axes is None or not self.leftover:
            return self.scaling.log_jacobian
        z = self._features(x)
        residuals = z - z @ self.axes @ self.axes.T
        squares = (residuals**2).sum(axis=1) / self.leftover
        n_dropped = len(self.axes) - self.axes.shape[1]
        normaliser = n_dropped * np.log(2 * np.pi * self.leftover)
        return self.scaling.log_jacobian - 0.5 * (squares + normaliser)

    def with_kernel(self, x: Array) -> "Encoding":
        """Add kernel features, whose centres are some of the distinct rows of ``x``."""
        sample = _sample(x)
        z = self._features(sample)
        gamma = 1 / (z.var(axis=0).sum() or 1.0)  # two typical rows have a similarity of exp(-2)
        distinct = z[is_first_copy(find_copies(sample))]
        n_centres = min(_KERNEL_CENTRES, len(distinct))
        nystroem = Nystroem(gamma=gamma, n_components=n_centres, random_state=0)
        features = nystroem.set_output(transform="default").fit(distinct).transform(z)
        variance = max(features.var(axis=0).sum(), 1e-6)  # which is 0 if all rows are alike
        scaling = Scaling(features.mean(axis=0), np.sqrt(variance / _KERNEL_VARIANCE))
        kernel = Kernel(nystroem.components_, gamma, nystroem.normalization_, scaling)
        return replace(self, kernel=kernel)

    def rotated(self, x: Array, n_axes: int | None = None, encoded: bool = False) -> "Encoding":
        """Add a rotation onto the principal axes of ``x``, or onto the first few of them.

        Tied and full Gaussians describe the same densities in any orthogonal basis, and in this
        one the Fisher information is nearly diagonal, as the optimiser assumes.
        If ``encoded``, then ``x`` has been through `transform` already.
        """
        features: Any = np.asarray if encoded else self._features
        n_features = features(x[:1]).shape[1]
        if n_axes is None or n_axes >= n_features:
            blocks = (features(x[rows]) for rows in gen_batches(len(x), _BLOCK_ROWS))
            scatter = sum(z.T @ z for z in blocks)
            ascending = np.linalg.eigh(scatter).eigenvectors
            return replace(self, axes=ascending[:, ::-1].copy())
        axes, _, leftover = _principal_axes(features(_sample(x)), n_axes)
        return replace(self, axes=axes, leftover=max(leftover, 1e-3))  # so the density is finite


def fit_encoding(x: Array, labelled: Array, scale: str | None) -> Encoding:
    """Fit all but the kernel and the axes. ``scale`` is that of `HybridClassifier`."""
    limits = tame_limits(x) if scale in ("columns", "global") else None
    if limits is not None:
        x = x.clip(*limits)
    sample = _sample(x)
    if scale == "ranks":
        knots = [_knots(column[~np.isnan(column)]) for column in sample.T]
        scaling = Scaling(np.zeros(len(knots)), np.ones(len(knots)))
    else:
        knots = None
        scaling = fit_scaling(x, labelled, scale)
    gaps = fit_gaps(scaling.transform(_normal_scores(sample, knots)))
    return Encoding(scaling, gaps, knots, limits=limits)


def _sample(x: Array) -> Array:
    """Return at most a block of rows, drawn at random, in an order that their content decides.

    The sort key is a sum over a row's standardised cells. Any function of a cell would do that
    seldom gives two rows one sum, as a linear or an even function would for categories.
    """
    standard = fit_scaling(x, np.ones(len(x), dtype=bool), "columns")
    cells = (standard.transform(x[rows]) for rows in _blocks(x))
    keys = np.concatenate([np.nansum(np.sqrt(np.abs(u + np.e)), axis=1) for u in cells])
    order = np.argsort(keys.round(9), kind="stable")  # so that rounding error breaks no tie
    if len(x) > _BLOCK_ROWS:
        order = np.random.default_rng(0).choice(order, _BLOCK_ROWS, replace=False)
    return x[order]


def _knots(column: Array) -> tuple[Array, Array]:
    """Some of a column's values, and their centred normal scores. Two values are put 2 apart.

    `QuantileTransformer` would score all the rows that tie for an end as the one most extreme.
    """
    values, counts = np.unique(column if len(column) else [0.0], return_counts=True)
    shares = counts / counts.sum()
    if len(values) > 2:
        scores = ndtri(np.cumsum(shares) - shares / 2)
        scores -= shares @ scores
        scores /= np.sqrt(shares @ scores**2)
    else:
        scores = 2.0 * (values > values[0])
        scores -= shares @ scores
    evenly_spaced = np.linspace(scores[0], scores[-1], _KNOTS)
    kept = np.unique(np.searchsorted(scores, evenly_spaced))
    return values[kept], scores[kept]


def _normal_scores(x: Array, knots: list[tuple[Array, Array]] | None) -> Array:
    if knots is None:
        return x
    columns = [np.interp(column, *pair) for column, pair in zip(x.T, knots, strict=True)]
    return np.column_stack(columns)
