"""The pressure problems of repeated.py, on a cube of unit cells, in NumPy on the host or in PyTorch on a GPU."""

import math
from typing import Any

import numpy as np


class Pressure:
    def __init__(self, library: Any, sides: str, count: int, has_bubble: bool) -> None:
        """The sides are held at 0, walls or periodic."""
        self.library, self.sides, self.count, self.has_bubble = library, sides, count, has_bubble
        self.place = {} if library is np else {"device": "cuda"}
        line = (library.arange(count, dtype=library.float64, **self.place) + 0.5) / count
        self.z, self.y, self.x = line[:, None, None], line[None, :, None], line[None, None, :]

    def wait(self) -> None:
        if self.library is not np:
            self.library.cuda.synchronize()

    def faces_below(self, conductivity: Any, axis: int) -> Any:
        """Of each cell. The first is the face to the last cell, and so 0 unless the axis is periodic."""
        faces = 2 / (1 / conductivity + 1 / self.library.roll(conductivity, 1, axis))
        if self.sides != "periodic":
            self.library.moveaxis(faces, axis, 0)[0] = 0
        return faces

    def sinks(self, conductivity: Any) -> Any:
        sinks = conductivity * 0
        for axis in range(3 * (self.sides == "held")):
            for end in (0, -1):
                self.library.moveaxis(sinks, axis, 0)[end] += 2 * self.library.moveaxis(conductivity, axis, 0)[end]
        return sinks

    def step(self, number: int) -> tuple[Any, Any, Any]:
        """The conductivity, the source and the solution: a long wave that travels, with a tenth as much noise.

        The bubble's density is a thousandth. It spans 0.3 of the box, has an edge of two cells and rises one a step.
        """
        library, count = self.library, self.count
        if library is np:
            noise = np.random.default_rng(number).random((count,) * 3)
        else:
            noise = library.rand(
                (count,) * 3,
                dtype=library.float64,
                generator=library.Generator("cuda").manual_seed(number),
                **self.place,
            )
        field = library.cos(2 * math.pi * (self.x + self.y + self.z) + number / 10) + noise / 5
        field -= field.mean()
        radius = library.sqrt((self.x - 0.5) ** 2 + (self.y - 0.5) ** 2 + (self.z - 0.3 - number / count) ** 2)
        conductivity = 1 / (1 - self.has_bubble * 0.999 * (1 - library.tanh((radius - 0.15) * count)) / 2)
        source = self.sinks(conductivity) * field
        for axis in range(3):
            flux = self.faces_below(conductivity, axis) * (library.roll(field, 1, axis) - field)
            source += library.roll(flux, -1, axis) - flux
        return conductivity, source, field

    def error_of(self, found: Any, field: Any) -> float:
        """As a share of the range. Where nothing is held, the level is free."""
        difference = found - field
        level = 0 if self.sides == "held" else difference.mean()
        return float(abs(difference - level).max() / (field.max() - field.min()))
