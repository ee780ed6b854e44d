"""The hybrid classifier for embeddings."""

import os
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import validate_data

from hybrid._jobs import repeatable
from hybrid._typing import Array, as_generator
from hybrid.estimators._embedding_candidates import BagCandidate, DirectionCandidate
from hybrid.estimators.ensemble import (
    AveragingClassifier,
    Candidate,
    Maker,
    Setting,
)
from hybrid.estimators.inputs import (
    Encoder,
    Neighbourhood,
    Smoothing,
    Views,
    as_matrix,
    check_finite,
    count_examples,
    find_originals,
    is_pretrained,
)

_SMOOTHING = 0.7  # the neighbours' share of a vector; set on the corpora of chapter 22
# A limit for time: optimising θ costs labels × classes, which grows as the square of the classes.
_MOST_CLASSES_BLENDED = 500
_MOST_CLASSES = 2000  # as for text
_FLOATS = [np.float64, np.float32]
_NOT_VECTORS = (
    "X must be a vector for each example. For texts or images, name an encoder, as in "
    "HybridEmbeddingClassifier('sentence-transformers/all-MiniLM-L6-v2')."
)


@dataclass(kw_only=True, eq=False, repr=False)
class HybridEmbeddingClassifier(AveragingClassifier):
    """Classify texts, images or their embeddings, from a few labelled ones and many that are not.

    Only a vector's direction counts, and a zero vector or an empty text is blank. The vectors are
    centred, cut to their 256 leading axes, and smoothed over their nearest neighbours among at
    most 10,000 of the training vectors. **The fitted classifier keeps those vectors**, to smooth
    new ones: guard its pickle as you guard the data. They take at most 20 MB there, and 30 MB in
    memory. Vectors that differ only by rounding are copies of one example. There may be at most
    2,000 classes.

    It is an ensemble. In most members a class is a von Mises-Fisher distribution, θ̃ is fitted to
    the vectors, and θ optimises equation (22) for up to 30 iterations, with θ̃ held still. One more
    is a multinomial over a vector's neighbours. Five-fold cross-validation weighs and calibrates
    the members. If no class has two labels, the multinomial and one blend have equal weights. If
    cross-validation finds unlabelled examples of no class, queries like them get the class prior as
    their probabilities. The members train on at most about 20,000 labelled and 10,000 unlabelled
    examples.

    Parameters
    ----------
    encoder : None, str, path, SentenceTransformer or callable
        With None, ``X`` is vectors: an array, a tensor, or a column with a vector in each cell.
        With a model's name on the Hugging Face hub, its folder, or a loaded model, ``X`` is a
        sequence of strings, or of images or their paths, whichever the model reads; that needs
        the extra ``pretrained``. A callable takes ``X`` to vectors, and gets a Series as an array.
    alpha : "auto" or float
        From 0, generative, to 1, discriminative. With more than 500 classes, "auto" is 0, which is
        much quicker, but may be less accurate where each class has many labels.
    smoothing : "auto" or float
        The share of each vector that its neighbours supply, from 0 to 1.
    class_prior, class_weight, unlabelled, n_jobs, random_state, verbose
        As for :class:`HybridClassifierCV`, whose attributes from ``classes_`` to ``objective_`` it
        also has.

    Attributes
    ----------
    encoder_ : Encoder or None
        For a named encoder, its ``name`` and the ``revision`` that made the vectors, and the
        ``fingerprint`` of its weights.

    Notes
    -----
    A text longer than the model's window is read in parts, whose vectors are averaged. A picture is
    stretched to the model's shape, never cropped. For a model that wants a prompt, as e5 does, pass
    ``SentenceTransformer(name, prompts={"query": "query: "}, default_prompt_name="query")``.

    A name means the copy in your Hugging Face cache, if there is one. No code is run from a model.
    A pickle holds the name and commit, or the folder's path, and refuses to predict with other
    weights. If the model has moved, call ``set_params(encoder=new_folder)``. A loaded model is
    pickled whole, so ``save`` it to a folder and give that instead.

    The process keeps up to 500 MB of these models' vectors, so an example is encoded only once.
    A callable is called each time.

    Examples
    --------
    >>> X = [[9, 1, 0], [0, 2, 8], [8, 3, 1], [1, 1, 9]]
    >>> classifier = HybridEmbeddingClassifier().fit(X, ["card", "loan", None, None])
    >>> classifier.predict([[7, 0, 2], [2, 0, 7]]).tolist()
    ['card', 'loan']
    """

    _search_rows = 2000, 10_000

    encoder: str | os.PathLike | Callable[[Any], Any] | None = field(default=None, kw_only=False)
    smoothing: float | str = "auto"

    def _open(self, X: Any, reset: bool) -> Any:
        """Encoding is slow, so it waits until the labels have been checked."""
        if reset:
            if self.smoothing != "auto":
                check_scalar(self.smoothing, "smoothing", Real, min_val=0, max_val=1)
            self.encoder_ = self._find_encoder()
        if self.encoder_:
            self.encoder_ = self.encoder_.at(self.encoder)
            return self.encoder_.list_inputs(X, is_training=reset)
        if callable(self.encoder):  # which would take a Series' index for positions
            return X.to_numpy() if isinstance(X, pd.Series) else X
        return self._check_vectors(X, reset)

    def _find_encoder(self) -> Encoder | None:
        if is_pretrained(self.encoder):
            return Encoder.find(self.encoder)
        if self.encoder is None or callable(self.encoder):
            return None
        raise TypeError(f"encoder must be a name, folder or function: {self.encoder!r}.")

    def _check_vectors(self, vectors: Any, reset: bool) -> Array:
        vectors = as_matrix(vectors)
        if reset or not self._is_plain_query(vectors):
            options = {"dtype": _FLOATS, "ensure_all_finite": False}
            try:
                vectors = validate_data(self, vectors, reset=reset, **options)
            except (TypeError, ValueError) as error:
                raise type(error)(f"{error}\n{_NOT_VECTORS}") from error
        check_finite(vectors)
        return vectors

    def _is_plain_query(self, vectors: Any) -> bool:
        """Whether scikit-learn's checks, a fifth of the time of one prediction, would pass it."""
        if type(vectors) is not np.ndarray or hasattr(self, "feature_names_in_"):
            return False
        has_shape = vectors.size > 0 and vectors.shape[1:] == (self.n_features_in_,)
        return has_shape and vectors.dtype in _FLOATS

    def _encode(self, inputs: Any, reset: bool) -> Array:
        if self.encoder_:
            vectors = self.encoder_(inputs, self.verbose)
            check_finite(vectors)
            return vectors
        if not callable(self.encoder):
            return inputs
        vectors = self._check_vectors(self.encoder(inputs), reset)
        if len(vectors) != count_examples(inputs):
            raise ValueError(
                f"The encoder gave {len(vectors)} vectors for {count_examples(inputs)} examples."
            )
        return vectors

    def _encoded(self, X: Any) -> tuple[Self, Array]:
        """Return an unfitted classifier of vectors with these settings, and the vectors of X."""
        spare = copy(self)
        vectors = spare._encode(spare._open(X, reset=True), reset=True)
        return clone(spare.set_params(encoder=None)), vectors

    def _learn(self, inputs: Any, y: Array) -> Views:
        n_classes = max(1, y.max() + 1)
        if n_classes > _MOST_CLASSES:
            raise ValueError(
                f"y has {n_classes:,} classes, and the limit for embeddings is {_MOST_CLASSES:,}. "
                "Check that y holds classes and not identifiers, or merge the rarest."
            )
        vectors = self._encode(inputs, reset=True)
        rng = as_generator(self.random_state)
        self._neighbourhood = Neighbourhood.learn(vectors, n_classes, rng)
        with repeatable():
            return self._neighbourhood.read(vectors)

    def _read(self, inputs: Any) -> Views:
        return self._neighbourhood.read(self._encode(inputs, reset=False))

    def _copies(self, x: Views) -> Array:
        """The same text gets a slightly different vector in each batch that it is encoded in."""
        return pd.factorize(find_originals(x.parts["direction"])[1])[0]

    def _is_blank(self, x: Views) -> Any:
        return ~x.parts["direction"].any(axis=1)

    def _grid(self, x: Views, y: Array) -> list[Setting]:
        default = {"smoothing": _SMOOTHING}
        bag = [Setting({}, (0.0,))] if "neighbours" in x.parts else []
        if y.max() + 1 > _MOST_CLASSES_BLENDED:
            return [Setting(default, (0.0,)), *bag]
        grid = [Setting(default, (0.7, 0.0, 1.0)), *bag]
        if np.bincount(y[y >= 0]).max() > 1:  # less smoothing seldom suits, so labels must judge it
            grid.append(Setting({"smoothing": 0.4}, (0.75,)))
        return grid

    def _maker(self, x: Views, y: Array, seed: int) -> Maker:
        def make(setting: Setting) -> Candidate:
            if not setting.params:
                return BagCandidate(x.parts["neighbours"])
            return DirectionCandidate(x, seed, **setting.params)

        return make

    def _vectors(self, x: Views) -> Array:
        return Smoothing(_SMOOTHING).transform(x)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on scikit-learn's blobs, where length matters
        return tags
