#!/usr/bin/env python3
"""Measures fused sweeps, users' stencils and half fields, and prints docs/performance.md's rows.

Devito is timed too, if --python has it.
"""

import argparse
import itertools
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from speed import BIN, MIXED_SIDES, Bench
from timing import rival


def held_sides(dims: int) -> str:
    return "".join(f"{axis}_{end} = {{ value = 0 }}\n" for axis in "xyz"[:dims] for end in ("min", "max"))


def stencil(dims: int, radius: int, star: bool, steps: int) -> str:
    offsets = itertools.product(range(-radius, radius + 1), repeat=dims)
    kept = [offset for offset in offsets if not star or np.count_nonzero(offset) <= 1]
    weights = np.random.default_rng(1).dirichlet([9] * len(kept))
    taps = ",\n".join(str([*offset, float(weight)]) for offset, weight in zip(kept, weights, strict=True))
    return f"{held_sides(dims)}[stencil]\nsteps = {steps}\ntaps = [{taps}]\n"


def name_of(shape: tuple[int, ...]) -> str:
    return f"{shape[0]}{'²³'[len(shape) - 2]}"


class Stencils(Bench):
    def write(self, text: str) -> Path:
        (self.folder / "problem.toml").write_text(text)
        return self.folder / "problem.toml"

    def run_once(self, problem: Path, *flags: object) -> Any:
        """Rounding may end a half field with status 3. Its speed is measured all the same."""
        done = subprocess.run(self.command("solve", problem, *flags), capture_output=True, text=True, check=False)
        if done.returncode != 0 and not (done.returncode == 3 and {"f16", "bf16"} & set(flags)):
            raise SystemExit(done.stderr)
        return json.loads((self.folder / "record.json").read_text())

    def record(self, problem: Path, *flags: object) -> Any:
        """Of the run whose time is the median."""
        records = [self.run_once(problem, *flags) for _ in range(self.options.repeats)]
        return sorted(records, key=lambda record: record["seconds"])[len(records) // 2]

    def on_noise(self, shape: tuple[int, ...], rest: str) -> Path:
        noise = self.folder / f"{name_of(shape)}.npy"
        if not noise.exists():
            np.save(noise, np.random.default_rng(1).integers(1, 256, shape, np.uint8))
        return self.write(
            f'[grid]\npoints = {list(shape)}\n[equation]\ninitial.file = "{noise.name}"\n[boundary]\n{rest}'
        )

    def sweeps(self, shape: tuple[int, ...], rest: str, devito_steps: int = 0) -> str:
        rate = self.record(self.on_noise(shape, rest), "--precision", "f32")["cell_updates_per_second"] / 1e9
        theirs = rival([self.options.python], "devito", devito_steps, *shape) if devito_steps else None
        if not theirs:
            return f"{rate:.4g} G updates/s | |"
        return f"{rate:.4g} G updates/s | Devito: {theirs['rate']:.3g} | {rate / theirs['rate']:.1f}"

    def storage(self, shape: tuple[int, ...], precision: str, steps: int) -> str:
        """The error is that of 100 steps on a small grid, and the rest is from a long run on a large one."""

        def heat(counts: tuple[int, ...], steps: int) -> Path:
            return self.on_noise(counts, f"{held_sides(len(shape))}[time]\nstep = 0.125\nend = {steps / 8}\n")

        fields = []
        for kind in ("f64", precision):
            small = heat((512, 512), 100)
            self.run_once(small, "--precision", kind, "--out", self.folder / "u.npy")
            fields.append(np.load(self.folder / "u.npy"))
        ours = self.record(heat(shape, steps), "--precision", precision)
        updates = ours["cell_updates_per_second"] * ours["seconds"]
        energy = f"{ours['joules'] / updates * 1e12:.0f} pJ" if ours["joules"] else "energy not measured"
        error = np.abs(fields[1] - fields[0]).max() / fields[0].max()
        return f"{ours['cell_updates_per_second'] / 1e9:.4g} G updates/s, {energy}, error {error:.1e} | |"


def measure(bench: Stencils) -> None:
    def row(name: str, method: Any, *arguments: object) -> None:
        if re.search(bench.options.only, name):
            print(f"| {name} | {method(*arguments)} |", flush=True)

    print("| case | exastep | beside | times |\n|---|---|---|---|")
    plane, cube, steps = ((16384,) * 2, (1024,) * 3, 240) if bench.on_gpu else ((8192,) * 2, (384,) * 3, 96)
    time = f"[time]\nstep = 0.125\nend = {steps / 8}\n"
    for shape in [cube] if bench.on_gpu else [plane, cube]:
        rest = held_sides(len(shape)) + time
        row(f"heat, {name_of(shape)}, held sides", bench.sweeps, shape, rest, 0 if bench.on_gpu else steps)
    row(f"heat, {name_of(cube)}, mixed sides", bench.sweeps, cube, MIXED_SIDES + time)
    smaller = (512,) * 3 if bench.on_gpu else cube
    for shape, radius, star in [(plane, 1, False), (plane, 4, True), (smaller, 1, False), (smaller, 4, True)]:
        name = f"{'star' if star else 'box'} of radius {radius}, {name_of(shape)}"
        row(name, bench.sweeps, shape, stencil(len(shape), radius, star, steps))
    for precision in ("f32", "f16", "bf16"):
        row(
            f"storage in {precision}, {name_of(plane)}",
            bench.storage,
            plane,
            precision,
            12000 if bench.on_gpu else steps,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend", choices=["cpu", "cuda"])
    parser.add_argument("--program", type=Path, default=BIN / "exastep")
    parser.add_argument("--python", default=sys.executable, help="the interpreter that runs Devito")
    parser.add_argument("--only", default="", metavar="REGEX", help="the rows to measure")
    parser.add_argument("--repeats", type=int, default=3)
    with tempfile.TemporaryDirectory() as folder:
        try:
            measure(Stencils(parser.parse_args(), Path(folder)))
        except subprocess.CalledProcessError as failure:
            raise SystemExit(failure) from None


if __name__ == "__main__":
    main()
