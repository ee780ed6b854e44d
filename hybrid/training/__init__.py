"""Optimisers, the trainer for equation (22), and the gradient check."""

# A name that is not in __all__ is for the other subpackages only.
# ruff: noqa: F401

from hybrid.training._em import expectation_maximisation
from hybrid.training._evidence import log_evidence
from hybrid.training._optimisers import conjugate_gradients, lbfgs
from hybrid.training._optimum import Optimum, check_gradient, predicted_gain
from hybrid.training._train import Fit, check_settings, train

__all__ = [
    "Fit",
    "Optimum",
    "check_gradient",
    "conjugate_gradients",
    "expectation_maximisation",
    "lbfgs",
    "log_evidence",
    "predicted_gain",
    "train",
]
