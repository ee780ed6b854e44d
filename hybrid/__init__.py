"""Principled hybrids of generative and discriminative models."""

from hybrid import _migration as _migration  # lets pickle find what earlier releases stored
from hybrid._format import restore as restore
from hybrid.estimators._embeddings import HybridEmbeddingClassifier
from hybrid.estimators._image import HybridImageClassifier
from hybrid.estimators._model_selection import LabelledKFold, labelled_scorer
from hybrid.estimators._own_model import HybridModelClassifier
from hybrid.estimators._patch import HybridPatchClassifier
from hybrid.estimators._text import HybridTextClassifier
from hybrid.estimators.tables._classifiers import HybridClassifier, HybridClassifierCV
from hybrid.estimators.tables._files import read_table
from hybrid.vision import SceneFeatures, TextonFeatures

__version__ = "0.3.1"
__all__ = [
    "HybridClassifier",
    "HybridClassifierCV",
    "HybridEmbeddingClassifier",
    "HybridImageClassifier",
    "HybridModelClassifier",
    "HybridPatchClassifier",
    "HybridTextClassifier",
    "LabelledKFold",
    "SceneFeatures",
    "TextonFeatures",
    "labelled_scorer",
    "read_table",
]
