#!/usr/bin/env python3
"""Meters exastep's Jacobi sweeps and NVIDIA's single-GPU sample alike, and prints the table of docs/energy.md."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

SIZE = 16384
UPDATES = (SIZE - 2) ** 2


def gpu_joules(program: Path, command: list[object], sweeps: int, record: Path) -> tuple[float, float]:
    """Of the whole process, with their uncertainty."""
    words = [program, "energy", "--json", record, "--", *command, "-nx", SIZE, "-ny", SIZE, "-niter", sweeps, "-csv"]
    subprocess.run([*map(str, words)], check=True, capture_output=True)
    gpus = [meter for meter in json.loads(record.read_text())["meters"] if meter["joules_source"] == "nvml"]
    busiest = max(gpus, key=lambda meter: meter["joules"])
    return busiest["joules"], busiest["joules_uncertainty"]


def picojoules(program: Path, command: list[object], sweeps: int, record: Path) -> tuple[float, float]:
    """For each update. A long run less a short one leaves out the start; a first run fills the caches."""
    short = sweeps // 10
    _, few, many = (gpu_joules(program, command, count, record) for count in (short, short, short + sweeps))
    scale = 1e12 / (sweeps * UPDATES)
    return (many[0] - few[0]) * scale, (many[1] + few[1]) * scale


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path("build/bin/exastep"))
    parser.add_argument("--nvidia", type=Path, required=True, help="the sample's single_gpu/jacobi")
    options = parser.parse_args()
    ours: list[object] = [options.program, "jacobi", "--backend", "cuda"]
    print("| program | pJ an update | of NVIDIA's |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        theirs = 0.0
        for name, command, sweeps in [
            ("NVIDIA's sample", [options.nvidia], 2400),
            ("`exastep jacobi`", ours, 38400),
            ("`exastep jacobi --initial random`", [*ours, "--initial", "random"], 38400),
        ]:
            energy, doubt = picojoules(options.program, command, sweeps, Path(folder) / "energy.json")
            theirs = theirs or energy
            print(f"| {name} | {energy:.0f} ± {doubt:.0f} | 1 / {theirs / energy:.1f} |", flush=True)


if __name__ == "__main__":
    main()
