#!/usr/bin/env python3
"""Measures wide_deep on several one-thread ranks of this machine. Needs numpy and mpirun.

    cluster.py --trainer build/paddle_trainer
    cluster.py --trainer build/paddle_trainer --set rows=100000 speed

speed:   two ranks against one at the same whole batch size, by the median later pass.
memory:  the largest peak of any rank, less that of the same job with tiny tables.
traffic: what rank 0 counts as sent, and a projection from those counts to many machines.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from contestants import HERE, pass_times
from run import NEVER, size_change
from workloads import Case, generate, make_case, table_rows

PARTS = ("speed", "memory", "traffic")
TRAFFIC_LINE = re.compile(
    r"used (\d+) table rows and sent (\d+) bytes of ids, (\d+) of rows, (\d+) of dense gradients "
    r"and (\d+) of counts"
)
PEAK_LINE = re.compile(r"peak_kilobytes=(\d+)")
REPORT_PEAK = """
import os, resource, subprocess, sys
status = subprocess.call(sys.argv[1:], close_fds=False)
os.write(2, b"peak_kilobytes=%d\\n" % resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""
TINY_TABLE_ROWS = 100
COUNTED_STEPS = 4
ROUNDS_IN_STEP = 10  # two each for ids, counts, rows, dense sums and results


class Traffic(NamedTuple):
    """One rank's, in one step."""

    rows: float
    sparse: float
    dense: float
    other: float

    @classmethod
    def read(cls, log: str) -> Traffic:
        rows, ids, values, dense, other = map(int, TRAFFIC_LINE.findall(log)[-1])
        return cls(rows, ids + values, dense, other)

    def from_two_ranks_to(self, ranks: int) -> Traffic:
        """With as many samples on each. Rows and sums go to their owners, and the rest to all."""
        spread = 2 * (ranks - 1) / ranks
        others = ranks - 1
        return Traffic(self.rows, spread * self.sparse, spread * self.dense, others * self.other)

    def total(self) -> float:
        return self.sparse + self.dense + self.other


class Bench:
    def __init__(self, args: argparse.Namespace, store: Path) -> None:
        self.args, self.store = args, store
        self.usual = self.case()
        self.share = self.usual.sizes["batch"] // 2
        self.logs: dict[tuple[int, int], str] = {}
        self.step_seconds = 0.0  # of two ranks, once measured

    def case(self, **changes: int) -> Case:
        return make_case("wide_deep", 1, 1, dict(self.args.set) | changes)

    def train(self, case: Case, ranks: int, passes: int) -> str:
        launcher = ["mpirun", "--oversubscribe", "--allow-run-as-root", "-np", str(ranks)]
        command = [
            *(launcher if ranks > 1 else []),
            *(sys.executable, "-c", REPORT_PEAK, self.args.trainer),
            *("--use_gpu=false", "--trainer_count=1", f"--config={HERE / 'config.py'}"),
            *(f"--num_passes={passes}", f"--log_period={NEVER}", f"--dot_period={NEVER}"),
            *(f"--python_bin={sys.executable}", "--trainer_id=1"),  # so that nothing is saved
        ]
        done = subprocess.run(
            command,
            cwd=generate(case, self.store),
            env=os.environ | {"PYTHONPATH": str(HERE)},
            capture_output=True,
            text=True,
        )
        if done.returncode != 0:
            sys.exit(f"{ranks} rank(s) ended with status {done.returncode}:\n{done.stderr[-2000:]}")
        return done.stderr

    def short_run(self, ranks: int, rows: int) -> str:
        """Each rank has as many samples as in the timed run of two."""
        if (ranks, rows) not in self.logs:
            batch = ranks * self.share
            case = self.case(rows=rows, batch=batch, samples=COUNTED_STEPS * batch)
            self.logs[ranks, rows] = self.train(case, ranks, passes=1)
        return self.logs[ranks, rows]

    def speed(self) -> None:
        sizes = self.usual.sizes
        one, two = (
            statistics.median(pass_times(self.train(self.usual, ranks, self.args.passes)))
            for ranks in (1, 2)
        )
        self.step_seconds = two * sizes["batch"] / sizes["samples"]
        print("ranks  samples/s  ratio")
        for ranks, seconds in ((1, one), (2, two)):
            print(f"{ranks:5}  {sizes['samples'] / seconds:9,.0f}  {one / seconds:5.2f}")

    def memory(self) -> None:
        def peak(ranks: int, rows: int) -> float:
            return max(map(int, PEAK_LINE.findall(self.short_run(ranks, rows)))) / 1024

        rows = self.usual.sizes["rows"]
        tables = {ranks: peak(ranks, rows) - peak(ranks, TINY_TABLE_ROWS) for ranks in (1, 2, 4)}
        print("ranks  a rank's tables (MiB)  share  1/ranks")
        for ranks, size in tables.items():
            print(f"{ranks:5}  {size:21.0f}  {size / tables[1]:5.2f}  {1 / ranks:7.2f}")

    def traffic(self) -> None:
        usual = self.usual.sizes["rows"]
        print(f"A rank's bytes in a step, with {self.share} samples on each")
        print("ranks  table rows  rows touched   for rows  per row      dense   other")
        for ranks, rows in ((2, TINY_TABLE_ROWS), (2, usual // 10), (2, usual), (4, usual)):
            touched, sparse, dense, other = Traffic.read(self.short_run(ranks, rows))
            # Each id has a row of its field's table and one of the wide term's.
            held = 2 * sum(table_rows(self.case(rows=rows).sizes))
            print(
                f"{ranks:5}  {held:10,}  {touched:12,}  {sparse:9,}  {sparse / touched:7.1f}  "
                f"{dense:9,}  {other:6,}"
            )
        self.project(*(Traffic.read(self.short_run(ranks, usual)) for ranks in (2, 4)))

    def project(self, of_two: Traffic, of_four: Traffic) -> None:
        gigabits, latency = self.args.gigabits, self.args.latency
        print(
            f"\nA PROJECTION, not a measurement: {self.share} samples on each one-thread rank, "
            f"{gigabits:g} Gbit/s,\n{latency:g} us a round, and no overlap. For 4 ranks it gives "
            f"{of_two.from_two_ranks_to(4).total():,.0f} bytes; {of_four.total():,} were counted."
        )
        print(
            "machines  bytes a step  network (ms)" + ("   samples/s" if self.step_seconds else "")
        )
        for machines in (8, 64):
            sent = of_two.from_two_ranks_to(machines).total()
            network = 8 * sent / (gigabits * 1e9) + ROUNDS_IN_STEP * latency * 1e-6
            rate = machines * self.share / (self.step_seconds + network)
            ending = f"  {rate:10,.0f}" if self.step_seconds else ""
            print(f"{machines:8}  {sent:12,.0f}  {1000 * network:12.2f}{ending}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("parts", nargs="*", help=f"some of {', '.join(PARTS)}; default: all")
    add("--trainer", required=True, help="the paddle_trainer program")
    add("--passes", type=int, default=9, help="of each timed run; the first two do not count")
    add("--set", type=size_change, action="append", default=[], metavar="SIZE=N")
    add("--gigabits", type=float, default=10, help="a second, of each projected machine's link")
    add("--latency", type=float, default=50, help="projected microseconds for a round of messages")
    add("--data", type=Path, help="keep the generated data here, for later calls")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    if args.passes < 3:
        parser.error("--passes must be 3 or more")
    for program in (args.trainer, "mpirun"):
        if shutil.which(program) is None:
            parser.error(f"no such program: {program}")
    args.trainer = os.path.abspath(shutil.which(args.trainer) or "")

    with tempfile.TemporaryDirectory() as scratch:
        store = (args.data or Path(scratch)).absolute()
        store.mkdir(parents=True, exist_ok=True)
        bench = Bench(args, store)
        for part in PARTS:
            if part in (args.parts or PARTS):
                getattr(bench, part)()
                print(flush=True)


if __name__ == "__main__":
    main()
