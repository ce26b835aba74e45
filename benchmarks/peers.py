"""Times `exastep bench` beside OSU or nccl-tests, in turns, and prints their medians as a Markdown table.

peers.py osu FOLDER      FOLDER holds osu_latency, osu_bw, osu_get_bw and osu_allreduce, at any depth
peers.py nccl FOLDER     FOLDER holds all_reduce_perf, all_gather_perf and sendrecv_perf
"""

import argparse
import json
import shlex
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

TESTS = {
    "osu": {"latency": "latency_us", "bw": "bandwidth_mb_s", "get_bw": "bandwidth_mb_s", "allreduce": "latency_us"},
    "nccl": {"all_reduce": "time_us", "all_gather": "time_us", "sendrecv": "time_us"},
}


def read_figures(exastep: str, command: list[str], key: str) -> dict[int, float]:
    """Both programs are read from what they print, so that both are rounded alike."""
    with tempfile.TemporaryDirectory() as folder:
        log, record = Path(folder, "log"), Path(folder, "record.json")
        log.write_bytes(subprocess.run(command, capture_output=True, check=True).stdout)
        subprocess.run([exastep, "import", log, "--json", record], capture_output=True, check=True)
        return {row["bytes"]: row[key] for row in json.loads(record.read_text())["runs"][0]["rows"]}


def print_rows(test: str, theirs: dict[int, list[float]], ours: dict[int, list[float]]) -> int:
    """Returns the number of sizes that disagree."""
    misses = 0
    for size, peer in theirs.items():
        own, middle = statistics.median(ours[size]), statistics.median(peer)
        verdict = "within 10%"
        if abs(own - middle) > 0.1 * middle:
            verdict = "within its spread" if min(peer) <= own <= max(peer) else "no"
        misses += verdict == "no"
        spread = f"{min(peer):g} to {max(peer):g}"
        print(f"| {test} | {size} | {middle:g} | {spread} | {own:g} | {own / middle:.2f} | {verdict} |", flush=True)
    return misses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peer", choices=TESTS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--exastep", default="build/bin/exastep")
    parser.add_argument("--launcher", default="mpirun -np 2", help="what comes before either program")
    parser.add_argument("--flags", default="", help="for both programs")
    parser.add_argument("--only", nargs="+", help="tests")
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    launcher, flags = shlex.split(options.launcher), shlex.split(options.flags)
    print("| test | bytes | peer | its spread | exastep | ratio | agrees |\n|---|---|---|---|---|---|---|")
    misses = 0
    for test, key in TESTS[options.peer].items():
        if options.only and test not in options.only:
            continue
        is_osu = options.peer == "osu"
        programs = [
            [str(next(options.folder.rglob(f"osu_{test}" if is_osu else f"{test}_perf")))],
            [options.exastep, "bench", test, "--library", "mpi" if is_osu else "nccl"],
        ]
        figures: list[dict[int, list[float]]] = [defaultdict(list), defaultdict(list)]
        for _ in range(options.repeats):
            for program, seen in zip(programs, figures, strict=True):
                for size, value in read_figures(options.exastep, launcher + program + flags, key).items():
                    seen[size].append(value)
        misses += print_rows(test, *figures)
    print(f"\n{misses} sizes disagree.")


if __name__ == "__main__":
    main()
