"""The pressure loop of a two-phase code: a bubble of air starts to rise in water, and each step is projected.

mpirun -n 3 python -m mpi4py two_phase.py
"""

import exastep
import numpy as np
from mpi4py import MPI

CELLS, SIZE, RADIUS, GRAVITY, STEP = 48, 0.1, 0.015, 9.81, 0.002
WATER, AIR = 1000.0, 1.0
SPACING = SIZE / CELLS

comm = MPI.COMM_WORLD
first, end = (CELLS * each // comm.size for each in (comm.rank, comm.rank + 1))
region = np.s_[first:end, 0:CELLS, 0:CELLS]


def air_on_faces(axis, height):
    """Its share at this rank's faces across an axis, for a bubble whose centre is that high."""
    z, y, x = np.ix_(
        *(
            (np.arange(each.start, each.stop + (name == axis)) + (name != axis) / 2) * SPACING
            for name, each in zip("zyx", region, strict=True)
        )
    )
    distance = np.sqrt((x - SIZE / 2) ** 2 + (y - SIZE / 2) ** 2 + (z - height) ** 2)
    return (1 - np.tanh((distance - RADIUS) / SPACING)) / 2


def divergence(velocity):
    return sum(np.diff(velocity[axis], axis=number) for number, axis in enumerate("zyx")) / SPACING


height = 0.3 * SIZE
velocity = {axis: np.zeros_like(air_on_faces(axis, height)) for axis in "xyz"}
between_walls = np.isin(np.arange(first, end + 1), (0, CELLS), invert=True)
# Sides that are not named pass nothing, as walls do.
with exastep.Solver({"grid": {"cells": [CELLS] * 3, "size": [SIZE] * 3}}, comm=comm, region=region) as solver:
    for step in range(1, 11):
        air = {axis: air_on_faces(axis, height) for axis in "xyz"}
        velocity["z"][between_walls] -= GRAVITY * STEP
        before = comm.allreduce(abs(divergence(velocity)).max(), MPI.MAX)

        solver.update(conductivity={axis: STEP / (WATER + (AIR - WATER) * air[axis]) for axis in "xyz"})
        pressure = solver.solve(source=-divergence(velocity))
        for axis, change in solver.face_flux().items():
            velocity[axis] += change

        left = comm.allreduce(abs(divergence(velocity)).max(), MPI.MAX) / before
        speed = comm.allreduce((air["z"] * velocity["z"])[:-1].sum()) / comm.allreduce(air["z"][:-1].sum())
        height += speed * STEP
        if comm.rank == 0:
            iterations = pressure.record["iterations"]
            print(f"step {step}: {iterations} iterations leave {left:.0e} of the divergence; rising at {speed:.3f} m/s")
        assert left < 1e-4 and speed > 0
