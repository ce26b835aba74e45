#!/usr/bin/env python3
"""Measures parts, and prints docs/performance.md's rows. On a CPU, FiPy is timed beside the chip if --python has it."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from speed import BIN
from timing import rival

# A quarter of a chip. A layer has its thickness, cells, conductivity along and across, and the resistance below it.
CHIP: dict[str, Any] = {
    "side": 8e-3,
    "layers": [
        (1.2e-3, 8, 15, 0.4, 0),
        (10e-6, 2, 140, 140, 0),
        (200e-6, 4, 140, 140, 0),
        (30e-6, 2, 5, 5, 0),
        (1e-3, 12, 390, 390, 0),
        (4e-3, 16, 210, 210, 2e-5),
    ],
    "spot": 1e-3,
    "source": 3e11,  # In the spot of the second layer.
    "transfer": (500, 15000),
}
CUBE = """
    [grid]
    cells = [256, 256, 256]
    size = [1, 1, 1]
    [solver]
    method = "multigrid"
    [equation]
    conductivity = {0}
    [boundary]
    x_min = {{ value = 1000 }}
    y_max = {{ {1}, ambient = 300 }}
    z_max = {{ {1}, ambient = 300 }}"""
SQUARE = """
    [grid]
    x = [{{ length = 1, cells = {n}, ratio = {ratio} }}]
    y = [{{ length = 1, cells = {n}, ratio = {ratio} }}]
    [equation]
    conductivity = {{ x = 1, y = {across} }}
    velocity = [{speed}, {speed}]
    [[material]]
    where = "sin(20 * x) * sin(20 * y) > 0.3"
    conductivity = {{ x = {contrast}, y = "{contrast} * {across}" }}
    [boundary]
    x_min = {{ value = 0 }}
    y_min = {{ value = "x" }}"""
PLAIN = {"ratio": 1, "across": 1, "contrast": 1, "speed": 0}
ROUGHNESS = {
    "even": {},
    "last cells 100 times the first": {"ratio": 100},
    "10,000 times": {"ratio": 10**4},
    "anisotropy of 10,000": {"across": 10**4},
    "contrast of 10,000": {"contrast": 10**4},
    "Péclet number 100": {"speed": 100},
    "Péclet number 10,000": {"speed": 10**4},
}
LASER = """
    [grid]
    cells = [512, 256, 128]
    spacing = [4e-6, 4e-6, 4e-6]
    [equation]
    conductivity = "min(9.2 + 0.0157 * u, 36)"
    capacity = 4.7e6
    latent_heat = 2.1e9
    melting = [1658, 1723]
    initial = 300
    source = "2e15 * exp(-2 * ((x - 2e-4 - t)^2 + (y - 512e-6)^2 + (z - 512e-6)^2) / 60e-6^2)"
    [boundary]
    z_max = {{ emissivity = 0.4, transfer = 20, ambient = 300 }}
    [solver]
    precision = "f32"
    [time]
    step = 3e-7
    end = "3e-7 * {0}"
    """


def chip_problem(cells: int) -> str:
    layers = CHIP["layers"]
    text = "[grid]\n" + "".join(f"{axis} = [{{ length = {CHIP['side']}, cells = {cells} }}]\n" for axis in "xy")
    text += "z = [" + ", ".join(f"{{ length = {layer[0]}, cells = {layer[1]} }}" for layer in layers) + "]\n"
    for number, (_, _, along, across, resistance) in enumerate(layers):
        text += f'[[material]]\nname = "m{number}"\nwhere = "z > {sum(layer[0] for layer in layers[:number])}"\n'
        text += f"conductivity = {{ x = {along}, y = {along}, z = {across} }}\n"
        text += f'source = "x < {CHIP["spot"]} && y < {CHIP["spot"]} ? {CHIP["source"]} : 0"\n' * (number == 1)
        text += f'[[contact]]\nbetween = ["m{number - 1}", "m{number}"]\nresistance = {resistance}\n' * (resistance > 0)
    sides = zip(("z_min", "z_max"), CHIP["transfer"], strict=True)
    return text + "[boundary]\n" + "".join(f"{side} = {{ transfer = {h}, ambient = 0 }}\n" for side, h in sides)


class Parts:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder

    def run(self, text: str, cases: int = 1) -> tuple[float, Any]:
        """The seconds of the whole process, and its record."""
        problem, record = self.folder / "problem.toml", self.folder / "record.json"
        problem.write_text("[parameters]\ncase = 0\n" + text)
        command = [self.options.program, "solve", problem, "--backend", self.options.backend, "--json", record]
        started = time.perf_counter()
        subprocess.run([*command, "--set", "case=" + ",".join("0" * cases)], stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - started, json.loads(record.read_text())

    def whole_call(self, text: str) -> tuple[float, Any]:
        """From the file's text to the record. As with the others' later calls, it is a study's further case."""
        first, record = min((self.run(text) for _ in range(2)), key=lambda each: each[0])
        further = 2 * self.options.repeats
        return (self.run(text, 1 + further)[0] - first) / further, record

    def chip(self) -> None:
        for cells in (64, 256):
            seconds, ours = self.whole_call(chip_problem(cells))
            print(f"| chip, {cells} x {cells} x 44 | {seconds:.3g} s, {ours['iterations']} iterations | |", flush=True)
            for solver in ("cg", "amg") if cells == 64 and self.options.backend == "cpu" else ():
                if theirs := rival([self.options.python], "fipy_stack", json.dumps(CHIP), cells, solver):
                    error = abs(theirs["answer"] / ours["max"] - 1)
                    assert error < 1e-5, error
                    print(f"| FiPy with {solver} | {theirs['seconds']:.3g} s | {theirs['seconds'] / seconds:.3g} |")

    def nonlinear(self) -> None:
        linear, plain = self.whole_call(CUBE.format(20, "transfer = 50"))
        seconds, ours = self.whole_call(CUBE.format('"10 + 0.015 * u"', "emissivity = 0.8"))
        for name, taken, record in (("linear", linear, plain), ("k(u) and radiation", seconds, ours)):
            print(f"| {name}, 256³ | {taken:.3g} s, {record['iterations']} iterations | {taken / linear:.2f} |")

    def iterations(self) -> None:
        for name, change in ROUGHNESS.items():
            counts = [self.run(SQUARE.format(n=n, **PLAIN | change))[1]["iterations"] for n in (128, 512, 2048)]
            print(f"| {name} | {' | '.join(map(str, counts))} |", flush=True)

    def laser(self) -> None:
        steps = 4000 if self.options.backend == "cuda" else 100
        seconds, ours = self.whole_call(LASER.format(steps))
        assert ours["melted_volume"] > 0
        rate, of_steps = 512 * 256 * 128 * steps / seconds / 1e9, ours["cell_updates_per_second"] / 1e9
        print(f"| laser, {steps} steps | {seconds:.3g} s, {rate:.3g} G updates/s | the steps alone {of_steps:.3g} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend", choices=["cpu", "cuda"])
    parser.add_argument("--program", type=Path, default=BIN / "exastep")
    parser.add_argument("--python", default=sys.executable, help="the interpreter that runs FiPy")
    parser.add_argument("--only", nargs="+", default=["chip", "nonlinear", "iterations", "laser"], metavar="CASE")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for case in options.only:
            getattr(Parts(options, Path(folder)), case)()


if __name__ == "__main__":
    main()
