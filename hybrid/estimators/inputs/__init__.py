"""From what a user has to arrays: labels, files, columns, documents and encoders."""

# These names are for the other subpackages only.
# ruff: noqa: F401

from hybrid.estimators.inputs._alignment import check_order
from hybrid.estimators.inputs._columns import as_table, read_columns
from hybrid.estimators.inputs._copies import find_copied_rows, find_copies, is_first_copy
from hybrid.estimators.inputs._documents import Lexicon, count_words, learn_lexicon, read_documents
from hybrid.estimators.inputs._encoder import Encoder, is_pretrained
from hybrid.estimators.inputs._encoding import (
    Encoding,
    Scaling,
    fit_encoding,
    fit_scaling,
    tame_limits,
)
from hybrid.estimators.inputs._files import read_table
from hybrid.estimators.inputs._labels import (
    encode_labels,
    read_labels,
    scored_rows,
    split_labels,
)
from hybrid.estimators.inputs._neighbourhood import Neighbourhood, Smoothing
from hybrid.estimators.inputs._scene_description import ON_BORDER, PATCH_POSITIONS
from hybrid.estimators.inputs._scenes import SceneFeatures, Scenes
from hybrid.estimators.inputs._spelling import plain_spelling, spell
from hybrid.estimators.inputs._spreading import spread
from hybrid.estimators.inputs._vectors import as_matrix, check_finite, find_originals
from hybrid.estimators.inputs._views import Views, count_examples
