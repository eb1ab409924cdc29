#!/usr/bin/env python3
"""Times the trainer beside its peers. Needs numpy, and the packages of the peers that are run.

    run.py --trainer build/paddle_trainer
    run.py --trainer build/paddle_trainer --peers all --other-python peers/bin/python --bounds
    run.py --trainer build/paddle_trainer --device cuda --json results.json
    run.py --trainer build/paddle_trainer --device cuda --peers none --data /tmp/data sparse_lr

All get the same data, network, optimiser, batch size and precision. Once a workload's processes
have loaded and compiled, one runs at a time, and its median pass counts. The status is 1 if the
trainer or any variant failed.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Collection
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

import bounds
import chart
import report
from contestants import Contestant, Peer, Result, Trainer
from workloads import (
    ONLY_IF_NAMED_ON_GPU,
    SWITCHES,
    WITH_PEERS,
    WITH_SPARSE_TABLES,
    WORKLOADS,
    Case,
    generate,
    make_case,
)


class PeerGroup(NamedTuple):
    program: str
    variants: tuple[str, ...]
    workloads: Collection[str] = WITH_PEERS


# Each group shares a process, so a compiler that hangs or crashes costs only its own variants.
# Capture comes last in each, since a failed one can spoil the CUDA context.
PYTORCH = "peer_torch.py"
PEER_GROUPS = (
    PeerGroup(PYTORCH, ("plain", "eager", "graph")),
    PeerGroup(PYTORCH, ("compile", "compile+graph"), WITH_PEERS.keys() - {"lstm"}),  # one operator
    PeerGroup("peer_fbgemm.py", ("fbgemm",), WITH_SPARSE_TABLES),
    PeerGroup("peer_vw.py", ("vw",), ["sparse_lr"]),
    PeerGroup(
        "peer_paddle.py", ("paddle", "paddle-static"), ["two_tower", "two_tower_wide", "wide_deep"]
    ),
)
VARIANTS = [variant for group in PEER_GROUPS for variant in group.variants]
ALL_PEERS = {
    "cpu": [variant for variant in VARIANTS if "graph" not in variant],
    "cuda": [variant for variant in VARIANTS if variant != "vw" and "paddle" not in variant],
    "opencl": [],
}
DEFAULT_PEERS = {
    "cpu": "plain,eager",
    "cuda": "plain,eager,graph,compile,compile+graph",
    "opencl": "none",
}
LEAST_GPU_STEPS = 24
NEVER = 1 << 30
SETTLING_SECONDS = 0.3

Entry = tuple[Case, Contestant, list[str]]


def integers(text: str) -> list[int]:
    numbers = sorted({int(part) for part in text.split(",")})
    if numbers[0] < 1:
        raise ValueError(text)
    return numbers


def size_change(text: str) -> tuple[str, int]:
    key, value = text.split("=")
    if not any(key in sizes | SWITCHES for _, sizes in WORKLOADS.values()):
        raise ValueError(text)
    return key, integers(value)[0]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("workloads", nargs="*", help=f"some of {', '.join(WORKLOADS)}")
    add("--trainer", required=True, help="the paddle_trainer program")
    add("--device", choices=list(DEFAULT_PEERS), default="cpu")
    add("--precision", choices=["fp32", "tf32", "bf16"], default="fp32")
    add("--multiples", type=integers, help="of the batch size; default: 1, and on a GPU 1,16")
    add("--peers", help=f"none, all, or some of {','.join(VARIANTS)}; default: PyTorch's")
    add("--other-python", default=sys.executable, help="runs the peers other than PyTorch")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="on the CPU")
    add("--seconds", type=float, default=0.7, help="least time for which each variant is timed")
    add("--prepare-limit", type=float, default=170, help="seconds for all loading and compiling")
    add("--time-limit", type=float, default=60, help="seconds for timing one variant")
    add("--set", type=size_change, action="append", default=[], metavar="SIZE=N")
    add("--flag", action="append", default=[], help="passed on to the trainer")
    add("--data", type=Path, help="keep the generated data here, for later calls")
    add("--logs", type=Path, help="keep each process's log here")
    add("--json", type=Path, help="write the results here, after each measurement")
    add("--bounds", action="store_true", help="measure the CPU's peaks, and compare with them")
    add("--chart", type=Path, help="draw the ratios here, as .svg or .png")
    args = parser.parse_args()

    peers = args.peers or DEFAULT_PEERS[args.device]
    args.peers = {"none": [], "all": ALL_PEERS[args.device]}.get(peers, peers.split(","))
    usual = [name for name in WORKLOADS if args.device == "cpu" or name not in ONLY_IF_NAMED_ON_GPU]
    args.workloads = list(dict.fromkeys(args.workloads or usual))
    args.multiples = args.multiples or ([1] if args.device == "cpu" else [1, 16])
    if unknown := (set(args.workloads) - set(WORKLOADS)) | (set(args.peers) - set(VARIANTS)):
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    if unfit := set(args.peers) - set(ALL_PEERS[args.device]):
        parser.error(f"these do not run on --device={args.device}: {', '.join(sorted(unfit))}")
    if args.device != "cuda" and args.precision != "fp32":
        parser.error("--precision needs --device=cuda")
    trainer = shutil.which(args.trainer)
    if trainer is None:
        parser.error(f"no such program: {args.trainer}")
    args.trainer = os.path.abspath(trainer)
    return args


def list_cases(args: argparse.Namespace) -> list[Case]:
    least_steps = 1 if args.device == "cpu" else LEAST_GPU_STEPS
    return [
        make_case(workload, multiple, least_steps, dict(args.set))
        for workload in args.workloads
        for multiple in (args.multiples if workload in WITH_PEERS else args.multiples[:1])
    ]


def trainer_command(args: argparse.Namespace) -> list[str]:
    if args.device == "cpu":
        device = ["--use_gpu=false", f"--trainer_count={args.threads}"]
    else:
        device = ["--use_gpu=true", f"--gpu_backend={args.device}", f"--precision={args.precision}"]
    # Like the peer, it reads no figures within a pass. It is stopped once it has been timed.
    quiet = [f"--log_period={NEVER}", f"--dot_period={NEVER}", "--saving_period=0"]
    python = f"--python_bin={sys.executable}"
    return [args.trainer, *device, *quiet, "--num_passes=2000", python, *args.flag]


def generate_all(cases: list[Case], store: Path) -> list[Path]:
    store.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(min(len(cases), len(os.sched_getaffinity(0)))) as pool:
        return list(pool.map(partial(generate, store=store.absolute()), cases))


def start_contestants(
    args: argparse.Namespace, folders: list[tuple[Case, Path]], scratch: Path, cleanup: ExitStack
) -> list[Entry]:
    logs = args.logs or scratch
    logs.mkdir(parents=True, exist_ok=True)
    entries: list[Entry] = []

    def enter(case: Case, contestant: Contestant, variants: list[str]) -> None:
        cleanup.callback(contestant.stop)
        entries.append((case, contestant, variants))

    threads = args.threads if args.device == "cpu" else 1
    settings = [args.device, args.precision, str(threads), str(args.seconds)]
    for case, folder in folders:
        log = logs / f"{case.name}-ours.log"
        enter(case, Trainer(trainer_command(args), folder, log, scratch, args.seconds), ["ours"])
        for program, offered, workloads in PEER_GROUPS:
            variants = [variant for variant in offered if variant in args.peers]
            if variants and case.workload in workloads:
                python = (
                    sys.executable if program == PYTORCH else os.path.abspath(args.other_python)
                )
                log = logs / f"{case.name}-{variants[0]}.log"
                enter(case, Peer(python, program, settings + variants, folder, log), variants)
    return entries


def write_json(args: argparse.Namespace, rows: list[report.Row]) -> None:
    if args.json:
        settings = {key: getattr(args, key) for key in ("device", "precision", "threads", "flag")}
        figures = {"cases": rows, "table_size_ratio": report.table_size_ratio(rows)}
        args.json.write_text(json.dumps(settings | figures, indent=1) + "\n")


class Race:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.started, self.cases = args, time.monotonic(), list_cases(args)
        self.results: dict[str, dict[str, Result]] = {case.name: {} for case in self.cases}
        self.bounds: dict[str, tuple[str, float]] = {}

    def tell(self, text: str) -> None:
        print(f"[{time.monotonic() - self.started:5.1f} s] {text}", file=sys.stderr, flush=True)

    def rows(self) -> list[report.Row]:
        return [
            report.make_row(case, self.results[case.name], self.bounds.get(case.name))
            for case in self.cases
        ]

    def run(self, scratch: Path) -> None:
        folders = list(zip(self.cases, generate_all(self.cases, self.args.data or scratch)))
        if self.args.device == "cpu" and self.args.bounds:
            machine = bounds.measure_machine(self.args.threads)
            self.tell(f"{machine.operations / 1e9:.0f} GFLOP/s, {machine.bytes / 1e9:.1f} GB/s")
            for case, folder in folders:
                self.bounds[case.name] = bounds.step_bound(case, folder, machine)
        # A GPU's time is dear, so there all prepare at once. A small host could not hold them all.
        for heat in [[one] for one in folders] if self.args.device == "cpu" else [folders]:
            with ExitStack() as cleanup:
                self.time_each(start_contestants(self.args, heat, scratch, cleanup))

    def time_each(self, entries: list[Entry]) -> None:
        self.tell(f"{len(entries)} processes are loading and compiling")
        deadline = time.monotonic() + self.args.prepare_limit
        for _, contestant, _ in entries:
            contestant.await_ready(deadline)
        for case, contestant, variants in entries:
            for variant in variants:
                result = contestant.measure(variant, time.monotonic() + self.args.time_limit)
                self.results[case.name][variant] = result
                outcome = result.get("error") or f"{1e3 * result['pass_seconds']:.3f} ms a pass"
                cost = f", cost {result['cost']:.5g}" if "cost" in result else ""
                self.tell(f"{case.name} {variant}: {outcome}{cost}")
                write_json(self.args, self.rows())
            # A peer waits idle until the end: its compilers' exit would disturb the next timing.
            if isinstance(contestant, Trainer):
                contestant.stop()
                time.sleep(SETTLING_SECONDS)


def main() -> int:
    args = parse_arguments()
    race = Race(args)
    with tempfile.TemporaryDirectory() as scratch:
        race.run(Path(scratch))
    rows = race.rows()
    print(report.format_table(rows, args.peers))
    if args.chart:
        chart.draw(rows, args.chart)
    return 1 if report.failures(rows) else 0


if __name__ == "__main__":
    sys.exit(main())
