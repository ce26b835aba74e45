"""Grids of cells: against a dense solve of the same scheme, and against exact solutions."""

import numpy as np
import pytest
from finite_volumes import RandomProblem
from pytest import approx


@pytest.mark.parametrize("seed", [2, 3, 5])
def test_steady_problems_match_a_dense_solve(exastep, seed):
    problem = RandomProblem(seed, cells=True)
    ranks = 2 if seed == 5 else None
    result = exastep.solve(problem.text + "[solver]\ntolerance = 1e-12\n", "--out", "u.npy", ranks=ranks)
    field = problem.steady()
    assert np.load("u.npy") == approx(field.reshape(problem.shape), abs=1e-8)
    assert result["integral"] == approx(field @ problem.volume)
    assert result["flux"] == approx(problem.fluxes(field), abs=1e-7)


def test_time_steps_match_dense_ones(exastep):
    problem = RandomProblem(21, cells=True)
    result = exastep.solve(problem.text + "[time]\nend = 0.02\n", "--out", "u.npy")
    assert np.load("u.npy").ravel() == approx(problem.stepped(result["time_step"], result["iterations"]), abs=1e-12)


def test_probes_are_exact_for_a_linear_field_up_to_the_sides(exastep):
    places = {"corner": [1, 0, 0], "far": [3, 1, 2], "near": [1.1, 0.95, 0.3], "inside": [2.2, 0.4, 1]}
    result = exastep.solve(
        """[grid]\ncells = [5, 4, 1]\nsize = [2, 1, 2]\norigin = [1, 0, 0]\n[equation]\nconductivity = "2 + 0*x"
        [boundary]\nx_min = { value = "x + 2*y - z" }\nx_max = { transfer = 4, ambient = "x + 2*y - z + 0.5" }
        y_min = { flux = -4 }\ny_max = { flux = 4 }\nz_min = { value = "x + 2*y" }\nz_max = { value = "x + 2*y - z" }
        [solver]\ntolerance = 1e-12\n[probes]\n"""
        + "".join(f"{name} = {at}\n" for name, at in places.items())
    )
    assert result["probes"] == approx({name: x + 2 * y - z for name, (x, y, z) in places.items()}, abs=1e-9)


@pytest.mark.parametrize("kind", ["points", "cells"])
def test_every_kind_of_side_converges_at_second_order(exastep, kind):
    """The solution is exp(x) cos(y) (2 + cos(z)): y_min is insulated, and z is periodic."""
    errors, wave = [], "(2 + cos(z))"
    for count in (10, 20):
        across = count + (kind == "points")
        result = exastep.solve(
            f"""[grid]\n{kind} = [{across}, {across}, {count}]\nsize = [1, 1, "2*pi"]\n[equation]
            conductivity = "exp(x)"\nsource = "-2 * exp(2*x) * cos(y)"
            [boundary]\nx_min = {{ value = "cos(y) * {wave}" }}\ny_max = {{ flux = "-exp(2*x) * sin(y) * {wave}" }}
            x_max = {{ transfer = "exp(x)", ambient = "2 * exp(x) * cos(y) * {wave}" }}\nz = "periodic"
            [solver]\ntolerance = 1e-10\n[probes]\ninside = [0.5, 0.5, 0]\nside = [1, 0.5, 0]""",
            *("--out", "u.npy"),
        )
        z, y, x = (np.indices((count, across, across)) + (kind == "cells") / 2) / count
        exact = np.exp(x) * np.cos(y) * (2 + np.cos(2 * np.pi * z))
        found = [*result["probes"].values(), result["flux"]["x_min"], np.sqrt(np.mean((np.load("u.npy") - exact) ** 2))]
        errors.append(np.subtract(found, [*(3 * np.exp([0.5, 1]) * np.cos(0.5)), -4 * np.pi * np.sin(1), 0]))
    assert np.log2(errors[0] / errors[1]) == approx([2] * 4, abs=0.1)
