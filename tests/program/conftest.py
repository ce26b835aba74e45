"""Runs the program as a user would, in a scratch folder."""

import json
import os
import subprocess

import pytest

SKIPPED = 77


def pytest_addoption(parser):
    parser.addoption("--program", default=os.path.abspath("build/bin/exastep"))
    parser.addoption("--launcher", default="mpiexec")
    parser.addoption("--backend", default="cpu")


def pytest_sessionstart(session):
    option = session.config.option
    command = [option.program, "jacobi", "--backend", option.backend, "-nx", "3", "-ny", "3", "-niter", "0"]
    trial = subprocess.run(command, capture_output=True, text=True, check=False)
    if "back end cannot run here" in trial.stderr:
        pytest.exit(trial.stderr, 1 if os.environ.get("EXASTEP_REQUIRE_GPU") else SKIPPED)


class Exastep:
    def __init__(self, option, folder):
        self.program, self.launcher, self.backend, self.folder = option.program, option.launcher, option.backend, folder

    def command(self, *args, ranks=None):
        launcher = [self.launcher, "-n", str(ranks)] if ranks else []
        backend = ["--backend", self.backend] if args and args[0] in ("solve", "jacobi") else []
        return [*launcher, self.program, *map(str, args[:1]), *backend, *map(str, args[1:])]

    def run(self, *args, ranks=None, status=0, **options):
        command = self.command(*args, ranks=ranks)
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False, **options)
        assert done.returncode == status, done.stderr
        return done

    def record(self, *args, **options):
        self.run(*args, "--json", "record.json", **options)
        return json.loads((self.folder / "record.json").read_text())

    def write(self, problem):
        (self.folder / "problem.toml").write_bytes(problem if isinstance(problem, bytes) else problem.encode())
        return "problem.toml"

    def solve(self, problem, *args, **options):
        return self.record("solve", self.write(problem), *args, **options)

    def refusal(self, *args, status=2, **options):
        """The program's one line of complaint. A launcher may add its own."""
        lines = self.run(*args, status=status, **options).stderr.splitlines()
        (message,) = [line for line in lines if line.startswith("exastep: ")] if options.get("ranks") else lines
        return message


@pytest.fixture
def exastep(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Exastep(request.config.option, tmp_path)
