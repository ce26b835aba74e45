"""report, on what profile says of whole programs."""

import json
from pathlib import Path

import pytest
from browser import CHROMIUM, Page
from timelines import Program, imported

HOSTILE = "</script><img src=x onerror=alert(1)>"


def record_of(exastep, ranks):
    step = lambda p: (p.launch(500), p.work(1500, HOSTILE))  # noqa: E731
    return imported(exastep, *[Program(rank, ranks).loop(step, 8).save(f"{rank}.json") for rank in range(ranks)])


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_page_has_the_findings_and_the_timeline(exastep):
    record_of(exastep, 2)
    exastep.run("report", "record.json", "--out", "page.html")
    with Page("page.html") as page:
        text = page.value("document.body.innerText")
        assert "gpu-idle" in text and HOSTILE in text and page.value("document.images.length") == 0
        assert page.value("report.charts[0].rows") == ["rank 1 compute", "rank 0 compute"]
        assert page.value("Object.keys(Chart.instances).length") == 2 and not page.seen("Runtime.exceptionThrown")


def test_the_timeline_is_bounded_and_true(exastep):
    overview = record_of(exastep, 70)["timeline"]["overview"]
    assert len(overview["rows"]) <= 64
    for row in overview["rows"]:
        assert sum(row["busy_percent"]) / 100 * overview["step_ns"] == pytest.approx(8 * 500e3, rel=0.02)


def test_a_damaged_timeline_is_drawn_as_far_as_it_goes(exastep):
    record = record_of(exastep, 2)
    record["timeline"]["overview"]["rows"][1] = {"name": 5, "busy_percent": ["a", 1e300, None]}
    record["timeline"] |= {"detail": {"step_ns": 1e308, "rows": [[]]}, "busiest": -1, "gpus": [3]}
    Path("record.json").write_text(json.dumps(record | {"findings": [None, {}], "kernels": "none"}))
    exastep.run("report", "record.json", "--out", "figure.svg")
    assert "the whole run" in Path("figure.svg").read_text()


def test_a_crate_keeps_all_that_is_shown(exastep):
    record = record_of(exastep, 2)
    credit = ["--author", "A. Person", "--license", "CC-BY-4.0", "--description", "A trace"]
    exastep.run("report", "record.json", "--crate", "crate", *credit)
    (kept,) = [each for path in Path("crate").rglob("*.json") if "timeline" in (each := json.loads(path.read_text()))]
    assert all(kept[key] == record[key] for key in ("findings", "kernels", "calls", "ranges", "timeline"))
