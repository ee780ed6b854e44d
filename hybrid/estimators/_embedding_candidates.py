"""The two models of embeddings: directions, and bags of neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from hybrid._typing import Array
from hybrid.estimators.ensemble import Candidate, Member, blend, discriminate, label_frequencies
from hybrid.estimators.inputs import Smoothing, Views, spread
from hybrid.models import Data, DirectionModel, MultinomialModel

# These three were set on Banking77's training queries.
_PASSED_ON = 0.93  # the share of a class's counts that passes on in each round of spreading
_BACKGROUND = 0.3  # the weight of all the examples' counts, which are then added to each class's
_LIMITS: dict = {"tol": 0.1, "max_iter": 30}


@dataclass(frozen=True)
class DirectionCandidate(Candidate):
    """Von Mises-Fisher classes for the examples ``x``, at values of α that share a θ̃."""

    x: Views
    seed: int
    smoothing: float

    def fit(self, y: Array, alphas: Sequence[float]) -> list[Member]:
        """Fit θ̃, and then optimise θ on (22)."""
        encoding = Smoothing(self.smoothing)
        data = Data(encoding.transform(self.x), y)
        model = DirectionModel(y.max() + 1, data.x.shape[1])
        tilde = model.start_by_em(data, np.random.default_rng(self.seed))
        shares = np.exp(model.layout.unpack(tilde)["class_logits"])
        generative = Member(encoding, model, tilde, tilde, shares / shares.sum())
        alone: dict = _LIMITS | {"start": tilde, "hold_tilde": True}
        return [
            blend(generative, data.labelled, alpha, **_LIMITS)
            if alpha < 1
            else discriminate(encoding, model, data.labelled, **alone)
            for alpha in alphas
        ]


class Bag:
    """Reads a vector as a document, whose words are its neighbours."""

    def transform(self, x: Views) -> Data:
        """Return the weights on the references, as counts."""
        return Data(x.parts["neighbours"])


@dataclass(frozen=True)
class BagCandidate(Candidate):
    """A multinomial over neighbours for each class, and one for all the examples, as no class.

    A class's few labels count few neighbours, so the counts are spread: to the examples that have
    those neighbours, and on to theirs. Where they never reach, no class explains a vector.
    """

    bags: Any

    def fit(self, y: Array, alphas: Sequence[float]) -> list[Member]:
        """Spread the counts for θ̃, and then optimise θ on (22)."""
        bags = self.bags
        frequencies = label_frequencies(y)
        totals = bags.sum(axis=0)[:, None] + 0.1
        seen = bags.T @ (y[:, None] == np.arange(len(frequencies)))
        counts = spread(seen, lambda counts: bags.T @ (bags @ (counts / totals)), _PASSED_ON)
        background = totals.T / totals.sum()
        words = np.vstack([normalize(counts.T, "l1") + _BACKGROUND * background, background])
        model = MultinomialModel(*words.shape)
        logits = {"class_logits": np.log([*frequencies, 1]), "word_logits": np.log(words)}
        tilde = model.layout.pack(logits)
        first = Member(Bag(), model, tilde, tilde, frequencies)
        labelled = Data(bags, y).labelled
        return [blend(first, labelled, alpha, tol=0.1, max_iter=4) for alpha in alphas]
