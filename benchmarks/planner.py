#!/usr/bin/env python3
"""Holds `exastep plan` against runs that it has not seen: two CPU ranks, over shared memory and over delayed TCP.

The plan gets only the rates of ranks that sweep alone, and a link's latency test. TCP needs root and Open MPI.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
DEPTHS = (1, 2, 4, 8, 16, 32, 64)
HEAT = "grid.points = {points}\nequation.initial = 'sin(x) * cos(y)'\ntime = {{ step = 0.125, end = {end} }}\n"
HELD = "".join(f"boundary.{side}.value = 0\n" for side in ("x_min", "x_max", "y_min", "y_max"))
PROBLEMS = {
    "Heat, 512²": HEAT.format(points=[512, 512], end=1024 / 8),
    "Heat, 2048²": HEAT.format(points=[2048, 2048], end=256 / 8),
    "Heat, 160³": HEAT.format(points=[160, 160, 160], end=128 / 8),
    "Poisson by multigrid, 1025²": f"grid.points = [1025, 1025]\nequation.source = 1\n{HELD}"
    "solver.method = 'multigrid'\n",
}


class Link:
    def __init__(self, program: Path, folder: Path, delay_us: int) -> None:
        self.program, self.folder = program, folder
        self.name = f"TCP, +{delay_us} µs" if delay_us else "shared memory"
        self.layout = ["--ranks", "2", "--ranks-per-node", "1" if delay_us else "2"]
        self.launcher = ["env", "OMP_NUM_THREADS=1", "mpirun", "-np", "2"]
        if delay_us:
            self.launcher = ["env", f"DELAY={delay_us}", str(ROOT / "scripts/two-hosts"), "mpirun"]

    def run(self, *words: object, launched: bool = True) -> None:
        command = [*self.launcher * launched, str(self.program), *map(str, words)]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(f"{' '.join(command)}\n{done.stdout}{done.stderr}")

    def record(self, *words: object, launched: bool = True) -> Any:
        self.run(*words, "--json", "record.json", launched=launched)
        return json.loads((self.folder / "record.json").read_text())

    def predict(self, *flags: object, rates: str = "rates-*.json") -> Any:
        files = ("--from", *self.folder.glob(rates), "latency.json")
        return self.record("plan", "problem.toml", *files, *self.layout, *flags, launched=False)["chosen"]

    def measure(self, depth: int, *, multigrid: bool) -> float:
        """Overlaps as the plan's batch script would."""
        flags = ["--backend=cpu", "--no-tuned", "--depth", depth]
        if not multigrid and not self.predict("--depth", depth)["overlap"]:
            flags.append("--no-overlap")
        return float(self.record("solve", "problem.toml", *flags)["seconds"])


def percents(errors: Iterable[float]) -> str:
    return " ".join(f"{error:+.0%}" for error in errors)


def error_of_shortest(link: Link, depth: int, times: list[float]) -> float:
    """Of the shortest prediction from one repeat's rates, against the shortest run."""
    plans = (link.predict("--depth", depth, rates=f"rates-{repeat}.json") for repeat in range(len(times)))
    return float(min(plan["seconds"] for plan in plans)) / min(times) - 1


def validate(link: Link, name: str, repeats: int) -> None:
    (link.folder / "problem.toml").write_text(PROBLEMS[name])
    for rates in link.folder.glob("rates-*.json"):
        rates.unlink()
    multigrid = "multigrid" in name
    times: dict[int, list[float]] = {depth: [] for depth in ((1,) if multigrid else DEPTHS)}
    # In turn, so that a busy moment hits the plan's input and the runs alike.
    for repeat in range(repeats):
        link.run("plan", "problem.toml", "--backend=cpu", "--measure", f"rates-{repeat}.json")
        for depth, seconds in times.items():
            seconds.append(link.measure(depth, multigrid=multigrid))
    measured = {depth: statistics.fmean(seconds) for depth, seconds in times.items()}
    errors = {depth: link.predict("--depth", depth)["seconds"] / measured[depth] - 1 for depth in measured}
    chosen, best = link.predict(), min(measured, key=measured.__getitem__)
    depth = chosen["depth"]
    print(
        f"| {link.name} | {name} | {depth} | {chosen['seconds']:.3f} | {measured[depth]:.3f} "
        f"| {chosen['seconds'] / measured[depth] - 1:+.0%} | {best} | {measured[depth] / measured[best] - 1:.0%} "
        f"| {percents(errors.values())} | {percents(error_of_shortest(link, *entry) for entry in times.items())} "
        f"| {max(times[depth]) / min(times[depth]):.1f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/exastep")
    parser.add_argument("--delays", type=int, nargs="+", default=[0, 1000], help="in µs each way; 0 is shared memory")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| link | problem | chosen depth | predicted s | measured s | error | best depth | loss ", end="")
    print("| errors by depth | errors of the shortest | spread |")
    print("|---" * 11 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for delay in options.delays:
            link = Link(options.program.resolve(), Path(folder), delay)
            link.run("bench", "latency", "-m", "0:16M", "-i", 50, "-x", 10, "--json", "latency.json")
            for name in PROBLEMS:
                validate(link, name, options.repeats)


if __name__ == "__main__":
    main()
