"""Principled hybrids of generative and discriminative models."""

import sys

import lazy_loader

from hybrid._moved import MovedModules

__version__ = "0.4.2"
__all__ = [
    "Assessment",
    "HybridClassifier",
    "HybridClassifierCV",
    "HybridEmbeddingClassifier",
    "HybridImageClassifier",
    "HybridModelClassifier",
    "HybridPatchClassifier",
    "HybridTextClassifier",
    "LabelledKFold",
    "LabellingLoop",
    "SceneFeatures",
    "TextonFeatures",
    "assess",
    "labelled_scorer",
    "read_table",
    "write_table",
]

# The names in __init__.pyi load on first use, so that the core imports without scikit-learn.
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)

sys.meta_path.append(MovedModules())
