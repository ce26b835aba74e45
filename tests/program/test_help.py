"""--help and shell completion."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest


def offered(exastep, *words):
    return exastep.run("--complete", *words).stdout.split()


def test_every_help_has_an_example_of_its_own_flags(exastep):
    pages = [
        [],
        *([name] for name in offered(exastep, "")),
        *(["bench", name] for name in ("bw", "allreduce", "halo")),
    ]
    assert len(pages) > 15
    for page in pages:
        text = subprocess.run([exastep.program, *page, "--help"], capture_output=True, text=True, check=True).stdout
        example = re.search(r"Examples?:\s.*?(exastep .*)", text, re.DOTALL)
        assert example and all(word in example[1] for word in page), page
        for word in shlex.split(example[1].splitlines()[0].split(" -- ")[0]):
            assert not word.startswith("-") or text.count(word) > 1 or page == ["bench"], (page, word)


def test_commands_flags_and_choices_are_offered(exastep):
    assert offered(exastep, "p") == ["plan", "profile"]
    assert offered(exastep, "solve", "a.toml", "--prec") == ["--precision"]
    assert offered(exastep, "jacobi", "--transport", "nv") == ["nvshmem", "nvshmem-device"]
    assert offered(exastep, "effective", "a.tif", "--axis", "") == ["x", "y", "z"]
    assert "get_bw" in offered(exastep, "bench", "get")
    for words in (["solve", "pl"], ["energy", "--", "./app", "--"], ["nothing", "--"], ["bench", "nothing", "-"]):
        assert offered(exastep, *words) == []
    assert "bash, zsh or fish" in exastep.refusal("completion", "csh")


@pytest.mark.parametrize(
    ("shell", "asking"),
    [
        ("bash", 'source ./script; COMP_WORDS=(exastep plan --sl); COMP_CWORD=2; _exastep exastep; echo "$COMPREPLY"'),
        (
            "zsh",
            "compdef() {}; compadd() { echo $found }; source ./script; words=(exastep plan --sl); CURRENT=3; _exastep",
        ),
        ("fish", "source script; complete -C 'exastep plan --sl'"),
    ],
)
def test_each_shells_script_completes(exastep, monkeypatch, shell, asking):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    monkeypatch.setenv("PATH", str(Path(exastep.program).parent), prepend=":")
    Path("script").write_text(exastep.run("completion", shell).stdout)
    assert subprocess.run([shell, "-c", asking], capture_output=True, text=True, check=True).stdout == "--slurm\n"
