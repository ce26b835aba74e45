"""The direct method keeps the promise, `auto` takes it where it applies, and it solves open space."""

import math
from pathlib import Path

import numpy as np
import pytest
from finite_volumes import SIDES
from hard_problems import Steady
from pytest import approx

DIRECT = '[solver]\nmethod = "direct"\n'
MULTIGRID = '[solver]\nmethod = "multigrid"\ntolerance = 1e-11\n'


class Layered(Steady):
    """Uniform, or in layers along any axis, and with spacings up to 1e4 times apart."""

    def draw_conductivity(self, contrast):
        random = self.random
        self.size = self.size * 10 ** (random.choice([0, 4]) * random.random(self.dims))
        self.spacing = self.size / (self.points - 1 + self.cells)
        self.keys[-1] = f"grid.size = {self.size.tolist()}"
        axis = random.choice([self.dims - 1, random.integers(self.dims)])
        layers = 10.0 ** (-random.choice([0, 2, contrast]) * random.random(self.shape[axis]))
        self.conductivity = self.good * layers[np.indices(self.shape)[axis]].ravel()
        self.add_array("conductivity", self.conductivity)


def check_layered(exastep, seed, ranks):
    """Returns the method."""
    problem = Layered(seed)
    result = exastep.solve(problem.text, "--out", "u.npy", ranks=ranks)
    field, fluxes = problem.solution()
    error = np.abs(np.load("u.npy").ravel() - field).max() / np.ptp(field)
    assert error <= 1e-6 and result["error_estimate"] <= 1e-6, seed
    largest = max(map(abs, fluxes.values()))
    assert all(abs(result["flux"][side] - flux) <= 1e-5 * largest for side, flux in fluxes.items()), seed
    return result["method"]


def test_random_layers_contrasts_offsets_and_aspect_ratios(exastep):
    seeds = [1192, *range(12 if exastep.backend == "cuda" else 120)]
    methods = [check_layered(exastep, seed, ranks=3 if seed % 60 == 1 else None) for seed in seeds]
    assert methods.count("direct") > len(methods) / 2


@pytest.mark.parametrize(("kind", "ranks"), [("points", None), ("cells", 3)])
def test_one_correction_agrees_with_multigrid(exastep, kind, ranks):
    problem = f"""[grid]\n{kind} = [31, 22, 17]\nsize = [1, 2, 0.5]\n[boundary]\ny = "periodic"\nx_min.value = "z"
        x_max.flux = 2\nz_max = {{ transfer = 3, ambient = 1 }}
        [equation]\nsource = "sin(9 * x * y)"\nconductivity = "1 + 9 * (z > 0.2)"\nabsorption = "z"\n"""
    iterated = exastep.solve(problem + MULTIGRID, "--out", "iterated.npy")
    result = exastep.solve(problem, "--out", "u.npy", ranks=ranks)
    assert (result["method"], result["iterations"]) == ("direct", 1) and result["flux"] == approx(iterated["flux"])
    assert np.load("u.npy") == approx(np.load("iterated.npy"), abs=1e-9)
    single = exastep.solve(problem + DIRECT, "--precision", "f32", ranks=ranks)
    assert single["max"] == approx(result["max"], rel=1e-5) and single["iterations"] <= 2


@pytest.mark.parametrize("transfers", [(1e-12, 0), (5, 5), (5, 5 + 1e-11), (1e12, 3e12), (1e12, 0)])
@pytest.mark.parametrize("count", [2, 3, 24])
def test_transfers_on_an_axis_with_modes(exastep, transfers, count):
    problem = f'[grid]\npoints = [{count}, 9]\n[equation]\nsource = "cos(x + y)"\nabsorption = "1e-3 * y"\n[boundary]\n'
    for side, transfer in enumerate(transfers):
        problem += f"{SIDES[side]} = {{ transfer = {transfer!r}, ambient = {side + 1} }}\n"
    exastep.solve(problem + MULTIGRID, "--out", "iterated.npy")
    assert exastep.solve(problem + DIRECT, "--out", "u.npy")["residuals"][1] < 1e-12
    assert np.load("u.npy") == approx(np.load("iterated.npy"), abs=1e-8)


@pytest.mark.parametrize("shape", [[200_000, 3], [3, 200_000]])
def test_a_very_long_axis_takes_the_lines(exastep, shape):
    axis = "xy"[int(np.argmax(shape))]
    problem = f"[grid]\npoints = {shape}\nsize = [1, 1]\n[equation]\nsource = 2\n[boundary]\n{axis}_min.value = 300\n"
    result = exastep.solve(problem + DIRECT)
    assert (result["max"], result["flux"][f"{axis}_min"]) == approx((301, -2), abs=1e-6)


@pytest.mark.parametrize(
    ("sides", "ranks"), [('x_min.value = "sin(t)"\ny_max = { transfer = "1 + t", ambient = 2 }', 2), ("", None)]
)
def test_implicit_steps_agree_with_multigrids(exastep, sides, ranks):
    problem = f"""[grid]\ncells = [14, 11, 9]\n[boundary]\nz = "periodic"\n{sides}\n[time]\nend = 30\nstep = 5
        scheme = "implicit"\n[equation]\ninitial = "x * y / 50"\ncapacity = "1 + (z > 4)"
        source = "cos(x + t / 9)"\n"""
    exastep.solve(problem + MULTIGRID, "--out", "iterated.npy")
    exastep.solve(problem, "--out", "u.npy", "--trace", "trace.json", ranks=ranks)
    assert np.load("u.npy") == approx(np.load("iterated.npy"), abs=1e-8)
    assert '"transform"' in Path("trace.json").read_text()


def test_a_limit_and_a_checkpoint_hold_for_either_method(exastep):
    problem = "[grid]\npoints = [90, 70]\n[equation]\nsource = 1\n[boundary]\nx_min.value = 0\n"
    assert "in 0 iterations" in exastep.refusal(
        "solve", exastep.write(problem + DIRECT + "max_iterations = 0"), status=3
    )
    exastep.solve(problem + MULTIGRID + "max_iterations = 2", "--checkpoint", "saved", status=3)
    resumed = exastep.solve(problem, "--restart", "saved")
    assert (resumed["method"], resumed["iterations"], resumed["max"]) == ("direct", 3, approx(89**2 / 2))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('equation.conductivity = "1 + x * y"', "conductivity: this varies along more than one axis"),
        ('equation = { conductivity = "1 + x", absorption = "y" }', "absorption: this varies along more"),
        ('equation.conductivity = "1 + (x > 4) - (x > 6 && y > 6) / 2"', "conductivity: this varies along more"),
        ('equation.conductivity = "x < 5"', "conductivity: this is 0"),
        ('fixed = { where = "x > 8", value = 1 }', "where: this region is fixed"),
        ('boundary.y_max = { transfer = "x", ambient = 0 }', "transfer: this is not one number"),
        ('equation.conductivity = "x"\nboundary.y_max = { transfer = 1, ambient = 0 }', "transfer: this side cuts"),
    ],
)
def test_what_does_not_separate_is_named(exastep, text, expected):
    problem = f"grid.cells = [10, 10]\nboundary.x_min.value = 1\n{text}\n"
    assert expected in exastep.refusal("solve", exastep.write(problem + DIRECT))
    assert exastep.solve(problem)["method"] == "multigrid"


def test_layers_of_labels_separate_though_a_label_is_unused(exastep):
    np.save("k.npy", np.broadcast_to(np.array([0, 0, 7, 0], np.uint8)[:, None], (3, 4, 5)))
    problem = 'equation.conductivity = { file = "k.npy", labels = { 0 = 1, 7 = 4, 9 = 50, 8 = 0 } }\n'
    result = exastep.solve(problem + "boundary = { y_min.value = 1, y_max.value = 0 }\n" + DIRECT)
    assert result["flux"]["y_min"] == approx(15 / 3.25)


def open_space(exastep, source, spacing, kind="cells", more="", **options):
    np.save("source.npy", source)
    size = [step * (count - (kind == "points")) for step, count in zip(spacing, source.shape[::-1], strict=True)]
    problem = f"grid = {{ {kind} = {list(source.shape[::-1])}, size = {size} }}\nboundary.open = true\n{more}\n"
    result = exastep.solve(problem + 'equation.source.file = "source.npy"', "--out", "u.npy", **options)
    assert (result["method"], result["iterations"]) == ("direct", 1)
    return result, np.load("u.npy")


@pytest.mark.parametrize(("kind", "ranks"), [("points", None), ("cells", 3)])
def test_a_point_in_open_space_has_watsons_integral(exastep, kind, ranks):
    source = np.zeros((7, 12, 9))
    source[1, 1, 1] = 8
    result, u = open_space(exastep, source, [0.5] * 3, kind, "equation.conductivity = 2", ranks=ranks)
    watson = math.sqrt(6) / (192 * math.pi**3) * math.prod(math.gamma(i / 24) for i in (1, 5, 7, 11))
    assert (u[1, 1, 1], u[0, 1, 1]) == approx((watson, watson - 1 / 6), abs=1e-12)
    assert sum(result["flux"].values()) == approx(-1)


def test_a_point_in_an_open_plane_has_the_logarithm(exastep):
    source = np.zeros((300, 200))
    source[0, 0] = 1 / (0.02 * 0.05)
    _, u = open_space(exastep, source, [0.02, 0.05], more="equation.conductivity = 4")
    assert 4 * u[-1, -1] == approx(-math.log(math.hypot(199 * 0.02, 299 * 0.05)) / (2 * math.pi), abs=2e-6)


@pytest.mark.parametrize("absorption", [0, 1e-30, 0.3])
@pytest.mark.parametrize(
    ("shape", "spacing"), [((5, 130), [1, 40]), ((9, 4, 6), [1, 0.01, 3]), ((150, 3, 4), [2, 1, 1])]
)
def test_empty_space_around_the_sources_changes_nothing(exastep, shape, spacing, absorption):
    source, more = np.random.default_rng(1).random(shape), f"equation.absorption = {absorption}"
    result, u = open_space(exastep, source, spacing, more=more)
    _, wider = open_space(exastep, np.pad(source, (3, 8)), spacing, more=more)
    assert np.abs(u - wider[(slice(3, -8),) * u.ndim]).max() <= result["error_estimate"] * np.ptp(u)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("boundary.x_min.value = 1", "x_min: open space has no sides"),
        ('boundary.y = "periodic"', "y: open space has no sides"),
        ("time.end = 1", "time: open space is solved only for a steady source"),
        ('equation.conductivity = "1 + x"', "conductivity: open space is uniform"),
        ('solver.method = "jacobi"', "only the direct method"),
        ('solver.precision = "f16"', "f16 is for sweeps"),
    ],
)
def test_what_open_space_cannot_have_is_named(exastep, text, expected):
    assert expected in exastep.refusal("solve", exastep.write(f"grid.cells = [9, 9]\nboundary.open = true\n{text}\n"))
