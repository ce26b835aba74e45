"""Follows docs/course.md: each step's commands, its check, and its answer."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/course.md").read_text()
STEPS = re.findall(r"^## (\d)\. ([^\n]*)\n.*?```sh\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE)
ANSWERS = re.search(r"## Answers\s*```sh\n(.*?)```", PAGE, re.DOTALL)[1].splitlines()


def shell(exastep, commands):
    """The page's two ranks may have to share a GPU."""
    commands = commands.replace("mpirun -np 2", shlex.join(exastep.launch(2, own_hosts=True)))
    return subprocess.run(["sh", "-ec", commands], capture_output=True, text=True, timeout=300, check=False)


def test_every_step_has_an_answer():
    assert [number for number, *_ in STEPS] == list("12345678") and len(ANSWERS) == len(STEPS)


@pytest.mark.parametrize(("number", "title", "commands"), STEPS, ids=[number for number, *_ in STEPS])
def test_the_check_takes_the_answer_and_not_the_step_itself(exastep, monkeypatch, number, title, commands):
    if "(GPU" in title:
        exastep.needs_gpu()
    monkeypatch.setenv("PATH", f"{Path(exastep.program).parent}:{ROOT / 'examples/course'}", prepend=":")
    done = shell(exastep, commands)
    if "this build has no" in done.stderr:
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stderr
    assert f"{number}-mine.json is missing" in shell(exastep, f"check {number}").stderr
    shutil.copy(f"{number}.json", f"{number}-mine.json")
    wrong = shell(exastep, f"check {number}")
    assert wrong.returncode == 1 and wrong.stderr.startswith("Not yet")
    right = shell(exastep, f"{ANSWERS[int(number) - 1]}\ncheck {number}")
    assert right.returncode == 0 and "\nRight." in right.stdout, right.stderr
