"""Whether the unlabelled rows helped a table's ensemble, judged on the same held-out labels."""

from dataclasses import replace
from typing import Any

import numpy as np

from hybrid._typing import Array
from hybrid.estimators.ensemble import Result, Search, Setting, brier_scores

# They helped if the Brier score improves by this much, and by so many standard errors more.
# Both were set on the thirty tables, and chapter 19 counts how often the verdict is right.
_LEAST_GAIN = 0.01
_STANDARD_ERRORS = 1.5


def compare_without_unlabelled(
    search: Search, results: list[Result], weights: Array
) -> tuple[float, bool]:
    """Return the best accuracy without the unlabelled rows, and whether the ensemble clearly wins.

    The members at α = 1 are rivals that cost nothing. More are trained only while it is ahead.
    """
    ours = _errors(search, results)
    rivals = [result for result in results if result.alpha == 1]

    def is_ahead() -> bool:
        gains = _errors(search, rivals) - ours
        standard_error = gains.std(ddof=1) / np.sqrt(len(gains))
        return gains.mean() > _LEAST_GAIN + _STANDARD_ERRORS * standard_error

    settings = _generative_settings(results, weights)
    make: Any = search.make
    for batch in settings[:1], settings[1:]:
        if batch and (not rivals or is_ahead()):
            rivals += search.run(
                [(each, replace(make(each), labelled_only=True)) for each in batch]
            )
    return search.tabulate(rivals)["mean_test_score"].max(), is_ahead()


def _errors(search: Search, results: list[Result]) -> Array:
    return brier_scores(search.nested_averages(results)["table"], search.truth)


def _generative_settings(results: list[Result], weights: Array) -> list[Setting]:
    """Return the settings that read unlabelled rows, the heaviest first, without their α = 1."""
    settings = {}
    for place in np.argsort(-weights, kind="stable"):
        setting = results[place].setting
        alphas = tuple(alpha for alpha in setting.alphas if alpha < 1)
        if alphas:
            settings[id(setting)] = replace(setting, alphas=alphas)
    return list(settings.values())
