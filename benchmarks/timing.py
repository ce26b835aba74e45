"""What the benchmarks share."""

import statistics
from collections.abc import Callable


def medians(repeats: int, *measures: Callable[[], float]) -> list[float]:
    """Takes the measures in turn, so that a busy moment hits all alike."""
    rounds = [[measure() for measure in measures] for _ in range(repeats)]
    return [statistics.median(values) for values in zip(*rounds, strict=True)]
