#!/usr/bin/env python3
"""Measures the transports on one GPU, on dense random data, and prints the tables of docs/performance.md."""

import argparse
import json
import shlex
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from timing import medians

SIZE = 16384
SWEEPS = 1000
TRANSPORTS = ["mpi", "mpi-staged", "mpi-rma", "nccl", "nvshmem", "nvshmem-device", "peer"]
# Of NVIDIA's variants that use the same library, the plain one and the one with every optimisation.
VARIANTS = {
    "mpi": ["mpi", "mpi_overlap -use_hp_streams"],
    "nccl": ["nccl", "nccl_graphs -user_buffer_reg"],
    "nvshmem-device": ["nvshmem", "nvshmem -use_block_comm -norm_overlap -neighborhood_sync"],
}
# NCCL lets ranks share a GPU only if it takes them for different machines.
OWN_HOSTS = ["sh", "-c", 'NCCL_HOSTID=rank$$ NCCL_SOCKET_IFNAME=lo exec "$@"', "sh"]


class Bench:
    def __init__(self, options: argparse.Namespace, record: Path) -> None:
        self.options = options
        self.record = record

    def launch(self, ranks: int, *command: object) -> str:
        sizes = ("-csv", "-nx", SIZE, "-ny", SIZE, "-niter", SWEEPS)
        words = (*shlex.split(self.options.launcher), "-n", ranks, *OWN_HOSTS, *command, *sizes)
        return subprocess.check_output([*map(str, words)], text=True, timeout=300)

    def ours(self, ranks: int, transport: str) -> float:
        """In seconds, like the next."""
        flags = ("--backend", "cuda", "--initial", "random", "--no-verify", "--json", self.record)
        self.launch(ranks, self.options.program, "jacobi", "--transport", transport, *flags)
        return float(json.loads(self.record.read_text())["seconds"])

    def theirs(self, variant: str) -> float:
        folder, *flags = variant.split()
        return float(self.launch(2, self.options.nvidia / folder / "jacobi", *flags).split(",")[-2])


def rate(seconds: float) -> float:
    return (SIZE - 2) ** 2 * SWEEPS / seconds / 1e9


def measure_one_rank(bench: Bench) -> None:
    names = ["auto", *bench.options.transports]
    times = medians(bench.options.repeats, *(partial(bench.ours, 1, name) for name in names))
    print("| one rank | G updates/s | of the first row |\n|---|---|---|")
    for name, seconds in zip(["no transport", *names[1:]], times, strict=True):
        print(f"| {name} | {rate(seconds):.4g} | {times[0] / seconds:.1%} |", flush=True)


def measure_two_ranks(bench: Bench) -> None:
    print("\n| two ranks | seconds | NVIDIA's variant | seconds | times |\n|---|---|---|---|---|")
    for name in filter(VARIANTS.__contains__, bench.options.transports):
        variants = VARIANTS[name] if bench.options.nvidia else []
        measures = [partial(bench.ours, 2, name), *(partial(bench.theirs, v) for v in variants)]
        ours, *theirs = medians(bench.options.repeats, *measures)
        cells = [f"{v} | {seconds:.3g} | {seconds / ours:.1f}" for v, seconds in zip(variants, theirs, strict=True)]
        for cell in cells or ["| |"]:
            print(f"| {name} | {ours:.3g} | {cell} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path(__file__).resolve().parent.parent / "build/bin/exastep")
    parser.add_argument("--launcher", default="mpirun")
    parser.add_argument("--nvidia", type=Path, help="a built checkout of multi-gpu-programming-models, to time too")
    parser.add_argument("--transports", nargs="+", choices=TRANSPORTS, default=TRANSPORTS)
    parser.add_argument("--ranks", type=int, nargs="+", choices=[1, 2], default=[1, 2], help="the tables to measure")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for ranks in options.ranks:
            (measure_one_rank if ranks == 1 else measure_two_ranks)(Bench(options, Path(folder) / "record.json"))


if __name__ == "__main__":
    main()
