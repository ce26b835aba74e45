"""Users' stencils and half fields, against NumPy."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

START = '[equation]\ninitial = { file = "start.npy" }\n'


def padded(u, radius, kinds, cells):
    """`kinds` has x first: "periodic", None for a mirror, or a value."""
    for axis, kind in enumerate(kinds[::-1]):
        widths = [(radius * (other == axis),) * 2 for other in range(u.ndim)]
        if isinstance(kind, float):
            u = np.pad(u, widths, constant_values=kind)
        else:
            u = np.pad(u, widths, "wrap" if kind else "symmetric" if cells else "reflect")
    return u


def stepped(u, taps, steps, kinds, cells):
    radius = max(abs(step) for tap in taps for step in tap[:-1])

    def hold(u):
        for axis, kind in enumerate(kinds[::-1]):
            if isinstance(kind, float) and not cells:
                np.moveaxis(u, axis, 0)[[0, -1]] = kind
        return u

    for _ in range(steps):
        around = padded(hold(u), radius, kinds, cells)
        shifted = [np.roll(around, [-step for step in tap[-2::-1]], range(u.ndim)) * tap[-1] for tap in taps]
        u = hold(sum(shifted)[(slice(radius, -radius),) * u.ndim])
    return u


def problem_of(shape, taps, steps, kinds, cells=True):
    text = f"[grid]\n{'cells' if cells else 'points'} = {list(shape[::-1])}\n{START}[boundary]\n"
    for axis, kind in zip("xyz", kinds, strict=False):
        if kind == "periodic":
            text += f'{axis} = "periodic"\n'
        elif kind is not None:
            text += f"{axis}_min = {{ value = {kind} }}\n{axis}_max = {{ value = {kind} }}\n"
    return text + f"[stencil]\ntaps = {taps}\nsteps = {steps}\n"


@pytest.mark.parametrize(
    ("shape", "radius", "kinds", "cells", "ranks"),
    [
        ((230, 301), 1, (0.5, 0.5), True, None),
        ((210, 260), 4, ("periodic", -1.0), False, 2),
        ((3, 41), 3, (None, None), False, None),
        ((19, 23, 37), 2, (None, 2.0, "periodic"), True, 3),
        ((11, 2, 30), 4, (1.0, "periodic", None), False, None),
    ],
)
def test_full_boxes_match_numpy(exastep, shape, radius, kinds, cells, ranks):
    random = np.random.default_rng(radius)
    offsets = list(itertools.product(range(-radius, radius + 1), repeat=len(shape)))
    weights = random.uniform(-0.3, 1, len(offsets))
    taps = [[*offset, float(weight)] for offset, weight in zip(offsets, weights / weights.sum(), strict=True)]
    np.save("start.npy", start := random.normal(size=shape))
    problem = problem_of(shape, taps, 9, kinds, cells).replace("], [", "],\n[")
    result = exastep.solve(problem, "--out", "u.npy", ranks=ranks)
    assert np.load("u.npy") == approx(stepped(start, taps, 9, kinds, cells), abs=1e-12)
    assert (result["method"], result["iterations"], result["flux"]) == ("stencil", 9, {})


def test_a_side_s_value_varies_along_it_and_corners_take_the_mean(exastep):
    exastep.solve(
        '[grid]\ncells = [3, 3]\n[boundary]\nx_min = { value = "y" }\ny_min = { value = 10 }\n'
        '[[fixed]]\nwhere = "x > 2 && y > 2"\nvalue = 7\n[stencil]\ntaps = [[-2, -1, 1]]\nsteps = 1',
        *("--out", "u.npy"),
    )
    assert np.load("u.npy").tolist() == [[5.25, 5.25, 10], [0.5, 0.5, 0], [1.5, 1.5, 7]]


def test_the_order_of_taps_changes_no_bit_and_a_restart_goes_on(exastep):
    taps = [[0, 0, 0.3], [2, 0, 0.1], [-1, 1, 0.7], [0, -2, -0.1], [1, 1, 0]]
    np.save("start.npy", np.random.default_rng(1).normal(size=(20, 30)))
    exastep.solve(problem_of((20, 30), taps, 12, (None, 1.0)), "--out", "whole.npy")
    exastep.solve(problem_of((20, 30), taps[::-1], 5, (None, 1.0)), "--checkpoint", "saved")
    later = problem_of((20, 30), taps, 12, (None, 1.0))
    exastep.solve(later + "[output]\ntimes = [8]", "--restart", "saved", "--out", "u.npy", ranks=2)
    assert Path("u.npy").read_bytes() == Path("whole.npy").read_bytes()
    assert np.load("u_0000.npy") == approx(stepped(np.load("start.npy"), taps, 8, (None, 1.0), True))
    other = exastep.write(later.replace("0.7", "0.6"))
    assert "its tap [-1, 1] is 0.7, not 0.6" in exastep.refusal("solve", other, "--restart", "saved")


@pytest.mark.parametrize(
    ("taps", "rest", "expected"),
    [
        ("[[5, 0, 1]]", "", "the offset is 5; give a whole number from -4 to 4"),
        ("[[0.5, 0, 1]]", "", "the offset is 0.5"),
        ("[[0, 0, 0, 1]]", "", "write each tap as [dx, dy, weight]"),
        ("[0, 0, 1]", "", "write each tap as [dx, dy, weight]"),
        ("[[1, 0, 1], [1, 0, 2]]", "", "an earlier tap has this offset too"),
        ("[]", "", "no tap has a weight"),
        ("[[1, 0, 1e300]]", '[solver]\nprecision = "f32"', "stencil.taps: its size is beyond the range of f32"),
        ("[[1, 0, 1]]", "[time]\nend = 1", "a stencil counts its own steps"),
        ("[[1, 0, 1]]", "[equation]\nsource = 1", "equation.source: a stencil has only its weights"),
        ("[[1, 0, 1]]", "[boundary]\nx_min = { flux = 1 }", "give the side a value"),
        ("[[1, 0, 1]]", '[boundary]\nx_min = { value = "t" }', "no data can change in time"),
        ("[[1, 0, 1]]", "[output]\nevery = 1.5", "1.5 is no step's number"),
    ],
)
def test_bad_stencils(exastep, taps, rest, expected):
    problem = exastep.write(f"[grid]\ncells = [5, 5]\n[stencil]\ntaps = {taps}\nsteps = 3\n{rest}")
    assert expected in exastep.refusal("solve", problem)


def test_a_stencil_that_blows_up_exits_3(exastep):
    problem = "[grid]\ncells = [5, 5]\n[equation]\ninitial = 1\n[stencil]\ntaps = [[0, 0, 9]]\nsteps = 400"
    assert "check that the stencil is stable" in exastep.refusal("solve", exastep.write(problem), status=3)


def to_bf16(values):
    fraction, exponent = np.frexp(values)
    return np.ldexp(np.rint(fraction * 256), exponent - 8)


@pytest.mark.parametrize(("precision", "stored"), [("f16", np.float16), ("bf16", to_bf16)])
def test_a_half_field_is_rounded_after_every_sweep(exastep, precision, stored):
    np.save("start.npy", start := np.random.default_rng(3).uniform(1, 2, (40, 70)).astype(np.float32))
    problem = problem_of(start.shape, [[-1, 0, 0.25], [0, 1, 0.75]], 11, ("periodic", "periodic"))
    assert exastep.solve(problem, "--precision", precision, "--out", "u.npy", ranks=2)["precision"] == precision
    u = stored(start).astype(float)
    for _ in range(11):
        u = stored(0.25 * np.roll(u, 1, 1) + 0.75 * np.roll(u, -1, 0)).astype(float)
    assert np.load("u.npy").dtype == np.float32 and np.array_equal(np.load("u.npy"), u)


def test_a_half_field_says_what_it_cannot_do(exastep):
    bar = "[grid]\npoints = [33, 5]\n[boundary]\nx_min = { value = 0 }\nx_max = { value = 1 }\n"
    half = '[solver]\nprecision = "f16"\n'
    assert "floor that rounding sets" in exastep.refusal("solve", exastep.write(bar + half), status=3)
    assert "f16 is for sweeps" in exastep.refusal("solve", exastep.write(bar + half + 'method = "multigrid"'))
    assert "beyond the range of f16" in exastep.refusal("solve", exastep.write(bar.replace("1 }", "7e4 }") + half))
