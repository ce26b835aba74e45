#!/usr/bin/env python3
"""Times whole calls beside other solvers, and prints the rows of docs/performance.md's table.

A time is that of a later call in one Python process, from arrays in the host's memory to the answer, at the default
accuracy. Each solver has a process of its own. Those that --python lacks are left out: TauFactor, JAX, SciPy, and hypre
(libHYPRE.so and mpi4py). The electrode is read with Pillow.
"""

import argparse
import ctypes
import json
import math
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from speed import BIN
from timing import later_calls, read_stack, rival

PORES = {0: 1.0, 85: 0.0, 170: 0.0}
THREE_PHASES = {0: 1e-4, 85: 1e-2, 170: 1.0}
HELD = {f"{axis}_{end}": {"value": 0} for axis in "xyz" for end in ("min", "max")}
LASER_POINTS = 257


class Timed(NamedTuple):
    seconds: float
    answer: float | None
    """What another solver must find too."""
    remark: str
    updates: int = 0


class Peer(NamedTuple):
    name: str
    arguments: tuple[object, ...]
    tolerance: float
    """Of its answer."""


class Row(NamedTuple):
    name: str
    measure: Callable[..., Timed]
    arguments: tuple[Any, ...]
    peer: Peer | None = None


def peak_gpu_bytes(call: Callable[[], object]) -> int:
    """What the call adds to the first GPU's memory in use. NVML is only read."""
    nvml, device = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.c_void_p()
    if nvml.nvmlInit_v2() or nvml.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(device)):
        raise SystemExit("NVML found no GPU")

    def used() -> int:
        total_free_used = (ctypes.c_ulonglong * 3)()
        if nvml.nvmlDeviceGetMemoryInfo(device, total_free_used):
            raise SystemExit("NVML does not tell the GPU's memory")
        return int(total_free_used[2])

    before = peak = used()
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(call)
        while not running.done():
            peak = max(peak, used())
            time.sleep(0.001)
        running.result()
    return peak - before


class Calls:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.on_gpu = options.backend == "cuda"

    def package(self) -> Any:
        """That of the program's build, if it has one."""
        sys.path.insert(0, str(self.options.program.resolve().parent.parent / "python"))
        return import_module("exastep")

    def scan(self, labels: dict[int, float], side: int | None = None) -> Timed:
        """With `side`, the image is mirrored to that size, and the GPU's memory is watched."""
        effective, image = self.package().effective, read_stack(self.options.electrode)

        def call() -> Any:
            return effective(image, labels, axis="z", backend=self.options.backend).axes["z"]

        memory = ""
        if side:
            call()  # The context and the kernels do not grow with the image.
            image = np.pad(image, [(0, side - count) for count in image.shape], "symmetric")
            memory = f", {peak_gpu_bytes(call) / image.size:.1f} bytes a voxel"
        seconds, found = later_calls(call, 1 if side else self.options.repeats)
        return Timed(seconds, found["effective_conductivity"], f"{found['iterations']} iterations{memory}")

    def command(self, *arguments: object) -> tuple[float, Any]:
        with tempfile.TemporaryDirectory() as folder:
            record = Path(folder, "record.json")
            line = [*map(str, (self.options.program, *arguments, "--backend", self.options.backend, "--json", record))]
            seconds, _ = later_calls(lambda: subprocess.check_output(line), self.options.repeats)
            return seconds, json.loads(record.read_text())

    def scan_command(self) -> Timed:
        seconds, record = self.command("effective", self.options.electrode, "--labels", str(PORES), "--axis", "z")
        return Timed(seconds, record["axes"]["z"]["effective_conductivity"], f"{record['iterations']} iterations")

    def jacobi(self, side: int) -> Timed:
        """The benchmark's own clock leaves out its start, as NVIDIA's does."""
        _, record = self.command("jacobi", "--initial", "random", "-nx", side, "-ny", side, "-niter", 1000)
        return Timed(record["seconds"], None, "its own time", (side - 2) ** 2 * 1000)

    def solve(self, problem: dict[str, Any], repeats: int, **options: Any) -> Timed:
        solve = self.package().solve
        seconds, solution = later_calls(lambda: solve(problem, backend=self.options.backend, **options), repeats)
        record = solution.record
        updates = math.prod(record["points"]) * record["iterations"] if "time" in problem else 0
        return Timed(
            seconds, record["max"], f"{record['method']}, whose solver takes {record['seconds']:.3g} s", updates
        )

    def poisson(self, count: int, has_array: bool) -> Timed:
        source = np.random.default_rng(1).random((count + 2,) * 3) if has_array else 1
        problem = {"grid": {"points": [count + 2] * 3}, "equation": {"source": source}, "boundary": HELD}
        return self.solve(problem, self.options.repeats, on_gpu=self.on_gpu)

    def laser(self, count: int, steps: int) -> Timed:
        equation = {
            "conductivity": f"z < {count // 2} ? 1 : 0.3",
            "source": f"exp(-((x - 30 - t)^2 + (y - {count // 2})^2 + (z - {count - 1})^2) / 50)",
        }
        span = {"end": steps / 10, "step": 0.1, "scheme": "explicit"}
        return self.solve({"grid": {"points": [count] * 3}, "equation": equation, "time": span}, self.options.repeats)

    def heat(self, count: int, steps: int) -> Timed:
        """The same noise is the conductivity and the start. It repeats, since drawing it all takes seconds."""
        noise = np.tile(np.random.default_rng(1).random((count // 8, count, count), np.float32) + 0.5, (8, 1, 1))
        problem = {
            "grid": {"points": [count] * 3},
            "equation": {"conductivity": noise, "initial": noise},
            "boundary": HELD,
            "time": {"end": steps / 10, "step": 0.1, "scheme": "explicit"},
        }
        return self.solve(problem, 1, precision="f32")

    def rows(self) -> list[Row]:
        def taufactor(labels: dict[int, float], repeats: int) -> Peer:
            given = (f"{label}={value}" for label, value in labels.items())
            return Peer("TauFactor", ("taufactor", self.options.electrode, self.options.backend, repeats, *given), 0.03)

        def hypre(count: int) -> Peer:
            return Peer("hypre", ("hypre", self.options.backend, count, count, count), 2e-6)

        repeats = self.options.repeats
        if not self.on_gpu:
            scipy = Peer("SciPy's dstn, 2 workers", ("dstn", 255, 2, repeats), 1e-6)
            return [
                Row("Poisson, 255³, source array", self.poisson, (255, True), scipy),
                Row("Poisson, 255³", self.poisson, (255, False), hypre(255)),
                Row("electrode, whole command", self.scan_command, (), taufactor(PORES, 0)),
            ]
        jax = Peer("JAX", ("jax_laser", LASER_POINTS, 2000, 1), 1e-9)
        return [
            Row("electrode, 256³, one axis", self.scan, (PORES,), taufactor(PORES, 1)),
            Row("electrode, mirrored to 1024³", self.scan, (PORES, 1024)),
            Row("electrode, three phases", self.scan, (THREE_PHASES,), taufactor(THREE_PHASES, 1)),
            *(Row(f"Poisson, {count}³", self.poisson, (count, False), hypre(count)) for count in (255, 511)),
            *(Row(f"Poisson, {count}³, source array", self.poisson, (count, True)) for count in (255, 511)),
            Row("moving laser, 257³", self.laser, (LASER_POINTS, 2000), jax),
            Row("heat with a conductivity field, 1024³, f32, 1,000 steps", self.heat, (1024, 1000)),
            Row("Jacobi benchmark, 16384², f32", self.jacobi, (16384,)),
        ]

    def beside(self, row: Row, peer: Peer, ours: Timed) -> str:
        launcher = shlex.split(self.options.launcher) if peer.name == "hypre" and not self.on_gpu else []
        started = time.perf_counter()
        theirs = rival([*launcher, self.options.python], *peer.arguments)
        if theirs is None:
            return f"{peer.name} is not installed |"
        # A whole command stands beside a whole script, with its imports and its reading.
        seconds = time.perf_counter() - started if row.measure == self.scan_command else theirs["seconds"]
        difference = abs(theirs["answer"] / ours.answer - 1)
        verdict = "differs by" if difference <= peer.tolerance else "**disagrees** by"
        name = ", ".join([peer.name, *filter(None, [theirs.get("settings")])])
        remark = f"its answer {verdict} {difference:.0e}"
        return f"{name}: {figures(seconds, ours.updates)}; {remark} | {seconds / ours.seconds:.1f}"

    def line(self, row: Row) -> str:
        # The package keeps a GPU's memory between calls, and neither the next row nor a peer may find it taken.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            ours = process.submit(row.measure, *row.arguments).result()
        beside = self.beside(row, row.peer, ours) if row.peer and not self.options.alone else "|"
        return f"{figures(ours.seconds, ours.updates)} | {ours.remark} | {beside}"


def figures(seconds: float, updates: int) -> str:
    return f"{seconds:.3g} s" + (f", {updates / seconds / 1e9:.4g} G updates/s" if updates else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend", choices=["cpu", "cuda"])
    parser.add_argument("--electrode", type=Path, help="TauFactor's example electrode.tiff, for the rows that need it")
    parser.add_argument("--only", default="", metavar="REGEX", help="the rows to measure")
    parser.add_argument("--alone", action="store_true", help="leave the other solvers out")
    parser.add_argument("--repeats", type=int, default=3, help="later calls, of which the median counts")
    parser.add_argument("--program", type=Path, default=BIN / "exastep")
    parser.add_argument("--python", default=sys.executable, help="the interpreter that runs the other solvers")
    parser.add_argument("--launcher", default="mpirun -np 2", help="for hypre on a CPU: one rank a core")
    options = parser.parse_args()
    calls, failed = Calls(options), False
    print("| case | exastep | of which | beside | times |\n|---|---|---|---|---|")
    for row in calls.rows():
        if not re.search(options.only, row.name) or (row.name.startswith("electrode") and not options.electrode):
            continue
        try:
            print(f"| {row.name} | {calls.line(row)} |", flush=True)
        except Exception as failure:  # The other rows are still worth their time.
            print(f"{row.name}: {failure!r}", file=sys.stderr)
            failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main()
