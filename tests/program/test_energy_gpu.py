"""Joules from a real card. Others may share it, so only what holds for any load is checked."""

import pytest

JACOBI = ("jacobi", "-nx", 8192, "-ny", 8192, "--initial", "random", "--no-verify", "-nccheck", 100)


def outside(exastep, *args, ranks=None):
    """The card's peak power while the command runs, and the command's own record."""
    command = exastep.command(*args, "--json", "inner.json", ranks=ranks)
    exastep.run("energy", "--json", "record.json", "--", *command)
    gpus = [meter for meter in exastep.last_record()["meters"] if meter["joules_source"] == "nvml"]
    (exastep.folder / "inner.json").replace(exastep.folder / "record.json")
    return gpus, exastep.last_record()


@pytest.mark.parametrize("ranks", [None, 3])
def test_jacobi_counts_each_card_once(exastep, ranks):
    gpus, record = outside(exastep, *JACOBI, "-niter", 40000, ranks=ranks)
    assert record["joules_source"] == "nvml" and record["joules"] < sum(gpu["joules"] for gpu in gpus)
    assert 20 < record["joules"] / record["seconds"] < 1.2 * sum(gpu["peak_watts"] for gpu in gpus)
    assert 0 < record["joules_uncertainty"] < 0.35 * record["joules"] and gpus[0]["clock_mhz"] > 0


def test_a_short_solve_is_null(exastep):
    record = exastep.record("jacobi", "-nx", 64, "-ny", 64, "-niter", 1)
    assert record["joules"] is None and "too short" in record["joules_reason"]


def test_bench_meters_the_card_that_it_uses(exastep):
    gpus, record = outside(exastep, "bench", "halo", "--backend", "cuda", ranks=2)
    assert record["joules_source"] == "nvml" and 0 < record["joules"] < sum(gpu["joules"] for gpu in gpus)


def test_the_probe_measures_without_leave_to_change_anything(exastep):
    (point,) = exastep.record("clocks", "--measure")["points"]
    assert point["clock_mhz"] > 100 and point["power_w"] > 20 and point["asked_mhz"] is None
