"""The hybrid classifier for text, and the multinomial models that its search compares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import rel_entr
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from hybrid._typing import Array
from hybrid.estimators.ensemble import (
    AveragingClassifier,
    Candidate,
    Maker,
    Member,
    Result,
    Setting,
    blend,
    discriminate,
)
from hybrid.estimators.inputs import Lexicon, Views, learn_lexicon, read_documents
from hybrid.models import Data, MultinomialModel

MOST_CLASSES = 2000  # a limit for memory, since each class has a parameter for each word
# The constants and the grid of this file were set on the training posts of 20 Newsgroups.
# θ has up to millions of entries, and its predictions settle long before its last digits do.
_LIMITS: dict = {"tol": 1e-3, "max_iter": 4}
_MOST_COMPONENTS = 48  # of all the classes together
# Limits for time and memory: the length of θ up to which there is a search, a blend, and any fit.
_SEARCHED = 3_000_000
_BLENDED = 6_000_000
_FITTED = 25_000_000
# A component of no class needs about so many unlabelled documents.
_DOCUMENTS_PER_UNKNOWN = 50
_MOST_UNKNOWN = 20


@dataclass(kw_only=True, eq=False, repr=False)
class HybridTextClassifier(AveragingClassifier):
    """Classify documents from a few labelled ones and many that are not.

    ``X`` is a sequence of strings, in which a missing one is empty, or a matrix of word counts.
    Each class is a multinomial over words, or a mixture of several. EM on the documents gives θ̃,
    and θ is then optimised on equation (22) for four iterations, with θ̃ held still. Three-fold
    cross-validation weighs and calibrates an ensemble over the settings that are left at "auto". If
    no class has two labels, they get equal weights and no calibration.

    The words kept are the commonest (20,000, and 20 more for each label) and any others of the
    labelled documents that recur, up to 50,000 in all. If classes × words exceeds 3,000,000, only
    one generative model is tried, and with hundreds of classes fewer words may be kept. The limit
    is 2,000 classes. EM reads up to 200,000 labelled documents and as many unlabelled ones, and
    fewer above 125 classes.

    Parameters
    ----------
    alpha : "auto" or float
        From 0, generative, to 1, discriminative.
    analyzer : {"auto", "words", "characters"}
        Count words, or their runs of three to five characters. The second is refused unless ``X``
        is strings whose median length is 40 words or fewer.
    weighting : {"auto", "tfidf", "presence"}
        ln(1 + count) × idf in rows of unit length, or each word once a document.
    smoothing : "auto" or float
        The prior's extra counts, as a share of all the weighted counts.
    n_components, level, anchor
        "auto", or the number of multinomials in each class, and the arguments of
        :meth:`~hybrid.models.MultinomialModel.start_by_em`.
    n_unknown : "auto" or int
        Components of no class, for unlabelled documents on other subjects. If cross-validation
        finds such documents, queries like them get the class prior as their probabilities.
    class_prior, class_weight, unlabelled, n_jobs, random_state, verbose
        As for :class:`HybridClassifierCV`, whose attributes from ``classes_`` to ``objective_`` it
        also has.

    Attributes
    ----------
    words_ : array of shape (V,)
        The words kept, or their column numbers if ``X`` was a matrix.
    word_probabilities_ : array of shape (C, V)
        Each word's share of the tf-idf weight of the documents that are assigned to each class.

    Examples
    --------
    >>> X = ["rain and wind", "goal and penalty", "wind and snow", "penalty and referee"]
    >>> classifier = HybridTextClassifier().fit(X, ["weather", "sport", None, None])
    >>> classifier.predict(["More wind!", "What a goal"]).tolist()
    ['weather', 'sport']
    """

    _n_splits = 3

    analyzer: str = "auto"
    weighting: str = "auto"
    smoothing: float | str = "auto"
    n_components: int | str = "auto"
    level: bool | str = "auto"
    anchor: float | str = "auto"
    n_unknown: int | str = "auto"

    @property
    def _search_rows(self) -> tuple[int, int]:  # type: ignore[override]
        return 5000, min(15_000, self._refit_rows[1])  # EM on fewer is too unlike the refit

    @property
    def _refit_rows(self) -> tuple[int, int]:  # type: ignore[override]
        return (min(200_000, 25_000_000 // len(self.classes_)),) * 2  # EM's table must fit

    def _open(self, X: Any, reset: bool) -> Any:
        documents = read_documents(X)
        is_text = isinstance(documents, list)
        if not reset and is_text == hasattr(self, "n_features_in_"):
            kind = "a matrix of counts" if is_text else "strings"
            raise ValueError(f"This classifier was fitted on {kind}, so X must be that too.")
        if not is_text:
            named = X if hasattr(X, "columns") else documents
            validate_data(self, named, reset=reset, skip_check_array=True)
        return documents

    def _learn(self, inputs: Any, y: Array) -> Views:
        self._check_settings(
            analyzer=["words", "characters"],
            weighting=["tfidf", "presence"],
            level=[False, True],
            smoothing=(Real, 1e-12),
            n_components=(Integral, 1),
            anchor=(Real, 0),
            n_unknown=(Integral, 0),
        )
        self._lexicon, x = learn_words(inputs, y, self.alpha)
        self.words_ = self._lexicon.words
        return x

    def _read(self, inputs: Any) -> Views:
        return self._lexicon.count(inputs)

    def _is_blank(self, x: Views) -> Array:
        return np.diff(x.parts["words"].indptr) == 0

    def _grid(self, x: Views, y: Array) -> list[Setting]:
        return text_grid(x, y)

    def _maker(self, x: Views, y: Array, seed: int) -> Maker:
        return text_maker(x, seed)

    def _vectors(self, x: Views) -> Array:
        return text_vectors(x)

    def _report(self, x: Views, memberships: Array, search: Any, results: list[Result]) -> None:
        sums = memberships.T @ tfidf(x, "words").transform(x).x
        self.word_probabilities_ = normalize(sums + 0.1 * sums.mean() + 1e-12, "l1", copy=False)

    def top_words(self, n_words: int = 10) -> dict[Any, list]:
        """Return each class's most telling words, best first, from among ``words_``.

        They are ranked by p ln(p / q), where p is the word's probability in the class and q its
        mean over the other classes: a telling word is both common here and rare elsewhere.

        Parameters
        ----------
        n_words : int
            How many to list for each class.
        """
        check_is_fitted(self)
        check_scalar(n_words, "n_words", Integral, min_val=1)
        p = self.word_probabilities_
        q = (1 - np.eye(len(p))) @ p / (len(p) - 1)
        best = np.argsort(-rel_entr(p, q), kind="stable")[:, :n_words]
        return dict(zip(self.classes_.tolist(), self.words_[best].tolist(), strict=True))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.positive_only = True
        tags.classifier_tags.poor_score = True  # on scikit-learn's blobs, which are not counts
        return tags


def learn_words(documents: Any, y: Array, alpha: Any) -> tuple[Lexicon, Views]:
    """Choose and count the words of some documents, of which many classes leave room for fewer."""
    n_classes = y.max() + 1
    if n_classes > MOST_CLASSES:
        raise ValueError(
            f"y has {n_classes:,} classes, and the limit for text is {MOST_CLASSES:,}. Check that "
            "y holds classes and not identifiers, or merge the rarest."
        )
    return learn_lexicon(documents, y, _FITTED if alpha in ("auto", 0) else _BLENDED)


@dataclass(frozen=True)
class Weighting:
    """1 for each word present if there is no ``idf``; else ln(1 + count) × idf, at unit length."""

    analyzer: str
    idf: Array | None

    def transform(self, x: Views) -> Data:
        """Return the weighted counts of the words or of the characters."""
        counts = x.parts[self.analyzer]
        if self.idf is None:
            return Data(counts.sign())
        weights = np.log1p(counts.data) * self.idf[counts.indices]
        return Data(normalize(csr_array((weights, counts.indices, counts.indptr), counts.shape)))


def tfidf(x: Views, analyzer: str) -> Weighting:
    """Return the weighting with these documents' idf."""
    return Weighting(analyzer, TfidfTransformer().fit(x.parts[analyzer]).idf_)


@dataclass(frozen=True)
class TextCandidate(Candidate):
    """Multinomials for the weighted counts ``x``, at values of α that share one run of EM."""

    weighting: Weighting
    x: Any
    seed: int
    smoothing: float
    n_components: int
    level: bool
    anchor: float
    n_unknown: int

    def _model(self, data: Data) -> MultinomialModel:
        # Half of the prior's extra counts are spread evenly, and half like all documents' words.
        totals = self.x.sum(axis=0).astype(float)
        extra = self.smoothing * (totals + totals.mean()) / 2
        # Classes share them as they share the labelled words. Equal shares would drown a rare one.
        sizes = np.bincount(data.labelled.y, data.labelled.x.sum(axis=1)) + 0.1
        sizes = np.append(sizes, [sizes.mean()] * self.n_unknown)
        shares = np.repeat(sizes / sizes.sum() / self.n_components, self.n_components)
        smoothing = np.outer(shares, extra).astype(np.float32)
        return MultinomialModel(len(sizes), len(totals), smoothing, n_components=self.n_components)

    def fit(self, y: Array, alphas: Sequence[float]) -> list[Member]:
        """Run EM for θ̃, and then optimise θ on (22) for four iterations."""
        data = Data(self.x, y)
        model = self._model(data)
        # Half the mean length. Untempered, θ̃ is so sure of its labels that θ barely moves.
        temperature = max(1.0, float(self.x.data.sum()) / self.x.shape[0] / 2)
        options: dict = _LIMITS | {"temperature": temperature}
        members = {}
        blends = [alpha for alpha in alphas if alpha < 1]
        if blends:
            rng = np.random.default_rng(self.seed)
            tilde = model.start_by_em(data, rng, level=self.level, anchor=self.anchor)
            shares = np.exp(model.layout.unpack(tilde)["class_logits"][: y.max() + 1])
            first = Member(self.weighting, model, tilde, tilde, shares / shares.sum())
            members = {alpha: blend(first, data.labelled, alpha, **options) for alpha in blends}
        if 1 in alphas:
            # The prior soon flattens naive Bayes, and a short optimisation from there would stop in
            # mid-change. So θ starts at the prior's mode, as logistic regression starts at zero.
            no_weight = np.zeros((model.n_classes * model.n_components, len(data.labelled)))
            options |= {"start": model.m_step(data.labelled.x, no_weight), "hold_tilde": True}
            members[1] = discriminate(self.weighting, model, data.labelled, **options)
        return [replace(members[alpha], temperature=temperature) for alpha in alphas]


def text_grid(x: Views, y: Array, view: str | None = None) -> list[Setting]:
    """Return the default, and then its rivals."""
    n_classes = int(y.max()) + 1
    n_labels = int(np.sum(y >= 0))
    level = bool(n_classes > 4 and n_labels < 25 * n_classes)
    default = {"analyzer": "words", "weighting": "tfidf", "smoothing": 0.15, "n_components": 1}
    default |= {"level": level, "anchor": 0.0, "n_unknown": 0}
    if n_classes * x.parts["words"].shape[1] > _SEARCHED:
        return [Setting(default, (0.0,), view)]
    anchored = {"level": False, "anchor": 0.4, "smoothing": 1.0}  # which suits a rare class
    alpha = 0.6 if n_labels < 25 * n_classes else 0.75  # more labels can bear a looser coupling
    grid: list = [(default, (alpha, 0.0)), (anchored, (0.0,))]
    if n_classes <= 8:  # with more, these seldom earn a weight
        grid += [(default, (1.0,)), ({"weighting": "presence"}, (0.6,))]
    finest = {"analyzer": [*x.parts][-1]}
    if "characters" in x.parts:
        grid += [(finest, (0.75, 1.0))]
    n_components = min(_MOST_COMPONENTS, n_labels) // n_classes
    if n_components > 2:
        grid.append(({"n_components": n_components, "level": True}, (0.6,)))
    n_unknown = min((len(y) - n_labels) // _DOCUMENTS_PER_UNKNOWN, _MOST_UNKNOWN)
    if n_unknown > 1:
        open_world = {"n_unknown": n_unknown, "level": False, "anchor": 1.5, "smoothing": 0.4}
        grid.append((finest | open_world, (0.0,)))
    return [Setting(default | changes, alphas, view) for changes, alphas in grid]


def text_maker(x: Views, seed: int) -> Maker:
    """Return a maker of candidates, which share their weighted counts."""

    @cache
    def weighted(analyzer: str, weighting: str) -> tuple[Weighting, Any]:
        rule = tfidf(x, analyzer) if weighting == "tfidf" else Weighting(analyzer, None)
        return rule, rule.transform(x).x.astype(np.float32).tocsc()  # in which EM is fastest

    def make(setting: Setting) -> TextCandidate:
        analyzer, weighting, *settings = setting.params.values()
        if analyzer not in x.parts:
            raise ValueError("analyzer='characters' needs strings, of 40 words or fewer as a rule.")
        return TextCandidate(*weighted(analyzer, weighting), seed, *settings)

    return make


def text_vectors(x: Views) -> Array:
    """Return the documents' leading topics, at unit length."""
    weights = tfidf(x, [*x.parts][-1]).transform(x).x
    used = weights[:, np.flatnonzero(weights.sum(axis=0))].astype(np.float32)
    if used.shape[1] <= 100:
        return np.pad(used.toarray(), [(0, 0), (0, 1)])  # which has a column even if none is used
    return normalize(TruncatedSVD(100, n_iter=2, random_state=0).fit_transform(used))
