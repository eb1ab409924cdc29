#!/usr/bin/env python3
"""Times the trainer beside PyTorch. Needs numpy, and torch unless --peers=none.

    run.py --trainer build/paddle_trainer
    run.py --trainer build/paddle_trainer --device cuda --json results.json
    run.py --trainer build/paddle_trainer --device cuda --peers none --data /tmp/data sparse_lr

Both sides get the same data, network, optimiser, batch size and precision. Everything loads and
compiles at once; then one process runs at a time, and its median pass counts. The status is 1 if
the trainer or any variant failed.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import report
from contestants import Contestant, Peer, Result, Trainer
from workloads import ONLY_IF_NAMED_ON_GPU, WITH_PEERS, WORKLOADS, Case, generate, make_case

# Each group shares a process, so a compiler that hangs or crashes costs only its own variants.
# Capture comes last in each, since a failed one can spoil the CUDA context.
PEER_GROUPS = (("plain", "eager", "graph"), ("compile", "compile+graph"))
VARIANTS = [variant for group in PEER_GROUPS for variant in group]
DEFAULT_PEERS = {"cpu": "plain,eager", "cuda": ",".join(VARIANTS), "opencl": "none"}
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
    if not any(key in sizes for _, sizes in WORKLOADS.values()):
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
    add("--peers", help=f"none, or some of {','.join(VARIANTS)}; default: all on cuda")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="on the CPU")
    add("--seconds", type=float, default=0.7, help="least time for which each variant is timed")
    add("--prepare-limit", type=float, default=170, help="seconds for all loading and compiling")
    add("--time-limit", type=float, default=60, help="seconds for timing one variant")
    add("--set", type=size_change, action="append", default=[], metavar="SIZE=N")
    add("--flag", action="append", default=[], help="passed on to the trainer")
    add("--data", type=Path, help="keep the generated data here, for later calls")
    add("--logs", type=Path, help="keep each process's log here")
    add("--json", type=Path, help="write the results here, after each measurement")
    args = parser.parse_args()

    peers = args.peers or DEFAULT_PEERS[args.device]
    args.peers = [] if peers == "none" else peers.split(",")
    usual = [name for name in WORKLOADS if args.device == "cpu" or name not in ONLY_IF_NAMED_ON_GPU]
    args.workloads = list(dict.fromkeys(args.workloads or usual))
    args.multiples = args.multiples or ([1] if args.device == "cpu" else [1, 16])
    if unknown := (set(args.workloads) - set(WORKLOADS)) | (set(args.peers) - set(VARIANTS)):
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    if args.peers and args.device == "opencl":
        parser.error("PyTorch has no OpenCL back end; use --peers=none")
    if args.device != "cuda" and (args.precision != "fp32" or "graph" in peers):
        parser.error("--precision and the graph peers need --device=cuda")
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


def start_contestants(
    args: argparse.Namespace, cases: list[Case], scratch: Path, cleanup: ExitStack
) -> list[Entry]:
    store, logs = (args.data or scratch).absolute(), args.logs or scratch
    for folder in (store, logs):
        folder.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(min(len(cases), len(os.sched_getaffinity(0)))) as pool:
        folders = list(pool.map(partial(generate, store=store), cases))

    entries: list[Entry] = []

    def enter(case: Case, contestant: Contestant, variants: list[str]) -> None:
        cleanup.callback(contestant.stop)
        entries.append((case, contestant, variants))

    threads = args.threads if args.device == "cpu" else 1
    settings = [args.device, args.precision, str(threads), str(args.seconds)]
    for case, folder in zip(cases, folders):
        log = logs / f"{case.name}-ours.log"
        enter(case, Trainer(trainer_command(args), folder, log, scratch, args.seconds), ["ours"])
        for group in PEER_GROUPS if case.workload in WITH_PEERS else ():
            if variants := [variant for variant in group if variant in args.peers]:
                log = logs / f"{case.name}-{variants[0]}.log"
                enter(case, Peer(settings + variants, folder, log), variants)
    return entries


def write_json(args: argparse.Namespace, rows: list[report.Row]) -> None:
    if args.json:
        settings = {key: getattr(args, key) for key in ("device", "precision", "threads", "flag")}
        figures = {"cases": rows, "table_size_ratio": report.table_size_ratio(rows)}
        args.json.write_text(json.dumps(settings | figures, indent=1) + "\n")


def main() -> int:
    args = parse_arguments()
    started = time.monotonic()

    def tell(text: str) -> None:
        print(f"[{time.monotonic() - started:5.1f} s] {text}", file=sys.stderr, flush=True)

    cases = list_cases(args)
    results: dict[str, dict[str, Result]] = {case.name: {} for case in cases}
    rows: list[report.Row] = []
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        entries = start_contestants(args, cases, scratch, cleanup)
        tell(f"the data is ready; {len(entries)} processes are loading and compiling")
        deadline = time.monotonic() + args.prepare_limit
        for _, contestant, _ in entries:
            contestant.await_ready(deadline)
        for case, contestant, variants in entries:
            for variant in variants:
                result = contestant.measure(variant, time.monotonic() + args.time_limit)
                results[case.name][variant] = result
                outcome = result.get("error") or f"{1e3 * result['pass_seconds']:.3f} ms a pass"
                cost = f", cost {result['cost']:.5g}" if "cost" in result else ""
                tell(f"{case.name} {variant}: {outcome}{cost}")
                rows = [report.make_row(each, results[each.name]) for each in cases]
                write_json(args, rows)
            # A peer waits idle until the end: its compilers' exit would disturb the next timing.
            if isinstance(contestant, Trainer):
                contestant.stop()
                time.sleep(SETTLING_SECONDS)
    print(report.format_table(rows, args.peers))
    return 1 if report.failures(rows) else 0


if __name__ == "__main__":
    sys.exit(main())
