#!/usr/bin/env python3
"""Looks for sizes at which the trainer is slow on the CPU. Needs numpy and torch.

    cliffs.py --trainer build/paddle_trainer
    cliffs.py --trainer build/paddle_trainer --only two_tower --peers none batch threads

Each point is timed by run.py on two threads, beside PyTorch on two and the trainer on one. A cliff
is a point at which either is faster by more than the noise. The status is 1 if there is one.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from workloads import WORKLOADS, Sizes

NOISE = 0.1
MOST_STEPS = 256  # in a pass, or PyTorch would take minutes over small batches
CORES = len(os.sched_getaffinity(0))
RECOMMENDERS = ("two_tower", "matrix_factorization", "sparse_lr", "wide_deep")


class Point(NamedTuple):
    workload: str
    changes: Sizes
    threads: int = 2
    busy_cores: int = 0  # that other processes want meanwhile

    def __str__(self) -> str:
        words = [self.workload, *(f"{key}={size}" for key, size in self.changes.items())]
        words += [f"threads={self.threads}"] * (self.threads != 2)
        return " ".join(words + [f"busy_cores={self.busy_cores}"] * (self.busy_cores > 0))


SWEEPS = {
    "batch": [
        Point(workload, {"batch": batch})
        for workload in RECOMMENDERS
        for batch in (1, 16, 100, 16384)
    ],
    "width": [
        Point(workload, dict.fromkeys(keys, width))
        for workload, *keys in (
            ("two_tower", "width", "small", "out"),
            ("matrix_factorization", "width"),
            ("wide_deep", "width", "hidden"),
            ("dlrm", "width", "hidden"),
        )
        for width in (10, 48, 100)
    ],
    "table": [
        Point("matrix_factorization", {"users": 100, "items": 100}),
        Point("matrix_factorization", {"uniform": 1}),
        Point("matrix_factorization", {"users": 50_000_000, "width": 4, "uniform": 1}),
        Point("sparse_lr", {"features": 100}),
        Point("sparse_lr", {"uniform": 1}),
        Point("sparse_lr", {"features": 50_000_000, "uniform": 1}),
        Point("wide_deep", {"rows": 100}),
        Point("wide_deep", {"uniform": 1}),
    ],
    "threads": [Point(workload, {}, threads=4 * CORES) for workload in RECOMMENDERS],
    "busy": [Point(workload, {}, busy_cores=CORES - 1) for workload in RECOMMENDERS],
}


@contextmanager
def busy(cores: int) -> Iterator[None]:
    hogs = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(cores)]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


def time_steps(
    args: argparse.Namespace, point: Point, peers: str, scratch: Path
) -> dict[str, float]:
    """Each variant's microseconds a step."""
    sizes = WORKLOADS[point.workload][1] | point.changes
    changes = point.changes | {"samples": min(sizes["samples"], MOST_STEPS * sizes["batch"])}
    results = scratch / "results.json"
    command = [sys.executable, str(Path(__file__).with_name("run.py")), point.workload]
    command += [f"--trainer={args.trainer}", f"--threads={point.threads}", f"--peers={peers}"]
    command += [f"--seconds={args.seconds}", f"--data={scratch}", f"--json={results}"]
    command += [f"--set={key}={size}" for key, size in changes.items()]
    with busy(point.busy_cores):
        run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode != 0:
        sys.exit(f"{point} failed:\n{run.stderr}{run.stdout}")
    variants = json.loads(results.read_text())["cases"][0]["variants"]
    return {name: variant["step_microseconds"] for name, variant in variants.items()}


def report(args: argparse.Namespace, point: Point) -> bool:
    """Prints the point's row, and says whether it is a cliff."""
    with tempfile.TemporaryDirectory() as scratch:
        times = time_steps(args, point, args.peers, Path(scratch))
        alone = time_steps(args, point._replace(threads=1), "none", Path(scratch))["ours"]
    ours = times.pop("ours")
    ratios = [alone / ours] + ([min(times.values()) / ours] if times else [])
    is_cliff = min(ratios) < 1 - NOISE
    cells = [f"{ours:,.1f}", *(f"{ratio:.2f}" for ratio in ratios), "-"][:3]
    print(f"| {point}{' (a cliff)' * is_cliff} | {' | '.join(cells)} |", flush=True)
    return is_cliff


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("sweeps", nargs="*", default=list(SWEEPS), help=f"some of {', '.join(SWEEPS)}")
    add("--trainer", required=True, help="the paddle_trainer program")
    add("--only", default="", help="keep the points whose name has this text")
    add("--peers", default="eager", help="as for run.py; the fastest counts")
    add("--seconds", type=float, default=0.5, help="least time for which each variant is timed")
    args = parser.parse_args()
    if unknown := set(args.sweeps) - set(SWEEPS):
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    points = [point for name in args.sweeps for point in SWEEPS[name] if args.only in str(point)]
    if not points:
        parser.error(f"no point's name has {args.only!r}")

    print("| Point | Microseconds a step | x one thread | x the peer |\n|---|--:|--:|--:|")
    cliffs = sum(report(args, point) for point in points)
    print(f"\nCliffs at {cliffs} of {len(points)} points.")
    return 1 if cliffs else 0


if __name__ == "__main__":
    sys.exit(main())
