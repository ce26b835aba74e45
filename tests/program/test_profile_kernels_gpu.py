"""The reduction lesson on a GPU, and the rules on what the real ncu measures."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from ncu_findings import PLANTED, by_name, rules
from records import SAMPLES
from test_output import assert_holds


def test_every_step_sums_an_odd_length(exastep):
    length = 2**25 + 4099
    record = exastep.record("profile", "--lesson", "reduce", "--length", length, "--once")
    steps = record["lesson"]["steps"]
    assert len(steps) == 16 and all(step["verified"] for step in steps[:12])
    assert all(step["verified"] or "needs" in step["obstacle"] for step in steps)
    assert_holds(record, json.loads((SAMPLES / "profile-lesson-1.json").read_text()))


def test_ncu_finds_planted_faults(exastep):
    if not shutil.which("ncu"):
        pytest.skip("needs ncu")
    names = ["strided_loads", "spilling", "few_blocks", "one_bank", "one_lane_in_eight", "four_bins"]
    program = Path(exastep.program).with_name("profile_faults")
    command = exastep.command("profile", "--kernels", "--kernel-name", "|".join(names), "--json", "record.json")
    done = subprocess.run([*command, "--", program], capture_output=True, text=True, timeout=300, check=False)
    if "ERR_NVGPUCTRPERM" in done.stderr:
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stderr
    kernels = by_name(exastep.last_record()["kernels"])
    assert {name: rules(kernel)[0] for name, kernel in kernels.items()} == {name: PLANTED[name] for name in names}
    assert all(kernel["unjudged"] == [] for kernel in kernels.values())
