"""What all calls share: the options, the ranks' agreement, and the way back from the library."""

from __future__ import annotations

import json
import logging
import operator
import os
import sys
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from exastep._errors import InputError, NotConverged
from exastep._native import core
from exastep._tables import is_on_gpu

if TYPE_CHECKING:
    from exastep._effective import EffectiveProperties
    from exastep._solve import Solution

File = str | os.PathLike[str]
Result = TypeVar("Result", "Solution", "EffectiveProperties")


class Options(NamedTuple):
    backend: str
    transport: str
    precision: str | None
    depth: int | None
    devices: Iterable[int]
    out: File | Iterable[File]
    comm: Any
    gather: bool
    on_gpu: bool = False

    def fill(self, request: core.Request) -> None:
        request.backend, request.transport, request.gathers = self.backend, self.transport, bool(self.gather)
        request.stays_on_gpu = bool(self.on_gpu)
        paths = [self.out] if isinstance(self.out, str | os.PathLike) else self.out
        request.outputs = [os.fspath(path) for path in paths]
        request.devices = [operator.index(device) for device in self.devices]
        if self.precision is not None:
            request.precision = self.precision
        if self.depth is not None:
            request.depth = operator.index(self.depth)


class Answer(NamedTuple):
    record: dict[str, Any]
    shortfall: str | None
    fields: list[list[core.Field]]
    on_gpu: Any
    """The first of the caller's arrays that lay on a GPU."""
    stays_on_gpu: bool

    def array(self, kept: core.Field) -> Any:
        if self.on_gpu is not None:
            return in_library_of(self.on_gpu, kept.as_dlpack())
        return kept.as_dlpack() if self.stays_on_gpu else kept.as_numpy()

    def region(self, kept: core.Field) -> tuple[slice, ...]:
        return tuple(slice(*ends) for ends in kept.ends())[-len(self.record["points"]) :]

    def checked(self, result: Result) -> Result:
        for warning in self.record["warnings"]:
            warnings.warn(warning, stacklevel=3)
        if self.shortfall is not None:
            raise NotConverged(self.shortfall, result)
        return result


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


def agreed_request(
    name: str, describe: Callable[[core.Request], list[Any]], options: Options, more: object = None
) -> tuple[core.Request, list[Any], tuple[int, str] | None]:
    """`describe` puts the job into the request, and returns its arrays. The ranks must agree on `more` too."""
    communicator = None if options.comm is None else handle_of(options.comm)
    request, arrays, failure, asked = core.Request(), [], None, ""
    try:
        arrays = describe(request)
        options.fill(request)
        request.command = [name, *(word.encode(errors="replace").decode() for word in sys.argv)]
        shared = (
            "file tables labels spacing backend transport precision depth outputs keeps_fields gathers stays_on_gpu"
        )
        asked = repr([more, *(getattr(request, key) for key in shared.split())])
    except Exception as error:
        failure = error
    agree(options.comm, failure, asked)
    return request, arrays, communicator


def log(notes: list[str]) -> None:
    for note in notes:
        logging.getLogger("exastep").info("%s", note)


def call(name: str, describe: Callable[[core.Request], list[Any]], options: Options, more: object = None) -> Answer:
    request, arrays, communicator = agreed_request(name, describe, options, more)
    text, shortfall, notes, fields = core.solve(request, arrays, communicator)
    log(notes)
    return Answer(json.loads(text), shortfall, fields, next(filter(is_on_gpu, arrays), None), request.stays_on_gpu)
