"""A model in which each class is one component of some family, or a mixture of several."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from hybrid._typing import Array, Blocks
from hybrid.models._data import Data
from hybrid.models._mixtures import (
    Components,
    centred_logits,
    log_dirichlet,
    log_softmax,
    pull_logits,
)
from hybrid.models._protocol import InformedPullback, Layout

# EM stops when less than this share of the rows changes component in a step.
_EM_SETTLED = 5e-3


class ClassMixture(ABC):
    """The joint p(x, c | θ) = p(c | π) p(x | c, λ) of (8), for any family of components."""

    def __init__(
        self,
        n_classes: int,
        n_features: int,
        family: Components,
        n_components: int,
        concentration: float | None,
    ) -> None:
        self.n_classes, self.n_features, self.n_components = n_classes, n_features, n_components
        self.family = family
        self.concentration = concentration
        self._logit_shapes: dict[str, tuple[int, ...]] = {"class_logits": (n_classes,)}
        if n_components > 1:
            self._logit_shapes["mixture_logits"] = (n_classes, n_components)
        component_shapes = self.family.shapes(n_classes * n_components, n_features)
        self.layout = Layout(**self._logit_shapes, **component_shapes)

    def _mixture_logits(self, params: Blocks) -> Array:
        return params.get("mixture_logits", np.zeros((self.n_classes, 1)))

    def e_step(self, theta: Array, data: Data) -> Array:
        """Return the (C M, N) posterior over components, given each point and any label."""
        return self._expect(self.family, self.layout.unpack(theta), data)

    def _expect(self, family: Components, params: Blocks, data: Data) -> Array:
        log_weights = params["class_logits"][:, None] + log_softmax(self._mixture_logits(params))
        terms, _ = family.log_density(params, data.x, log_weights.ravel())
        owners = np.repeat(np.arange(self.n_classes), self.n_components)
        np.copyto(terms, -np.inf, where=(data.y >= 0) & (data.y != owners[:, None]))
        terms -= terms.max(axis=0)
        return np.divide(np.exp(terms, out=terms), terms.sum(axis=0), out=terms)

    def log_joint(self, theta: Array, data: Data) -> tuple[Array, InformedPullback]:
        """Return the (N, C) table of ln p(x_n, c = k | θ), equation (8), and its pullback."""
        params = self.layout.unpack(theta)
        log_pi = log_softmax(params["class_logits"])
        log_w = log_softmax(self._mixture_logits(params))
        log_weights = (log_pi[:, None] + log_w).ravel()
        terms, pull_components = self.family.log_density(params, data.x, log_weights)
        table, shares = _sum_components(terms.reshape(*log_w.shape, -1))

        def pullback(weights: Array) -> tuple[Array, Array]:
            responsibilities = (weights.T[:, None] * shares).reshape(terms.shape)
            counts, gradient, information = pull_components(responsibilities)
            counts = counts.reshape(log_w.shape)
            for name, log_p, observed in [
                ("class_logits", log_pi, counts.sum(axis=1)),
                ("mixture_logits", log_w, counts),
            ]:
                gradient[name], information[name] = pull_logits(log_p, observed)
            return self.layout.pack(gradient), self.layout.pack(information)

        return table.T, InformedPullback(pullback)

    def _prior(self, theta: Array) -> tuple[float, Array, Array]:
        params = self.layout.unpack(theta)
        value, gradient, information = self.family.log_prior(params)
        for name, shape in self._logit_shapes.items():
            gradient[name] = information[name] = np.zeros(shape)
            if self.concentration is not None:
                part, gradient[name], information[name] = log_dirichlet(
                    params[name], self.concentration
                )
                value += part
        return value, self.layout.pack(gradient), self.layout.pack(information)

    def log_prior(self, theta: Array) -> tuple[float, Array]:
        """Return ln p(θ), a normalised density in θ's own coordinates, and its gradient."""
        return self._prior(theta)[:2]

    def prior_information(self, theta: Array) -> Array:
        """Return the diagonal curvature of -ln p(θ), for preconditioning."""
        return self._prior(theta)[2]

    def m_step(self, x: Array, responsibilities: Array) -> Array:
        """Return the most probable θ, given the (C M, N) responsibilities for ``x``."""
        return self.layout.pack(self._maximise(self.family, x, responsibilities))

    def _maximise(self, family: Components, x: Array, responsibilities: Array) -> Blocks:
        counts = responsibilities.sum(axis=1).reshape(self.n_classes, self.n_components)
        extra = self.concentration or 1e-12
        logits = {
            "class_logits": centred_logits(counts.sum(axis=1) + extra),
            "mixture_logits": centred_logits(counts + extra),
        }
        return logits | family.m_step(x, responsibilities)

    @abstractmethod
    def _share(self, x: Array, members: Array, rng: np.random.Generator) -> Array:
        """Return (M, n) responsibilities for the n rows of ``x`` that ``members`` marks."""

    def _seed(self, x: Array, classes: Array, rng: np.random.Generator) -> Array:
        """Share each class's points among its components, as (C M, N) responsibilities."""
        shares = np.zeros((self.n_classes, self.n_components, len(classes)))
        for k in range(self.n_classes):
            if (members := classes == k).any():
                shares[k][:, members] = self._share(x, members, rng)
        return shares.reshape(-1, len(classes))

    def start(self, data: Data, rng: np.random.Generator) -> Array:
        """Fit each class to its labelled points."""
        return self.m_step(data.x, self._seed(data.x, data.y, rng))

    def _run_em(
        self, family: Components, data: Data, shares: Array, n_steps: int, weights: Any = 1.0
    ) -> tuple[Blocks, Array]:
        """Take at most so many steps of EM on (19), and return the parameters and responsibilities.

        ``family`` stands in for the model's own, and ``shares`` are the first responsibilities.
        """
        for _ in range(n_steps):
            params = self._maximise(family, data.x, shares * weights)
            previous, shares = shares, self._expect(family, params, data)
            if np.abs(shares - previous).sum() < 2 * _EM_SETTLED * len(data):
                break
        return params, shares


def _sum_components(terms: Array) -> tuple[Array, Array | float]:
    """From (C, M, N) log terms to their (C, N) log sums and each term's share of its sum."""
    if terms.shape[1] == 1:
        return terms[:, 0], 1.0
    largest = terms.max(axis=1, keepdims=True)
    shares = np.exp(terms - largest)
    total = shares.sum(axis=1, keepdims=True)
    shares /= total
    return (largest + np.log(total))[:, 0], shares
