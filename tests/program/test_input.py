"""Files as users write them give the clean file's result; bad ones exit 2 and name the place and the cause."""

import os
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

GRID = "[grid]\npoints = [9, 7]\n"
BAR = GRID + "[boundary]\nx_min = { value = 0 }\nx_max = { value = 8 }\n[probes]\np = [2, 3]\n"
FROM_FILE = BAR + '[equation]\nsource = { file = "s.npy" }\n'


@pytest.mark.parametrize(
    "text",
    [
        BAR.replace("\n", "\r\n"),
        BAR.replace("\n", "\r"),
        "\ufeff# A title\n\n" + BAR.replace("\n", "  \n\n\t"),
        BAR.upper().replace("P =", "p ="),
        BAR.replace("x_m", "X-M").replace("9, 7", "9.0, 7e0,").replace("8", '" 2 ** 3 "'),
        BAR.replace("8", '"Sqrt (64) * COS(2*PI)"').rstrip(),
        "version = 1\n" + BAR + '[solver]\nmethod = "Jacobi"\nmax_iterations = 1e6\n',
    ],
)
def test_other_spellings_give_the_same_answer(exastep, text):
    assert exastep.solve(text)["probes"] == approx({"p": 2}, abs=1e-6 * 8)  # Of the range.


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("-2^2", -4),
        ("2^3^2", 512),
        ("1/2", 0.5),
        ("(1 < x) * (x < 3) + (y > 1 && y < 4)", 2),
        ("atan2(0, 1) + rint(1.2) + sign(-x) + log2(8)", 3),
        ("log(exp(2))", 2),
        ("0.5 && 0.5", 1),
        ("x >= 2 ? min(y, 9) : 7", 3),
    ],
)
def test_expressions_mean_what_the_manual_says(exastep, expression, value):
    problem = BAR + f'[equation]\ninitial = "{expression}"\n[time]\nend = 0\n'
    assert exastep.solve(problem)["probes"]["p"] == approx(value)


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u1", ">i2", "<u2", "<i4", ">u4", ">i8", "<u8", "<f2", ">f2", ">f4", ">f8", "g"]
)
def test_arrays_of_any_type_and_order(exastep, dtype):
    values = (np.random.default_rng(3).uniform(0 if "u" in dtype else -100, 100, (3, 4, 5))).astype(dtype)
    for array, version in ((values, (1, 0)), (np.asfortranarray(values), (3, 0))):
        with open("start.npy", "wb") as file:
            np.lib.format.write_array(file, array, version)
        exastep.solve(
            '[grid]\npoints = [5, 4, 3]\n[equation]\ninitial = { file = "start.npy" }\n[time]\nend = 0',
            "--out",
            "u.npy",
        )
        assert np.array_equal(np.load("u.npy"), values.astype(float))


def test_large_arrays_are_read_in_parts_and_found_beside_the_problem(exastep):
    os.mkdir("sub")
    values = np.asfortranarray(np.random.default_rng(4).random((600, 1500)))
    np.save("sub/start.npy", values)
    Path("sub/p.toml").write_text(
        '[grid]\npoints = [1500, 600]\n[equation]\ninitial = { file = "start.npy" }\n[time]\nend = 0'
    )
    exastep.run("solve", "sub/p.toml", "--out", "u.npy", ranks=3)
    assert np.array_equal(np.load("u.npy"), values)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (BAR.replace("points", "pionts"), ":2: grid.pionts: unknown key; did you mean 'points'?"),
        (BAR + "[solvre]\n", ":8: solvre: unknown key; did you mean 'solver'?"),
        (BAR.replace("value = 8", "dirichlet = 8"), ":5: boundary.x_max.dirichlet: unknown key; use one of: value,"),
        (BAR + "[Grid]\n", "spelled another way"),
        ("", "problem.toml: 'grid' is missing"),
        ("version = 2\n[novelty]\n", ":1: version: this exastep reads problem files up to version 1"),
        (BAR.replace("9, 7", "9; 7"), "problem.toml:2:"),
        (BAR.encode("utf-16"), "save it as UTF-8"),
        ("a" + ".a" * 100_000 + " = 1", ":1: the line is longer than"),
        (BAR.replace("9, 7", "9"), ":2: grid.points: give [nx, ny]"),
        (BAR.replace("9, 7", "9, 0"), ":2: grid.points: 0 is out of range"),
        (BAR.replace("9, 7", "9, 7.5"), ":2: grid.points: 7.5 is out of range"),
        (BAR.replace("9, 7", "3000000, 3000000"), ":2: grid.points: the grid needs 264 TB of memory"),
        (GRID.replace("9, 7", "3000000, 3000000") + "[time]\nend = 1", ":2: grid.points: the grid needs 144 TB"),
        (GRID.replace("9, 7", "1e12, 1e12, 1e12"), ":2: grid.points: the grid needs"),
        (GRID + "size = [1, -1]\n", ":3: grid.size: -1 is not positive"),
        (GRID + "size = [1, 1, 1]\n", ":3: grid.size: this has 3 numbers; give 2"),
        (
            BAR.replace("[2, 3]", "[20, 3]"),
            ":7: probes.p: the probe is outside the grid; x is 20, and must be from 0 to 8",
        ),
        (BAR.replace("{ value = 8 }", "8"), ":5: boundary.x_max: write { value"),
        (BAR.replace("value = 8", "value = 8, flux = 1"), ":5: boundary.x_max: give exactly one of"),
        (BAR.replace("value = 8", "transfer = 8"), ":5: boundary.x_max: 'ambient' is missing"),
        (BAR.replace("value = 8", "transfer = -8, ambient = 0"), ":5: boundary.x_max.transfer: this is -8"),
        (BAR.replace("x_max", "z_max"), ":5: boundary.z_max: a 2D grid has no z"),
        (BAR.replace("[probes]", 'x = "periodic"\n[probes]'), ":4: boundary.x_min: x is periodic"),
        (BAR + "[equation]\nconductivity = -1\n", ":9: equation.conductivity: this is -1; it must be above 0"),
        (BAR + '[equation]\nconductivity = "7.5 - x"\n', ":9: equation.conductivity: this is -0.5 at (8, 0)"),
        (BAR + '[equation]\ncapacity = "x"\n[time]\nend = 1\n', ":9: equation.capacity: this is 0 at (0, 0)"),
        (BAR + "[equation]\nsource = nan\n", ":9: equation.source: this is NaN"),
        (BAR + '[equation]\nsource = "1/0"\n', ":9: equation.source: this is inf"),
        (BAR + '[equation]\ninitial = "sqrt(4 - x)"\n', ":9: equation.initial: this is NaN at (5, 0)"),
        (BAR + '[equation]\ninitial = 1e39\n[solver]\nprecision = "f32"', ":9: equation.initial: its size is beyond"),
        (BAR + '[equation]\nconductivity = "1 + T"\n', ":9: equation.conductivity: '1 + T' has a capital T"),
        (BAR + '[equation]\nsource = "2*T"\n[time]\nend = 1\n', ":9: equation.source: '2*T' has a capital T"),
        (GRID + "spacing = 2\n", ":3: grid.spacing: give a length for each axis"),
        (BAR + '[equation]\nsource = "1,5"\n', "write decimals with a point"),
        (BAR + '[equation]\nsource = "1 <= abs(x) < 2"\n', "chains comparisons; write a < x && x < b"),
        (BAR + '[equation]\nsource = "x = 2"\n', "compare with '=='"),
        (BAR + '[equation]\nsource = "2 * z"\n', ":9: equation.source: cannot read '2 * z'"),
        (
            BAR + '[equation]\nsource = "sin(t)"\n',
            ":9: equation.source: this changes in time, but the problem is steady",
        ),
        (BAR + "[output]\nevery = 1\n", ":8: output: a steady problem has no times"),
        (
            BAR + '[[fixed]]\nname = "a"\nwhere = "x > 9"\nvalue = 1\n',
            ":10: fixed.where: no node lies in the region 'a'",
        ),
        (BAR + '[[fixed]]\nname = "x_min"\nwhere = 1\nvalue = 1\n', ":9: fixed.name: a side or another region"),
        (BAR + "[time]\nend = 10\nstep = 5\n", ":10: time.step: 5 is unstable; the limit is 0.25,"),
        (BAR + "[time]\nend = 1e300\nstep = 0.1\n", ":9: time.end: this needs"),
        (BAR + '[solver]\nmethod = "sor"\n', ":9: solver.method: "),
        (GRID + "[equation]\nsource = 2\n", ":4: equation.source: nothing is held at a value and the sources"),
        (GRID + "[boundary]\ny_max = { flux = 1 }\n", ":4: boundary.y_max.flux: nothing is held"),
    ],
    ids=lambda value: ascii(value[-30:]),
)
def test_bad_problems(exastep, text, expected):
    assert expected in exastep.refusal("solve", exastep.write(text))
    assert os.listdir() == ["problem.toml"]


@pytest.mark.parametrize(
    ("array", "damage", "expected"),
    [
        (np.ones((9, 7)), bytes, "has shape (9, 7), but the grid needs (7, 9), with x last; transpose it"),
        (np.ones(63), bytes, "has shape (63,)"),
        (np.float64(1), bytes, "has shape ()"),
        (np.ones((7, 9), complex), bytes, "not real numbers"),
        (np.ones((7, 9), object), bytes, "not real numbers"),
        (np.ones((7, 9), [("a", "f4")]), bytes, "not real numbers"),
        (np.where(np.arange(63).reshape(7, 9) == 20, np.nan, 1), bytes, "this is NaN at (2, 2)"),
        (np.ones((7, 9)), lambda data: data[:-1], "cut off"),
        (np.ones((7, 9)), lambda data: data[:40], "cut off"),
        (np.ones((7, 9)), lambda data: data.replace(b"(7, 9)", b"(7,-9)"), "damaged"),
        (np.ones((7, 9)), lambda data: b"1,2,3\n" * 9, "not a .npy file"),
    ],
)
def test_bad_arrays(exastep, array, damage, expected):
    np.save("s.npy", array)
    Path("s.npy").write_bytes(damage(Path("s.npy").read_bytes()))
    message = exastep.refusal("solve", exastep.write(FROM_FILE))
    assert "problem.toml:9: equation.source" in message and expected in message


def test_a_fault_that_only_the_last_rank_sees_is_told_once(exastep):
    problem = exastep.write(BAR + '[equation]\nconductivity = "x + y < 14 ? 1 : -1"\n')
    assert "this is -1 at (8, 6)" in exastep.refusal("solve", problem, "--depth", 1, ranks=3)


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ((), "no command was given"),
        (("slove",), "did you mean 'solve'?"),
        (("solve",), "required"),
        (("solve", "missing.toml"), "missing.toml: cannot read it"),
        (("solve", "."), "Is a directory"),
        (("jacobi", "--dpeth", 3), "did you mean '--depth'?"),
        (("jacobi", "--backend", "gpu"), "--backend gpu: unknown"),
        (("jacobi", "-nx", 2), "-nx 2: give a whole number from 3"),
        (("jacobi", "-ny", -5), "-ny -5"),
        (("jacobi", "-nccheck", 0), "-nccheck 0"),
        (("jacobi", "--depth", 65), "from 1 to 64"),
        (("jacobi", "-nx", 10**7, "-ny", 10**7), "needs 800 TB"),
        (("jacobi", "--initial", "missing.npy"), "missing.npy: cannot read it"),
    ],
)
def test_bad_arguments(exastep, args, expected):
    assert expected in exastep.refusal(*args)


def test_an_absent_gpu_is_named_and_auto_falls_back(exastep):
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": "-1"}
    args = ("jacobi", "-nx", 5, "-ny", 5, "--backend")
    assert "--backend cpu needs no GPU" in exastep.refusal(*args, "cuda", status=1, env=hidden)
    assert exastep.record(*args, "auto", env=hidden)["backend"] == "cpu"
