"""Cross-validation: hold out some labels, let every candidate predict them, and weigh the results.

Classes are indices, and -1 is no label.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hybrid._jobs import map_jobs, progress_bar
from hybrid._typing import Array
from hybrid.estimators.ensemble._calibration import (
    best_powers,
    best_weights,
    brier_scores,
    fit_temperature,
)
from hybrid.estimators.ensemble._candidates import Candidate, Maker, Setting
from hybrid.estimators.ensemble._ensemble import average, multiply
from hybrid.estimators.ensemble._members import label_frequencies, temper
from hybrid.estimators.ensemble._outliers import InlierCurve, fit_inlier_curve
from hybrid.models import log_softmax

# These bound the time and memory: the most labelled examples to score, the most unlabelled ones to
# predict, and the most cells in a table of either with the classes.
_MOST_SCORED = 5000
_MOST_UNLABELLED = 2000
_MOST_CELLS = 1_000_000
# A member whose weight is below this share of the greatest is not worth refitting and storing.
_LEAST_WEIGHT = 0.05
# With fewer held-out labels than this, a good model too may do no better than a blind guess.
_ENOUGH_TO_WARN = 20
SCORES = "mean_test_score", "mean_test_log_loss", "mean_test_brier"


@dataclass(frozen=True)
class Result:
    """One candidate at one α, with its calibrated log probabilities.

    ``outlier_scores``, if it has any, are of the held-out and then the unlabelled rows.
    """

    setting: Setting
    alpha: float
    temperature: float = np.nan
    tempering: str = ""
    held_out: Array = field(default_factory=lambda: np.empty(0))
    unlabelled: Array = field(default_factory=lambda: np.empty(0))
    outlier_scores: Array | None = None


class Evidence(NamedTuple):
    """What `Member.evidence` says of one fold's held-out examples, and then its unlabelled ones."""

    table: Array
    outlier_scores: Array | None


@dataclass(frozen=True)
class Selection:
    """The ensemble to refit. ``outliers`` is a place among the results, and that result's curve.

    ``held_out`` and ``unlabelled`` are what `Ensemble.predict` gave in cross-validation.
    """

    results: list[Result]
    weights: Array
    powers: dict[Any, float] = field(default_factory=dict)
    outliers: tuple[int, InlierCurve] | None = None
    held_out: Any = None
    unlabelled: Any = None


def take_defaults(grid: list[Setting]) -> Selection:
    """With nothing to hold out, average all of each view's settings, each at its first α."""
    results = [Result(setting, setting.alphas[0]) for setting in grid]
    weights = np.empty(len(results))
    for places in _places_by_view(results):
        weights[places] = 1 / len(places)
    return Selection(results, weights)


@dataclass
class Search:
    """Cross-validation of candidates that train on the examples ``trained`` of ``x``.

    Each of ``folds`` is some of those, whose labels are held out. Any ``spare`` labelled examples
    are never trained on, and are shared among the folds. So are some unlabelled ones, whose
    predictions tell of the class prior.
    """

    x: Any
    y: Array
    trained: Array
    folds: list[Array]
    spare: Array
    make: Maker
    rng: np.random.Generator
    n_jobs: int | None
    verbose: bool | None

    def __post_init__(self) -> None:
        most_rows = _MOST_CELLS // (self.y.max() + 1)
        room = max(0, min(most_rows, _MOST_SCORED) - sum(map(len, self.folds)))
        spare = np.array_split(self.rng.permutation(self.spare)[:room], len(self.folds))
        self.folds = [*map(np.append, self.folds, spare)]
        unlabelled = self.rng.permutation(self.trained[self.y[self.trained] < 0])
        unlabelled = unlabelled[: min(most_rows, _MOST_UNLABELLED)]
        self.unlabelled_folds = np.array_split(unlabelled, len(self.folds))
        self.rows = np.concatenate(self.folds)
        self.truth = self.y[self.rows]
        self.frequencies = label_frequencies(self.y)
        # A class that is never held out is never right. Scored as it stands, the best member would
        # be one that never predicts it, so members are compared on the other classes alone.
        is_tested = np.bincount(self.truth, minlength=len(self.frequencies)) > 0
        self.log_tested = np.where(is_tested, 0, np.log(np.finfo(float).tiny))

    def select(self, grid: list[Setting]) -> Selection:
        """Try a grid, and weigh its results."""
        results = self.run([(setting, self.make(setting)) for setting in grid])
        self._warn_if_blind(results)
        weights = self.weigh(results)
        views = [result.setting.view for result in results]
        for places in _places_by_view(results):
            weights[places] *= weights[places] >= _LEAST_WEIGHT * weights[places].max()
            weights[places] /= weights[places].sum()

        averages = self.nested_averages(results)
        tested = {view: self._among_tested(table) for view, table in averages.items()}
        # A lone member's temperature has calibrated it already.
        powers = best_powers(tested, self.truth, self.frequencies) if len(results) > 1 else {}
        held_out = multiply(averages, powers, self.frequencies)
        averages = average(views, weights, [result.unlabelled for result in results])
        unlabelled = multiply(averages, powers, self.frequencies)

        outliers, inlier = self._find_outliers(results, np.vstack([held_out, unlabelled]))
        n = len(held_out)
        predictions = (held_out, inlier[:n]), (unlabelled, inlier[n:])
        return Selection(results, weights, powers, outliers, *predictions)

    def _find_outliers(self, results: list[Result], table: Array) -> tuple[Any, Array]:
        """Return `Selection.outliers`, and the probability that each row of a table has a class."""
        for place, result in enumerate(results):
            scores = result.outlier_scores
            if scores is not None:
                curve = fit_inlier_curve(scores, table.argmax(axis=1), self.truth)
                if curve is not None:
                    return (place, curve), curve.probability(scores)
        return None, np.ones(len(table))

    def _among_tested(self, table: Array) -> Array:
        return log_softmax(table + self.log_tested) if self.log_tested.any() else table

    def _warn_if_blind(self, results: list[Result]) -> None:
        frequencies = label_frequencies(self.truth)
        if len(self.truth) < _ENOUGH_TO_WARN or frequencies.max() == 1:
            return
        blind_brier = 1 - (frequencies**2).sum()
        if self.tabulate(results)["mean_test_brier"].min() > blind_brier - 0.001:
            warnings.warn(
                f"No model predicts the {len(self.truth)} held-out labels better than the classes' "
                "frequencies do, so the probabilities will be near those. Label more examples, and "
                "check that y is in the order of X.",
                stacklevel=6,
            )

    def run(self, candidates: Sequence[tuple[Setting, Candidate]]) -> list[Result]:
        """Return a result for each α of each candidate. Every call uses the same folds."""
        folds = progress_bar("Searching", self.verbose, range(len(self.folds)))
        by_fold = [self._predict_fold(fold, candidates) for fold in folds]
        results = []
        for place, (setting, _) in enumerate(candidates):
            for at, alpha in enumerate(setting.alphas):
                parts = [fold[place][at] for fold in by_fold]
                results.append(self._calibrate(setting, alpha, parts))
        return results

    def _predict_fold(self, fold: int, candidates: Sequence[Any]) -> list[list[Evidence]]:
        """Return the evidence about one fold, by candidate and then by α."""
        held_out = self.folds[fold]
        y = np.where(np.isin(self.trained, held_out), -1, self.y[self.trained])
        asked = np.append(held_out, self.unlabelled_folds[fold])
        places = self.trained.searchsorted(asked) if np.isin(asked, self.trained).all() else None
        return map_jobs(partial(_predict, y, self.x[asked], places), candidates, self.n_jobs)

    def _calibrate(self, setting: Setting, alpha: float, parts: list[Evidence]) -> Result:
        """Join one member's evidence about every fold, and fit its temperature."""
        n = len(self.truth)
        evidence = self._join([part.table for part in parts])
        tested_frequencies = self.frequencies * np.exp(self.log_tested)
        temperature, kind = fit_temperature(evidence[:n], self.truth, tested_frequencies)
        table = temper(evidence, temperature, self.frequencies, kind)
        scores = None
        if parts[0].outlier_scores is not None:
            scores = self._join([part.outlier_scores for part in parts])
        return Result(setting, alpha, temperature, kind, table[:n], table[n:], scores)

    def _join(self, parts: list[Any]) -> Array:
        """Put every fold's held-out rows first, and then every fold's unlabelled ones."""
        pairs = [np.split(part, [len(fold)]) for part, fold in zip(parts, self.folds, strict=True)]
        held_out, unlabelled = zip(*pairs, strict=True)
        return np.concatenate(held_out + unlabelled)

    def weigh(self, results: Sequence[Result], rows: Any = slice(None)) -> Array:
        """Return the weights that best predict some held-out labels. Each view's sum to one."""
        weights = np.zeros(len(results))
        for places in _places_by_view(results):
            tables = [self._among_tested(results[i].held_out[rows]) for i in places]
            weights[places] = best_weights(tables, self.truth[rows])
        return weights

    def nested_averages(self, results: Sequence[Result]) -> dict[Any, Array]:
        """Return each view's average, with each label predicted by weights that the others gave."""
        views = [result.setting.view for result in results]
        tables = [result.held_out for result in results]
        nested: dict[Any, Array] = {}
        quarters = np.arange(len(self.truth)) % 4
        for quarter in np.unique(quarters):
            is_inside = quarters == quarter
            for view, table in average(views, self.weigh(results, ~is_inside), tables).items():
                nested.setdefault(view, table)[is_inside] = table[is_inside]
        return nested

    def tabulate(self, results: Sequence[Result]) -> dict[str, Array]:
        """Return each result's mean scores, on the held-out labels."""
        truth = self.truth
        scores = []
        for result in results:
            table = result.held_out
            accuracy = np.mean(table.argmax(axis=1) == truth)
            log_loss = -table[np.arange(len(truth)), truth].mean()
            scores.append([accuracy, log_loss, brier_scores(table, truth).mean()])
        return dict(zip(SCORES, np.transpose(scores), strict=True))


def _places_by_view(results: Sequence[Result]) -> list[list[int]]:
    places: dict[str | None, list[int]] = {}
    for place, result in enumerate(results):
        places.setdefault(result.setting.view, []).append(place)
    return list(places.values())


def _predict(
    y: Array, x: Any, places: Array | None, job: tuple[Setting, Candidate]
) -> list[Evidence]:
    """Fit a candidate to the labels ``y``, and return its evidence about ``x`` at each α.

    ``places`` are those of ``x`` among the candidate's own examples, if all are there.
    """
    setting, candidate = job
    members = candidate.fit(y, setting.alphas)
    data = None if places is None else candidate.encoded(places)
    if data is None:
        data = members[0].encode(x if setting.view is None else x.parts[setting.view])
    return [Evidence(*member.evidence(data)) for member in members]
