"""What the benchmarks share."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

Result = TypeVar("Result")
NOT_INSTALLED = 77


def medians(repeats: int, *measures: Callable[[], float]) -> list[float]:
    """Takes the measures in turn, so that a busy moment hits all alike."""
    rounds = [[measure() for measure in measures] for _ in range(repeats)]
    return [statistics.median(values) for values in zip(*rounds, strict=True)]


def later_calls(call: Callable[[], Result], repeats: int) -> tuple[float, Result]:
    """The median seconds of the calls after the first, and what the last returned."""
    seconds = []
    for _ in range(1 + repeats):
        results: list[Result] = []  # Frees the last one before the clock starts.
        started = time.perf_counter()
        results.append(call())
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds[1:] or seconds), results[0]


def rival(python: list[str], *arguments: object) -> Any:
    """What a function of rivals.py returns, in a process of its own; None if its solver is not installed."""
    command = [*python, str(Path(__file__).with_name("rivals.py")), *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode == NOT_INSTALLED:
        return None
    done.check_returncode()
    return json.loads(done.stdout.splitlines()[-1])


def read_stack(path: str | Path) -> Any:
    """A TIFF's pages as one array."""
    image = import_module("PIL.Image").open(path)
    return np.stack([np.asarray(page) for page in import_module("PIL.ImageSequence").Iterator(image)])
