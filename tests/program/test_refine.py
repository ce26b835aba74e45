"""Error estimates from finer grids, and the figures of conduction."""

import numpy as np
import pytest
from pytest import approx

SINE = """[grid]\n{} = [{}]\nsize = [1, 1]\n[equation]\nsource = "2 * pi^2 * sin(pi * x) * sin(pi * y)"
[boundary]\nx_min.value = 0\nx_max.value = 0\ny_min.value = 0\ny_max.value = 0
[solver]\ntolerance = 1e-10\n[probes]\nmiddle = [0.5, 0.5]\n"""
VOXELS = """[grid]\n{} = [4, 3]\n[equation]\nconductivity = {{ file = "k.npy", labels = {{ 0 = 0, 1 = 2 }} }}
[boundary]\nx_min.value = 1\nx_max.value = 0\n[solver]\ntolerance = 1e-10\n"""


def figures_of(result):
    return {figure["name"]: figure for figure in result["refinement"]["figures"]}


def assert_second_order(figure, exact):
    error = abs(figure["values"][-1] - exact)
    assert figure["convergence"] == "monotone" and figure["order"] == approx(2, abs=0.1)
    assert error < figure["error_estimate"] < 1.4 * error and abs(figure["extrapolated"] - exact) < error / 10
    assert figure["gci"] == approx(figure["error_estimate"] / abs(figure["values"][-1]))


@pytest.mark.parametrize(("kind", "counts", "ranks"), [("points", [9, 17, 33], None), ("cells", [8, 16, 32], 2)])
def test_the_estimate_covers_the_true_error(exastep, kind, counts, ranks):
    result = exastep.solve(SINE.format(kind, f"{counts[0]}, {counts[0]}"), "--refine", 3, "--out", "u.npy", ranks=ranks)
    assert result["refinement"]["grids"] == [[n, n] for n in counts] and np.load("u.npy").shape == (counts[-1],) * 2
    figures = figures_of(result)
    for name, exact in [("probe middle", 1), ("flux x_min", -2), ("integral", 4 / np.pi**2)]:
        assert_second_order(figures[name], exact)
    assert figures["integral"]["values"][-1] == result["integral"]


def test_time_steps_are_refined_too(exastep):
    problem = '[grid]\npoints = [9, 1]\nsize = [1, 1]\n[equation]\ninitial = "cos(pi * x)"\n[probes]\nend = [0, 0]\n'
    figures = figures_of(exastep.solve(problem + "[time]\nend = 0.1\nstep = 0.001\n", "--refine", 3))
    assert_second_order(figures["probe end"], np.exp(-(np.pi**2) / 10))
    assert figures["integral"]["convergence"] == "settled" and figures["integral"]["order"] is None


def test_two_grids_and_an_unsolved_one_give_no_order(exastep):
    problem = SINE.format("points", "5, 5")
    done = exastep.run("solve", exastep.write(problem), "--refine", 2, "--json", "record.json")
    figure = figures_of(exastep.last_record())["probe middle"]
    assert figure["order"] is None and figure["error_estimate"] > figure["values"][-1] - 1 > 0
    assert "two grids show no order" in done.stdout

    exastep.write(problem.replace("[solver]", '[solver]\nmethod = "jacobi"\nmax_iterations = 200'))
    message = exastep.refusal("solve", "problem.toml", "--refine", 3, "--json", "record.json", status=3)
    assert "no error estimate, since on the grid of 9 x 9" in message and exastep.last_record()["refinement"] is None
    assert "cannot share a checkpoint" in exastep.refusal("solve", "problem.toml", "--refine", 2, "--checkpoint", "c")


def test_voxels_are_split_and_conduction_is_reported(exastep):
    np.save("k.npy", [[0, 0, 0, 0], [1, 1, 1, 1], [0, 0, 0, 0]])
    done = exastep.run("solve", exastep.write(VOXELS.format("cells")), "--refine", 3, "--json", "record.json")
    result = exastep.last_record()
    expected = {"effective_conductivity": 2 / 3, "conducting_fraction": 1 / 3, "tortuosity_factor": 1}
    assert result["conduction"] == approx(expected | {"axis": "x", "connected": True})
    assert figures_of(result)["tortuosity_factor"]["values"] == approx([1, 1, 1])
    assert "16 x 12 cells" in done.stdout and "tortuosity factor" in done.stdout
    unfinished = VOXELS.format("cells") + "max_iterations = 0"
    assert exastep.solve(unfinished, status=3)["conduction"] is None
    assert "cannot be refined" in exastep.refusal("solve", exastep.write(VOXELS.format("points")), "--refine", 2)

    np.save("k.npy", [[0, 0, 0, 0], [1, 1, 0, 1], [0, 0, 1, 0]])
    done = exastep.run("solve", exastep.write(VOXELS.format("cells")), "--json", "record.json")
    found = exastep.last_record()["conduction"]
    assert (found["connected"], found["effective_conductivity"], found["tortuosity_factor"]) == (False, 0, None)
    assert "no conducting path connects x_min and x_max" in done.stdout
