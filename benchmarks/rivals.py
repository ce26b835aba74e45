#!/usr/bin/env python3
"""Times other solvers on the cases of solution.py and stencils.py. The last line that it prints is a JSON object."""

import ctypes
import itertools
import json
import math
import sys
import time
from importlib import import_module
from typing import Any

import numpy as np
from timing import NOT_INSTALLED, later_calls, read_stack


class Hypre:
    """Poisson's equation with a source of 1 and sides held at 0, in slabs over the ranks."""

    def __init__(self, shape: list[int]) -> None:
        self.mpi = import_module("mpi4py.MPI")
        try:
            self.library = ctypes.CDLL("libHYPRE.so")
        except OSError as failure:
            raise ImportError(failure) from None
        self.library.HYPRE_Init()
        world = self.mpi.COMM_WORLD
        self.world = ctypes.c_void_p(self.mpi._handleof(world))
        dims = len(shape)
        self.low = np.array([0] * (dims - 1) + [shape[-1] * world.rank // world.size], np.int32)
        self.high = np.array([*shape[:-1], shape[-1] * (world.rank + 1) // world.size], np.int32) - 1
        self.own = tuple((self.high - self.low + 1)[::-1])
        self.grid = self.make("Grid", self.world, dims)
        self.call("GridSetExtents", self.grid, self.low, self.high)
        self.call("GridAssemble", self.grid)
        # The symmetric form keeps only the centre and the low neighbours.
        stencil = self.make("Stencil", dims, dims + 1)
        for entry, offset in enumerate(-np.eye(dims + 1, dims, -1, dtype=np.int32)):
            self.call("StencilSetElement", stencil, entry, offset)
        self.matrix = self.make("Matrix", self.world, self.grid, stencil)
        self.call("MatrixSetSymmetric", self.matrix, 1)
        self.call("MatrixInitialize", self.matrix)
        for entry in range(dims + 1):
            values = np.full(self.own, -1.0 if entry else 2.0 * dims)
            if entry and self.low[entry - 1] == 0:
                np.moveaxis(values, -entry, 0)[0] = 0
            self.call("MatrixSetBoxValues", self.matrix, self.low, self.high, 1, np.array([entry], np.int32), values)
        self.call("MatrixAssemble", self.matrix)

    def call(self, name: str, *arguments: Any) -> None:
        given = [each.ctypes if isinstance(each, np.ndarray) else each for each in arguments]
        if getattr(self.library, f"HYPRE_Struct{name}")(*given):
            raise SystemExit(f"HYPRE_Struct{name} failed")

    def make(self, kind: str, *arguments: Any) -> ctypes.c_void_p:
        made = ctypes.c_void_p()
        self.call(f"{kind}Create", *arguments, ctypes.byref(made))
        return made

    def vector(self, value: float) -> ctypes.c_void_p:
        made = self.make("Vector", self.world, self.grid)
        self.call("VectorInitialize", made)
        self.call("VectorSetBoxValues", made, self.low, self.high, np.full(self.own, value))
        self.call("VectorAssemble", made)
        return made

    def solve(self, in_cg: bool, skip: int, sweeps: int) -> tuple[float, float]:
        """PFMG with red-black smoothing. Returns the seconds of set-up and solve, and the largest value."""
        source, field = self.vector(1.0), self.vector(0.0)
        self.mpi.COMM_WORLD.barrier()
        started = time.perf_counter()
        kind, solver = "PFMG", self.make("PFMG", self.world)
        settings = {"RelaxType": 2 if in_cg else 3, "RAPType": 1, "SkipRelax": skip, "MaxIter": 1 if in_cg else 200}
        for name, value in (settings | {"NumPreRelax": sweeps, "NumPostRelax": sweeps}).items():
            self.call(f"PFMGSet{name}", solver, value)
        if in_cg:
            self.call("PFMGSetTol", solver, ctypes.c_double(0))
            self.call("PFMGSetZeroGuess", solver)
            kind, solver, inner = "PCG", self.make("PCG", self.world), solver
            self.call("PCGSetTwoNorm", solver, 1)
            methods = self.library.HYPRE_StructPFMGSolve, self.library.HYPRE_StructPFMGSetup
            self.call("PCGSetPrecond", solver, *methods, inner)
        self.call(f"{kind}SetTol", solver, ctypes.c_double(1e-8))
        for step in ("Setup", "Solve"):
            self.call(kind + step, solver, self.matrix, source, field)
        seconds = time.perf_counter() - started
        values = np.empty(self.own)
        self.call("VectorGetBoxValues", field, self.low, self.high, values)
        return seconds, self.mpi.COMM_WORLD.allreduce(float(values.max()), self.mpi.MAX)


def hypre(*counts: str) -> dict[str, Any] | None:
    """The settings are chosen on a sixteenth of the nodes or an eighth."""
    shape = [*map(int, counts)]
    trial = Hypre([count // (4 if len(shape) == 2 else 2) for count in shape])
    world = trial.mpi.COMM_WORLD
    best = world.bcast(min(itertools.product((False, True), (0, 1), (1, 2)), key=lambda way: trial.solve(*way)))
    seconds, largest = Hypre(shape).solve(*best)
    settings = f"{'in CG, ' * best[0]}{'skipping, ' * best[1]}V({best[2]},{best[2]})"
    return {"seconds": seconds, "answer": largest, "settings": settings} if world.rank == 0 else None


def taufactor(path: str, device: str, repeats: str, *conductivities: str) -> dict[str, Any]:
    """From the labelled array to the figure, along the first index, at TauFactor's default criterion."""
    module, image = import_module("taufactor"), read_stack(path)
    labels = {int(label): float(value) for label, _, value in (each.partition("=") for each in conductivities)}
    conducting = {label: value for label, value in labels.items() if value > 0}

    def call() -> float:
        if len(conducting) == 1:
            solver = module.Solver((image == min(conducting)).astype(np.uint8), device=device)
        else:  # It keeps the label 0 for an insulator.
            solver = module.MultiPhaseSolver(image + 1, {key + 1: k for key, k in conducting.items()}, device=device)
        solver.solve(verbose=False)
        return float(np.ravel(solver.D_eff)[0])

    seconds, conductivity = later_calls(call, int(repeats))
    return {"seconds": seconds, "answer": conductivity}


def dstn(count: str, workers: str, repeats: str) -> dict[str, Any]:
    """Poisson's equation on a cube with held sides, by SciPy's sine transforms."""
    fft, n = import_module("scipy.fft"), int(count)
    source = np.random.default_rng(1).random((n + 2,) * 3)[1:-1, 1:-1, 1:-1].copy()

    def call() -> Any:
        rates = 4 * np.sin(np.pi * np.arange(1, n + 1) / (2 * n + 2)) ** 2
        modes = fft.dstn(source, 1, workers=int(workers))
        modes /= rates[:, None, None] + (rates[:, None] + rates)
        return fft.idstn(modes, 1, workers=int(workers), overwrite_x=True)

    seconds, field = later_calls(call, int(repeats))
    return {"seconds": seconds, "answer": float(field.max())}


def jax_laser(count: str, steps: str, repeats: str) -> dict[str, Any]:
    """solution.py's laser, with all steps in one compiled loop, and the field back on the host."""
    jax, n = import_module("jax"), int(count)
    jax.config.update("jax_enable_x64", True)
    z, y, x = np.ogrid[0.0:n, 0.0:n, 0.0:n]
    k = np.where(z < n // 2, 1, 0.3)
    beside = np.pad(k, [(1, 1), (0, 0), (0, 0)], "reflect")
    below, above = (2 / (1 / k + 1 / other) for other in (beside[:-2], beside[2:]))

    def step(number: Any, u: Any) -> Any:
        p = jax.numpy.pad(u, 1, "reflect")
        across = p[1:-1, 1:-1, 2:] + p[1:-1, 1:-1, :-2] + p[1:-1, 2:, 1:-1] + p[1:-1, :-2, 1:-1] - 4 * u
        along = below * (p[:-2, 1:-1, 1:-1] - u) + above * (p[2:, 1:-1, 1:-1] - u)
        source = jax.numpy.exp(-((x - 30 - 0.1 * number) ** 2 + (y - n // 2) ** 2 + (z - (n - 1)) ** 2) / 50)
        return u + 0.1 * (k * across + along + source)

    run = jax.jit(lambda u: jax.lax.fori_loop(0, int(steps), step, u))
    seconds, field = later_calls(lambda: np.asarray(run(jax.numpy.zeros((n,) * 3))), int(repeats))
    return {"seconds": seconds, "answer": float(field.max())}


def devito(steps: str, *counts: str) -> dict[str, Any]:
    """Explicit steps of the heat equation in f32, with OpenMP and tuned blocks."""
    module = import_module("devito")
    shape = tuple(map(int, counts))
    grid = module.Grid(shape=shape, extent=tuple(count - 1.0 for count in shape), dtype=np.float32)
    u = module.TimeFunction(name="u", grid=grid, space_order=2)
    u.data[:] = np.random.default_rng(1).random(shape, np.float32) + 0.5
    operator = module.Operator(module.Eq(u.forward, u + 0.125 * u.laplace), language="openmp")
    tuned = operator.arguments(time_M=int(steps) - 1, autotune="basic")
    blocks = {name: value for name, value in tuned.items() if name.endswith("_size") and "blk" in name}
    summary = operator.apply(time_M=int(steps) - 1, **blocks)
    return {"rate": math.prod(shape) * int(steps) / sum(part.time for part in summary.values()) / 1e9}


if __name__ == "__main__":
    try:
        if found := globals()[sys.argv[1]](*sys.argv[2:]):
            print(json.dumps(found))
    except ImportError as failure:
        print(f"{sys.argv[1]} is left out: {failure}", file=sys.stderr)
        sys.exit(NOT_INSTALLED)
