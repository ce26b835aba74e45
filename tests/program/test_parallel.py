"""Transports, devices, splits and time-outs, as the command line offers them."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

SMALL = ("jacobi", "-nx", 300, "-ny", 400, "-niter", 45, "--initial", "random")
ALL = ["mpi", "mpi-staged", "mpi-rma", "nccl", "nvshmem", "nvshmem-device", "peer"]
CUBE = '[grid]\npoints = [23, 20, 17]\n[equation]\ninitial = "x * y - z"\n[boundary]\nz = "periodic"\n[time]\nend = 2\n'


def needs_gpu(exastep):
    if exastep.backend != "cuda":
        pytest.skip("needs a GPU")


def needs_transport(exastep, name):
    if name in ("nccl", "nvshmem", "nvshmem-device"):
        needs_gpu(exastep)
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


def test_all_prints_a_line_for_each_in_csv_and_leaves_mpi_out_without_a_launcher(exastep):
    lines = exastep.run(*SMALL, "--transport", "all", "-csv").stdout.splitlines()
    assert re.fullmatch(r"peer, 300, 400, 45, 1, 1, 1, \d\.\d{6}, \d\.\d{6}", lines[-1])
    assert not any(line.startswith("mpi") for line in lines)
    assert "no message is sent" in exastep.run(*SMALL, "--transport", "mpi").stderr


def test_any_split_gives_the_same_bits(exastep):
    exastep.solve(CUBE, "--out", "whole.npy")
    for ranks, flags, split in [
        (4, ("--split", "2x1x2", "--depth", 3), [2, 1, 2]),
        (2, ("--split", "2, 2, 2", "--depth", 12, "--no-overlap", "--transport", "mpi-rma"), [2, 2, 2]),
        (None, ("--split", "3X1X1", "--no-graphs"), [3, 1, 1]),
    ]:
        result = exastep.solve(CUBE, *flags, "--out", "u.npy", ranks=ranks)
        assert result["split"] == split and Path("u.npy").read_bytes() == Path("whole.npy").read_bytes()


def test_overlap_and_graphs_can_be_turned_off(exastep):
    args = ("solve", exastep.write(CUBE), "--depth", 1, "--transport", "peer")
    default, plain = exastep.record(*args), exastep.record(*args, "--no-overlap", "--no-graphs")
    assert (default["overlap"], default["graphs"]) == (True, exastep.backend == "cuda")
    assert (plain["overlap"], plain["graphs"]) == (False, False) and plain["integral"] == default["integral"]


@pytest.mark.parametrize(
    ("flags", "ranks", "cause"),
    [
        (("--split", "4"), None, "give 2 numbers"),
        (("--split", "2x2x2"), None, "give 2 numbers"),
        (("--split", "2x"), None, "whole numbers"),
        (("--split", "0x1"), None, "whole numbers"),
        (("--split", "100x100"), None, "at most 64 blocks"),
        (("--split", "1x3"), 2, "multiple of 2"),
        (("--devices", "-1"), None, "--devices"),
        (("--devices", "0", "--backend", "cpu"), None, "names GPUs"),
        (("--transport", "peer"), 2, "one process"),
        (("--transport", "nccl", "--backend", "cpu"), 2, "needs GPUs"),
        (("--transport", "nvshmem_device"), None, "did you mean 'nvshmem-device'"),
        (("--transport", "all", "--checkpoint", "saved"), None, "name one transport"),
        (("--timeout", "0"), None, "1 or more"),
        (("--timeout", "nan"), None, "1 or more"),
        (("--checkpoint-every", "5"), None, "--checkpoint"),
    ],
)
def test_bad_options_name_their_cause(exastep, flags, ranks, cause):
    assert cause in exastep.refusal(*SMALL, *flags, ranks=ranks)


def test_the_originals_flags_are_accepted_anywhere(exastep):
    flags = ("-use_hp_streams", "-use_mc_red", "-user_buffer_reg", "-norm_overlap", "-neighborhood_sync")
    done = exastep.run(*SMALL, "--backend", "cpu", *flags, "-use_block_comm", "-nop2p", "-csv", ranks=2)
    assert done.stdout.startswith("mpi, 300, 400, 45, 1, 2, 0, ") and "ask for nvshmem-device" in done.stderr


@pytest.mark.parametrize(("flag", "transport"), [("-user_buffer_reg", "nccl"), ("-use_block_comm", "nvshmem-device")])
def test_the_originals_flags_choose_their_transport(exastep, flag, transport):
    needs_transport(exastep, transport)
    assert exastep.run(*SMALL, flag, "-csv", ranks=2, own_hosts=True).stdout.startswith(f"{transport}, 300")


def test_gpu_memory_never_goes_to_an_mpi_that_cannot_take_it(exastep):
    needs_gpu(exastep)
    plain = {"ranks": 2, "env": os.environ | {"EXASTEP_MPI_CUDA": "0"}}
    assert "staged through host memory" in exastep.run(*SMALL, "--json", "record.json", **plain).stderr
    assert exastep.last_record()["transport"] == "mpi-staged"
    assert "use mpi-staged" in exastep.refusal(*SMALL, "--transport", "mpi", **plain)


def test_nccl_on_one_gpu_twice_is_explained(exastep):
    needs_transport(exastep, "nccl")
    assert "one GPU twice" in exastep.refusal(*SMALL, "--transport", "nccl", "--devices", 0, ranks=2)


def test_one_process_drives_several_devices(exastep):
    needs_gpu(exastep)
    result = exastep.record(*SMALL, "--devices", "0,0,0")
    assert (result["transport"], result["devices"], result["verified"], result["graphs"]) == ("peer", 3, True, True)
    result = exastep.record(*SMALL, "--devices", "0,0,0,0", ranks=2)
    assert (result["transport"], result["devices"], result["verified"]) == ("mpi-staged", 4, True)
    assert "no GPU 99" in exastep.refusal(*SMALL, "--devices", "0,99")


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


def test_a_dead_rank_ends_the_job(exastep):
    with exastep.start("jacobi", "-nx", 600, "-ny", 600, "-niter", 10**9, "--checkpoint", "saved", ranks=2) as job:
        job.read_until("  100, ")
        os.kill(job.pid_of(1), signal.SIGKILL)
        assert job.finish()[0] != 0


def test_every_phase_has_an_nvtx_range(exastep):
    profiler = Path(exastep.program).parent.with_name("lib") / "libnvtx_log.so"
    if not profiler.exists():
        pytest.skip("built without NVTX")
    args = ("--transport", "peer", "--depth", 1, "--checkpoint", "saved", "--out", "u.npy")
    done = exastep.run("solve", exastep.write(CUBE), *args, env=os.environ | {"NVTX_INJECTION64_PATH": str(profiler)})
    opened = re.findall(r"^push (.*)", done.stdout, re.M)
    phases = "load inspect prepare sweeps round edges pack send interior receive unpack norm checkpoint survey write"
    assert set(phases.split()) <= set(opened) and len(opened) == done.stdout.splitlines().count("pop")


def run_example(exastep, name, *args, ranks=None):
    needs_gpu(exastep)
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
