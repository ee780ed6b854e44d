"""What the two table classifiers share: reading a table into views, and describing its classes."""

from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted, validate_data

from hybrid._typing import Array
from hybrid.estimators._base import AveragingClassifier
from hybrid.estimators._members import Views
from hybrid.estimators._search import Entry, Maker, Trial, can_search
from hybrid.estimators.tables._candidates import FAMILIES, table_maker, table_menu
from hybrid.estimators.tables._columns import as_table, read_columns
from hybrid.estimators.tables._encoding import fit_encoding
from hybrid.estimators.text._candidates import learn_words, text_maker, text_menu, text_vectors
from hybrid.objectives import log_marginals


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
        if self.shrinkage != "auto" and not (
            isinstance(s := self.shrinkage, Real) and 0 < float(s) < 1
        ):
            raise ValueError(f"shrinkage must be above 0 and below 1, got {self.shrinkage!r}.")
        self._columns, numbers = read_columns(inputs)
        self.columns_, self._lexicon = self._columns.describe(), None
        parts: dict[str, Any] = {"table": numbers} if numbers.shape[1] else {}
        if (texts := self._columns.texts(inputs)) is not None:
            self._lexicon, parts["text"] = learn_words(texts, y, self.alpha)
        return Views(parts)

    def _read(self, inputs: Any) -> Views:
        parts: dict[str, Any] = {"table": self._columns.read(inputs, type(self).__name__)}
        if self._lexicon is not None:
            parts["text"] = self._lexicon.count(self._columns.texts(inputs))
        return Views(parts)

    def _is_blank(self, x: Views) -> Any:
        return (
            np.False_ if "text" in x.parts else np.isnan(np.fmin.reduce(x.parts["table"], axis=1))
        )

    def _options(self) -> dict[str, Any] | None:
        """The trainer's settings, if the refit is a full training."""
        return None

    def _menu(self, x: Views, y: Array) -> list[Entry]:
        searched = self._takes_auto and can_search(y)
        menu = table_menu(x.parts["table"], y, searched) if "table" in x.parts else []
        return menu + (text_menu(x.parts["text"], y, "text") if "text" in x.parts else [])

    def _maker(self, x: Views, y: Array, seed: int) -> Maker:
        makers = {
            view: text_maker(part, seed)
            if view == "text"
            else table_maker(part, y, seed, self._options())
            for view, part in x.parts.items()
        }
        return lambda entry: makers[str(entry.view)](entry)

    def _vectors(self, x: Views) -> Array:
        parts = [text_vectors(x.parts["text"])] if "text" in x.parts else []
        if (numbers := x.parts.get("table")) is not None:
            encoding = fit_encoding(numbers, np.ones(len(numbers), bool), "columns")
            # Long tails are drawn in, but not to ranks, which would close the gaps between classes.
            parts.append(2 * np.arcsinh(encoding.transform(numbers) / 2))
        return np.hstack([part / np.sqrt(part.var(axis=0).sum() or 1) for part in parts])

    def _wanted(self, trials: list[Trial], weights: Array, gated: int | None) -> list[int]:
        """Also keep a member that can give `score_samples` a density in the table's own units."""
        wanted = super()._wanted(trials, weights, gated)
        affine = [
            i
            for i, trial in enumerate(trials)
            if trial.entry.params.get("scale", "ranks") != "ranks"
            and not trial.entry.params["kernel"]
            and trial.alpha < 1
        ]
        return wanted if {*wanted} & {*affine} else sorted(wanted + affine[:1])

    def _report(self, x: Views, memberships: Array, search: Any, trials: list[Trial]) -> None:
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
        check_is_fitted(self, "_means")
        names = []
        for j, (name, width) in enumerate(
            zip(self._columns.names, self._columns.widths, strict=True)
        ):
            values = [f"{name}={value}" for value in self._columns.categories.get(j, ())]
            names += [name] * (width - len(values)) + values
        return pd.DataFrame(self._means, self.classes_, names)

    @np.errstate(under="ignore")
    def score_samples(self, X: Any) -> Array:
        """Return ln p(x | θ̃) of equation (14) for each row, which is low for an unusual row.

        It is in the input's units, with gaps filled in and without free text, unless the model is
        of ranks or of kernel features; an average uses its heaviest member that is of neither.
        A new class is not unusual if it was among the unlabelled rows, which θ̃ describes.
        """
        members = [member for member in self._fitted().members if member.view == "table"]
        if not members:
            raise ValueError("score_samples needs a column that is not free text.")
        best = max(
            members, key=lambda m: (m.encoding.is_affine and m.theta_tilde is not None, m.weight)
        )
        return np.concatenate(
            [
                log_marginals(best.model, best.theta_tilde, best.encode(x))
                + best.encoding.log_remainder(x.parts["table"])
                for x in self._queries(X)
            ]
        )
