"""Devices, splits and the other options of a parallel run."""

import os
import re
import signal
from pathlib import Path

import pytest

SMALL = ("jacobi", "-nx", 300, "-ny", 400, "-niter", 45, "--initial", "random")
CUBE = '[grid]\npoints = [23, 20, 17]\n[equation]\ninitial = "x * y - z"\n[boundary]\nz = "periodic"\n[time]\nend = 2\n'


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


def test_gpu_memory_never_goes_to_an_mpi_that_cannot_take_it(exastep):
    exastep.needs_gpu()
    plain = {"ranks": 2, "env": os.environ | {"EXASTEP_MPI_CUDA": "0"}}
    assert "staged through host memory" in exastep.run(*SMALL, "--json", "record.json", **plain).stderr
    assert exastep.last_record()["transport"] == "mpi-staged"
    assert "use mpi-staged" in exastep.refusal(*SMALL, "--transport", "mpi", **plain)


def test_one_process_drives_several_devices(exastep):
    exastep.needs_gpu()
    result = exastep.record(*SMALL, "--devices", "0,0,0")
    assert (result["transport"], result["devices"], result["verified"], result["graphs"]) == ("peer", 3, True, True)
    result = exastep.record(*SMALL, "--devices", "0,0,0,0", ranks=2)
    assert (result["transport"], result["devices"], result["verified"]) == ("mpi-staged", 4, True)
    assert "no GPU 99" in exastep.refusal(*SMALL, "--devices", "0,99")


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
