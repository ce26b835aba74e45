#!/usr/bin/env python3
"""Times one of many solves of an exastep.Solver beside hypre, and prints the rows of docs/performance.md's table.

All is in f64, at the default accuracy. On a GPU the arrays are PyTorch's, and stay there. Each source is made from a
random field, so the true error is known, and hypre gets the loosest tolerance that brings its own below 1e-6 too.
"""

import argparse
import re
import shlex
import statistics
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from pressure import Pressure
from speed import BIN
from timing import rival

CASES = {
    "cuda": [
        *((sides, count, False) for sides in ("held", "walls", "periodic") for count in (64, 256, 512)),
        ("walls", 256, True),
    ],
    "cpu": [("held", 128, False), ("walls", 128, True)],
}


def measure(package: Any, backend: str, case: Pressure, steps: int) -> str:
    """The median of the steps after the second, each from the caller's arrays to its own."""
    count = case.count
    sides = {
        "held": {f"{axis}_{end}": {"value": 0} for axis in "xyz" for end in ("min", "max")},
        "walls": {},
        "periodic": dict.fromkeys("xyz", "periodic"),
    }
    solver = package.Solver({"grid": {"cells": [count] * 3}, "boundary": sides[case.sides]}, backend=backend)
    seconds, errors = [], []
    for step in range(2 + steps):
        conductivity, source, field = case.step(step)
        out = field * 0
        case.wait()
        started = time.perf_counter()
        if case.has_bubble:
            solver.update(conductivity=conductivity)
        solution = solver.solve(source, out=out)
        seconds.append(time.perf_counter() - started)
        errors.append(case.error_of(out, field))
    record = solution.record
    how = f"{record['iterations']} iterations" if record["method"] == "multigrid" else record["method"]
    return f"{statistics.median(seconds[2:]) * 1e3:.3g} | {how} | {max(errors):.0e}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend", choices=["cpu", "cuda"])
    parser.add_argument("--only", default="", metavar="REGEX", help="the rows to measure")
    parser.add_argument("--alone", action="store_true", help="leave hypre out")
    parser.add_argument("--steps", type=int, default=9)
    parser.add_argument("--program", type=Path, default=BIN / "exastep")
    parser.add_argument("--python", default=sys.executable, help="for hypre, with libHYPRE.so built for that back end")
    parser.add_argument("--launcher", default="mpirun -np 2", help="for hypre on a CPU: one rank a core")
    options = parser.parse_args()
    sys.path.insert(0, str(options.program.resolve().parent.parent / "python"))
    launcher = shlex.split(options.launcher) if options.backend == "cpu" else []
    print("| case | ms | method | error | hypre, ms | settings | error |\n|---|---|---|---|---|---|---|")
    for sides, count, has_bubble in CASES[options.backend]:
        name = f"{sides}{', moving bubble' * has_bubble}, {count}³"
        if not re.search(options.only, name):
            continue
        case = Pressure(import_module("torch") if options.backend == "cuda" else np, sides, count, has_bubble)
        ours = measure(import_module("exastep"), options.backend, case, options.steps)
        arguments = "hypre_pressure", options.backend, sides, count, int(has_bubble)
        theirs = None if options.alone or sides == "periodic" else rival([*launcher, options.python], *arguments)
        beside = f"{theirs['seconds'] * 1e3:.3g} | {theirs['settings']} | {theirs['error']:.0e}" if theirs else "| |"
        print(f"| {name} | {ours} | {beside} |", flush=True)


if __name__ == "__main__":
    main()
