"""A run that exits 0 with no tolerance or step given is right, whatever the units, offsets, contrasts and pulses."""

import json
import math
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hard_problems import Porous, Steady, Transient
from pytest import approx

ACROSS = "[boundary]\nx_min = { value = 301 }\nx_max = { value = 300 }\n"
BLOCK = "[grid]\ncells = [20, 20]\nsize = [0.1, 0.1]\n[equation]\nconductivity = 50\ncapacity = 4e6\n"
COPPER = "[grid]\ncells = [100, 4]\nsize = [0.01, 0.0004]\n[equation]\nconductivity = 400\ncapacity = 3.45e6\n"
SCHEMES = ["auto", "explicit", "implicit"]


def seeds(exastep, part, count):
    """A GPU takes a second to start, so it gets fewer."""
    return range(part * count, part * count + (count // 10 if exastep.backend == "cuda" else count))


def solve_unless_3(exastep, problem, *args):
    command = exastep.command("solve", exastep.write(problem), "--json", "record.json", *args)
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0 or (done.returncode == 3 and "f64" in done.stderr), done.stderr
    return None if done.returncode else json.loads(Path("record.json").read_text())


@pytest.mark.parametrize(("part", "precision", "out"), [(0, "f64", True), (1, "f64", False), (2, "f32", True)])
def test_random_steady_problems(exastep, part, precision, out):
    kept = 0
    for seed in seeds(exastep, part, 150):
        problem = Steady(seed)
        node = problem.probe() if seed % 2 else None
        args = ("--precision", precision, *("--out", "u.npy") * out)
        if precision == "f64":
            result = exastep.solve(problem.text, *args, ranks=2 if seed % 75 == 1 else None)
        elif not (result := solve_unless_3(exastep, problem.text, *args)):
            continue
        field, fluxes = problem.solution()
        of_field, of_flux = (1e-6, 1e-5) if precision == "f64" else (1e-3, 1e-3)
        errors = [result["min"] - field.min(), result["max"] - field.max()]
        errors += [] if node is None else [result["probes"]["p"] - field[node]]
        errors += list(np.load("u.npy").ravel() - field) if out else []
        assert np.abs(errors).max() <= of_field * np.ptp(field) and result["error_estimate"] <= of_field, seed
        largest = max(map(abs, fluxes.values()))
        assert all(abs(result["flux"][side] - flux) <= of_flux * largest for side, flux in fluxes.items()), seed
        kept += 1
    assert kept >= len(seeds(exastep, part, 150)) / 3


@pytest.mark.parametrize(
    ("part", "scheme", "precision"), [*((i, each, "f64") for i, each in enumerate(SCHEMES)), (3, "auto", "f32")]
)
def test_random_transient_problems(exastep, part, scheme, precision):
    kept = 0
    for seed in seeds(exastep, part, 40):
        problem = Transient(seed, span=(-2, 0.5 if scheme == "explicit" else 3))
        text, args = problem.text + f'time.scheme = "{scheme}"\n', ("--out", "u.npy", "--out", "h.csv")
        if precision == "f64":
            result = exastep.solve(text, *args)
        elif not (result := solve_unless_3(exastep, text, *args, "--precision", precision)):
            continue
        fields, fluxes, covered, largest = problem.solution()
        snapshots = [np.load(f"u_{i:04}.npy").ravel().astype(float) - problem.offset for i in range(len(fields))]
        assert np.abs(snapshots - fields).max() / covered <= max(result["error_estimate"], 1e-4) <= 5e-3, seed
        history = np.genfromtxt("h.csv", delimiter=",", names=True)
        assert np.abs(history["flux_x_max"] - fluxes).max() <= 5e-3 * largest, seed
        if problem.kind != "value" and not problem.cooling.any() and precision == "f64":
            heat = (fields[-1] - problem.start) @ problem.mass
            assert (snapshots[-1] - problem.start) @ problem.mass == approx(heat, rel=1e-3), seed
        kept += 1
    assert kept >= len(seeds(exastep, part, 40)) / 4


def test_random_porous_bodies(exastep):
    for seed in [194, 257, 548, 588, 1234, *seeds(exastep, 0, 40)]:
        problem = Porous(seed)
        result = exastep.solve(problem.text, "--out", "u.npy")
        field = problem.solution()
        error = np.abs(np.load("u.npy").ravel() - problem.offset - field).max() / np.ptp([field, problem.start])
        assert error <= max(result["error_estimate"], 1e-4) <= 5e-3, seed


def test_a_scans_flux_takes_fewer_iterations_than_its_field(exastep):
    waves = np.meshgrid(*map(np.fft.fftfreq, (40, 40, 40)), indexing="ij")
    noise = np.fft.ifftn(
        np.fft.fftn(np.random.default_rng(3).normal(size=waves[0].shape)) * np.exp(-60 * sum(w**2 for w in waves))
    ).real
    np.save("k.npy", noise > np.quantile(noise, 0.7))
    problem = '[equation]\nconductivity = { file = "k.npy" }\ninitial = 299\n' + ACROSS
    exact = exastep.solve(problem + "[solver]\ntolerance = 1e-10\n", "--out", "exact.npy")
    whole, figures = exastep.solve(problem, "--out", "u.npy"), exastep.solve(problem, ranks=2)
    assert np.load("u.npy") == approx(np.load("exact.npy"), abs=1e-6) and figures["iterations"] < whole["iterations"]
    assert figures["flux"] == approx(exact["flux"], rel=1e-6)
    assert (figures["min"], figures["max"]) == approx((exact["min"], exact["max"]), abs=1e-9)


@pytest.mark.parametrize("method", ["direct", "multigrid", "jacobi"])
@pytest.mark.parametrize("precision", ["f32", "f64"])
def test_a_uniform_solution_has_no_range_and_is_found(exastep, method, precision):
    for level in (0, 293.15):
        problem = f'[grid]\ncells = [9, 7]\n[equation]\ninitial = "x"\n[solver]\nmethod = "{method}"\n[boundary]\n'
        problem += f"x_min.value = {level}\nx_max.value = {level}\ny_max = {{ transfer = 3, ambient = {level} }}\n"
        result = exastep.solve(problem, "--precision", precision)
        assert (result["min"], result["max"]) == approx((level, level), abs=1e-2 if precision == "f32" else 1e-10)


@pytest.mark.parametrize("method", ["direct", "multigrid", "jacobi"])
def test_a_small_rise_above_an_offset(exastep, method):
    problem = "[grid]\ncells = [20, 20]\nsize = [1e-3, 1e-3]\n[equation]\nconductivity = 150\nsource = 1e6\n"
    result = exastep.solve(problem + f'initial = 300\n[boundary]\nx_min.value = 300\n[solver]\nmethod = "{method}"\n')
    assert result["flux"]["x_min"] == approx(-1, rel=1e-5) and result["max"] - 300 == approx(1 / 300, rel=1e-6)


def test_fluxes_that_cancel_or_find_no_path(exastep):
    grid = "[grid]\ncells = [40, 40]\nsize = [1, 1]\n"
    wave = exastep.solve(grid + '[boundary]\nx_min.value = "cos(2 * pi * y)"\nx_max.value = 0\n')
    cut = exastep.solve(grid + '[equation]\nconductivity = "abs(x - 0.5) > 0.1"\n' + ACROSS)
    assert list(wave["flux"].values()) + list(cut["flux"].values()) == approx([0] * 8, abs=1e-8)


@pytest.mark.parametrize("ranks", [None, 2])
def test_sampling_error_around_an_obstacle_is_taken_off_the_fluid(exastep, ranks):
    fluid = "(hypot(x - 0.5, y - 0.5) > 0.21)"
    mean = (1 / 12 - math.pi * 0.21**4 / 4) / (1 - math.pi * 0.21**2)
    problem = f'[grid]\ncells = [40, 40]\nsize = [1, 1]\n[equation]\nconductivity = "{fluid}"\n'
    result = exastep.solve(problem + f'source = "{fluid} * ((x - 0.5)^2 - {mean})"\n', ranks=ranks)
    x, y = (np.indices((40, 40)) + 0.5) / 40 - 0.5
    sampled = float(np.mean(x[np.hypot(x, y) > 0.21] ** 2))
    exact = exastep.solve(problem + f'source = "{fluid} * ((x - 0.5)^2 - {sampled!r})"\n')
    assert result["max"] - result["min"] == approx(exact["max"] - exact["min"], rel=3e-6)
    assert "taken off its source" in result["warnings"][0] and exact["warnings"] == []


def test_flow_around_an_obstacle_that_blocks_part_of_a_side(exastep):
    problem = '[grid]\ncells = [60, 100]\nsize = [1, 1]\n[equation]\nconductivity = "x < 0.5 || y < 0.503"\n'
    flux = exastep.solve(problem + '[boundary]\nx_min.flux = 1\nx_max.flux = "y < 0.503 ? -1 / 0.503 : 0"\n')["flux"]
    assert (flux["x_min"], flux["x_max"]) == approx((1, -0.5 / 0.503))


@pytest.mark.parametrize("scheme", SCHEMES)
def test_pulses_in_space_and_time_put_in_their_heat(exastep, scheme):
    spot = "exp(-((x - 0.02 - t / 1e4)^2 + (y - 0.05)^2) / 1e-4)"
    for source, heat in [
        (f"1e9 * {spot} * exp(-((t - 211.3) / 0.01)^2)", 1e9 * math.pi * 1e-4 * math.sqrt(math.pi) * 0.01),
        ("abs(t - 100 - 1000 * x) < 0.05 && y < 0.005 ? 1e9 : 0", 1e9 * 0.1 * 0.1 * 0.005),
    ]:
        result = exastep.solve(BLOCK + f'source = "{source}"\n[time]\nend = 600\nscheme = "{scheme}"\n')
        assert result["integral"] * 4e6 == approx(heat, rel=1e-3)


def test_planned_explicit_steps_give_the_same_bits_on_any_split(exastep):
    problem = BLOCK + 'source = "1e7 * exp(-((x - t / 50)^2 + y^2) / 1e-3)"\n[output]\ntimes = [0.3, 2]\n'
    problem += '[time]\nend = 5\nscheme = "explicit"\n'
    exastep.solve(problem, "--out", "one.npy", "--backend", "reference")
    exastep.solve(problem, "--out", "three.npy", ranks=3)
    assert Path("one.npy").read_bytes() == Path("three.npy").read_bytes()


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    "transfer", ["t > 10 && t < 12 ? 3e3 : 0", "3e3 * exp(-(t - 50)^2)", "t < 1 ? 1e7 : t < 150 ? 1 : 10"]
)
def test_a_transfer_that_changes(exastep, scheme, transfer):
    problem = (
        "[grid]\ncells = [12, 1]\nsize = [0.002, 1]\n[equation]\nconductivity = 1\ncapacity = 2e6\ninitial = 100\n"
    )
    problem += f'[boundary]\nx_min = {{ transfer = "{transfer}", ambient = 0 }}\n[time]\nend = 200\n'
    exact = exastep.solve(problem + "step = 0.001\n", "--backend", "cpu")
    result = exastep.solve(problem + f'scheme = "{scheme}"\n')
    assert (result["min"], result["max"]) == approx((exact["min"], exact["max"]), abs=0.005 * (100 - exact["min"]))


@pytest.mark.parametrize("side", ["value = {}", "transfer = 1e15, ambient = {}"])
@pytest.mark.parametrize("level", ['"1e6 + t"', '{ table = "ramp.csv" }'])
def test_a_rising_side_supplies_what_its_own_nodes_store(exastep, side, level):
    Path("ramp.csv").write_text("0,1000000\n200,1000200\n")
    problem = "[grid]\npoints = [5, 1]\nsize = [1, 1]\n[equation]\ncapacity = 3\ninitial = 1e6\n"
    problem += f"[time]\nend = 100\n[boundary]\nx_min = {{ {side.format(level)} }}\n"
    assert exastep.solve(problem)["flux"]["x_min"] == approx(3, rel=1e-3)


def test_a_fixed_region_supplies_what_it_stores(exastep):
    problem = (
        '[grid]\ncells = [10, 1]\nsize = [1, 1]\n[time]\nend = 50\n[[fixed]]\nwhere = "x < 0.5"\nvalue = "t^2 / 100"\n'
    )
    assert exastep.solve(problem)["flux"]["fixed_1"] == approx(1, rel=5e-3)


def test_the_tolerance_of_time_is_met_and_auto_goes_by_cost(exastep):
    problem = '[grid]\npoints = [{}, 1]\nsize = ["2 * pi", 1]\n[equation]\ninitial = "cos(x)"\n'
    problem += '[boundary]\nx = "periodic"\n[time]\nend = 1\n'
    exact = math.exp(-((2 * math.sin(math.pi / 2000) * 2000 / (2 * math.pi)) ** 2))
    for tolerance in (1e-2, 1e-4, 1e-6):
        result = exastep.solve(problem.format(2000) + f"tolerance = {tolerance}\n")
        assert abs(result["max"] - exact) / 2 <= result["error_estimate"] <= result["tolerance"] == tolerance
    assert exastep.solve(problem.format(20))["method"] == "explicit"
    assert exastep.solve(problem.format(20000))["method"] == "implicit"
    for step, method in ((0.01, "explicit"), (0.5, "implicit")):
        given = exastep.solve(problem.format(20) + f'step = {step}\nscheme = "auto"\n')
        assert (given["method"], given["time_step"], given["error_estimate"]) == (method, step, None)


@pytest.mark.parametrize("scheme", ["explicit", "implicit"])
def test_planned_steps_go_on_from_a_checkpoint_to_any_end(exastep, scheme):
    problem = BLOCK + '[boundary]\nx_min.value = "t < 40 ? 100 : 0"\n[time]\n'
    named = problem + f'scheme = "{scheme}"\n'
    whole = exastep.solve(named + "end = 100\n", "--out", "whole.npy")
    exastep.solve(named + "end = 100\n[solver]\nmax_iterations = 5\n", "--checkpoint", "cut", status=3)
    resumed = exastep.solve(problem + "end = 100\n", "--restart", "cut", "--out", "u.npy")
    assert (resumed["method"], resumed["iterations"]) == (scheme, whole["iterations"])
    assert np.load("u.npy") == approx(np.load("whole.npy"), abs=0 if scheme == "explicit" else 1e-3)
    exastep.solve(named + "end = 33\n", "--checkpoint", "early")
    assert exastep.solve(named + "end = 100\n", "--restart", "early")["max"] == approx(whole["max"], abs=0.5)
    assert "past this end" in exastep.refusal("solve", exastep.write(named + "end = 20\n"), "--restart", "early")


def test_a_checkpoint_of_another_run_is_kept(exastep):
    args = ("jacobi", "-nx", 30, "-ny", 30, "--checkpoint")
    exastep.run(*args, "long", "-niter", 20)
    exastep.run(*args, "short", "-niter", 5)
    saved = Path("long").read_bytes()
    for restart in ((), ("--restart", "short")):
        assert "another run" in exastep.refusal(*args, "long", "-niter", 9, *restart)
    assert Path("long").read_bytes() == saved
    exastep.run(*args, "short", "-niter", 30, "--restart", "long")


def test_rounding_that_swallows_the_steps_exits_3(exastep):
    warming = COPPER + "initial = 300\nsource = 1e6\n[time]\nend = 1\n"
    assert exastep.solve(warming, "--precision", "f32")["max"] == approx(300 + 1 / 3.45, abs=0.005 / 3.45)
    sine = '[grid]\npoints = [400, 4]\nsize = [1, 0.01]\n[boundary]\nx = "periodic"\n'
    sine += '[equation]\ninitial = "sin(2 * pi * x)"\n[time]\nend = 0.025\n'
    for problem, precision in [
        (warming + "step = 2e-5\n", "f32"),
        (warming + 'scheme = "explicit"\n', "f32"),
        (sine, "f16"),
        (sine, "bf16"),
    ]:
        message = exastep.refusal("solve", exastep.write(problem), "--precision", precision, status=3)
        assert f"{precision} cannot hold this run to 0.5%" in message


def test_rounding_that_does_no_harm_exits_0(exastep):
    resting = COPPER + "initial = 300\n[time]\nend = 1\nstep = 2e-5\n"
    assert exastep.solve(resting, "--precision", "f32")["max"] == 300
    cooling = "[grid]\npoints = [40, 40]\n[equation]\ninitial = 310\n[boundary]\nx_min.value = 300\n"
    cooling += "[time]\nend = 4000\nstep = 0.2\n"
    assert exastep.solve(cooling, "--precision", "f32")["max"] == approx(exastep.solve(cooling)["max"], abs=0.05)


@pytest.mark.parametrize("step", [1e3, 1e12, 1e25])
@pytest.mark.parametrize("precision", ["f32", "f64"])
def test_long_implicit_steps_keep_the_heat_of_every_closed_part(exastep, step, precision):
    problem = '[grid]\ncells = [21, 20]\n[equation]\ninitial = "y < 10 ? 3 + x : 4"\ncapacity = "1 + (y > 10)"\n'
    time = f'[time]\nend = {20 * step}\nstep = {step}\nscheme = "implicit"\n'
    whole = exastep.solve(problem + time, "--precision", precision)
    assert (whole["min"], whole["max"]) == approx((21.5 / 3, 21.5 / 3), rel=1e-5)
    walled = problem + 'conductivity = "abs(x - 10.5) > 0.5"\n[boundary]\nx_max.value = 20\n' + time
    assert exastep.solve(walled, "--precision", precision, ranks=2)["min"] == approx(16 / 3, rel=1e-5)


def test_void_stays_out_of_probes_and_extremes(exastep):
    problem = '[grid]\ncells = [30, 30, 8]\n[equation]\nconductivity = "y < 15"\n[probes]\nskin = [15, 14.9, 4]\n'
    result = exastep.solve(problem + ACROSS)
    assert (result["probes"]["skin"], result["min"], result["max"]) == approx(
        (300.5, 300 + 1 / 60, 301 - 1 / 60), abs=1e-6
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('equation.conductivity = "x > 5 && x < 5.1 ? 0.001 : 1"', "conductivity: no node lies in the region"),
        ('boundary.y_max.flux = "abs(x - 3) < 0.2"', "y_max.flux: no node lies in the region"),
        ('fixed = { where = "x < 1 || x > 9.9", value = 1 }', "where: no node lies in the region"),
        (
            'equation.conductivity = "y < 5"\nboundary.y_max = { transfer = 5, ambient = 0 }',
            "y_max.transfer: this side",
        ),
        ('equation.conductivity = "y < 5"\nboundary.x_max.flux = "y > 6"\ntime.end = 1', "x_max.flux: this side"),
        ("time = { end = 1, step = 0.1, tolerance = 0.01 }", "time.tolerance: a given step"),
        ("time = { end = 1, tolerance = 5 }", "time.tolerance: this is a share"),
    ],
)
def test_what_would_have_no_effect_is_refused(exastep, text, expected):
    assert expected in exastep.refusal(
        "solve", exastep.write(f"grid.cells = [10, 10]\nboundary.x_min.value = 1\n{text}\n")
    )
