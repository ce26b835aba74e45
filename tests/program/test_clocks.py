"""`exastep clocks`. EXASTEP_FORBID_CLOCK_CHANGES is set, and the mock NVML has no function that sets anything."""

import json
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parent.parent / "samples"


@pytest.fixture(autouse=True)
def mocks(exastep, monkeypatch, tmp_path):
    exastep.use_mocks(monkeypatch)
    monkeypatch.setenv("EXASTEP_CACHE_DIR", str(tmp_path / "cache"))


def watts_at(mhz):
    return 30 + 0.05 * mhz * (1 + 0.001 * max(mhz - 1100, 0)) ** 2


def write_cache(name, clocks, device="Card", block=256):
    """The card cannot pass 1740 MHz."""
    entries = {}
    for asked in clocks:
        mhz = min(asked, 1740)
        figures = {"core_freq": mhz, "nvml_power": watts_at(mhz), "time": 1e5 / mhz}
        entries[f"{asked}"] = {"block": block or asked, "nvml_gr_clock": asked, **figures}
    head = {"device_name": device, "tune_params_keys": ["block", "nvml_gr_clock"]}
    Path(name).write_text(json.dumps({**head, "cache": entries}))
    return name


def test_fits_the_observed_clocks(exastep):
    record = exastep.record("clocks", "--fit", write_cache("sweep.json", range(2100, 200, -100)))
    assert record["ridge_mhz"] == pytest.approx(1100, abs=3) and record["range_mhz"] == pytest.approx(
        [990, 1210], abs=4
    )
    assert (
        record["least_energy"]["clock_mhz"] == 1100 and record["model"]["rms_error_w"] < 0.2 and not record["warnings"]
    )
    assert (record["points"][-1]["clock_mhz"], max(point["asked_mhz"] for point in record["points"])) == (1740, 2100)


def test_merges_runs_of_one_clock_each_with_its_own_records(exastep):
    exastep.run("clocks", "--fit", write_cache("low.json", range(300, 1400, 200)), "--json", "low-fit.json")
    singles = [write_cache(f"{mhz}.json", [mhz]) for mhz in (1700, 1500)]
    record = exastep.record("clocks", "--fit", *singles, "low-fit.json")
    assert len(record["points"]) == 8 and record["ridge_mhz"] == pytest.approx(1100, abs=5)


def test_reads_the_frozen_record(exastep):
    assert exastep.record("clocks", "--fit", SAMPLES / "clocks-1.json")["ridge_mhz"] == pytest.approx(1100, abs=5)


def test_refuses_what_cannot_be_fitted(exastep):
    sweep = write_cache("sweep.json", range(300, 1800, 200))
    for files, cause in [
        ([write_cache("high.json", range(1700, 2400, 100))], "only 2 distinct clocks"),
        ([sweep, write_cache("other.json", [900], device="Other")], "one kind of GPU"),
        ([write_cache("mixed.json", range(300, 1800, 200), block=None)], "8 variants"),
        ([SAMPLES / "solve-1.json"], "holds no sweep"),
        ([sweep, "--json", sweep], "would replace the input"),
        ([sweep, "--sweep"], "give one of"),
    ]:
        assert cause in exastep.refusal("clocks", "--fit", *files)


def test_no_flag_lifts_the_ban_on_changes(exastep):
    Path("spec.toml").write_text("[parameters]\nnvml_gr_clock = [900, 1200]\n")
    Path("plain.toml").write_text("[parameters]\nx = 1\n")
    for command in ("clocks", "--sweep"), ("tune", "spec.toml"), ("tune", "plain.toml", "--power-range", "sweep.json"):
        assert "--allow-clock-changes" in exastep.refusal(*command)
        assert "EXASTEP_FORBID_CLOCK_CHANGES" in exastep.refusal(*command, "--allow-clock-changes")
    assert exastep.record("tune", "spec.toml", "--count")["valid_configurations"] == 2


def test_restore_says_when_there_is_nothing_to_do(exastep):
    assert "nothing to restore" in exastep.run("clocks", "--restore").stdout
