"""What a random sample says of a classifier, and how that is shown."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from hybrid.estimators.labelling._intervals import exact_interval


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """What :func:`assess` measured. Print it, or leave it as the last line of a notebook's cell.

    Attributes
    ----------
    accuracy : float
        The share of the sample that was predicted rightly.
    accuracy_interval : (float, float)
        A 95% interval for the accuracy on examples like ``X``.
    recall, shares : DataFrame
        For each class, the share of its examples that are found, and its share of ``X``. The
        columns are ``estimate``, and ``low`` and ``high`` at 95%.
    predictions : DataFrame
        The sample as it was predicted while hidden: ``position`` in ``X``, ``label``,
        ``predicted``, and the ``confidence``, which is the probability of the predicted class.
    n_distinct : int
        The size of the sample, with copies counted once.
    """

    accuracy: float
    accuracy_interval: tuple[float, float]
    recall: pd.DataFrame
    shares: pd.DataFrame
    predictions: pd.DataFrame
    n_distinct: int

    def threshold(self, precision: float) -> float | None:
        """Return the least confidence that the sample supports for a precision, or None.

        Act on the predictions whose confidence is at least this. A threshold is supported if the
        one-sided 95% lower bound on their precision reaches ``precision``.

        Parameters
        ----------
        precision : float
            The share of those predictions that must be right, such as 0.95.
        """
        check_scalar(precision, "precision", Real, min_val=0, max_val=1)
        curve = self._precision_curve()
        supported = curve.index[curve["low"] >= precision]
        return float(supported.min()) if len(supported) else None

    def _precision_curve(self) -> pd.DataFrame:
        """For each confidence, the share that reaches it, their precision and its lower bound."""
        table = self.predictions
        is_right = table["label"] == table["predicted"]
        at_each = is_right.groupby(table["confidence"]).agg(["sum", "size"])
        hits, trials = at_each.iloc[::-1].cumsum().T.to_numpy()
        distinct = self.n_distinct / len(table)
        low, _ = exact_interval(distinct * hits, distinct * trials, tail=0.05)
        columns = {"routed": trials / len(table), "precision": hits / trials, "low": low}
        return pd.DataFrame(columns, at_each.index[::-1])

    def plot(self, ax: Any = None) -> Any:
        """Draw precision against the share that is routed, with Matplotlib. Return the axes.

        To route a prediction is to act on it. The most confident are routed first.
        """
        from matplotlib import pyplot

        ax = ax or pyplot.subplots()[1]
        curve = 100 * self._precision_curve()
        ax.plot(curve["routed"], curve["precision"], label="on the sample")
        ax.plot(curve["routed"], curve["low"], "--", label="95% lower bound")
        ax.set(xlabel="share routed, most confident first (%)", ylabel="precision (%)")
        ax.set_ylim(bottom=max(0, 100 * self.accuracy_interval[0] - 15), top=101)
        ax.legend()
        return ax

    def _headline(self) -> str:
        low, high = self.accuracy_interval
        return (
            f"Accuracy {self.accuracy:.0%} (95% interval {low:.0%} to {high:.0%}), "
            f"on a random sample of {len(self.predictions)}."
        )

    def _routing(self) -> list[str]:
        lines = []
        for precision in 0.9, 0.95:
            threshold = self.threshold(precision)
            if threshold is None:
                advice = "the sample supports no threshold"
            else:
                routed = (self.predictions["confidence"] >= threshold).mean()
                # Near 1, the digits that matter come after the nines.
                shown = round(threshold, 3 - int(np.log10(max(1 - threshold, 1e-15))))
                advice = f"act on a confidence of {shown} or more, which {routed:.0%} reach"
            lines.append(f"For {precision:.0%} precision, {advice}.")
        return lines

    def _by_class(self) -> pd.DataFrame:
        def describe(row: pd.Series) -> str:
            if pd.isna(row["estimate"]):
                return "not sampled"
            return "{estimate:.0%} ({low:.0%} to {high:.0%})".format(**row)

        tables = {"share": self.shares, "recall": self.recall}
        columns = {name: table.apply(describe, axis=1) for name, table in tables.items()}
        return pd.DataFrame(columns).rename_axis(None)

    def __repr__(self) -> str:
        return "\n".join([self._headline(), *self._routing(), self._by_class().to_string()])

    def _repr_html_(self) -> str:
        text = "<br>".join([self._headline(), *self._routing()])
        # The classes keep MathJax from reading the dollars in a class's name.
        table = self._by_class().to_html(classes="tex2jax_ignore mathjax_ignore")
        return f"<p>{text}</p>{table}"
