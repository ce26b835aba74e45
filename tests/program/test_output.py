"""What a run writes and prints, and the formats that users have stored."""

import json
import os
import pty
import re
import resource
import select
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pytest import approx

TESTS = Path(__file__).parent.parent
RAMP = "[grid]\npoints = [9, 5]\n[boundary]\ny_min = { value = 0 }\ny_max = { value = 1 }\n"
ENDLESS = '[grid]\npoints = [2000, 2000]\n[boundary]\nx_min = { value = 1 }\n[solver]\nmethod = "jacobi"\n'
LOWEST, HIGHEST = (68, 1, 84), (253, 231, 37)


def test_without_outputs_a_field_and_a_picture_are_written(exastep):
    done = exastep.run("solve", TESTS.parent / "examples/plate.toml")
    assert sorted(os.listdir()) == ["plate.out.npy", "plate.out.png"]
    assert np.load("plate.out.npy").shape == (121, 181) and "flux pipe" in done.stdout


def test_the_quench_example_cools_evenly(exastep):
    flux = exastep.record("solve", TESTS.parent / "examples/quench.toml")["flux"]
    assert flux["x_max"] == approx(flux["z_max"]) and flux["x_max"] < 0


@pytest.mark.parametrize("points", ["9, 5", "9, 5, 3"])
def test_the_picture_has_y_upwards_and_a_colour_bar(exastep, points):
    exastep.solve(RAMP.replace("9, 5", points), "--out", "u.PNG", ranks=2)
    pixels = np.asarray(Image.open("u.PNG"))
    (top,), (bottom,) = (np.flatnonzero((pixels == colour).all(2).sum(1) > 720) for colour in (HIGHEST, LOWEST))
    assert bottom - top == 359
    coloured = np.flatnonzero((pixels[top] == HIGHEST).all(1))
    assert np.count_nonzero(np.diff(coloured) > 1) == 1


def assert_holds(new, frozen, path=""):
    """Every key of a frozen record is still there, with a value of the same kind."""
    if isinstance(frozen, dict):
        for key, value in frozen.items():
            assert_holds(new[key], value, f"{path}.{key}")
    elif frozen is not None and new is not None:
        assert type(new) is type(frozen), path


def test_version_1_problems_and_records(exastep):
    frozen = json.loads((TESTS / "samples/solve-1.json").read_text())
    result = exastep.record("solve", TESTS / "samples/problem-1.toml")
    assert_holds(result, frozen)
    for key in ("schema", "kind", "points", "time", "iterations", "probes", "flux", "integral", "min", "max"):
        assert result[key] == approx(frozen[key], rel=1e-12)
    assert np.array(result["preview"]) == approx(np.array(frozen["preview"]), rel=1e-12)
    assert_holds(
        exastep.record("jacobi", "-nx", 9, "-ny", 9), json.loads((TESTS / "samples/jacobi-1.json").read_text())
    )


def test_the_record_keeps_names_as_text_and_leaves_the_environment_out(exastep):
    result = exastep.solve(RAMP + '[probes]\n"<a \\"é\\">" = [1, 1]\n', env=os.environ | {"A_SECRET": "hunter2"})
    assert result["probes"] == approx({'<a "é">': 0.25})
    assert result["joules"] is None and "hunter2" not in json.dumps(result)
    assert result["cell_updates_per_second"] == approx(9 * 3 * result["iterations"] / result["seconds"])


@pytest.mark.parametrize("ranks", [None, 2])
@pytest.mark.parametrize(
    ("args", "expected"),
    [
        (("--out", "missing/u.npy"), "missing/u.npy: cannot write"),
        (("--json", "."), "Is a directory"),
        (("--out", "u.txt"), "unknown format"),
        (("--out", "u.npy", "--json", "./u.npy"), "two outputs"),
        (("--json", "problem.toml"), "would replace the input problem.toml"),
    ],
)
def test_a_bad_output_path_fails_before_the_solve(exastep, args, expected, ranks):
    assert expected in exastep.refusal("solve", exastep.write(ENDLESS), *args, ranks=ranks)
    assert os.listdir() == ["problem.toml"]


def test_a_failed_write_keeps_the_old_file(exastep):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    Path("u.npy").write_text("old")
    args = ("jacobi", "-nx", 500, "-ny", 500, "-niter", 1, "--out", "u.npy")
    assert "u.npy: writing failed" in exastep.refusal(*args, status=1, preexec_fn=limit_file_size)
    assert os.listdir() == ["u.npy"] and Path("u.npy").read_text() == "old"


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_is_one_line_on_a_terminal_and_plain_in_a_log(exastep, terminal):
    reader, writer = pty.openpty() if terminal else os.pipe()
    command = exastep.command("solve", exastep.write(ENDLESS))
    with subprocess.Popen(command, stdout=writer, env=os.environ | {"TERM": "xterm"}) as process:
        shown = os.read(reader, 4096) if select.select([reader], [], [], 120)[0] else b""
        process.kill()
    assert b"residual" in shown and b"left" in shown
    assert (b"\r" in shown, b"\n" in shown) == (terminal, not terminal)


def test_memory_is_two_fields_and_the_given_coefficients(exastep):
    if os.environ.get("ASAN_OPTIONS"):
        pytest.skip("a sanitizer adds memory of its own")

    def peak_bytes(points):
        problem = f'[grid]\npoints = [{points}, {points}]\n[equation]\nconductivity = "1 + x"\n[time]\nend = 1e-9\n'
        command = exastep.command("solve", exastep.write(problem), "--out", "u.npy")
        peak = 0
        # Polled, since a child's own account of its peak starts from this process's.
        with subprocess.Popen(command) as process:
            while process.poll() is None:
                found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
                peak = max(peak, int(found[1]) * 1024 if found else 0)
                time.sleep(0.001)
        assert process.returncode == 0
        return peak

    peak_bytes(9)  # Fills the kernel cache, so that neither run below compiles.
    baseline = peak_bytes(9)
    arrays = 3 * 8 * 5000**2
    assert peak_bytes(5000) - baseline < (1.1 if exastep.backend == "cpu" else 0.1) * arrays
