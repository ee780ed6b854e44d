"""Spreading values over a graph, as Zhou, Bousquet, Lal, Weston and Schölkopf (2004) do labels."""

from collections.abc import Callable

from hybrid._typing import Array


def spread(source: Array, step: Callable[[Array], Array], passed_on: float) -> Array:
    """Repeat F ← source + passed_on · step(F), where ``step`` takes values along the edges.

    It stops when what still travels has faded to e^-1.5, about a fifth, of the source.
    """
    values = source
    for _ in range(round(1.5 / (1 - passed_on))):
        values = source + passed_on * step(values)
    return values
