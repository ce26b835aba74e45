"""Runs the program as a user would, in a scratch folder."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

SKIPPED = 77

# NCCL lets ranks share a GPU only if it takes them for different machines.
OWN_HOSTS = ["sh", "-c", 'NCCL_HOSTID=rank$$ NCCL_SOCKET_IFNAME=lo exec "$@"', "sh"]
LEAVE_PID = ["sh", "-c", 'echo $$ >"pid${OMPI_COMM_WORLD_RANK:-$PMI_RANK}"; exec "$@"', "sh"]


def pytest_addoption(parser):
    parser.addoption("--program", default=os.path.abspath("build/bin/exastep"))
    parser.addoption("--launcher", default="mpiexec")
    parser.addoption("--backend", default="cpu")
    parser.addoption("--cmake", default="cmake")


def pytest_sessionstart(session):
    # A script's background jobs inherit an ignored SIGINT, with which the tests of Ctrl-C would never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    option = session.config.option
    command = [option.program, "jacobi", "--backend", option.backend, "-nx", "3", "-ny", "3", "-niter", "0"]
    trial = subprocess.run(command, capture_output=True, text=True, check=False)
    if "back end cannot run here" in trial.stderr:
        pytest.exit(trial.stderr, 1 if os.environ.get("EXASTEP_REQUIRE_GPU") else SKIPPED)


class Job:
    """A run that goes on while the test watches it."""

    def __init__(self, command):
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        if self.process.poll() is None:
            for path in Path().glob("pid*"):
                os.kill(int(path.read_text()), signal.SIGKILL)
            self.process.kill()
        self.process.__exit__(*failure)

    def pid_of(self, rank):
        return int(Path(f"pid{rank}").read_text())

    def read_until(self, text):
        assert any(text in line for line in self.process.stdout), self.process.stderr.read()

    def finish(self):
        errors = self.process.communicate(timeout=120)[1]
        return self.process.returncode, errors


class Exastep:
    def __init__(self, option, folder):
        self.program, self.launcher, self.backend, self.folder = option.program, option.launcher, option.backend, folder
        self.wrapper = []

    def needs_gpu(self):
        if self.backend != "cuda":
            pytest.skip("needs a GPU")

    def use_mocks(self, monkeypatch):
        """Stand-ins for NVIDIA's driver and NVML, which have one GPU that draws 200 W."""
        mocks = Path(self.program).parent.parent / "lib/mock"
        monkeypatch.setenv("LD_LIBRARY_PATH", f"{mocks}:{os.environ.get('LD_LIBRARY_PATH', '')}")

    def launch(self, ranks, own_hosts=False):
        return [self.launcher, "-n", str(ranks), *OWN_HOSTS * own_hosts] if ranks else []

    def command(self, *args, ranks=None, own_hosts=False):
        launcher = self.launch(ranks, own_hosts)
        backend = ["--backend", self.backend] if args and args[0] in ("solve", "effective", "jacobi") else []
        return [*launcher, *self.wrapper, self.program, *map(str, args[:1]), *backend, *map(str, args[1:])]

    def start(self, *args, ranks=None, own_hosts=False):
        return Job([*self.launch(ranks, own_hosts), *LEAVE_PID * bool(ranks), *self.command(*args)])

    def run(self, *args, ranks=None, status=0, own_hosts=False, **options):
        command = self.command(*args, ranks=ranks, own_hosts=own_hosts)
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False, **options)
        assert done.returncode == status, done.stderr
        return done

    def record(self, *args, **options):
        self.run(*args, "--json", "record.json", **options)
        return self.last_record()

    def last_record(self):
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
    monkeypatch.setenv("EXASTEP_FORBID_CLOCK_CHANGES", "1")
    return Exastep(request.config.option, tmp_path)
