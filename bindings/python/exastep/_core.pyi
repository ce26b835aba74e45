from os import PathLike
from typing import Any

from numpy.typing import NDArray

version: str

class EffectiveOptions:
    def __init__(self, sides: str, axes: str, tolerance: float | None, electrode: bool, /) -> None: ...

class Request:
    file: str | PathLike[str] | None
    tables: str
    array_files: list[str]
    effective: EffectiveOptions | None
    labels: str | None
    spacing: str | None
    backend: str
    transport: str
    precision: str | None
    depth: int | None
    devices: list[int]
    outputs: list[str]
    command: list[str]
    keeps_fields: bool
    gathers: bool
    stays_on_gpu: bool

class Field:
    def as_numpy(self) -> NDArray[Any]: ...
    def as_dlpack(self) -> Any: ...
    def ends(self) -> list[tuple[int, int]]:
        """Of its nodes along z, y and x."""
    def picture(self) -> bytes: ...

def solve(
    request: Request, arrays: list[Any], communicator: tuple[int, str] | None, /
) -> tuple[str, str | None, list[str], list[list[Field]]]:
    """Takes a Fortran handle with its MPI's version. Returns the record, the shortfall, notes and the fields.

    Each solve has its field, and then any face fluxes.
    """

def rows(path: str | PathLike[str], /) -> str: ...
