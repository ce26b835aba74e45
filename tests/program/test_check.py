"""profile --check, with a stand-in for compute-sanitizer that copies logs. The samples are real, of planted.cu."""

import os
from pathlib import Path

import pytest
from timelines import SAMPLES, profiled, rules

# Rank N gets the file logN.
STAND_IN = """#!/bin/sh
echo "$@" >arguments
while [ "${1#--}" != "$1" ]; do
  [ "$1" = --log-file ] && cp "log${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-0}}" "$2"
  shift 2
done
exec "$@"
"""

OLDER = """========= Uninitialized __global__ memory read of size 4 bytes
=========     at 0x70 in /src/my app/a.cu:31:sum(int *)
=========     by thread (0,0,0) in block (0,0,0)
=========
========= Barrier error detected. Divergent thread(s) in warp
=========     at 0x1a0 in reduce(float *)
=========
========= A fault of a later version
=========     at tile(int)+0x10 in b.cu:7
=========
========= ERROR SUMMARY: 6000 errors
========= ERROR SUMMARY: 1000 errors were not printed. Use --print-limit option to adjust the number of printed errors
"""


@pytest.fixture
def logs(exastep, monkeypatch):
    Path("compute-sanitizer").write_text(STAND_IN)
    Path("compute-sanitizer").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()), prepend=os.pathsep)

    def give(*names):
        for rank, name in enumerate(names):
            Path(f"log{rank}").write_text(name if "\n" in name else (SAMPLES / f"{name}.log").read_text())

    return give


def test_an_overrun_is_merged_by_line_across_ranks_and_precedes_what_follows_from_it(exastep, logs):
    logs("memcheck", "clean", "memcheck")
    record = profiled(exastep, "--check", "--out", "all.log", "--", "true", ranks=3, status=3)
    assert rules(record) == ["invalid-access", "failed-call", "failed-call"]
    overrun = record["findings"][0]
    assert (overrun["place"], overrun["ranks"], overrun["evidence"]["reports"]) == ("planted.cu:19", [0, 2], 2)
    assert "smooth" in overrun["evidence"]["function"] and "1 bytes after" in overrun["cause"]
    assert Path("all.log").read_text().count("COMPUTE-SANITIZER") == 3


def test_a_race_has_both_its_lines(exastep, logs):
    logs("racecheck")
    done = exastep.run("profile", "--check", "--tool", "racecheck", "--", "true", status=3)
    assert "1. race at planted.cu:27 and planted.cu:29: 3 reports" in done.stdout and "2." not in done.stdout
    assert "--tool racecheck" in Path("arguments").read_text()


def test_other_forms_of_report_are_placed_and_none_is_lost(exastep, logs):
    logs(OLDER)
    record = profiled(exastep, "--check", "--", "true", status=3)
    places = {finding["rule"]: finding["place"] for finding in record["findings"]}
    assert places == {"uninitialised-read": "/src/my app/a.cu:31", "barrier": "reduce(float *)", "error": "b.cu:7"}
    assert "stopped reporting" in record["warnings"][0]


def test_a_clean_program_passes(exastep, logs):
    logs("clean")
    assert "memcheck found no fault" in exastep.run("profile", "--check", "--", "true").stdout


@pytest.mark.parametrize(
    ("log", "program", "status", "message"),
    [
        ("no-cuda", "true", 1, "before first instrumented API call"),
        ("clean", "false", 1, "exited with status 1 with no fault found"),
        ("========= COMPUTE-SANITIZER\n", "true", 1, "ends without a summary"),
        ("clean", "./absent", 2, "cannot run it"),
    ],
)
def test_an_unchecked_program_does_not_pass(exastep, logs, log, program, status, message):
    logs(log)
    assert message in exastep.refusal("profile", "--check", "--", program, status=status)


def test_a_missing_sanitizer_gives_the_remedy(exastep, monkeypatch):
    monkeypatch.setenv("PATH", str(Path.cwd()))
    assert "install cuda-sanitizer-api" in exastep.refusal("profile", "--check", "--", "/bin/true", status=1)
