"""From examples with no labels to saved predictions, by way of a spreadsheet."""

import os
import warnings
from copy import copy
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from hybrid._typing import Array
from hybrid.estimators.inputs import plain_spelling, read_table, spell, split_labels
from hybrid.estimators.labelling._assess import assess
from hybrid.estimators.labelling._assessment import Assessment
from hybrid.estimators.labelling._picking import read_pool
from hybrid.estimators.labelling._sheet import (
    add_lines,
    identify,
    locate,
    read_lines,
    show_examples,
)
from hybrid.estimators.labelling._writing import unescape, write_table

_AT_RANDOM = "at random"
_PICKED = "picked"


class LabellingLoop:
    """Ask for labels in a spreadsheet, a batch at a time, and measure the classifier as they come.

    All the state is in ``sheet``, which is read at each call. You may sort it, add columns to it,
    and leave labels blank. If you reorder ``X`` or add to it, make a new loop with the same sheet.

    Parameters
    ----------
    classifier : classifier
        Any that has ``next_to_label``. Only :meth:`finish` fits it.
    X : sequence of texts or of images' paths, or a table
        The examples.
    y : array-like of shape (N,), optional
        The labels that your own file holds, with the others marked. They overrule the sheet's. All
        labels become strings, so use strings as the keys of ``class_prior`` and ``class_weight``.
    sheet : str or path
        The CSV file into which you type the labels. The first batch creates it.
    """

    def __init__(
        self, classifier: Any, X: Any, y: Any = None, sheet: str | os.PathLike[str] = "labels.csv"
    ) -> None:
        self.classifier = classifier
        self.X = copy(X)  # or sorting it in place would part the labels from their examples
        self.sheet = Path(sheet).expanduser()
        self._examples = show_examples(X)
        self._ids = identify(self._examples)
        self._own = self._read_own_labels(y)

    @property
    def labels(self) -> pd.Series:
        """A label or None for each example, as text: those of ``y``, and those of the sheet."""
        return self._merge(self._lines())

    @property
    def sample(self) -> Array:
        """The positions of the labelled examples that were drawn at random."""
        lines = self._lines()
        return np.flatnonzero(self._is_drawn(lines) & self._merge(lines).notna().to_numpy())

    def next_batch(self, n: int = 40, random_share: float = 0.25) -> Assessment | None:
        """Print the labels so far and the measured accuracy, and add a batch to the sheet.

        Nothing is added while the last batch has no label. No example is offered twice.

        Parameters
        ----------
        n : int
            The number of examples to add.
        random_share : float
            The share of them that is drawn at random, to measure the classifier. The others are
            picked by ``next_to_label``, which is not shown the random ones' labels.

        Returns
        -------
        Assessment or None
            None until there are labels of two classes, and a random sample.
        """
        check_scalar(n, "n", Integral, min_val=1)
        check_scalar(random_share, "random_share", Real, min_val=0, max_val=1)
        lines = self._lines()
        labels = self._merge(lines)
        batches = pd.to_numeric(lines["batch"])
        last = int(batches.max()) if len(lines) else 0
        if last and labels.iloc[lines.index[batches == last]].isna().all():
            print(
                f"Batch {last} in {self.sheet} has no label yet. Type at least one, "
                "such as 'other' where no class fits, and save the file."
            )
            return None

        assessment = self._report(lines, labels)
        if assessment:
            print(assessment._headline())
        drawn, picked = self._choose(lines, labels, n, int(np.ceil(n * random_share)))
        if len(drawn) + len(picked):
            add_lines(self.sheet, self._new_lines(drawn, picked, last + 1))
            print(f"Added batch {last + 1} to {self.sheet}: {len(drawn) + len(picked)} to label.")
        else:
            print("No example is left to offer.")
        return assessment

    def finish(self, path: str | os.PathLike[str] = "predictions.csv") -> Assessment | None:
        """Fit the classifier to all the labels, save its predictions, and print what was measured.

        Parameters
        ----------
        path : str or path
            It gets each example with its ``label``, ``predicted`` class and ``confidence``. An
            existing file is replaced only if it has a column named ``predicted``.

        Returns
        -------
        Assessment or None
            None if there is no random sample.
        """
        _refuse_to_overwrite(Path(path).expanduser())
        lines = self._lines()
        labels = self._merge(lines)
        assessment = self._report(lines, labels)
        probabilities = self.classifier.fit(self.X, labels.to_numpy()).predict_proba(self.X)
        answers = self._examples.assign(
            label=labels.to_numpy(),
            predicted=self.classifier.classes_[probabilities.argmax(axis=1)],
            confidence=probabilities.max(axis=1),
        )
        write_table(path, answers)
        if assessment:
            print(assessment)
        print(f"Saved {len(answers)} predictions in {path}.")
        return assessment

    def _read_own_labels(self, y: Any) -> pd.Series:
        own = pd.Series([None] * len(self._ids), dtype=object)
        if y is not None:
            read_pool(self.X, y, self.classifier.unlabelled, len(own))  # refuses what a fit would
            is_labelled, labels = split_labels(y, self.classifier.unlabelled)
            own[is_labelled] = [*map(spell, labels.tolist())]
        return own

    def _lines(self) -> pd.DataFrame:
        """The sheet's lines, indexed by their examples' positions."""
        lines = read_lines(self.sheet)
        return lines.set_axis(locate(lines, self._examples, self._ids, self.sheet))

    def _merge(self, lines: pd.DataFrame) -> pd.Series:
        is_typed, words = split_labels(lines["label"].tolist(), self.classifier.unlabelled)
        typed = pd.Series([*map(unescape, words)], lines.index[is_typed], dtype=object)
        both = self._own[typed.index].dropna()
        differ = [n for n, own in both.items() if plain_spelling(own) != plain_spelling(typed[n])]
        if differ:
            warnings.warn(
                f"The rows {self._examples.index[differ].tolist()} have one label in y and another "
                f"in {self.sheet}. Those of y are used.",
                stacklevel=3,
            )
        labels = self._own.copy()
        only_typed = typed.drop(both.index)
        labels[only_typed.index] = only_typed
        return labels.set_axis(self._examples.index).rename("label")

    def _is_drawn(self, lines: pd.DataFrame) -> Array:
        """Mark the examples that the random draw has reached.

        The ids are hashes, so their order is a random one that every round agrees on. An example
        that had a label before the draw reached it needs no new line, but belongs to the sample.
        """
        drawn = lines[lines["chosen"] == _AT_RANDOM]
        is_drawn = np.array(self._ids <= max(drawn["id"].dropna(), default=""))
        is_drawn[drawn.index] = True
        return is_drawn

    def _report(self, lines: pd.DataFrame, labels: pd.Series) -> Assessment | None:
        """Print how many labels there are, and assess the classifier if that is possible."""
        y = labels.to_numpy()
        classes, codes = read_pool(self.X, y, self.classifier.unlabelled, len(y))
        is_labelled = codes >= 0
        is_drawn = self._is_drawn(lines)
        print(f"Labels so far: {is_labelled.sum()}. Classes: {len(classes)}.")
        if n_blank := np.sum((is_drawn & ~is_labelled)[lines.index]):
            print(
                f"The random sample has {n_blank} with no label, so the figures leave out examples "
                "like them. Label them, as 'other' if no class fits."
            )
        sample = np.flatnonzero(is_drawn & is_labelled)
        if len(classes) < 2 or not len(sample):
            print("No accuracy yet: it needs two classes, and labels that were drawn at random.")
            return None
        return assess(self.classifier, self.X, y, sample)

    def _choose(
        self, lines: pd.DataFrame, labels: pd.Series, n: int, n_random: int
    ) -> tuple[Array, Array]:
        """Return the positions of the next examples in the random order, and of the next picks."""
        is_new = labels.isna().to_numpy(copy=True)
        is_new[lines.index] = False
        order = self._ids.argsort()
        drawn = order[is_new[order]][:n_random]
        if n_random == n:
            return drawn, drawn[:0]
        # Picks that saw the sample's labels would keep away from it, as they cannot from new data.
        is_hidden = self._is_drawn(lines)
        is_hidden[lines.index[lines["chosen"] == _PICKED]] = False
        shown = np.where(is_hidden, np.array(None), labels.to_numpy())
        offered = [*lines.index, *drawn, *np.flatnonzero(is_hidden)]
        return drawn, self.classifier.next_to_label(self.X, shown, n - n_random, exclude=offered)

    def _new_lines(self, drawn: Array, picked: Array, batch: int) -> pd.DataFrame:
        positions = np.append(drawn, picked)
        lines = self._examples.iloc[positions].reset_index()
        lines.insert(1, "label", None)
        chosen = [_AT_RANDOM] * len(drawn) + [_PICKED] * len(picked)
        return lines.assign(batch=batch, chosen=chosen, id=self._ids[positions])


def _refuse_to_overwrite(path: Path) -> None:
    if not path.exists():
        return
    try:
        read_table(path, "predicted", decimal=".")
    except ValueError as error:
        raise FileExistsError(f"{path} exists and holds no predictions. Name another.") from error
