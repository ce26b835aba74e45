"""The command line of `bench`: flags, tables, links and refusals. The contract suite runs every test's payload."""

import json
import os
import subprocess
from pathlib import Path

import pytest

BRIEF = ("-i", 6, "-x", 1)


def test_a_link_prints_osus_table(exastep):
    exastep.run("bench", "--make-links", "links")
    exastep.run("bench", "--make-links", "links")
    assert Path("links/all_reduce_perf").resolve() == Path(exastep.program).resolve()
    exastep.program = "links/osu_get_bw"
    lines = exastep.run("-m8:32", "-w", "create", "--sync-option=lock", *BRIEF, ranks=2).stdout.splitlines()
    assert lines[0].startswith("# OSU MPI_Get Bandwidth Test v7.4")
    assert lines[1:5] == [
        "# Window creation: MPI_Win_create",
        "# Synchronization: MPI_Win_lock/unlock",
        "# Datatype: MPI_CHAR.",
        "# Size        Bandwidth (MB/s)",
    ]
    assert [line[:10] for line in lines[5:]] == [f"{size:<10}" for size in (8, 16, 32)]
    assert {len(line) for line in lines[4:]} == {30}


def test_links_replace_no_other_file(exastep):
    Path("osu_bw").write_text("the real one")
    assert "osu_bw" in exastep.refusal("bench", "--make-links", ".")
    assert os.listdir() == ["osu_bw"]


def test_the_record_holds_statistics_and_no_secret(exastep):
    environment = os.environ | {"UCX_RNDV_THRESH": "8192", "UCX_SECRET": "hunter2"}
    record = exastep.record("bench", "bw", "-m", "1K:2K", "-z25", "--seconds", 0.05, ranks=2, env=environment)
    assert record["route"]["variables"]["UCX_RNDV_THRESH"] == "8192"
    assert "hunter2" not in Path("record.json").read_text()
    assert [row["rank"] for row in record["route"]["ranks"]] == [0, 1]
    assert record["route"]["mpi"]["transport"] == "within one host"
    assert "P25 Tail BW(MB/s)" in record["output"]
    for row in record["runs"][0]["rows"]:
        for order in (("ci_low", "median", "ci_high"), ("p1", "p25", "p50", "p99")):
            figures = [row[f"{statistic}_bandwidth_mb_s"] for statistic in order]
            assert figures == sorted(figures)
        assert row["iterations"] == 10 * row["samples"] >= 100


@pytest.mark.parametrize(("test", "threads"), [("latency_mt", "2"), ("bw_mt", "2:3"), ("bibw_mt", "2:2")])
def test_threads_deliver_their_payloads(exastep, test, threads):
    (run,) = exastep.record("bench", test, "-t", threads, "-m", "32K:64K", *BRIEF, ranks=2)["runs"]
    assert [row["valid"] for row in run["rows"]] == [True, True]


def test_a_listed_graph_is_read_however_it_was_saved(exastep):
    Path("edges").write_bytes(b"\xef\xbb\xbfSource;Destination\r\n# none to 0\r\n0, 1\r\n\r\n0;2.0e+00\r\n2\t1 \r\n")
    args = ("bench", "ineighbor_alltoallw", "-N", "graph:edges", "-T", "all", "-m", "4:4", *BRIEF)
    runs = exastep.record(*args, ranks=3)["runs"]
    assert [(run["settings"]["datatype"], run["rows"][0]["valid"]) for run in runs] == [
        (name, True) for name in ("MPI_CHAR", "MPI_INT", "MPI_FLOAT")
    ]
    assert "edges:5: this is no edge" in exastep.refusal(*args, ranks=2)


def test_memory_limits_the_sizes(exastep):
    done = exastep.run("bench", "alltoall", "-M", 64, *BRIEF, ranks=2)
    assert done.stdout.splitlines()[-1].startswith("32 ")
    assert "sizes end at 32 bytes" in done.stderr


def test_ranks_on_one_core_are_pointed_out(exastep):
    exastep.wrapper = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    (run,) = exastep.record("bench", "init", "--hosts", 2, ranks=2)["runs"]
    assert "2 ranks share 1 core" in run["warnings"][0]
    assert "--hosts says 2" in run["warnings"][1]
    assert 0 < run["rows"][0]["min_ms"] <= run["rows"][0]["mean_ms"] <= run["rows"][0]["max_ms"]


def test_a_foreign_launcher_is_named(exastep):
    environment = os.environ | {"SLURM_STEP_NUM_TASKS": "2"}
    command = exastep.command("bench", "latency")
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "the launcher started 2 processes" in done.stderr


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("", "a test's name"),
        ("latncy", "did you mean 'latency'"),
        ("all_reduce", "--library nccl"),
        ("latency --library ncl", "did you mean 'nccl'"),
        ("latency", "exactly two ranks"),
        ("latency -m 4X", "-m 4X"),
        ("latency -m 64:8", "MIN:MAX"),
        ("latency -m 4G", "at most"),
        ("latency M D", "managed memory"),
        ("bw -D cont", "not supported"),
        ("bw -i 0", "-i 0"),
        ("bw --json missing/record.json", "cannot write"),
        ("acceptance", "--expect"),
        ("acceptance --expect site.toml", "did you mean 'bandwidth_mb_s'"),
        ("acceptance --expect site.toml --json site.toml", "would replace"),
        ("halo --backend cpu --transport nccl", "needs GPUs"),
        ("all_reduce --library nccl -b 4X", "-b 4X"),
        ("all_reduce --library nccl -b 1G", "above -e"),
        ("all_reduce --library nccl -i 0", "never reaches"),
        ("all_reduce --library nccl -G 1 -z 1", "leave one out"),
    ],
)
def test_bad_input_names_its_cause(exastep, args, cause):
    Path("site.toml").write_text("[within_host]\nbandwith_mb_s = 1\n")
    assert cause in exastep.refusal("bench", *args.split())


@pytest.mark.parametrize("name", ["bench-1.json", "acceptance-1.json"])
def test_a_frozen_record_opens_whole(exastep, name):
    path = Path(__file__).parent.parent / "samples" / name
    for stored, read in zip(json.loads(path.read_text())["runs"], exastep.record("import", path)["runs"], strict=True):
        assert read == stored | {"settings": stored["settings"] | {"file": str(path)}}


def test_two_outputs_may_not_share_a_name(exastep):
    flags = ("--library", "nccl", "--json", "same.json", "-J", "./same.json")
    assert "two outputs" in exastep.refusal("bench", "all_reduce", *flags)
