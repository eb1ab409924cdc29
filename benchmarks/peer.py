"""What the peers' programs share. run.py starts each as

    peer_NAME.py FOLDER DEVICE PRECISION THREADS SECONDS VARIANT...

It prepares and warms up all the variants and answers {}. Then it times each variant that is
named on a line of its input. Every answer is a line of JSON on standard output.
"""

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

RATE = 1e-3
ADAGRAD_EPSILON = 1e-6
WARM_UP_STEPS = 3
LEAST_PASSES = 3

Answer = dict[str, Any]


class Peer:
    def __init__(self, arguments: list[str]) -> None:
        folder, self.device, self.precision, threads, seconds, *self.variants = arguments
        self.folder, self.threads, self.seconds = Path(folder), int(threads), float(seconds)
        workload = json.loads((self.folder / "slots.json").read_text())
        self.network: str = workload["network"]
        self.sizes: dict[str, int] = workload["sizes"]

    def prepare(self, variant: str) -> None:
        raise NotImplementedError

    def measure(self, variant: str) -> Answer:
        raise NotImplementedError

    def time_passes(self, run_pass: Callable[[], object], cost: float, version: str) -> Answer:
        """`cost` is that after one pass, by which a reader can see that the peer learns."""
        if not math.isfinite(cost):
            return {"error": f"the cost is {cost}"}
        times: list[float] = []
        while len(times) < LEAST_PASSES or sum(times) < self.seconds:
            start = time.perf_counter()
            run_pass()
            times.append(time.perf_counter() - start)
        median = statistics.median(times)
        return {"pass_seconds": median, "passes": len(times), "cost": cost, "version": version}


def _attempt(work: Callable[[str], Answer | None], variant: str) -> Answer | None:
    try:
        return work(variant)
    except Exception as error:
        traceback.print_exc()
        return {"error": f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"}


def answer_with(kind: type[Peer]) -> None:
    # Compilers may print, and must not do so among the answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    peer = kind(sys.argv[1:])
    failures = {variant: _attempt(peer.prepare, variant) for variant in peer.variants}
    print("{}", file=answers, flush=True)
    for line in sys.stdin:
        variant = line.strip()
        result = failures[variant] or _attempt(peer.measure, variant)
        print(json.dumps(result), file=answers, flush=True)
