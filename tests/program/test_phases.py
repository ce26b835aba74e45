"""solve --trace and jacobi --trace."""

from collections import Counter
from pathlib import Path

import pytest
from timelines import imported, slices_of

PROBLEM = "[grid]\npoints = [20, 20]\n[boundary]\nx_min = { value = 1 }\nx_max = { value = 0 }\n[solver]\n"


@pytest.mark.parametrize("ranks", [None, 3])
def test_every_rank_has_its_rounds_in_one_file(exastep, ranks):
    flags = ["-nx", 40, "-ny", 40, "-niter", 40, "--depth", 4, "--no-verify"]
    exastep.run("jacobi", *flags, "--trace", "t.json", ranks=ranks)
    slices = slices_of("t.json")
    assert Counter(each["pid"] for each in slices if each["name"] == "round") == {1 + r: 10 for r in range(ranks or 1)}
    assert {"load", "sweeps", "norm"} <= {each["name"] for each in slices}
    gpus = imported(exastep, "t.json")["timeline"]["gpus"]
    assert [gpu["rank"] for gpu in gpus] == list(range(ranks or 1))
    assert all(gpu["device"] is None and 0 < gpu["compute_ns"] < gpu["judged_ns"] for gpu in gpus)


def test_the_benchmarks_check_is_not_judged(exastep):
    exastep.run("jacobi", "-nx", 40, "-ny", 40, "-niter", 40, "--trace", "t.json", ranks=2)
    timed, *check = [each for each in slices_of("t.json") if each["name"] == "sweeps" and each["pid"] == 1]
    assert check and imported(exastep, "t.json")["timeline"]["gpus"][0]["judged_ns"] == round(timed["dur"] * 1000)


def test_a_solve_that_falls_short_has_its_trace(exastep):
    exastep.solve(PROBLEM + 'method = "multigrid"\nmax_iterations = 2\n', "--trace", "t.json", ranks=2, status=3)
    assert {each["pid"] for each in slices_of("t.json") if each["name"] == "sweeps"} == {1, 2}


@pytest.mark.parametrize(
    ("name", "message"),
    [("problem.toml", "replace the input"), ("r.json", "two outputs"), ("absent/t.json", "create the folder")],
)
def test_a_bad_name_is_refused_before_the_run(exastep, name, message):
    assert message in exastep.refusal("solve", exastep.write(PROBLEM), "--json", "r.json", "--trace", name)
    assert [path.name for path in Path().iterdir()] == ["problem.toml"]
