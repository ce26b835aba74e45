"""What `--backend auto` does with a GPU that is broken, hidden or absent, against the mock driver."""

import os
from pathlib import Path

import pytest

JACOBI = ("jacobi", "-nx", 5, "-ny", 5, "--backend", "auto")
LARGE = "grid.points = [1000, 1000, 1000]\nboundary.x_min.value = 1\n"
STUB, NO_DEVICE, UNAVAILABLE, DRIVER_MISMATCH = "34", "100", "46", "803"


@pytest.fixture(autouse=True)
def driver(exastep, monkeypatch):
    exastep.use_mocks(monkeypatch)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def test_a_failing_driver_is_an_error_unless_the_cpu_is_asked_for(exastep, monkeypatch):
    monkeypatch.setenv("MOCK_CUDA_INIT", DRIVER_MISMATCH)
    problem = exastep.write(LARGE)
    for args in (
        JACOBI,
        ("solve", problem, "--backend", "auto"),
        ("plan", problem, "--measure", "r.json"),
        ("tune", problem),
    ):
        message = exastep.refusal(*args, status=1)
        assert "CUDA error 803" in message and "--backend cpu" in message
    assert exastep.record(*JACOBI, "--backend", "cpu")["backend"] == "cpu"
    checks = exastep.record("doctor", "--transport", "mpi", status=3)["checks"]
    assert checks[0]["status"] == "failed" and "CUDA error 803" in checks[0]["text"]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_small_problem_takes_the_cpu_without_starting_the_driver(exastep, monkeypatch, ranks):
    monkeypatch.setenv("MOCK_CUDA_INIT", DRIVER_MISMATCH)
    small = "grid.points = [200, 200]\nboundary.x_min.value = 1\n"
    for text in small, small + "time.end = 0.01\n":
        assert exastep.record("solve", exastep.write(text), "--backend", "auto", ranks=ranks)["backend"] == "cpu"
    # As many nodes, but 10^8 steps.
    long = exastep.write(small + "time = { end = 100, step = 1e-6 }\n")
    assert "CUDA error 803" in exastep.refusal("solve", long, "--backend", "auto", ranks=ranks, status=1)


def test_a_gpu_that_cannot_be_opened_is_an_error(exastep, monkeypatch):
    monkeypatch.setenv("MOCK_CUDA_CONTEXT", UNAVAILABLE)
    message = exastep.refusal(*JACOBI, status=1)
    assert "CUDA error 46" in message and "--backend cpu" in message


@pytest.mark.parametrize("library", ["libcuda.so.1", "libnvrtc.so"])
def test_a_library_that_does_not_load_is_an_error(exastep, monkeypatch, library):
    for ending in "", ".12", ".13":
        Path(library + ending).write_text("cut off")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(exastep.folder), prepend=os.pathsep)
    message = exastep.refusal(*JACOBI, status=1)
    assert library in message and "--backend cpu" in message


@pytest.mark.parametrize("visible", ["", "-1"])
def test_hidden_gpus_leave_the_cpu_even_if_they_are_broken(exastep, monkeypatch, visible):
    monkeypatch.setenv("MOCK_CUDA_INIT", DRIVER_MISMATCH)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert exastep.record(*JACOBI)["backend"] == "cpu"


@pytest.mark.parametrize("answer", [STUB, NO_DEVICE])
def test_a_driver_without_a_gpu_leaves_the_cpu(exastep, monkeypatch, answer):
    if any(Path("/dev").glob("nvidia[0-9]*")):
        pytest.skip("needs a machine without a GPU")
    monkeypatch.setenv("MOCK_CUDA_INIT", answer)
    assert exastep.record(*JACOBI)["backend"] == "cpu"


def test_ranks_with_and_without_a_gpu_are_an_error(exastep):
    hide = f"export MOCK_CUDA_INIT={NO_DEVICE} CUDA_VISIBLE_DEVICES="
    exastep.wrapper = ["sh", "-c", f'[ "${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}}" = 0 ] || {hide}; exec "$@"', "sh"]
    message = exastep.refusal(*JACOBI, ranks=2, status=1)
    assert "rank 1" in message and "no GPU, unlike other ranks" in message and "--backend cpu" in message
