"""Runs PyTorch's variants of one case, for run.py.

    peer.py FOLDER DEVICE PRECISION THREADS SECONDS VARIANT...

It prepares and warms up all the variants and answers {}. Then it times each variant that is
named on a line of its input. Every answer is a line of JSON on standard output.
"""

# PyTorch is optional.
# mypy: disable-error-code="import-not-found"
from __future__ import annotations

import json
import math
import os
import statistics
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from peer_data import load_batches
from peer_steps import CompiledTraining, EagerTraining, PlainTraining, Training

TRAININGS: dict[str, Callable[[str, dict[str, int], str, bool], Training]] = {
    "plain": PlainTraining,
    "eager": EagerTraining,
    "graph": EagerTraining,
    "compile": CompiledTraining,
    "compile+graph": CompiledTraining,
}
WARM_UP_STEPS = 3
LEAST_PASSES = 3


class Peer:
    def __init__(self, folder: Path, device: str, precision: str, seconds: float) -> None:
        self.device, self.precision, self.seconds = device, precision, seconds
        if device == "cuda":
            # Capture needs a stream of its own, on which cuBLAS has already been used.
            torch.cuda.set_stream(torch.cuda.Stream())  # type: ignore[no-untyped-call, unused-ignore]
        self.workload = json.loads((folder / "slots.json").read_text())
        self.batches = load_batches(folder, device)
        self.trainings: dict[object, Training] = {}

    def wait(self) -> None:
        if self.device == "cuda":
            torch.cuda.synchronize()

    def prepare(self, variant: str) -> dict[str, Any]:
        kind = TRAININGS[variant]
        if kind not in self.trainings:
            network, sizes = self.workload["network"], self.workload["sizes"]
            training = kind(network, sizes, self.device, self.precision == "bf16")
            for batch in self.batches[:WARM_UP_STEPS]:
                training.step(batch)
            self.wait()
            self.trainings[kind] = training
        return {}

    def measure(self, variant: str) -> dict[str, Any]:
        training = self.trainings[TRAININGS[variant]]

        def run_steps() -> None:
            for batch in self.batches:
                training.step(batch)

        run_pass: Callable[[], None] = run_steps
        if variant.endswith("graph"):
            # One graph holds the whole pass, so no step pays for a launch or a copy of its inputs.
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
                run_steps()
            run_pass = graph.replay

        # Variants that compute the same updates come to the same cost here.
        training.reset()
        run_pass()
        cost = training.average_cost(self.batches[0])
        if not math.isfinite(cost):
            return {"error": f"the cost is {cost}"}
        times: list[float] = []
        while len(times) < LEAST_PASSES or sum(times) < self.seconds:
            start = time.perf_counter()
            run_pass()
            self.wait()
            times.append(time.perf_counter() - start)
        return {
            "pass_seconds": statistics.median(times),
            "passes": len(times),
            "cost": cost,
            "version": torch.__version__,
            "device": torch.cuda.get_device_name() if self.device == "cuda" else "CPU",
        }


def attempt(work: Callable[[str], dict[str, Any]], variant: str) -> dict[str, Any]:
    try:
        return work(variant)
    except Exception as error:
        traceback.print_exc()
        return {"error": f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"}


def main() -> None:
    folder, device, precision, threads, seconds, *variants = sys.argv[1:]
    # Compilers may print, and must not do so among the answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    torch.set_num_threads(int(threads))
    torch.set_flush_denormal(True)
    torch.set_float32_matmul_precision("high" if precision == "tf32" else "highest")

    peer = Peer(Path(folder), device, precision, float(seconds))
    failures = {variant: attempt(peer.prepare, variant) for variant in variants}
    print("{}", file=answers, flush=True)
    for line in sys.stdin:
        variant = line.strip()
        result = failures[variant] or attempt(peer.measure, variant)
        print(json.dumps(result), file=answers, flush=True)


if __name__ == "__main__":
    main()
