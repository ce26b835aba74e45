"""report, on the records of tune, clocks and energy."""

import json
from pathlib import Path

import pytest
from browser import CHROMIUM, Page
from PIL import Image

SAMPLES = Path(__file__).parent.parent / "samples"
HOSTILE = "</script><img src=x onerror=alert(1)>"


@pytest.fixture
def records(exastep, monkeypatch):
    exastep.use_mocks(monkeypatch)
    figures = [(3, 1), (1, 3), (2, 2), (3, 3)]
    entries = {x: {"x": f"{HOSTILE}{x}", "time": time, "energy": energy} for x, (time, energy) in enumerate(figures)}
    Path("cache.json").write_text(json.dumps({"tune_params_keys": ["x"], "cache": entries}))
    exastep.run("tune", "--replay", "cache.json", "--objective", "pareto", "--metric", "a=1", "--json", "tune.json")
    exastep.run("energy", "--json", "energy.json", "--", "sleep", 0.4)
    exastep.run("clocks", "--fit", SAMPLES / "clocks-1.json", "--json", "clocks.json", "--out", "fit.png")
    return ["tune.json", "clocks.json", "energy.json"]


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_page_has_the_front_the_progress_and_the_clock_curve(exastep, records):
    exastep.run("report", *records, "--out", "page.html")
    with Page("page.html") as page:
        front, progress, power, _ = page.value("report.charts.map((c) => c.series.map((s) => s.points))")
        assert [(point["x"], point["y"]) for point in front[1]] == [(1, 3), (2, 2), (3, 1)]
        assert [point["y"] for point in progress[1]] == [3, 3, 1, 1] and power[3][0]["x"] == pytest.approx(1100, abs=5)
        text = page.value("document.body.innerText")
        assert HOSTILE in text and "Mock GPU" in text and page.value("document.images.length") == 0
        assert not page.seen("Runtime.exceptionThrown")


def test_a_crate_keeps_these_records_whole(exastep, records):
    exastep.run("report", *records, "--crate", "crate", "--author", "A. Author", "--license", "CC0-1.0")
    assert Image.open("fit.png").width > 1000
    for name in records:
        (kept,) = Path("crate").rglob(f"*-{name}")
        assert json.loads(kept.read_text()) == json.loads(Path(name).read_text())
