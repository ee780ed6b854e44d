"""Documents as bags of words: multinomial naive Bayes, with one or more components a class."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hybrid._typing import Array, Blocks
from hybrid.models._data import Data, label_weight
from hybrid.models._mixtures import (
    ClassMixture,
    ComponentPullback,
    centred_logits,
    log_dirichlet,
    log_softmax,
    pull_logits,
)

# The settings of start_by_em. All three were set on the training posts of 20 Newsgroups.
_EM_STEPS = 10
_LEVEL_STEPS = 8
_LEVEL_SPREAD = 2.0  # the standard deviation of a component's log scores while they are levelled


@dataclass(frozen=True)
class Multinomial:
    """Components that draw each word of a document independently, as ``word_logits`` (K, V).

    The density is Π_w φ_w^x_w, that of the words in their order and given their number.
    Counts may be sparse, and single precision halves the time.

    Parameters
    ----------
    smoothing : float, or array of shape (V,) or (K, V)
        The Dirichlet prior's concentration, which acts as an extra count of each word.
    """

    smoothing: float | Array = 1.0

    def shapes(self, n_components: int, n_features: int) -> dict[str, tuple[int, ...]]:
        """Return the name and shape of the one parameter block."""
        return {"word_logits": (n_components, n_features)}

    def log_density(
        self, params: Blocks, x: Array, log_weights: Array
    ) -> tuple[Array, ComponentPullback]:
        """Return the (K, N) table of ln w_m + Σ_w x_nw ln φ_mw, and its pullback."""
        log_phi = log_softmax(params["word_logits"])

        def pullback(responsibilities: Array) -> tuple[Array, Blocks, Blocks]:
            gradient, information = pull_logits(log_phi, _times(responsibilities, x))
            counts = responsibilities.sum(axis=1)
            return counts, {"word_logits": gradient}, {"word_logits": information}

        return _times(log_phi, x.T) + log_weights[:, None], pullback

    def log_prior(self, params: Blocks) -> tuple[float, Blocks, Blocks]:
        """Return the log of the Dirichlet prior, its gradient and its diagonal curvature."""
        value, gradient, information = log_dirichlet(params["word_logits"], self.smoothing)
        return value, {"word_logits": gradient}, {"word_logits": information}

    def m_step(self, x: Array, responsibilities: Array) -> Blocks:
        """Return the most probable logits: those of each component's smoothed counts."""
        return {"word_logits": centred_logits(_times(responsibilities, x) + self.smoothing)}


def _rounded(dense: Array, x: Array) -> Array:
    """Return ``dense`` in the precision of ``x``, so that their product does not copy ``x``."""
    if x.dtype == np.float32 and dense.dtype != np.float32:
        dense = dense.astype(np.float32, order="F")  # as SciPy reads it
        dense[np.abs(dense) < 1e-20] = 0  # or their products are denormal, and very slow
    return dense


def _times(dense: Array, x: Array) -> Array:
    return np.ascontiguousarray(_rounded(dense, x) @ x, dtype=np.float64)


@dataclass(frozen=True)
class _ForEM(Multinomial):
    """EM needs only ln φ, which is kept in the precision and the order that SciPy reads fastest.

    With ``level``, every component's scores get the same mean and spread over the documents.
    """

    level: bool = False

    def m_step(self, x: Array, responsibilities: Array) -> Blocks:
        counts = _rounded(responsibilities, x) @ x
        counts += self.smoothing
        counts /= (counts @ np.ones(x.shape[1], counts.dtype))[:, None]
        return {"word_logits": np.log(counts, out=counts)}

    def log_density(self, params: Blocks, x: Array, log_weights: Array) -> tuple[Array, Any]:
        scores = _times(params["word_logits"], x.T) + log_weights[:, None]
        if self.level:
            scores -= scores.mean(axis=0)
            scores -= scores.mean(axis=1, keepdims=True)
            scores *= _LEVEL_SPREAD / (scores.std(axis=1, keepdims=True) + 1e-9)
        return scores, None


class MultinomialModel(ClassMixture):
    """The joint (8) for word counts: naive Bayes, or a mixture of multinomials for each class.

    Parameters
    ----------
    n_classes, n_features : int
        A feature is a word.
    smoothing : float, or array of shape (n_features,) or (n_classes × n_components, n_features)
        See :class:`Multinomial`. The class and mixture weights get one extra count each.
    n_components : int
        Multinomials in each class's mixture.

    Attributes
    ----------
    layout : Layout
        As for :class:`GaussianModel`, ending in ``word_logits``.
    """

    family: Multinomial
    #: Common and rare words differ so much in curvature that the trainer must be told of it.
    informs_offset = True

    def __init__(
        self,
        n_classes: int,
        n_features: int,
        smoothing: float | Array = 1.0,
        *,
        n_components: int = 1,
    ) -> None:
        if not np.all(np.greater(smoothing, 0)):
            raise ValueError("smoothing must be positive, or one new word would rule out a class.")
        super().__init__(n_classes, n_features, Multinomial(smoothing), n_components, 1.0)

    def _share(self, x: Array, members: Array, rng: np.random.Generator) -> Array:
        # Dealt at random: documents share too few words for their distances to seed clusters.
        n = int(members.sum())
        shares = np.zeros((self.n_components, n))
        turns = np.arange(max(n, self.n_components))
        shares[turns % self.n_components, rng.permutation(n)[turns % n]] = 1
        return shares / shares.sum(axis=0)

    def start_by_em(
        self, data: Data, rng: np.random.Generator, *, level: bool = False, anchor: float = 0.0
    ) -> Array:
        """Fit the labelled documents, and then take a few steps of EM on (19).

        Classes after the last labelled one are outlier components. If there are any, the
        unlabelled documents start in those, and a labelled class has to win them.

        Parameters
        ----------
        level : bool
            Begin with steps in which each component's scores are standardised, so that none
            swallows its neighbour. That helps with many classes, and harms a rare one.
        anchor : float
            Repeat the labelled documents until there are this many for each unlabelled one, so
            that a class does not drift to whichever subject is commonest nearby.
        """
        is_unlabelled = data.y < 0
        n_repeats = label_weight(anchor, len(data.labelled), is_unlabelled.sum())
        weights = np.where(is_unlabelled, 1, n_repeats)

        classes = data.y
        n_labelled_classes = data.y.max() + 1
        has_outlier_components = n_labelled_classes < self.n_classes
        if has_outlier_components:
            dealt = rng.integers(n_labelled_classes, self.n_classes, len(data))
            classes = np.where(is_unlabelled, dealt, data.y)
        shares = self._seed(data.x, classes, rng)

        family = _ForEM(np.asfortranarray(self.family.smoothing))
        if level:
            levelled = replace(family, level=True)
            params = self._run_em(levelled, data, shares, _LEVEL_STEPS, weights)
            shares = self._expect(levelled, params, data)
        n_steps = _EM_STEPS // 2 if level or has_outlier_components else _EM_STEPS
        params = self._run_em(family, data, shares, n_steps, weights)
        params["word_logits"] -= params["word_logits"].mean(axis=1, keepdims=True, dtype=float)
        return self.layout.pack(params)

    def word_probabilities(self, theta: Array) -> Array:
        """Return p(word | class, θ), with shape (C, V)."""
        params = self.layout.unpack(theta)
        weights = np.exp(log_softmax(self._mixture_logits(params)))
        phi = np.exp(log_softmax(params["word_logits"])).reshape(*weights.shape, -1)
        return np.einsum("cm,cmv->cv", weights, phi)
