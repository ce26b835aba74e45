"""The term -absorption * u, against exact solutions and independent ones."""

import math

import numpy as np
import pytest
from hard_problems import Steady, Transient
from pytest import approx
from test_promise import solve_unless_3

FIN = "[grid]\ncells = [200, 1]\nsize = [1, 1]\n[equation]\nabsorption = 9\n[boundary]\nx_max.value = 1\n"


@pytest.mark.parametrize("method", ["direct", "multigrid", "jacobi"])
def test_a_fin_has_the_efficiency_of_the_textbook(exastep, method):
    result = exastep.solve(FIN + f'[solver]\nmethod = "{method}"\n')
    assert result["integral"] == approx(math.tanh(3) / 3, rel=1e-4)
    assert result["flux"]["x_max"] == approx(9 * result["integral"], rel=1e-5)


@pytest.mark.parametrize("method", ["multigrid", "jacobi"])
def test_an_insulated_box_takes_up_its_source(exastep, method):
    problem = f'[grid]\npoints = [9, 8, 7]\n[equation]\nabsorption = 4\nsource = 10\n[solver]\nmethod = "{method}"\n'
    result = exastep.solve(problem)
    assert (result["min"], result["max"]) == approx((2.5, 2.5), rel=1e-9)


def test_a_periodic_mode_solves_the_screened_poisson_equation(exastep):
    problem = '[grid]\ncells = [32, 16]\nsize = [1, 1]\n[boundary]\nx = "periodic"\ny = "periodic"\n'
    problem += "[equation]\nabsorption = 0.5\n"
    exastep.solve(problem + 'source = "1 + sin(2 * pi * x)"\n', "--out", "u.npy", ranks=2)
    mode = np.sin(2 * np.pi * (np.arange(32) + 0.5) / 32) / (0.5 + (64 * math.sin(math.pi / 32)) ** 2)
    assert np.load("u.npy") == approx(np.tile(2 + mode, (16, 1)), abs=1e-6 * np.ptp(mode))


@pytest.mark.parametrize("scheme", ["explicit", "implicit"])
def test_a_uniform_field_decays_exponentially(exastep, scheme):
    problem = "[grid]\ncells = [3, 3]\n[equation]\nconductivity = 1e-3\ncapacity = 2\nabsorption = 6\ninitial = 5\n"
    result = exastep.solve(problem + f'[time]\nend = 1\nscheme = "{scheme}"\n')
    assert result["max"] == approx(5 * math.exp(-3), abs=5e-3 * 5)


def test_random_steady_problems_keep_the_promise(exastep):
    for seed in range(8 if exastep.backend == "cuda" else 80):
        problem = Steady(seed)
        problem.absorb(closed=seed % 4 == 0)
        result = exastep.solve(problem.text, "--out", "u.npy")
        field, fluxes = problem.solution()
        assert np.abs(np.load("u.npy").ravel() - field).max() <= 1e-6 * np.ptp(field) + 1e-15 * np.abs(field).max(), (
            seed
        )
        absorbed = np.abs(problem.source * problem.volume - problem.leaks["absorption"] * field).sum()
        largest = max([absorbed, *map(abs, fluxes.values())])
        assert all(abs(result["flux"][side] - flux) <= 1e-5 * largest for side, flux in fluxes.items()), seed


@pytest.mark.parametrize(
    ("seed", "to_offset"),
    [
        pytest.param(67, False, id="ambients a few last digits apart"),
        pytest.param(157, False, id="a stiff side that passes next to nothing"),
        pytest.param(1476, False, id="sources that nearly cancel"),
        pytest.param(361, True, id="a source that offsets absorption"),
        pytest.param(1147, True, id="the same on a Dirichlet side"),
    ],
)
def test_f32_is_right_or_refused(exastep, seed, to_offset):
    problem = Steady(seed)
    problem.absorb(closed=seed % 4 == 0)
    if to_offset:
        problem.absorb_towards_offset()
    field, fluxes = problem.solution()
    if result := solve_unless_3(exastep, problem.text, "--precision", "f32"):
        assert result["max"] == approx(field.max() + problem.offset * to_offset, abs=1e-3 * np.ptp(field))
        assert all(abs(result["flux"][side] - flux) <= 1e-3 * max(fluxes.values()) for side, flux in fluxes.items())


def test_random_transient_problems_keep_the_promise(exastep):
    for seed in range(4 if exastep.backend == "cuda" else 40):
        problem = Transient(seed)
        if problem.offset != 0:
            continue
        absorption = (
            problem.mass / problem.volume / problem.end * 10 ** problem.random.uniform(-2, 3, problem.mass.size)
        )
        problem.add_array("absorption", absorption)
        problem.cooling = problem.cooling + absorption * problem.volume
        exastep.solve(problem.text, "--out", "u.npy")
        fields, _, covered, _ = problem.solution()
        snapshots = [np.load(f"u_{i:04}.npy").ravel() for i in range(len(fields))]
        assert np.abs(snapshots - fields).max() <= 5e-3 * covered, seed


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("= 9", "= -1"), "not negative"),
        (("= 9", '= "x - 0.5"'), "not negative"),
        (("= 9", '= "t"\n[time]\nend = 1'), "can change in time"),
        (("= 9", "= 9\n[time]\nend = 1\nstep = 1e-4"), "unstable"),
        (("= 9", "= 9\n[stencil]\ntaps = [[1, 0, 1]]\nsteps = 1"), "only its weights"),
    ],
)
def test_bad_absorption_is_refused(exastep, change, cause):
    assert cause in exastep.run("solve", exastep.write(FIN.replace(*change)), status=2).stderr


def test_a_checkpoint_is_of_one_absorption(exastep):
    exastep.solve(FIN, "--checkpoint", "saved.npy")
    done = exastep.run("solve", exastep.write(FIN.replace("absorption = 9", "")), "--restart", "saved.npy", status=2)
    assert "its absorption is 9, not none" in done.stderr
