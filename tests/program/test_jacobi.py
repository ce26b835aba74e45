"""The standard benchmark: its problem, its flags and its lines."""

import os
import re
import resource
import subprocess

import numpy as np
import pytest
from pytest import approx


def sweep(field, sweeps):
    """Returns each sweep's norm."""
    norms = []
    for _ in range(sweeps):
        field[0], field[-1] = field[-2], field[1]
        new = field.dtype.type(0.25) * (field[1:-1, 2:] + field[1:-1, :-2] + field[2:, 1:-1] + field[:-2, 1:-1])
        norms.append(np.linalg.norm((new - field[1:-1, 1:-1]).astype(float)))
        field[1:-1, 1:-1] = new
    field[0], field[-1] = field[-2], field[1]
    return norms


@pytest.mark.parametrize(("precision", "dtype"), [("f32", np.float32), ("f64", np.float64)])
def test_the_default_problem_has_numpys_bits_and_norms(exastep, precision, dtype):
    field = np.zeros((90, 400), dtype)
    field[:, 0] = field[:, -1] = np.sin(2 * float(dtype(np.pi)) * np.arange(90) / 89)
    norms = sweep(field, 205)
    done = exastep.run("jacobi", "-nx", 400, "-ny", 90, "-niter", 205, "--precision", precision, "--out", "u.npy")
    header, *history, last = done.stdout.splitlines()
    assert header == "Jacobi relaxation: 205 iterations on 90 x 400 mesh with norm check every 1 iterations"
    assert [line[:7] for line in history] == ["    0, ", "  100, ", "  200, "]
    assert [float(line[7:]) for line in history] == approx(norms[::100], abs=2e-6)
    assert re.fullmatch(r"90x400: 1 GPU: [ \d]{3}\.\d{4} s", last)
    assert np.load("u.npy") == approx(field, abs=1e-15, rel=0) and np.load("u.npy").dtype == dtype


@pytest.mark.parametrize(
    ("nx", "ny", "ranks", "depth"),
    [(3, 3, 4, 8), (5, 4, 3, 3), (4, 13, 3, 1), (4, 13, 4, 8), (6, 10, 4, 8), (9, 30, 2, 4), (700, 41, 2, 64)],
)
def test_every_row_is_right_on_awkward_splits(exastep, nx, ny, ranks, depth):
    field = np.random.default_rng(ny).random((ny, nx), np.float32)
    np.save("start.npy", field)
    args = ("--initial", "start.npy", "-niter", 2 if nx == 3 else 9, "--depth", depth, "--out", "u.npy")
    result = exastep.record("jacobi", *args, ranks=ranks)
    sweep(field, result["iterations"])
    assert np.load("u.npy").tobytes() == field.tobytes()
    assert result["verified"] is True and result["points"] == [nx, ny]


def test_several_ranks_print_one_history_and_the_speedup(exastep):
    args = ("jacobi", "-nx", 50, "-ny", 60, "-niter", 150, "-nccheck", 7, "--initial", "random")
    alone, spread = (exastep.run(*args, ranks=ranks).stdout.splitlines() for ranks in (None, 3))
    assert spread[:4] == [*alone[:3], "Num GPUs: 3."]
    number = r" *\d+\.\d+"
    assert re.fullmatch(
        f"60x50: 1 GPU: {number} s, 3 GPUs: {number} s, speedup: {number}, efficiency: {number} ", spread[4]
    )


@pytest.mark.parametrize(
    ("ranks", "flags", "line"),
    [
        (None, (), r"single_gpu, 20, 30, 40, 5, \d\.\d{6}"),
        (1, (), r"mpi, 20, 30, 40, 5, 1, 1, \d\.\d{6}, \d\.\d{6}"),
        (2, (), r"mpi, 20, 30, 40, 5, 2, 1, \d+\.\d{6}, \d\.\d{6}"),
        (2, ("--no-verify",), r"mpi, 20, 30, 40, 5, 2, 1, \d+\.\d{6}, nan"),
    ],
)
def test_csv_has_the_originals_columns(exastep, ranks, flags, line):
    done = exastep.run("jacobi", "-csv", "-nx", 20, "-ny", 30, "-niter", 40, "-nccheck", 5, *flags, ranks=ranks)
    assert re.fullmatch(line + "\n", done.stdout)


def test_it_stops_within_two_passes_of_the_tolerance(exastep):
    field = np.random.default_rng(1).random((12, 9))
    np.save("start.npy", field)
    needed = 1 + next(i for i, norm in enumerate(sweep(field, 900)) if norm <= 1e-8)
    result = exastep.record("jacobi", "--initial", "start.npy", "--precision", "f64", "--depth", 4)
    assert result["converged"] and needed <= result["iterations"] < needed + 8


def test_the_random_start_is_dense_and_seeded(exastep):
    for name, ranks in (("one.npy", None), ("two.npy", 2)):
        exastep.run("jacobi", "-nx", 300, "-ny", 200, "-niter", 0, "--initial", "random", "--out", name, ranks=ranks)
    inner = np.load("one.npy")[1:-1, 1:-1]
    assert (inner.mean(), inner.std()) == approx((0.5, 12**-0.5), abs=0.01)
    assert np.array_equal(np.load("one.npy"), np.load("two.npy"))


def test_ranks_share_the_one_visible_gpu(exastep):
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    result = exastep.record("jacobi", "-nx", 40, "-ny", 40, ranks=2, env=os.environ | {"CUDA_VISIBLE_DEVICES": visible})
    assert result["verified"] and result["transport"] in (
        ("mpi", "mpi-staged") if exastep.backend == "cuda" else ("mpi",)
    )


def test_an_error_that_the_other_ranks_do_not_expect_ends_them(exastep):
    rank = exastep.command("jacobi", "-nx", 9, "-ny", 9)
    command = [exastep.launcher, "-n", "1", *rank, ":", "-n", "1", *rank, "--unheard-of"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 2 and "exastep: rank 1: unknown argument" in done.stderr


def needs_limits_on_host_memory(exastep):
    if exastep.backend != "cpu" or os.environ.get("ASAN_OPTIONS"):
        pytest.skip("a GPU driver or a sanitizer reserves more address space than the limit")


def test_memory_that_runs_out_on_one_rank_ends_all(exastep):
    needs_limits_on_host_memory(exastep)
    rank = exastep.command("jacobi", "-nx", 20000, "-ny", 20000)
    limited = ["sh", "-c", 'ulimit -v 1000000; exec "$@"', "sh", *rank]
    command = [exastep.launcher, "-n", "1", *rank, ":", "-n", "1", *limited]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 2 and done.stderr.count("exastep: -nx 20000 -ny 20000: the grid needs 3.2") == 1


def test_a_grid_too_large_for_one_rank_is_not_verified_and_says_so(exastep):
    needs_limits_on_host_memory(exastep)

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (1_600_000_000,) * 2)

    done = exastep.run("jacobi", "-nx", 12000, "-ny", 12000, "-niter", 1, ranks=2, preexec_fn=limit)
    assert "not verified" in done.stderr and "2 GPUs" in done.stdout and "speedup" not in done.stdout
