#!/usr/bin/env python3
"""Measures the figures in docs/performance.md on dense random data, and prints them as Markdown tables.

It needs NumPy, the `tests` preset built, and 10 GB in the temporary folder (2 GB for the cpu back end).
"""

import argparse
import json
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from timing import medians

BIN = Path(__file__).resolve().parent.parent / "build/bin"
SIZE = 16384
MIXED_SIDES = "x_min = { value = 1 }\nx_max = { flux = 0.1 }\ny_min = { transfer = 0.1, ambient = 0 }\n"


class Solve(NamedTuple):
    """Jacobi sweeps with a held, a heated, a cooled and an insulated side."""

    points: tuple[int, ...]
    precision: str = "f32"
    fields: tuple[str, ...] = ()
    unequal: bool = False

    def __str__(self) -> str:
        notes = [f"{name} field" for name in self.fields] + ["unequal spacing"] * self.unequal
        return ", ".join([f"{self.points[0]}{'²³'[len(self.points) - 2]}", self.precision, *notes])

    def bytes_per_node(self) -> int:
        """Of storage, and of traffic if a pass does one sweep."""
        return (2 + len(self.fields)) * (4 if self.precision == "f32" else 8)


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder
        self.on_gpu = options.backend == "cuda"

    def command(self, *args: object) -> list[str]:
        record = self.folder / "record.json"
        return [*map(str, (self.options.program, *args, "--backend", self.options.backend, "--json", record))]

    def rate(self, *args: object, status: int = 0) -> float:
        """In G updates/s."""
        done = subprocess.run(self.command(*args), capture_output=True, text=True, check=False)
        if done.returncode != status:
            raise SystemExit(done.stderr)
        return float(json.loads((self.folder / "record.json").read_text())["cell_updates_per_second"]) / 1e9

    def baseline(self, size: int, sweeps: int) -> float:
        """NVIDIA's sample on a GPU, or NaN if it was not given; the plain loop on a CPU."""
        if not self.on_gpu:
            return float(output_of(self.options.program.with_name("plain_jacobi"), size, 50).split()[0]) / 1e9
        if not self.options.nvidia:
            return float("nan")
        line = output_of(self.options.nvidia, "-csv", "-nx", size, "-ny", size, "-niter", sweeps)
        return (size - 2) ** 2 * sweeps / float(line.split(",")[-1]) / 1e9

    def jacobi(self, size: int, sweeps: int, *flags: object) -> tuple[float, float]:
        args = ("jacobi", "--initial", "random", "-nx", size, "-ny", size, "-niter", sweeps, *flags)
        ours, theirs = medians(self.options.repeats, lambda: self.rate(*args), lambda: self.baseline(size, sweeps))
        beside = "| |" if "f64" in flags else f"{theirs:.3g} | {ours / theirs:.1f} |"
        print(f"| {size}², {sweeps} sweeps {' '.join(map(str, flags))} | {ours:.4g} | {beside}", flush=True)
        return ours, theirs

    def problem(self, case: Solve, sweeps: int) -> Path:
        noise = self.folder / f"{'x'.join(map(str, case.points))}.npy"
        if not noise.exists():
            np.save(noise, np.random.default_rng(1).random(case.points[::-1], np.float32) + np.float32(0.5))
        size = [(points - 1) * (1 + axis * case.unequal) for axis, points in enumerate(case.points)]
        fields = "".join(f'{name} = {{ file = "{noise.name}" }}\n' for name in ("initial", *case.fields))
        path = self.folder / "problem.toml"
        path.write_text(
            f"[grid]\npoints = {list(case.points)}\nsize = {size}\n[equation]\n{fields}[boundary]\n{MIXED_SIDES}"
            f'[solver]\nmethod = "jacobi"\nprecision = "{case.precision}"\nmax_iterations = {sweeps}\n'
        )
        return path

    def solve(self, case: Solve, sweeps: int) -> float:
        """The limit ends the run before it converges, so it exits 3."""
        problem = self.problem(case, sweeps)
        return medians(self.options.repeats, lambda: self.rate("solve", problem, status=3))[0]

    def bytes_in_use(self, process: int) -> int:
        if self.on_gpu:
            used = output_of("nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits")
            return int(used.split()[0]) << 20
        peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process}/status").read_text())
        return int(peak[1]) << 10 if peak else 0

    def peak_bytes(self, case: Solve) -> int:
        return self.peak_of(self.command("solve", self.problem(case, 100)))

    def peak_of(self, command: list[str]) -> int:
        """Polled, since a child's own account of its peak starts from this process's."""
        peak = 0
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, self.bytes_in_use(process.pid))
                time.sleep(0.002)
        return peak

    def chosen(self, cases: list[Solve]) -> list[Solve]:
        return [case for case in cases if re.search(self.options.only, str(case))]


def output_of(*command: object) -> str:
    return subprocess.check_output([*map(str, command)], text=True)


def measure(bench: Bench) -> None:
    sweeps = 1000 if bench.on_gpu else 200
    print("| `jacobi` | G updates/s | baseline | times |\n|---|---|---|---|")
    first, plain = bench.jacobi(SIZE, sweeps)
    bench.jacobi(SIZE, sweeps, "-nccheck", 100)
    bench.jacobi(SIZE, sweeps, "--precision", "f64")
    if bench.on_gpu:
        bench.jacobi(1024, 10000)

    # The plain loop reads and writes 8 bytes for each update, as a copy does.
    bandwidth = bench.options.copy_gb_s or (float("nan") if bench.on_gpu else 8 * plain)
    plane, cube = ((SIZE,) * 2, (512,) * 3) if bench.on_gpu else ((8192,) * 2, (384,) * 3)
    cases = [Solve(plane), Solve(plane, unequal=True), Solve(plane, fields=("source",))]
    cases += [Solve(plane, fields=("source",), unequal=True)]
    for precision in ("f32", "f64"):
        cases += [Solve(plane, precision, ("conductivity",)), Solve(cube, precision, ("conductivity",))]
        cases += [] if bench.on_gpu else [Solve(cube, precision)]
    print(f"\n| `solve` | G updates/s | of the first row | of the bound at {bandwidth:.0f} GB/s |\n|---|---|---|---|")
    for case in bench.chosen(cases):
        rate = bench.solve(case, sweeps)
        print(
            f"| {case} | {rate:.4g} | {rate / first:.0%} | {rate * case.bytes_per_node() / bandwidth:.0%} |", flush=True
        )

    print("\n| memory | GB above a small run | of the arrays |\n|---|---|---|")
    for case in (Solve(plane), Solve(cube, fields=("source",))):
        added = bench.peak_bytes(case) - bench.peak_bytes(case._replace(points=(64,) * len(case.points)))
        print(f"| {case} | {added / 1e9:.3g} | {added / (np.prod(case.points) * case.bytes_per_node()):.0%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend", choices=["cpu", "cuda"])
    parser.add_argument("--program", type=Path, default=BIN / "exastep")
    parser.add_argument("--nvidia", type=Path, help="single_gpu/jacobi of multi-gpu-programming-models, to time too")
    parser.add_argument("--copy-gb-s", type=float, help="the measured copy bandwidth, bytes read plus bytes written")
    parser.add_argument("--only", default="", metavar="REGEX", help="the rows of the `solve` table to measure")
    parser.add_argument("--repeats", type=int, default=3)
    with tempfile.TemporaryDirectory() as folder:
        measure(Bench(parser.parse_args(), Path(folder)))


if __name__ == "__main__":
    main()
