"""The hybrid classifiers for tables: one model trained in full, and an ensemble of many."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar
from sklearn.utils.validation import validate_data

from hybrid._typing import Array
from hybrid.estimators._table_candidates import FAMILIES, TableMaker, table_grid
from hybrid.estimators._table_verdict import compare_without_unlabelled
from hybrid.estimators._text import learn_words, text_grid, text_maker, text_vectors
from hybrid.estimators.ensemble import (
    AveragingClassifier,
    Maker,
    Member,
    Result,
    Selection,
    Setting,
)
from hybrid.estimators.inputs import (
    Views,
    as_table,
    find_copied_rows,
    find_copies,
    fit_encoding,
    read_columns,
)
from hybrid.objectives import log_marginals
from hybrid.training import check_settings


class TableClassifier(AveragingClassifier):
    """A table has the view "table", of its numbers, and the view "text" if it has free text."""

    shrinkage: Any
    n_axes: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _open(self, X: Any, reset: bool) -> Any:
        table = as_table(X)
        if reset:  # a query's columns are matched by `Columns`
            validate_data(self, table, skip_check_array=True)
        return table

    def _learn(self, inputs: Any, y: Array) -> Views:
        self._check_settings(
            covariance_type=[*FAMILIES],
            scale=["columns", "global", "ranks", None],
            kernel=[False, True],
            n_components=(Integral, 1),
            **({} if self.n_axes is None else {"n_axes": (Integral, 1)}),
        )
        shrinkage = self.shrinkage
        if shrinkage != "auto" and not (isinstance(shrinkage, Real) and 0 < float(shrinkage) < 1):
            raise ValueError(f"shrinkage must be above 0 and below 1, got {shrinkage!r}.")
        self._columns, numbers = read_columns(inputs)
        self.columns_ = self._columns.describe()
        self._lexicon = None
        parts: dict[str, Any] = {"table": numbers} if numbers.shape[1] else {}
        texts = self._columns.texts(inputs)
        if texts is not None:
            self._lexicon, parts["text"] = learn_words(texts, y, self.alpha)
        return Views(parts)

    def _read(self, inputs: Any) -> Views:
        parts: dict[str, Any] = {"table": self._columns.read(inputs, type(self).__name__)}
        if self._lexicon is not None:
            parts["text"] = self._lexicon.count(self._columns.texts(inputs))
        return Views(parts)

    def _is_blank(self, x: Views) -> Any:
        if "text" in x.parts:
            return np.False_
        return np.isnan(np.fmin.reduce(x.parts["table"], axis=1))

    def _options(self) -> dict[str, Any] | None:
        """The trainer's settings, if the refit is a full training."""
        return None

    def _grid(self, x: Views, y: Array) -> list[Setting]:
        grid = table_grid(x.parts["table"], y) if "table" in x.parts else []
        return grid + (text_grid(x.parts["text"], y, "text") if "text" in x.parts else [])

    def _maker(self, x: Views, y: Array, seed: int) -> Maker:
        makers: dict[str, Maker] = {}
        if "table" in x.parts:
            makers["table"] = TableMaker(x.parts["table"], y, seed, self._options())
        if "text" in x.parts:
            makers["text"] = text_maker(x.parts["text"], seed)
        return lambda setting: makers[str(setting.view)](setting)

    def _vectors(self, x: Views) -> Array:
        parts = [text_vectors(x.parts["text"])] if "text" in x.parts else []
        if "table" in x.parts:
            numbers = x.parts["table"]
            encoding = fit_encoding(numbers, np.ones(len(numbers), bool), "columns")
            # Long tails are drawn in, but not to ranks, which would close the gaps between classes.
            parts.append(2 * np.arcsinh(encoding.transform(numbers) / 2))
        return np.hstack([part / np.sqrt(part.var(axis=0).sum() or 1) for part in parts])

    def _copies(self, x: Views) -> Array:
        return find_copies(x) if "text" in x.parts else find_copied_rows(x.parts["table"])

    def _wanted(self, selection: Selection) -> list[int]:
        """Also keep a member that can give `score_samples` a density in the table's own units."""
        wanted = super()._wanted(selection)
        affine = [
            i
            for i, result in enumerate(selection.results)
            if result.setting.params.get("scale", "ranks") != "ranks"
            and not result.setting.params["kernel"]
        ]
        affine = [i for i in affine if selection.results[i].alpha < 1] or affine
        return wanted if {*wanted} & {*affine} else sorted(wanted + affine[:1])

    def _report(self, x: Views, memberships: Array, search: Any, results: list[Result]) -> None:
        numbers = x.parts.get("table", np.empty((len(memberships), 0)))
        self._means = np.empty((memberships.shape[1], numbers.shape[1]))
        for j, column in enumerate(numbers.T):
            seen = ~np.isnan(column)
            with np.errstate(invalid="ignore"):  # a class that never has the column has no mean
                mean = np.where(seen, column / len(seen), 0) @ memberships  # a sum could overflow
                self._means[:, j] = mean / (seen @ memberships / len(seen))

    @property
    def means_(self) -> pd.DataFrame:
        """Each class's mean in each column, in the table's units. Dates are days since 1970."""
        means = self._recorded("_means", "means_")
        columns = self._columns
        names = []
        for j, (name, width) in enumerate(zip(columns.names, columns.widths, strict=True)):
            values = [f"{name}={value}" for value in columns.categories.get(j, ())]
            names += [name] * (width - len(values)) + values
        return pd.DataFrame(means, self.classes_, names)

    @np.errstate(under="ignore")
    def score_samples(self, X: Any) -> Array:
        """Return ln p(x | θ̃) of equation (14) for each row, which is low for an unusual row.

        It is in the input's units, with gaps filled in and without free text, unless the model is
        of ranks or of kernel features; an ensemble uses its heaviest member that is of neither.
        A new class is not unusual if it was among the unlabelled rows, which θ̃ describes.
        """
        members = [member for member in self._fitted().members if member.view == "table"]
        if not members:
            raise ValueError("score_samples needs a column that is not free text.")
        best = max(
            members, key=lambda m: (m.encoding.is_affine and m.theta_tilde is not None, m.weight)
        )
        densities = [
            log_marginals(best.model, best.theta_tilde, best.encode(x))
            + best.encoding.log_remainder(x.parts["table"])
            for x in self._queries(X)
        ]
        return np.concatenate(densities)


@dataclass(kw_only=True, eq=False, repr=False)
class HybridClassifier(TableClassifier):
    """Gaussian classes, trained on labelled and unlabelled rows by equation (22).

    This is one model, trained to convergence, plus text models if there is free text.
    :class:`HybridClassifierCV` averages over the settings for you, and says how a table is read.

    The parameters θ classify, and the parameters θ̃ model the inputs. A prior ties them, more
    loosely as ``alpha`` grows. Equation numbers are the paper's.

    Parameters
    ----------
    alpha : float
        From 0, generative, to 1, discriminative. At 1 the unlabelled rows affect the
        predictions only through the encoding of the rows and the class prior.
    covariance_type : {"tied", "full", "diag", "spherical"}
        One matrix for all components, or for each its own matrix, diagonal or single variance.
        A model of more than 5,000,000 parameters, which needs about 2 GB, is refused.
    n_components : int
        Gaussians in each class. Training starts from a guess at the missing labels: by logistic
        regression if there is one, and by spreading labels between neighbours if there are more.
    shrinkage : float
        Between 0 and 1, exclusive: the prior's share in a covariance. The prior is the identity
        in scaled units, so covariances are sound with more features than rows. It is on θ̃,
        from which θ inherits it; at ``alpha=1`` it is on both.
    scale : {"columns", "global", "ranks", None}
        Give unit variance to each column, which suits mixed units, or to the average column,
        which suits pixels and spectra. "ranks" replaces each value by the normal quantile of its
        rank, which suits skewed columns and heavy tails. With None, the meanings of ``alpha``
        and ``shrinkage`` depend on the table's units. The first two clip outliers that would
        swamp their column's variance.
    kernel : bool
        Describe each scaled row by its Gaussian similarities to 250 of the rows, so that one
        Gaussian a class gives a curved boundary.
    n_axes : int, optional
        Keep only so many principal axes, which makes a wide table quick to train.
    temperature : "auto" or float
        "auto" cross-validates to calibrate the probabilities and the class prior. A number
        does neither, and divides the model's own log probabilities: 1 leaves them as they are.
    class_prior, class_weight, unlabelled, random_state, verbose
        As for :class:`HybridClassifierCV`, whose attributes from ``classes_`` to ``objective_`` it
        also has.
    solver : {"cg", "lbfgs"}
        Our preconditioned conjugate gradients, or SciPy's L-BFGS with the same scaling.
    n_init : int
        Starts, of which the one that reaches the highest objective is kept.
    max_iter : int
        The most iterations of the solver.
    tol : float
        Training stops when a Newton step is predicted to gain fewer nats than this.
    n_jobs : int, optional
        Runs the starts, and any text models, through joblib. The result does not depend on it.

    Attributes
    ----------
    objective_ : float
        The log of (22) that was reached, for ``model_``, in scaled units.
    columns_, means_
        As for :class:`HybridClassifierCV`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> few = np.where(np.arange(len(y)) % 12 == 0, y, -1)
    >>> HybridClassifier().fit(X, few).score(X, y) > 0.95
    True
    """

    _takes_auto = False
    _refit_rows = 10**12, 10**12  # every row

    alpha: float = 0.4
    covariance_type: str = "tied"
    n_components: int = 1
    shrinkage: float = 0.05
    scale: str | None = "columns"
    kernel: bool = False
    n_axes: int | None = None
    temperature: float | str = "auto"
    solver: str = "cg"
    n_init: int = 1
    max_iter: int = 2000
    tol: float = 1e-3

    def _options(self) -> dict[str, Any]:
        names = "n_init", "n_jobs", "solver", "tol", "max_iter"
        return {name: getattr(self, name) for name in names} | {"progress": self.verbose}

    def _fit(self, x: Views, y: Array, calibrate: bool = True) -> None:
        check_settings(self.solver, self.tol, max_iter=self.max_iter, n_init=self.n_init)
        is_auto = self.temperature == "auto"
        is_positive = isinstance(self.temperature, Real) and 0 < float(self.temperature) < np.inf
        if not (is_auto or is_positive):
            raise ValueError(
                f"temperature must be 'auto' or a positive number, got {self.temperature!r}."
            )
        super()._fit(x, y, calibrate and is_auto)

    def _uncalibrated(self, member: Member) -> Member:
        if self.temperature == "auto":
            return member
        return replace(member, temperature=float(self.temperature), tempering="raw")


@dataclass(kw_only=True, eq=False, repr=False)
class HybridClassifierCV(TableClassifier):
    """An ensemble of :class:`HybridClassifier` models, over α, covariance, scaling and shrinkage.

    ``X`` is a DataFrame or an array of numbers, categories, booleans, dates and free text, with
    gaps anywhere. A category gets a column of zeros and ones, and a gap is filled in from the rest
    of its row. Free text gets :class:`HybridTextClassifier`'s members, whose evidence multiplies
    that of the other columns.

    Cross-validation gives each model, or *member*, a temperature, and weighs them for a low Brier
    score, keeping the weights near equal when labels are few. It then calibrates their average.
    The predictions of the unlabelled rows give an estimate of the class prior. Duplicate rows are
    trained on once and stay in one fold, unless the columns have so few values that rows would
    repeat by chance.

    To save time, the parameters θ̃ that model the rows stay at the generative fit, while the
    parameters θ that classify are optimised. Cross-validation trains on about 1,000 labelled and
    3,000 unlabelled rows at most, and the members that it keeps on 20,000 and 10,000. If no class
    has two labels, nothing can be held out: one member is fitted for each setting, with equal
    weights and no temperature, and the scores are NaN.

    Parameters
    ----------
    alpha : "auto" or float
        From 0, generative, to 1, discriminative.
    covariance_type, n_components, shrinkage, scale, kernel, n_axes
        "auto", or a value for every member, as for :class:`HybridClassifier`.
    n_splits : int
        Folds, as for :class:`LabelledKFold`.
    class_prior : dict, optional
        Each class's share, if you know it. The shares must sum to 1, and the mean predicted
        probabilities of the training examples are moved close to them. By default the predictions
        assume a class's frequency among the labels, unless the unlabelled examples rule that out,
        and then they move towards its share in ``class_prior_``.
    class_weight : dict or "balanced", optional
        Multiplies each class's probability, so that missing it costs more. "balanced" divides by
        the share that is predicted for each class, so that a rare class is as likely as any other.
    unlabelled : "auto", None or a label
        The marker of an unlabelled example. "auto" is -1, "-1", or a mark such as "?" or "n/a".
        None, NaN, ``pd.NA``, "" and "nan" always mean unlabelled. If -1 is a class, pass None or
        name another marker.
    n_jobs : int, optional
        Runs the search through joblib. The result does not depend on it.
    random_state : int, Generator or RandomState, optional
        Seeds the folds and the starts. None follows NumPy's global seed.
    verbose : bool, optional
        Draw a progress bar. By default, on a terminal and after two seconds.

    Attributes
    ----------
    classes_ : array of shape (C,)
        The classes of the labelled examples, sorted.
    class_prior_ : array of shape (C,)
        Each class's estimated share of the training examples, labelled or not, leaving out any of
        no class. With few labels and overlapping classes it is rough: check its interval.
    class_prior_interval_ : array of shape (C, 2)
        A 95% interval for each class's share. It has no width if the shares were given, or if
        every example is labelled.
    transduction_ : array of shape (N,)
        Each training example's label, or else its predicted class.
    held_out_ : DataFrame
        The labelled examples, most doubtful first, as cross-validation predicted them: ``position``
        in ``X``, ``label``, ``predicted``, the label's ``probability``, and ``confidence``, which
        is the probability of the predicted class.
    alpha_ : float
        The members' mean α, by weight.
    cv_results_ : dict of arrays
        One entry for each member tried, ready for ``pandas.DataFrame``: ``params``, each
        ``param_<name>``, ``weight``, ``rank_test_score`` (by weight), ``mean_test_score``
        (accuracy), ``mean_test_log_loss`` and ``mean_test_brier``.
    best_index_, best_params_
        The row of ``cv_results_`` of the member with most weight, and the arguments that fit it.
        With free text, the text members' weights and the others' each sum to 1, and a text member
        cannot be refitted from ``best_params_``.
    model_, theta_, theta_tilde_, parameters_, temperature_
        The heaviest member's model, θ, θ̃, θ's blocks by name, and temperature. The parameters
        describe the examples after scaling and encoding.
    converged_, n_iter_, objective_
        Whether the heaviest member's θ̃ and θ both converged, its optimiser's iterations, and the
        value reached, which is NaN after EM alone. Members are trained briefly on purpose, so
        False is usual and is no fault.
    columns_ : dict
        How each column was read, or "left out: " and why.
    means_ : DataFrame
        Each class's mean in each column, in the table's units, or its share of each category. A
        long category is named by its hash, so that a stored model does not hold its text.
    best_estimator_ : HybridClassifier
        The member with most weight, which predicts more quickly and less well than the ensemble.
        With free text, it tells the classes apart by either the text or the other columns. It has
        no ``held_out_``, ``transduction_`` or ``cv_results_``.
    best_score_, best_log_loss_ : float
        The cross-validated accuracy and log loss of ``best_estimator_``. They are optimistic, since
        the same labels chose it. For a figure to report, use :func:`assess`.
    labelled_only_score_ : float
        The best cross-validated accuracy at α = 1, where θ reads no unlabelled row. Other members
        are retrained without those rows, and counted, only if the ensemble clearly beats that. NaN
        if there is free text, no unlabelled row, or no label to hold out.
    unlabelled_verdict_ : {"helped", "cannot tell"}
        Whether the unlabelled rows improved the cross-validated predictions by more than the noise.
        It is always "cannot tell" if the table has free text.
    n_scored_ : int
        The number of labels that were held out.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> few = np.where(np.arange(len(y)) % 10 == 0, y, -1)
    >>> HybridClassifierCV(random_state=0).fit(X, few).score(X, y) > 0.9
    True
    """

    covariance_type: str = "auto"
    n_components: int | str = "auto"
    shrinkage: float | str = "auto"
    scale: str | None = "auto"
    kernel: bool | str = "auto"
    n_axes: int | str | None = "auto"
    n_splits: int = 3

    @property
    def _n_splits(self) -> int:  # type: ignore[override]
        return check_scalar(self.n_splits, "n_splits", Integral, min_val=2)

    def _report(self, x: Views, memberships: Array, search: Any, results: list[Result]) -> None:
        super()._report(x, memberships, search, results)
        self.n_scored_ = len(search.truth) if search else 0
        self.best_score_ = self.cv_results_["mean_test_score"][self.best_index_]
        self.best_log_loss_ = self.cv_results_["mean_test_log_loss"][self.best_index_]
        self.labelled_only_score_ = np.nan
        self.unlabelled_verdict_ = "cannot tell"
        if search and len(search.unlabelled_folds[0]) and "text" not in x.parts:
            weights = self.cv_results_["weight"]
            self.labelled_only_score_, helped = compare_without_unlabelled(search, results, weights)
            if helped:
                self.unlabelled_verdict_ = "helped"

    @property
    def best_estimator_(self) -> HybridClassifier:
        """The member with most weight, as a fitted :class:`HybridClassifier`."""
        ensemble = self._fitted()
        alone = HybridClassifier(**self.best_params_)
        shared = ["class_prior", "class_weight", "unlabelled", "random_state"]
        shared += ["classes_", "class_prior_", "class_prior_interval_", "columns_", "_means"]
        shared += ["_columns", "_lexicon", "n_features_in_", "feature_names_in_"]
        for name in vars(self).keys() & shared:
            setattr(alone, name, getattr(self, name))
        alone.alpha_ = self.best_params_["alpha"]
        member = replace(ensemble.heaviest, weight=1.0)
        alone._ensemble = replace(ensemble, members=[member], powers={})
        return alone

    @np.errstate(under="ignore")
    def predict_member_proba(self, X: Any) -> Array:
        """Return the members' probabilities, in the order of ``cv_results_``: shape (M, N, C).

        They are at the labels' frequencies. ``predict_proba`` averages them, calibrates the
        average, and applies the class prior and the class weights. A member with no weight gives
        zeros, unless it was kept to score unusual rows.
        """
        members = self._fitted().members
        found = np.exp(np.hstack([self._ensemble.tables(x, members) for x in self._queries(X)]))
        every = np.zeros((len(self.cv_results_["params"]), *found.shape[1:]))
        every[[member.place for member in members]] = found
        return every
