"""The fit that the ensembles share. A kind of input only reads its examples and names its grid."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from hybrid._jobs import repeatable
from hybrid._typing import Array, Seed, as_generator
from hybrid.coupling import check_alpha
from hybrid.estimators.ensemble._candidates import Maker, Setting
from hybrid.estimators.ensemble._class_prior import log_class_weights, read_class_prior
from hybrid.estimators.ensemble._classifier import Classifier
from hybrid.estimators.ensemble._ensemble import Ensemble
from hybrid.estimators.ensemble._folds import Training, choose_training, deal_copies, subsample
from hybrid.estimators.ensemble._members import Member, label_frequencies
from hybrid.estimators.ensemble._search import SCORES, Result, Search, Selection, take_defaults
from hybrid.estimators.ensemble._shares import estimate_shares, impose_shares
from hybrid.estimators.inputs import count_examples, find_copies, read_labels
from hybrid.estimators.labelling import Picker
from hybrid.models import log_softmax

_QUERY_ROWS = 4096  # predicted at once, which bounds the memory


def _of_heaviest(name: str, doc: str) -> Any:
    return property(lambda self: getattr(self._fitted().heaviest, name), doc=doc)


@dataclass(kw_only=True, eq=False, repr=False)
class AveragingClassifier(Picker, Classifier):
    """Cross-validates its candidates, refits the best as an ensemble, and sets the class prior.

    A subclass gives `_open`, `_grid`, `_maker` and `_vectors`, and perhaps `_learn` and `_read`.
    A field that is not "auto" replaces the parameter of that name throughout the grid.
    """

    alpha: float | str = "auto"
    class_prior: dict | None = None
    class_weight: dict | str | None = None
    unlabelled: Any = "auto"
    n_jobs: int | None = None
    random_state: Seed = None
    verbose: bool | None = None

    _n_splits = 5
    #: About how many labelled and unlabelled examples are trained on, which bounds the time.
    _search_rows = 1000, 3000
    _refit_rows = 20_000, 10_000
    _takes_auto = True

    def _learn(self, inputs: Any, y: Array) -> Any:
        """Learn how to read what `_open` gave, and do as `_read`."""
        return self._read(inputs)

    def _read(self, inputs: Any) -> Any:
        """Return the examples as the candidates take them, in a form that rows can index."""
        return inputs

    def _is_blank(self, x: Any) -> Any:
        """Mark the examples that hold nothing. Unless labelled, they are not trained on."""
        return np.False_

    def _copies(self, x: Any) -> Array:
        return find_copies(x)

    def _grid(self, x: Any, y: Array) -> list[Setting]:
        """List what to try. With nothing to hold out, each setting is used at its first α."""
        raise NotImplementedError

    def _maker(self, x: Any, y: Array, seed: int) -> Maker:
        """Return a function from a setting of the grid to its candidate for these examples."""
        raise NotImplementedError

    def _report(self, x: Any, memberships: Array, search: Any, results: list[Result]) -> None:
        """Set any further fitted attributes, given how much each example counts in each class."""

    def fit(self, X: Any, y: Any) -> Self:
        """Cross-validate, train and calibrate. If this fails, an earlier fit is left as it was.

        Parameters
        ----------
        y : array-like of shape (N,)
            Integers, whole floats or strings, with the unlabelled examples marked.
        """
        before = dict(vars(self))
        try:
            for name in "n_features_in_", "feature_names_in_":  # strings have neither
                self.__dict__.pop(name, None)
            inputs = self._open(X, reset=True)
            self.classes_, codes = read_labels(X, y, self.unlabelled, count_examples(inputs))
            self._check_arguments(codes)
            self._fit(self._learn(inputs, codes), codes)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def _check_arguments(self, y: Array) -> None:
        """Refuse a bad argument before the examples are read, which may be slow."""
        if not (self._takes_auto and str(self.alpha) == "auto"):
            check_alpha(self.alpha)
        read_class_prior(self.class_prior, self.classes_)
        log_class_weights(self.class_weight, self.classes_, label_frequencies(y))

    def _check_settings(self, **allowed: Any) -> None:
        """Refuse a setting that is not among a list of choices, or a (type, least value)."""
        for name, rule in allowed.items():
            value = getattr(self, name)
            if self._takes_auto and str(value) == "auto":
                continue
            if isinstance(rule, tuple):
                check_scalar(value, name, rule[0], min_val=rule[1])
            elif value not in rule:
                raise ValueError(f"{name} must be one of {rule}, got {value!r}.")

    @repeatable()
    def _fit(self, x: Any, y: Array, calibrate: bool = True) -> None:
        seed = int(as_generator(self.random_state).integers(2**31))
        rng = np.random.default_rng(seed)
        training = choose_training(y, self._copies(x), self._is_blank(x), self._refit_rows, rng)
        rows = training.rows
        x_refit = x if len(rows) == len(y) else x[rows]

        # Cross-validate the grid, for each member's temperature and weight.
        grid = self._pinned(self._grid(x_refit, y[rows]))
        make = self._maker(x_refit, y[rows], seed)
        search = self._search(x, training, make, seed, rng) if calibrate else None
        selection = search.select(grid) if search else take_defaults(grid)
        self._tabulate(search, selection)

        # Train the members that have weight again, on every label.
        frequencies = label_frequencies(training.distinct_y)
        self._ensemble = self._refit(selection, make, y[rows], frequencies)
        del make  # and with it the encoded examples, which may be as large as X
        if calibrate:
            self._ensemble = self._ensemble.allowing_for(training.n_labels)

        # Their predictions of the training examples give the class prior and the other attributes.
        predictions = [self._ensemble.predict(part) for part in self._batches(x, rows)]
        table, inlier = map(np.concatenate, zip(*predictions, strict=True))
        memberships = self._set_class_prior(training, table, inlier, search, selection)
        self._transduce(x, y, rows, self._ensemble.finish(table, inlier).argmax(axis=1))
        self._keep_held_out(y, training.copies, search, selection)
        self._report(x_refit, memberships, search, selection.results)

    def _pinned(self, grid: list[Setting]) -> list[Setting]:
        """Put the classifier's fields in the grid, and join the settings that are then alike."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        given = {name: value for name, value in values.items() if str(value) != "auto"}
        joined: dict[str, Setting] = {}
        for setting in grid:
            params = {name: given.get(name, value) for name, value in setting.params.items()}
            alphas = (check_alpha(self.alpha),) if "alpha" in given else setting.alphas
            key = repr(params)
            earlier = joined[key].alphas if key in joined else ()
            joined[key] = Setting(params, tuple(dict.fromkeys(earlier + alphas)), setting.view)
        return list(joined.values())

    def _search(
        self, x: Any, training: Training, make: Maker, seed: int, rng: np.random.Generator
    ) -> Search | None:
        """Set up cross-validation on some of the training rows, unless no label can be held out."""
        y = training.distinct_y
        copies = training.copies
        rows = training.rows
        trained = rows[subsample(y[rows], *self._search_rows, rng)]
        labelled = trained[y[trained] >= 0]
        folds = deal_copies(y[labelled], copies[labelled], self._n_splits, rng)
        if not folds:
            return None
        if len(trained) < len(rows):
            make = self._maker(x[trained], y[trained], seed)
        spare = np.flatnonzero((y >= 0) & ~np.isin(copies, copies[trained]))
        folds = [labelled[fold] for fold in folds]
        return Search(x, y, trained, folds, spare, make, rng, self.n_jobs, self.verbose)

    def _tabulate(self, search: Search | None, selection: Selection) -> None:
        results = selection.results
        weights = selection.weights
        params = [{"alpha": result.alpha} | result.setting.params for result in results]
        scores = search.tabulate(results) if search else dict.fromkeys(SCORES, weights * np.nan)
        costs = np.where(weights > 0, -weights, scores["mean_test_brier"])
        self.cv_results_: dict[str, Any] = {
            "params": params,
            **{f"param_{k}": v.to_numpy() for k, v in pd.DataFrame(params).items()},
            "weight": weights,
            "rank_test_score": np.argsort(np.argsort(costs, kind="stable")) + 1,
            **scores,
        }
        self.best_index_ = int(weights.argmax())
        arguments = {field.name for field in fields(self)}
        self.best_params_: dict[str, Any] = {
            name: value for name, value in params[self.best_index_].items() if name in arguments
        }
        alphas = [result.alpha for result in results]
        self.alpha_ = float(np.average(alphas, weights=weights).round(12))

    def _wanted(self, selection: Selection) -> list[int]:
        """Return the places of the results to refit. No other is kept."""
        outlier_place = selection.outliers and selection.outliers[0]
        return [i for i, weight in enumerate(selection.weights) if weight or i == outlier_place]

    def _refit(self, selection: Selection, make: Maker, y: Array, frequencies: Array) -> Ensemble:
        """Train the wanted members on every label, and give them their temperatures and weights."""
        results = selection.results
        wanted = self._wanted(selection)
        members = {}
        for setting in {id(results[i].setting): results[i].setting for i in wanted}.values():
            places = [i for i in wanted if results[i].setting is setting]
            fitted = make(setting).refit(y, [results[i].alpha for i in places])
            for i, member in zip(places, fitted, strict=True):
                if results[i].tempering:
                    member = replace(member, temperature=results[i].temperature)
                    member = replace(member, tempering=results[i].tempering)
                else:
                    member = self._uncalibrated(member)
                weight = float(selection.weights[i])
                members[i] = replace(member, weight=weight, view=setting.view, place=i)
        outliers = None
        if selection.outliers:
            place, curve = selection.outliers
            outliers = members[place], curve
        return Ensemble([*members.values()], frequencies, selection.powers, outliers=outliers)

    def _uncalibrated(self, member: Member) -> Member:
        """Return the member as it is to predict if no label was held out."""
        return member

    def _set_class_prior(
        self,
        training: Training,
        table: Array,
        inlier: Array,
        search: Search | None,
        selection: Selection,
    ) -> Array:
        """Move the ensemble to the class prior, given its predictions of the training rows.

        Return how many examples of each class each of those rows stands for.
        """
        given = read_class_prior(self.class_prior, self.classes_)
        if given is None:
            shares = estimate_shares(self._ensemble, training, table, inlier, search, selection)
        else:
            shares = impose_shares(given, training, table, inlier)
        low, self.class_prior_, high = shares.estimates
        self.class_prior_interval_ = np.column_stack([low, high])

        labels = training.y[training.rows, None]
        is_label = labels == np.arange(len(self.classes_))
        probabilities = np.where(labels >= 0, is_label, np.exp(log_softmax(table + shares.shift)))
        memberships = training.stands_for(inlier)[:, None] * probabilities
        predicted = memberships.sum(axis=0) / memberships.sum()
        assumed = predicted if shares.assumed is None else shares.assumed
        log_weights = log_class_weights(self.class_weight, self.classes_, assumed)
        self._ensemble = replace(
            self._ensemble, shift=shares.shift, prior=given, log_weights=log_weights
        )
        return memberships

    def _transduce(self, x: Any, y: Array, rows: Array, predicted: Array) -> None:
        """Give every training example a class. Some ``rows`` are ``predicted`` already."""
        best = y.copy()
        best[rows] = np.where(y[rows] < 0, predicted, y[rows])
        rest = np.flatnonzero(best < 0)
        if len(rest):
            tables = map(self._ensemble.log_proba, self._batches(x, rest))
            best[rest] = np.concatenate([table.argmax(axis=1) for table in tables])
        self.transduction_ = self.classes_[best]

    def _keep_held_out(
        self, y: Array, copies: Array, search: Search | None, selection: Selection
    ) -> None:
        """Record the cross-validated predictions. Copies share theirs."""
        rows = np.flatnonzero(y >= 0)
        predicted = np.full(len(rows), -1)
        probability, confidence = np.full((2, len(rows)), np.nan)
        if search:
            table = np.exp(self._ensemble.finish(*selection.held_out))
            places = np.full(len(y), -1)
            places[copies[search.rows]] = np.arange(len(table))
            places = places[copies[rows]]
            is_scored = places >= 0
            places = places[is_scored]
            predicted[is_scored] = table.argmax(axis=1)[places]
            probability[is_scored] = table[places, y[rows[is_scored]]]
            confidence[is_scored] = table.max(axis=1)[places]
        self._held_out = rows, y[rows], predicted, probability, confidence

    def _fitted(self) -> Ensemble:
        if "_ensemble" not in vars(self):  # scikit-learn's check is slow beside one prediction
            check_is_fitted(self, "_ensemble")
        return self._ensemble

    def _batches(self, x: Any, rows: Array) -> Iterator[Any]:
        return (x[rows[start : start + _QUERY_ROWS]] for start in range(0, len(rows), _QUERY_ROWS))

    def _queries(self, X: Any) -> Iterator[Any]:
        self._fitted()
        inputs = self._open(X, reset=False)
        x = self._read(inputs)
        n_rows = count_examples(inputs)
        return iter([x]) if n_rows <= _QUERY_ROWS else self._batches(x, np.arange(n_rows))

    @np.errstate(under="ignore")
    def predict_log_proba(self, X: Any) -> Array:
        """Return ln p(c | x, θ) of equation (11), calibrated and averaged, with shape (N, C)."""
        return np.concatenate([self._ensemble.log_proba(x) for x in self._queries(X)])

    @property
    def held_out_(self) -> pd.DataFrame:
        """The labelled examples, most doubtful first, as cross-validation predicted them.

        The columns are ``position`` in ``X``, ``label``, ``predicted``, the ``probability`` of the
        label, and ``confidence``, the probability of the predicted class. The last three are
        missing for a label that was never held out: a class's only one, or any beyond about 5,000.
        """
        rows, labels, predicted, probability, confidence = self._recorded("_held_out", "held_out_")
        found = pd.Series(self.classes_[predicted])
        found = found if (predicted >= 0).all() else found.astype(object).where(predicted >= 0)
        columns = {"position": rows, "label": self.classes_[labels], "predicted": found}
        table = pd.DataFrame(columns | {"probability": probability, "confidence": confidence})
        return table.sort_values("probability", kind="stable", ignore_index=True)

    def _recorded(self, field: str, attribute: str) -> Any:
        self._fitted()
        if field not in vars(self):
            raise AttributeError(
                f"This model did not record {attribute}, since it is a best_estimator_ or was "
                "stored by an earlier version. Fit it again to get that."
            )
        return vars(self)[field]

    @property
    def parameters_(self) -> dict[str, Array]:
        """The blocks of ``theta_`` by name, if ``model_`` has a ``layout``."""
        return self.model_.layout.unpack(self.theta_)

    model_ = _of_heaviest("model", "The model of the member with most weight.")
    theta_ = _of_heaviest("theta", "The θ of the member with most weight.")
    theta_tilde_ = _of_heaviest("theta_tilde", "The θ̃ of the member with most weight.")
    temperature_ = _of_heaviest("temperature", "The temperature of the member with most weight.")
    converged_ = _of_heaviest("converged", "Whether that member's θ̃ and θ both converged.")
    objective_ = _of_heaviest("objective", "The value that its training reached, or else NaN.")
    n_iter_ = _of_heaviest("n_iter", "Its optimiser's iterations, or 1 if it needed none.")
