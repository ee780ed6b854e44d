"""The fit that the classifiers share: cross-validation, calibration, averaging, class prior."""

# These names are for the other subpackages only.
# ruff: noqa: F401

from hybrid.estimators.ensemble._base import AveragingClassifier
from hybrid.estimators.ensemble._calibration import brier_scores
from hybrid.estimators.ensemble._candidates import Candidate, Maker, Setting
from hybrid.estimators.ensemble._classifier import Classifier, warn_unless_converged
from hybrid.estimators.ensemble._folds import deal_folds, hold_out_groups, subsample
from hybrid.estimators.ensemble._members import (
    Member,
    blend,
    discriminate,
    fitted_shares,
    label_frequencies,
)
from hybrid.estimators.ensemble._search import Result, Search, Selection
