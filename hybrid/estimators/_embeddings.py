"""The hybrid classifier for embeddings, and the two models that its search compares."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize
from sklearn.utils import Tags, check_scalar, gen_batches
from sklearn.utils.validation import validate_data

from hybrid._jobs import repeatable
from hybrid._typing import Array, as_generator
from hybrid.estimators._base import AveragingClassifier
from hybrid.estimators._encoder import Encoder
from hybrid.estimators._members import Member, Views, blend, discriminate, label_frequencies
from hybrid.estimators._search import Candidate, Entry, Maker
from hybrid.models import Data, DirectionModel, MultinomialModel

_SMOOTHING, _MOST_COMPONENTS = 0.7, 500
_NOT_VECTORS = (
    "X must be a vector for each example. For texts or images, name an encoder, as in "
    "HybridEmbeddingClassifier('sentence-transformers/all-MiniLM-L6-v2')."
)
_MOST_REFERENCES, _MOST_AXES, _MOST_NEIGHBOURS = 10_000, 256, 15
# A reference vector keeps this share of itself in each round. A neighbour that would not choose
# the query in return has this weight.
_ROUNDS, _KEPT, _ONE_SIDED = 15, 0.1, 0.3
# This share of a class's counts passes on in each round. The pool's counts then get this weight.
_SPREAD_ROUNDS, _PASSED_ON, _BACKGROUND = 20, 0.93, 0.3
_BATCH, _ROUNDING = 4096, 1e-3
_LIMITS: dict = {"tol": 0.1, "max_iter": 30}


@dataclass(kw_only=True, eq=False, repr=False)
class HybridEmbeddingClassifier(AveragingClassifier):
    """Classify texts, images or their embeddings, from a few labelled ones and many that are not.

    Only a vector's direction counts, and a zero vector or an empty text is blank. The vectors are
    centred, cut to their 256 leading axes, and smoothed over their nearest neighbours among at
    most 10,000 of the training vectors. **The fitted classifier keeps those vectors**, 20 MB at
    most, to smooth new ones: guard its pickle as you guard the data. Each class is then a von
    Mises-Fisher distribution or a mixture of several, θ̃ is fitted to the vectors, and θ climbs
    equation (22) for up to 30 iterations, with θ̃ held still. One more member is a multinomial over
    a vector's neighbours, which also tells when a query belongs to no class. Five folds each hide
    some labels, to weigh and calibrate the members. Unless two classes have two labels, it and one
    von Mises-Fisher model at α = 0.7 have equal weights.

    Parameters
    ----------
    encoder : None, str, path or callable
        With None, ``X`` is an array of vectors. With a model's name on the Hugging Face hub, or its
        folder, ``X`` is a sequence of strings, or of images or their paths, whichever the model
        reads; that needs the extra ``pretrained``. A text longer than the model's window is read
        in parts, whose vectors are averaged. No code is run from the model, and a pickle holds its
        name and commit, or its folder's path, but no weights. A callable takes ``X`` to vectors.
    alpha : "auto" or float
        From 0, generative, to 1, discriminative.
    smoothing : "auto" or float
        The share of each vector that its neighbours supply, from 0 to 1.
    class_weight, unlabelled, n_jobs, random_state, verbose
        As for :class:`HybridClassifierCV`, whose shared fitted attributes it also has.

    Attributes
    ----------
    encoder_ : Encoder or None
        For a named encoder, its ``name`` and the ``revision`` that made the vectors.

    Examples
    --------
    >>> X = [[9, 1, 0], [0, 2, 8], [8, 3, 1], [1, 1, 9]]
    >>> classifier = HybridEmbeddingClassifier().fit(X, ["card", "loan", None, None])
    >>> classifier.predict([[7, 0, 2], [2, 0, 7]]).tolist()
    ['card', 'loan']
    """

    _most_members, _n_defaults, _search_rows = 6, 2, (2000, 10_000)
    _fits_shares = False

    encoder: str | os.PathLike | Callable[[Any], Any] | None = field(default=None, kw_only=False)
    smoothing: float | str = "auto"

    def _open(self, X: Any, reset: bool) -> Any:
        """Encoding is slow, so it waits until the labels have been checked."""
        if reset:
            is_named = isinstance(self.encoder, str | os.PathLike)
            if not (is_named or self.encoder is None or callable(self.encoder)):
                raise TypeError(f"encoder must be a name, folder or function: {self.encoder!r}.")
            if self.smoothing != "auto":
                check_scalar(self.smoothing, "smoothing", Real, min_val=0, max_val=1)
            self.encoder_ = Encoder.find(self.encoder) if is_named else None  # type: ignore[arg-type]
        if self.encoder_:
            return self.encoder_.list_inputs(X)
        vectors = self.encoder(X) if callable(self.encoder) else X
        try:
            vectors = validate_data(self, vectors, reset=reset, dtype=[np.float64, np.float32])
        except (TypeError, ValueError) as error:
            raise type(error)(f"{error}\n{_NOT_VECTORS}") from error
        if callable(self.encoder) and len(vectors) != len(X):
            raise ValueError(f"The encoder gave {len(vectors)} vectors for {len(X)} examples.")
        return vectors

    def _encode(self, inputs: Any) -> Array:
        return self.encoder_(inputs, self.verbose) if self.encoder_ else inputs

    def _learn(self, inputs: Any, y: Array) -> Views:
        vectors, rng = self._encode(inputs), as_generator(self.random_state)
        self._neighbourhood = Neighbourhood.learn(vectors, max(1, y.max() + 1), rng)
        return self._neighbourhood.read(vectors)

    def _read(self, inputs: Any) -> Views:
        return self._neighbourhood.read(self._encode(inputs))

    def _is_blank(self, x: Views) -> Any:
        return ~x.parts["direction"].any(axis=1)

    def _menu(self, x: Views, y: Array) -> list[Entry]:
        counts, default = np.bincount(y[y >= 0]), {"smoothing": _SMOOTHING, "n_components": 1}
        n_components = int(np.clip(_MOST_COMPONENTS // len(counts), 1, counts.max()))
        return [
            Entry(default, (0.7, 0.0, 1.0)),
            *([Entry({}, (0.0,))] if "neighbours" in x.parts else []),
            Entry(default | {"smoothing": 0.4}, (0.75,)),
            Entry(default | {"n_components": n_components}, (0.0,)),
        ]

    def _maker(self, x: Views, y: Array, seed: int) -> Maker:
        def make(entry: Entry) -> Candidate:
            if not entry.params:
                return BagCandidate(x.parts["neighbours"])
            return DirectionCandidate(x, seed, **entry.params)

        return make

    def _vectors(self, x: Views) -> Array:
        return Smoothing(_SMOOTHING).transform(x)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on scikit-learn's blobs, where length matters
        return tags


@dataclass(frozen=True)
class Neighbourhood:
    """Some training vectors as ``references``, and the same after smoothing over one another."""

    centre: Array
    axes: Array
    n_neighbours: int = 0
    references: Any = None
    radii: Any = None
    smoothed: Any = None

    @classmethod
    @repeatable()
    def learn(cls, vectors: Array, n_classes: int, rng: np.random.Generator) -> Self:
        """Choose the references, and smooth them. No label is read."""
        if not len(rows := np.flatnonzero(vectors.any(axis=1))):
            raise ValueError("X holds nothing: every text is empty, or every vector is zero.")
        sample = normalize(vectors[np.sort(rng.permutation(rows)[:_MOST_REFERENCES])].astype(float))
        centre = sample.mean(axis=0)
        spread = normalize(sample - centre)
        space = cls(centre, np.linalg.eigh(spread.T @ spread)[1][:, -_MOST_AXES:].copy())
        references = np.unique(space.project(sample), axis=0)
        # Few enough that a vector's neighbours can all be of its own class.
        n = len(references)
        k = int(min(_MOST_NEIGHBOURS, np.sqrt(n) / 2, n / n_classes / 3))
        space = replace(space, n_neighbours=k, references=references, smoothed=references)
        if not k:
            return space
        distances, nearest = space.nearest(references)
        space = replace(space, radii=distances[:, -1])
        weights, smoothed = space.weights(distances, nearest), references
        for _ in range(_ROUNDS):
            smoothed = normalize(_KEPT * references + (1 - _KEPT) * (weights @ smoothed))
        return replace(space, smoothed=smoothed.astype(np.float32))

    def project(self, vectors: Array) -> Array:
        """Return directions from the centre, along the leading axes. A zero vector stays zero."""
        is_filled = vectors.any(axis=1, keepdims=True)
        centred = normalize(vectors.astype(float)) - self.centre * is_filled
        return normalize(centred @ self.axes).astype(np.float32)

    def nearest(self, x: Array) -> tuple[Array, Array]:
        """Return the distances and places of the nearest references, bar any equal to the query."""
        search = NearestNeighbors(n_neighbors=self.n_neighbours + 1, algorithm="brute")
        distances, places = search.fit(self.references).kneighbors(x)
        is_itself = distances[:, :1] < _ROUNDING
        distances, places = (np.where(is_itself, a[:, 1:], a[:, :-1]) for a in (distances, places))
        return distances, places

    def weights(self, distances: Array, nearest: Array) -> csr_array:
        """Return each query's weights on the references, which sum to one."""
        weights = _ONE_SIDED + (distances <= self.radii[nearest] + _ROUNDING)
        starts = np.arange(len(nearest) + 1) * self.n_neighbours
        entries = normalize(weights, "l1").ravel(), nearest.ravel(), starts
        return csr_array(entries, (len(nearest), len(self.references)))

    @repeatable()
    def read(self, vectors: Array) -> Views:
        """Return each vector's "direction", its "neighbours", and their mean, "around"."""
        x, bags = np.empty((len(vectors), self.axes.shape[1]), np.float32), []
        for rows in gen_batches(len(vectors), _BATCH):
            x[rows] = self.project(vectors[rows])
            if self.n_neighbours:
                weights = self.weights(*self.nearest(x[rows]))
                bags.append(weights * x[rows].any(axis=1, keepdims=True))
        if not bags:
            return Views({"direction": x, "around": x})
        neighbours = csr_array(vstack(bags), dtype=np.float32)
        around = neighbours @ self.smoothed
        return Views({"direction": x, "neighbours": neighbours, "around": around})


@dataclass(frozen=True)
class Smoothing:
    """Moves a vector some share of the way to its neighbours' mean, and back to unit length."""

    share: float

    def transform(self, x: Views) -> Array:
        """Take what `Neighbourhood.read` gives to one vector an example."""
        direction, around = x.parts["direction"].astype(float), x.parts["around"]
        return normalize((1 - self.share) * direction + self.share * around)


@dataclass(frozen=True)
class DirectionCandidate(Candidate):
    """Von Mises-Fisher components for the examples ``x``, at values of α that share a θ̃."""

    x: Views
    seed: int
    smoothing: float
    n_components: int

    def fit(self, y: Array, alphas: Sequence[float]) -> list[Member]:
        """Fit θ̃, and then let θ climb (22)."""
        encoding = Smoothing(self.smoothing)
        data, rng = Data(encoding.transform(self.x), y), np.random.default_rng(self.seed)
        # A mixture's components are sharper. In EM they would drift to the vectors of no class.
        is_plain = self.n_components == 1
        shape = y.max() + 1, data.x.shape[1]
        model = DirectionModel(*shape, 10 if is_plain else 20, n_components=self.n_components)
        tilde = model.start_by_em(data, rng) if is_plain else model.start(data.labelled, rng)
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
    """A multinomial over neighbours for each class, and the pool's own as a component of no class.

    A class's few labels count few neighbours, so the counts are spread: to the examples that have
    those neighbours, and on to theirs. Where they never reach, no class explains a vector.
    """

    bags: Any

    def fit(self, y: Array, alphas: Sequence[float]) -> list[Member]:
        """Spread the counts for θ̃, and then let θ climb (22)."""
        bags, frequencies = self.bags, label_frequencies(y)
        totals = bags.sum(axis=0)[:, None] + 0.1
        counts = seen = bags.T @ (y[:, None] == np.arange(len(frequencies)))
        for _ in range(_SPREAD_ROUNDS):
            counts = seen + _PASSED_ON * (bags.T @ (bags @ (counts / totals)))
        pool = totals.T / totals.sum()
        words = np.vstack([normalize(counts.T, "l1") + _BACKGROUND * pool, pool])
        model = MultinomialModel(*words.shape)
        logits = {"class_logits": np.log([*frequencies, 1]), "word_logits": np.log(words)}
        tilde = model.layout.pack(logits)
        first, labelled = Member(Bag(), model, tilde, tilde, frequencies), Data(bags, y).labelled
        return [blend(first, labelled, alpha, tol=0.1, max_iter=4) for alpha in alphas]
