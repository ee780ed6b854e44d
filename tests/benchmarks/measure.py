"""Timing, memory, and the rows that report them."""

import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from time import process_time
from typing import Any

import numpy as np

# The cells of each row of a table in performance.md. The first says what was measured.
Rows = Iterator[tuple[str, ...]]
# Takes the features and max_iter, and returns the number of iterations that it ran.
Fit = Callable[[np.ndarray, int], int]


def seconds(
    *functions: Callable[[], Any], repeats: int = 3, clock: Callable[[], float] = process_time
) -> list[float]:
    """The median CPU time of each function. They take turns, so that a slow spell hits them all.

    Work done in other processes needs ``clock=time.perf_counter``.
    """
    times = np.empty((repeats, len(functions)))
    for index in np.ndindex(times.shape):
        began = clock()
        functions[index[1]]()
        times[index] = clock() - began
    return np.median(times, axis=0).tolist()


def peak_bytes(function: Callable[[], Any]) -> int:
    """The most that ``function`` has allocated at once. NumPy reports its arrays to tracemalloc."""
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def duration(time: float) -> str:
    return f"{time:.3g}\N{NBSP}s" if time >= 1 else f"{1000 * time:.3g}\N{NBSP}ms"


def megabytes(n_bytes: float) -> str:
    return f"{n_bytes / 1e6:z.0f} MB"


def growth(what: str, fit: Fit, arrays: list[np.ndarray]) -> Rows:
    """How a fit grows from a small array to one ten times the size."""
    small, large = (_seconds_an_iteration(fit, features) for features in arrays)
    ratio = f"{large / small:.1f} times"
    yield f"{what}: time an iteration", duration(large), duration(small), ratio

    small, large = (features.nbytes + peak_bytes(partial(fit, features, 2)) for features in arrays)
    slope = (large - small) / (arrays[1].nbytes - arrays[0].nbytes)
    line = f"{slope:.1f} × the features + {megabytes(small - slope * arrays[0].nbytes)}"
    yield f"{what}: peak memory", megabytes(large), megabytes(small), line


def _seconds_an_iteration(fit: Fit, features: np.ndarray) -> float:
    """A fit of 11 iterations less a fit of 1, which leaves out the cost of starting."""
    n_iter = {}

    def run(max_iter: int) -> None:
        n_iter[max_iter] = fit(features, max_iter)

    short, long = seconds(partial(run, 1), partial(run, 11))
    return (long - short) / (n_iter[11] - n_iter[1])
