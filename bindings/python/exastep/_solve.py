from __future__ import annotations

import json
import logging
import operator
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from exastep._errors import InputError, NotConverged
from exastep._native import core
from exastep._tables import Tables, is_on_gpu

File = str | os.PathLike[str]


class Solution:
    """What `solve` returns. A notebook shows it as a picture."""

    field: Any
    """Of shape (ny, nx) or (nz, ny, nx). It is NumPy's, unless an array of the problem lay on a GPU."""
    region: tuple[slice, ...]
    """Where `field` lies in the whole grid's array."""
    record: dict[str, Any]
    """The result record, as `exastep solve --json` writes it."""

    def __init__(self, field: Any, region: tuple[slice, ...], record: dict[str, Any], png: Callable[[], bytes] | bytes):
        self.field, self.region, self.record, self._png = field, region, record, png

    @property
    def probes(self) -> dict[str, float]:
        return dict(self.record["probes"])

    @property
    def flux(self) -> dict[str, float]:
        """Into the domain, through each side and from each fixed region."""
        return dict(self.record["flux"])

    def __repr__(self) -> str:
        grid = " x ".join(map(str, self.record["points"]))
        return (
            f"<exastep.Solution: {grid}, {self.record['method']} on {self.record['backend']}, "
            f"{self.record['iterations']} iterations in {self.record['seconds']:.3g} s>"
        )

    def _repr_png_(self) -> bytes | None:
        return (self._png if isinstance(self._png, bytes) else self._png()) or None

    def __reduce__(self) -> tuple[Any, ...]:
        return Solution, (self.field, self.region, self.record, self._repr_png_() or b"")


def in_library_of(array: Any, field: Any) -> Any:
    """Without a copy."""
    for kind in type(array).__mro__:
        library = sys.modules.get(kind.__module__.partition(".")[0])
        if library and hasattr(library, "from_dlpack"):
            return library.from_dlpack(field)
    return array.__array_namespace__().from_dlpack(field) if hasattr(array, "__array_namespace__") else field


def handle_of(comm: Any) -> tuple[int, str]:
    mpi = sys.modules.get("mpi4py.MPI")
    if not mpi or not isinstance(comm, mpi.Intracomm) or comm == mpi.COMM_NULL:
        raise InputError(f"comm: {comm!r} is no communicator of this rank; give one such as mpi4py.MPI.COMM_WORLD")
    if not mpi.Is_initialized() or mpi.Is_finalized():
        raise InputError("comm: MPI is not running; call mpi4py.MPI.Init first")
    return comm.py2f(), mpi.Get_library_version()


def agree(comm: Any, failure: Exception | None, asked: str) -> None:
    """Every rank raises if one has failed, or was asked for something else."""
    if comm is not None:
        first = comm.bcast(asked)
        if failure is None and asked != first:
            failure = InputError(
                f"rank {comm.rank} has another problem or other options than rank 0; give all the same"
            )
        messages = [message for message in comm.allgather(None if failure is None else str(failure)) if message]
        if messages and failure is None:
            failure = InputError(messages[0])
    if failure is not None:
        raise failure


def solve(
    problem: File | Mapping[str, Any],
    *,
    backend: str = "auto",
    transport: str = "auto",
    precision: str | None = None,
    depth: int | None = None,
    devices: Iterable[int] = (),
    out: File | Iterable[File] = (),
    comm: Any = None,
    gather: bool = True,
) -> Solution:
    """Solves a problem file, or a dict with the same tables, in which any field may be an array with x last.

    Arrays may be NumPy's, or any that speak DLPack. If one lies on a GPU, the solve runs there, and the field comes
    back there as an array of the same library. The options from `backend` to `out` are those of `exastep solve`.

    With an mpi4py communicator, all its ranks call this alike and share the work. Each gets the whole field, or with
    `gather=False` its own part, which lies at `Solution.region`.

    Raises InputError, RunError, or NotConverged, which holds the unfinished solution. Ctrl-C stops it.
    """
    communicator = None if comm is None else handle_of(comm)
    request, arrays, failure, asked = core.Request(), [], None, ""
    try:
        if isinstance(problem, Mapping):
            tables = Tables(problem)
            request.tables, request.array_files, arrays = tables.text, tables.files, tables.arrays
        elif isinstance(problem, str | os.PathLike):
            request.file = problem
        else:
            raise InputError(f"the problem is of type {type(problem).__name__}; give a dict, or a problem file's path")
        outputs = [os.fspath(path) for path in ([out] if isinstance(out, str | os.PathLike) else out)]
        request.backend, request.transport, request.outputs, request.gathers = backend, transport, outputs, bool(gather)
        request.devices = [operator.index(device) for device in devices]
        if precision is not None:
            request.precision = precision
        if depth is not None:
            request.depth = operator.index(depth)
        request.command = ["exastep.solve", *(word.encode(errors="replace").decode() for word in sys.argv)]
        asked = repr((request.file, request.tables, backend, transport, precision, depth, outputs, request.gathers))
    except Exception as error:
        failure = error
    agree(comm, failure, asked)

    text, shortfall, notes, kept = core.solve(request, arrays, communicator)
    record = json.loads(text)
    on_gpu = next(filter(is_on_gpu, arrays), None)
    field = kept.as_numpy() if on_gpu is None else in_library_of(on_gpu, kept.as_dlpack())
    region = tuple(slice(*ends) for ends in kept.ends())[-len(record["points"]) :]
    solution = Solution(field, region, record, kept.picture)
    for note in notes:
        logging.getLogger("exastep").info("%s", note)
    for warning in record["warnings"]:
        warnings.warn(warning, stacklevel=2)
    if shortfall is not None:
        raise NotConverged(shortfall, solution)
    return solution
