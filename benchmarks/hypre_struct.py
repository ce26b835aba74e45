"""hypre's Struct interface, with PFMG. It takes NumPy's arrays, or PyTorch's if libHYPRE.so is built for CUDA."""

import ctypes
import time
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np


class Way(NamedTuple):
    in_cg: bool
    skip: int
    sweeps: int
    smoother: str = "red-black"

    def __str__(self) -> str:
        return f"{'in CG, ' * self.in_cg}{'skipping, ' * self.skip}{self.smoother} V({self.sweeps},{self.sweeps})"


class Hypre:
    """A symmetric system in slabs over the ranks. On a GPU there is one rank, and a library built without MPI."""

    def __init__(self, shape: list[int], on_gpu: bool = False) -> None:
        try:
            self.library = ctypes.CDLL("libHYPRE.so")
        except OSError as failure:
            raise ImportError(failure) from None
        self.mpi = None if on_gpu else import_module("mpi4py.MPI")
        self.rank: int
        self.rank, ranks = (self.mpi.COMM_WORLD.rank, self.mpi.COMM_WORLD.size) if self.mpi else (0, 1)
        self.world = ctypes.c_void_p(self.mpi._handleof(self.mpi.COMM_WORLD) if self.mpi else 0)
        (self.library.HYPRE_Initialize if on_gpu else self.library.HYPRE_Init)()
        dims = len(shape)
        self.low = np.array([0] * (dims - 1) + [shape[-1] * self.rank // ranks], np.int32)
        self.high = np.array([*shape[:-1], shape[-1] * (self.rank + 1) // ranks], np.int32) - 1
        self.own = tuple((self.high - self.low + 1)[::-1])
        self.slab = slice(int(self.low[-1]), int(self.high[-1]) + 1)
        self.grid = self.make("Grid", self.world, dims)
        self.call("GridSetExtents", self.grid, self.low, self.high)
        self.call("GridAssemble", self.grid)
        stencil = self.make("Stencil", dims, dims + 1)
        for entry, offset in enumerate(-np.eye(dims + 1, dims, -1, dtype=np.int32)):
            self.call("StencilSetElement", stencil, entry, offset)
        self.matrix = self.make("Matrix", self.world, self.grid, stencil)
        self.call("MatrixSetSymmetric", self.matrix, 1)
        self.call("MatrixInitialize", self.matrix)
        self.source, self.field = (self.make("Vector", self.world, self.grid) for _ in range(2))
        for vector in (self.source, self.field):
            self.call("VectorInitialize", vector)
        self.solvers: dict[str, ctypes.c_void_p] = {}

    def call(self, name: str, *arguments: Any) -> None:
        def pointer_to(each: Any) -> Any:
            if hasattr(each, "data_ptr"):
                return ctypes.c_void_p(each.data_ptr())
            return each.ctypes if isinstance(each, np.ndarray) else each

        not_converged = 256
        if getattr(self.library, f"HYPRE_Struct{name}")(*map(pointer_to, arguments)) & ~not_converged:
            raise SystemExit(f"HYPRE_Struct{name} failed")

    def make(self, kind: str, *arguments: Any) -> ctypes.c_void_p:
        made = ctypes.c_void_p()
        self.call(f"{kind}Create", *arguments, ctypes.byref(made))
        return made

    def clock(self) -> float:
        self.mpi.COMM_WORLD.barrier() if self.mpi else import_module("torch").cuda.synchronize()
        return time.perf_counter()

    def of_all(self, own: Any) -> list[Any]:
        return self.mpi.COMM_WORLD.allgather(own) if self.mpi else [own]

    def set_matrix(self, entries: list[Any]) -> None:
        """The diagonal, and the weights of the low neighbours, x first."""
        for entry, values in enumerate(entries):
            self.call("MatrixSetBoxValues", self.matrix, self.low, self.high, 1, np.array([entry], np.int32), values)
        self.call("MatrixAssemble", self.matrix)

    def set_vector(self, vector: ctypes.c_void_p, values: Any) -> None:
        self.call("VectorSetBoxValues", vector, self.low, self.high, values)
        self.call("VectorAssemble", vector)

    def set_up(self, way: Way, tolerance: float) -> None:
        for kind, solver in self.solvers.items():
            self.call(f"{kind}Destroy", solver)
        self.solvers = {"PFMG": (cycle := self.make("PFMG", self.world))}
        smoother = 1 if way.smoother == "Jacobi" else 2 if way.in_cg else 3
        settings = {"RelaxType": smoother, "RAPType": 1, "SkipRelax": way.skip, "MaxIter": 1 if way.in_cg else 200}
        for name, value in (settings | {"NumPreRelax": way.sweeps, "NumPostRelax": way.sweeps}).items():
            self.call(f"PFMGSet{name}", cycle, value)
        if way.in_cg:
            self.call("PFMGSetTol", cycle, ctypes.c_double(0))
            self.call("PFMGSetZeroGuess", cycle)
            outer = self.solvers["PCG"] = self.make("PCG", self.world)
            self.call("PCGSetTwoNorm", outer, 1)
            self.call("PCGSetMaxIter", outer, 200)
            self.call(
                "PCGSetPrecond", outer, self.library.HYPRE_StructPFMGSolve, self.library.HYPRE_StructPFMGSetup, cycle
            )
        kind, solver = list(self.solvers.items())[-1]
        self.call(f"{kind}SetTol", solver, ctypes.c_double(tolerance))
        self.call(f"{kind}Setup", solver, self.matrix, self.source, self.field)

    def solve(self) -> None:
        kind, solver = list(self.solvers.items())[-1]
        self.call(f"{kind}Solve", solver, self.matrix, self.source, self.field)

    def read(self, out: Any) -> Any:
        self.call("VectorGetBoxValues", self.field, self.low, self.high, out)
        return out
