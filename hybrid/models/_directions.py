"""Vectors of unit length: von Mises-Fisher distributions, one or more for each class."""

from dataclasses import dataclass

import numpy as np
from scipy.special import hyp0f1

from hybrid._typing import Array, Blocks
from hybrid.models._data import Data, label_weight
from hybrid.models._mixtures import ClassMixture, ComponentPullback

# The settings of start_by_em. All three were set on Banking77's training queries.
_EM_STEPS = 3
_ANCHOR = 0.3  # see label_weight
_REACH = 0.55  # the cosine at which a component is as likely as a uniform one to have made a vector


@dataclass(frozen=True)
class VonMisesFisher:
    """Components with density exp(η·x) / Z(|η|), relative to the uniform one on the sphere."""

    concentration: float
    prior_width: float

    def shapes(self, n_components: int, n_features: int) -> dict[str, tuple[int, ...]]:
        """Return the name and shape of the one parameter block, η."""
        return {"directions": (n_components, n_features)}

    def log_density(
        self, params: Blocks, x: Array, log_weights: Array
    ) -> tuple[Array, ComponentPullback]:
        """Return the (K, N) table of ln w_m + η_m·x_n - ln Z(|η_m|), and its pullback."""
        eta = params["directions"]
        d = x.shape[1]
        squares = (eta**2).sum(axis=1) / 4
        squares[squares > 1e5] = np.nan  # Z is about to overflow, so a line search must step back
        normaliser = hyp0f1(d / 2, squares)

        def pullback(responsibilities: Array) -> tuple[Array, Blocks, Blocks]:
            counts = responsibilities.sum(axis=1)
            expected = counts * hyp0f1(d / 2 + 1, squares) / normaliser / d
            gradient = responsibilities @ x - expected[:, None] * eta
            return counts, {"directions": gradient}, {"directions": counts[:, None] / d}

        constant = log_weights - np.log(normaliser)
        return eta @ x.T + constant[:, None], pullback

    def log_prior(self, params: Blocks) -> tuple[float, Blocks, Blocks]:
        """Return the log of a round Gaussian about zero, its gradient and its curvature."""
        eta = params["directions"]
        variance = self.prior_width**2
        value = -((eta**2).sum() / variance + eta.size * np.log(2 * np.pi * variance)) / 2
        return float(value), {"directions": -eta / variance}, {"directions": np.array(1 / variance)}

    def m_step(self, x: Array, responsibilities: Array) -> Blocks:
        """Return the best η of length ``concentration``. A component with no data is uniform."""
        sums = responsibilities @ x
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        return {"directions": self.concentration * sums / np.maximum(lengths, 1e-300)}


class DirectionModel(ClassMixture):
    """The joint (8) for unit vectors. With one component a class, (11) is logistic regression.

    Parameters
    ----------
    n_classes, n_features : int
        The number of classes, and the length of a vector.
    concentration : float
        The length of each component's natural parameter η at the start and in EM.
    prior_width : float
        The standard deviation of the prior on each entry of η.
    n_components : int
        Von Mises-Fisher distributions in each class's mixture.

    Attributes
    ----------
    layout : Layout
        As for :class:`GaussianModel`, ending in ``directions``, which holds η.
    """

    family: VonMisesFisher

    def __init__(
        self,
        n_classes: int,
        n_features: int,
        concentration: float = 10.0,
        *,
        prior_width: float = 6.0,
        n_components: int = 1,
    ) -> None:
        family = VonMisesFisher(concentration, prior_width)
        super().__init__(n_classes, n_features, family, n_components, 1.0)

    def start_by_em(self, data: Data, rng: np.random.Generator) -> Array:
        """Fit the labelled vectors, and let three steps of EM turn each η towards the others.

        Three things keep a class from drifting to a commoner subject nearby. The labels count for
        more, the components stay equally likely, and a uniform one takes the vectors far from all.
        """
        labelled = data.labelled
        unlabelled = data.x[data.y < 0]
        of_labelled = self._seed(labelled.x, labelled.y, rng)
        params = self.layout.unpack(self.m_step(labelled.x, of_labelled))
        x = np.vstack([labelled.x, unlabelled])
        of_labelled *= label_weight(_ANCHOR, len(labelled), len(unlabelled))
        for _ in range(_EM_STEPS):
            odds = np.exp(params["directions"] @ unlabelled.T - self.family.concentration * _REACH)
            of_unlabelled = odds / (1 + odds.sum(axis=0))
            params |= self.family.m_step(x, np.hstack([of_labelled, of_unlabelled]))
        return self.layout.pack(params)
