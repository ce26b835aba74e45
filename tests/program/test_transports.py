"""Each transport's library: its choice, its failures, and the examples that use it."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from test_parallel import CUBE, SMALL

ALL = ["mpi", "mpi-staged", "mpi-rma", "nccl", "nvshmem", "nvshmem-device", "peer"]


def needs_transport(exastep, name):
    if name in ("nccl", "nvshmem", "nvshmem-device"):
        exastep.needs_gpu()
        if not Path(exastep.program).parent.with_name("lib").joinpath(f"libexastep_{name.split('-')[0]}.so").exists():
            pytest.skip(f"built without {name}")


@pytest.mark.parametrize("ranks", [1, 2])
def test_all_prints_one_table(exastep, ranks):
    done = exastep.run(*SMALL, "--transport", "all", "--json", "record.json", ranks=ranks, own_hosts=True)
    result = exastep.last_record()
    rows = {row["transport"]: row for row in result["transports"]}
    assert list(rows) == ALL and re.search(r"transport +time \(s\) +waited \(s\) +speed-up", done.stdout)
    ran = {name for name, row in rows.items() if row["obstacle"] is None}
    required = {"mpi-staged", "mpi-rma", "peer", *os.environ.get("EXASTEP_TRANSPORTS", "").split()}
    assert ran >= required - ({"peer"} if ranks > 1 else set())
    for name, row in rows.items():
        if name in ran:
            assert row["verified"] and 0 < row["wait_seconds"] < row["seconds"]
            assert re.search(rf"^{name} +{row['seconds']:.4f} +[\d.]+ +[\d.]+  same bits$", done.stdout, re.M)
        else:
            assert row["seconds"] is None and f"not run: {row['obstacle']}" in done.stdout
    assert result["seconds"] == min(rows[name]["seconds"] for name in ran) == rows[result["transport"]]["seconds"]


@pytest.mark.parametrize(("flag", "transport"), [("-user_buffer_reg", "nccl"), ("-use_block_comm", "nvshmem-device")])
def test_the_originals_flags_choose_their_transport(exastep, flag, transport):
    needs_transport(exastep, transport)
    assert exastep.run(*SMALL, flag, "-csv", ranks=2, own_hosts=True).stdout.startswith(f"{transport}, 300")


def test_nccl_on_one_gpu_twice_is_explained(exastep):
    needs_transport(exastep, "nccl")
    assert "one GPU twice" in exastep.refusal(*SMALL, "--transport", "nccl", "--devices", 0, ranks=2)


@pytest.mark.parametrize("transport", ["mpi-rma", "nccl", "nvshmem"])
def test_an_error_after_the_transport_started_ends_cleanly(exastep, transport):
    needs_transport(exastep, transport)
    args = ("solve", exastep.write(CUBE + "step = 1\n"), "--transport", transport)
    assert "unstable" in exastep.refusal(*args, ranks=2, own_hosts=True)


@pytest.mark.parametrize("transport", ["mpi-staged", "mpi-rma", "nccl", "nvshmem-device"])
def test_a_stuck_rank_ends_the_job_with_a_message(exastep, transport):
    needs_transport(exastep, transport)
    seconds = 20 if exastep.backend == "cuda" else 2  # A GPU's libraries take seconds to start, also on a busy machine.
    args = ("-nx", 600, "-ny", 600, "-niter", 10**9, "--transport", transport, "--timeout", seconds)
    with exastep.start("jacobi", *args, ranks=2, own_hosts=True) as job:
        job.read_until("  100, ")
        os.kill(job.pid_of(1), signal.SIGSTOP)
        status, errors = job.finish()
    assert status != 0 and f"exastep: rank 0: timed out after {seconds} s in " in errors


def run_example(exastep, name, *args, ranks=None):
    exastep.needs_gpu()
    program = Path(exastep.program).with_name(name)
    if not program.exists():
        pytest.skip(f"{name} was not built")
    command = [*exastep.launch(ranks, own_hosts=True), program, *args]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=True).stdout


@pytest.mark.parametrize("transport", ALL)
def test_the_wave_example_runs_over_every_transport(exastep, transport):
    needs_transport(exastep, transport)
    if transport == "mpi" and "mpi" not in os.environ.get("EXASTEP_TRANSPORTS", "").split():
        pytest.skip("EXASTEP_TRANSPORTS does not promise a CUDA-aware MPI")
    ranks, blocks = (1, "3") if transport == "peer" else (2, "1")
    assert run_example(exastep, "wave", transport, blocks, ranks=ranks).endswith(": right\n")


def test_the_nccl_examples_check_their_sums(exastep):
    assert "sums are right" in run_example(exastep, "nccl_one_process")
    assert run_example(exastep, "nccl_one_gpu_a_rank", ranks=2).count("of 2, on GPU") == 2
    assert run_example(exastep, "nccl_several_gpus_a_rank", "1", ranks=2).count("sums are right") == 2
