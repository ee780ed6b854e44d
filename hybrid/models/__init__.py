"""Generative models p(x, c | θ), the data that they read, and the protocol that they share."""

# A name that is not in __all__ is for the other subpackages only.
# ruff: noqa: F401

from hybrid.models._cholesky import Full, Tied
from hybrid.models._composed import SceneData, ScenePatchModel, TemperedModel
from hybrid.models._data import BACKGROUND, OBJECT, UNKNOWN, Data, PatchData, label_weight
from hybrid.models._diagonal import Diagonal, NormalGamma, Spherical
from hybrid.models._directions import DirectionModel
from hybrid.models._gaussian import GaussianModel
from hybrid.models._mixtures import Family, log_softmax
from hybrid.models._multinomial import Multinomial, MultinomialModel
from hybrid.models._patch import PatchModel
from hybrid.models._protocol import (
    InformedPullback,
    Layout,
    Model,
    Pullback,
    check_model,
    check_returned,
)

__all__ = [
    "Data",
    "Diagonal",
    "DirectionModel",
    "Family",
    "Full",
    "GaussianModel",
    "InformedPullback",
    "Layout",
    "Model",
    "Multinomial",
    "MultinomialModel",
    "NormalGamma",
    "PatchData",
    "PatchModel",
    "SceneData",
    "ScenePatchModel",
    "Spherical",
    "TemperedModel",
    "Tied",
]
