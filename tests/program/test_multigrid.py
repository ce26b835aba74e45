"""Multigrid's iterations stay few on hard problems, and its implicit steps are stable and of second order."""

from pathlib import Path

import numpy as np
import pytest
from finite_volumes import SIDES, RandomProblem
from pytest import approx

ACROSS = "[boundary]\nx_min = { value = 1 }\nx_max = { value = 0 }\n"
MULTIGRID = '[solver]\nmethod = "multigrid"\n'  # `auto` would solve some of these directly.
FROM_FILE = '[equation]\nconductivity = { file = "k.npy" }\n'


def poisson(points, kind="points", size=None):
    sides = "".join(f"{side} = {{ value = 0 }}\n" for side in SIDES[: 2 * len(points)])
    grid = f"[grid]\n{kind} = {points}\nsize = {size or points}\n"
    return f"{grid}[equation]\nsource = 1\n[boundary]\n{sides}{MULTIGRID}"


def blobs(shape, seed=1):
    """Smooth noise of mean 0."""
    waves = np.meshgrid(*map(np.fft.fftfreq, shape), indexing="ij")
    spectrum = np.fft.fftn(np.random.default_rng(seed).normal(size=shape))
    return np.fft.ifftn(spectrum * np.exp(-100 * sum(wave**2 for wave in waves))).real


@pytest.mark.parametrize("kind", ["points", "cells"])
@pytest.mark.parametrize("grids", [([61, 67], [1009, 997]), ([17, 19, 23], [101, 97, 103])])
def test_iterations_do_not_grow_with_size_or_ranks(exastep, kind, grids):
    small, large = (exastep.solve(poisson(points, kind)) for points in grids)
    spread = exastep.solve(poisson(grids[1], kind), ranks=2 if kind == "points" else 3)
    assert large["method"] == "multigrid" and spread["max"] == approx(large["max"], rel=1e-7)
    assert max(large["iterations"], spread["iterations"]) <= min(small["iterations"] + 3, 14)


@pytest.mark.parametrize("size", [[1, 1000], [1, 30, 1000], [100, 1, 1]])
def test_unequal_spacing(exastep, size):
    assert exastep.solve(poisson([201, 190] if len(size) == 2 else [41, 38, 45], size=size))["iterations"] <= 16


def test_layers_of_high_contrast_conduct_in_series(exastep):
    layers = 10 ** np.random.default_rng(2).uniform(-3, 3, 211)
    np.save("k.npy", np.tile(layers, (150, 1)))
    result = exastep.solve("[grid]\ncells = [211, 150]\n" + FROM_FILE + ACROSS + MULTIGRID + "tolerance = 1e-11\n")
    assert result["flux"]["x_min"] == approx(150 / np.sum(1 / layers), rel=1e-6)
    assert result["iterations"] <= 80


@pytest.mark.parametrize("shape", [(300, 310), (44, 47, 50)])
@pytest.mark.parametrize("poor", [1e-6, 0])
def test_two_phases_balance_and_agree_across_ranks(exastep, shape, poor):
    noise = blobs(shape)
    np.save("k.npy", np.where(noise > np.quantile(noise, 0.4 if len(shape) == 2 else 0.7), 1, poor))
    problem = f"[grid]\ncells = {list(shape[::-1])}\n{FROM_FILE}{ACROSS}[solver]\ntolerance = 1e-12\n"
    one, two = (exastep.solve(problem, "--out", f"{ranks}.npy", ranks=ranks) for ranks in (1, 2))
    assert one["flux"]["x_min"] == approx(-one["flux"]["x_max"], rel=1e-7) and one["flux"]["x_min"] > 0.01
    assert np.load("1.npy") == approx(np.load("2.npy"), abs=1e-5)
    assert max(one["iterations"], two["iterations"]) <= 80


def test_islands_that_conduct_a_million_times_better_stay_apart_on_coarse_levels(exastep):
    noise = blobs((700, 700))
    np.save("k.npy", np.where(noise > np.quantile(noise, 0.7), 1, 1e-6))
    problem = "[grid]\ncells = [700, 700]\n" + FROM_FILE + ACROSS
    assert exastep.solve(problem + "[solver]\ntolerance = 1e-4\n")["iterations"] <= 35


@pytest.mark.parametrize(("poor", "method"), [(1e-29, "multigrid"), (1e-40, "jacobi")])
def test_a_very_poor_conductor_is_solved_too(exastep, poor, method):
    problem = f'[grid]\ncells = [21, 21]\n[equation]\nconductivity = "hypot(x - 10.5, y - 10.5) < 3 ? {poor} : 1"\n'
    problem += ACROSS + "[probes]\ncentre = [10.5, 10.5]\n"
    result = exastep.solve(problem, status=3 if method == "jacobi" else 0)  # Sweeps cannot vouch for it.
    assert (result["method"], result["probes"]["centre"]) == (method, approx(0.5, abs=1e-6))
    if method == "jacobi":
        insisting = exastep.write(problem + '[solver]\nmethod = "multigrid"')
        assert "a contrast of at most 1e+30" in exastep.refusal("solve", insisting)


def test_closed_pores_keep_the_level_that_sweeps_give_them(exastep):
    problem = '[grid]\ncells = [24, 20]\n[equation]\ninitial = "x * y"\n'
    problem += f'conductivity = "abs(hypot(x - 12, y - 10) - 6) > 1"\n{ACROSS}[solver]\ntolerance = 1e-11\n'
    exastep.solve(problem, "--out", "multigrid.npy")
    exastep.solve(problem + 'method = "jacobi"', "--out", "jacobi.npy")
    assert np.load("multigrid.npy") == approx(np.load("jacobi.npy"), abs=1e-7)
    fed = exastep.write(problem.replace("[equation]", "[equation]\nsource = 1"))
    assert "no steady state" in exastep.refusal("solve", fed)


def test_a_periodic_problem_has_mean_zero(exastep):
    result = exastep.solve(
        f"""[grid]\npoints = [307, 211]\nsize = ["2*pi", "2*pi"]\n[equation]\nsource = "2 * cos(x) * cos(y)"
        initial = 9\n[boundary]\nx = "periodic"\ny = "periodic"\n[probes]\ncrest = [0, 0]\n{MULTIGRID}"""
    )
    assert (result["probes"]["crest"], result["integral"]) == approx((1, 0), abs=1e-4) and result["iterations"] <= 14


def test_a_solve_that_is_cut_short_goes_on_from_its_checkpoint(exastep):
    problem = poisson([90, 70])
    whole = exastep.solve(problem)
    cut = exastep.write(problem + "max_iterations = 3\n")
    assert "no convergence in 3 iterations" in exastep.refusal("solve", cut, "--checkpoint", "saved", status=3)
    resumed = exastep.solve(problem, "--restart", "saved", ranks=2)
    assert resumed["restarted_at"] == 3 and resumed["max"] == approx(whole["max"], rel=1e-7)
    assert resumed["residuals"][:3] == approx(whole["residuals"][:3], rel=1e-3)
    other = exastep.write(problem.replace("multigrid", "jacobi"))
    assert "its method is multigrid, not jacobi" in exastep.refusal("solve", other, "--restart", "saved")


@pytest.mark.parametrize(("seed", "cells", "ranks"), [(1, False, None), (2, True, 2), (4, False, 3), (5, True, None)])
def test_implicit_steps_match_dense_ones(exastep, seed, cells, ranks):
    problem = RandomProblem(seed, cells)
    exastep.solve(problem.text + '[time]\nend = 0.3\nstep = 0.1\nscheme = "implicit"\n', "--out", "u.npy", ranks=ranks)
    assert np.load("u.npy").ravel() == approx(problem.stepped_implicitly(0.1, 3), abs=1e-6)


def test_implicit_steps_are_of_second_order_with_data_in_time(exastep):
    """Differences of x^2 are exact, so all error is the steps'."""
    errors = []
    for steps in (20, 40):
        result = exastep.solve(
            f"""[grid]\npoints = [33, 5]\nsize = [1, 1]\n[equation]\ncapacity = 4\ninitial = "1 + x^2"
            source = "-4 * sin(t) * (1 + x^2) - 2 * cos(t)"\n[boundary]\nx_min = {{ value = "cos(t)" }}
            x_max = {{ transfer = "1 + t", ambient = "2 * cos(t) * (2 + t) / (1 + t)" }}\n[solver]\ntolerance = 1e-11
            [time]\nend = 1\nstep = {1 / steps}\nscheme = "implicit"\n[probes]\nmiddle = [0.5, 0.5]"""
        )
        errors.append(result["probes"]["middle"] - 1.25 * np.cos(1))
    assert np.log2(errors[0] / errors[1]) == approx(2, abs=0.15)


@pytest.mark.parametrize("precision", ["f32", "f64"])
def test_huge_implicit_steps_reach_the_steady_state_without_ringing(exastep, precision):
    problem = f'[grid]\npoints = [101, 40]\nsize = [1, 1]\n{ACROSS}[time]\nend = 300\nstep = 100\nscheme = "implicit"\n'
    exastep.solve(problem, "--out", "u.npy", "--precision", precision)
    assert np.load("u.npy") == approx(np.tile(np.linspace(1, 0, 101), (40, 1)), abs=1e-5)


def test_implicit_steps_end_on_the_output_times_and_restart(exastep):
    problem = f'[grid]\npoints = [31, 9]\n{ACROSS}[output]\ntimes = [7, 50]\n[time]\nscheme = "implicit"\nstep = 5\n'
    whole = exastep.solve(problem + "end = 100\n[probes]\np = [4, 4]", "--out", "history.csv")
    assert [float(row.split(",")[0]) for row in Path("history.csv").read_text().splitlines()[1:]][:2] == [7, 50]
    exastep.solve(problem + "end = 100\n[solver]\nmax_iterations = 4", "--checkpoint", "saved", status=3)
    resumed = exastep.solve(problem + "end = 100\n[probes]\np = [4, 4]", "--restart", "saved")
    assert resumed["probes"] == approx(whole["probes"], rel=1e-7)


@pytest.mark.parametrize(("scheme", "method"), [("explicit", "multigrid"), ("implicit", "jacobi")])
def test_a_method_that_the_scheme_cannot_use_is_refused(exastep, scheme, method):
    problem = f'[grid]\npoints = [5, 5]\n[time]\nend = 1\nscheme = "{scheme}"\n[solver]\nmethod = "{method}"\n'
    assert "solver.method: implicit steps take multigrid" in exastep.refusal("solve", exastep.write(problem))


def test_labels_solve_as_their_values_do(exastep):
    """Materials, a stored field of few values and one of many each take another path to the finest level."""
    phases = np.digitize(blobs((30, 40, 50)), [-0.01, 0.01]).astype("u1")
    values = np.array([0, 1e-3, 1])[phases]
    np.save("phases.npy", phases)
    labelled = '[equation]\nconductivity = { file = "phases.npy", labels = { 0 = 0, 1 = 1e-3, 2 = 1 } }\n'
    wanted = exastep.solve(ACROSS + labelled)["flux"]["x_min"]
    for factor in (1, 1 + 1e-7 * np.random.default_rng(0).integers(-99, 99, values.shape)):
        np.save("k.npy", values * factor)
        assert exastep.solve(ACROSS + FROM_FILE)["flux"]["x_min"] == approx(wanted, rel=2e-5)
