#!/usr/bin/env python3
"""Times training from a Python reader: `paddle.v2`, and PyTorch fed by the same reader.

    PYTHONPATH=build/lib/paddle/python python_reader.py [--threads 2] [WORKLOAD...]

The reader yields samples of plain Python numbers and lists, in batches. PyTorch gets them through
NumPy, and runs the faster of run.py's two eager steps. The networks are those of config.py.
"""

# PyTorch is optional.
# mypy: disable-error-code="import-not-found"
from __future__ import annotations

import argparse
import gc
import itertools
import json
import os
import runpy
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from peer_data import PADDED_NUMBERS, _title_tables
from peer_steps import EagerTraining, PlainTraining, Training
from provider import KINDS, read_column
from workloads import GENRES, generate, make_case

import paddle.v2 as paddle
from paddle.config import builder

HERE = Path(__file__).resolve().parent
STEPS = {"two_tower": 60, "matrix_factorization": 60, "sparse_lr": 120, "wide_deep": 12}
ROUNDS = 3

Slots = list[tuple[str, str, int]]  # each one's name, kind and size
Reader = Callable[[], Any]


def collate(samples: list[Any], slots: Slots, sizes: dict[str, int]) -> dict[str, torch.Tensor]:
    """The arrays of peer_data.py, with no Python loop over the samples."""
    arrays: dict[str, Any] = {}
    for (name, kind, _), column in zip(slots, zip(*samples)):
        if name.startswith("field"):
            continue  # `features` holds the same ids
        if kind == "index":
            arrays[name] = np.array(column, np.int64)
            continue
        dtype = np.float32 if kind == "dense" else np.int64
        flat = np.fromiter(itertools.chain.from_iterable(column), dtype)
        if name == "title":
            offsets = np.cumsum([0, *map(len, column)])
            tables = _title_tables(
                flat.astype(np.int64, copy=False), offsets, len(samples), sizes["context"]
            )
            arrays |= {key: table[0] for key, table in tables.items()}
        elif name == "genres":
            arrays[name] = np.zeros((len(samples), GENRES), np.float32)
            arrays[name][np.repeat(np.arange(len(samples)), list(map(len, column))), flat] = 1
        else:
            arrays[name] = flat.reshape(len(samples), -1)
    if "numbers" in arrays:
        padding = PADDED_NUMBERS - arrays["numbers"].shape[1]
        arrays["numbers"] = np.pad(arrays["numbers"], ((0, 0), (0, padding)))
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def torch_pass(training: Training, reader: Reader, workload: dict[str, Any]) -> float:
    start = time.perf_counter()
    for samples in reader():
        training.step(collate(samples, workload["slots"], workload["sizes"]))
    return time.perf_counter() - start


def our_trainer(slots: Slots) -> paddle.trainer.SGD:
    kinds = {name: KINDS[kind] for name, kind, _ in slots}

    def typed_data(name: str, size: int) -> Any:
        return paddle.layer.data(name, kinds[name](size))

    with builder.aside(), mock.patch("paddle.trainer_config_helpers.data_layer", typed_data):
        config = runpy.run_path(str(HERE / "config.py"))
        cost, optimizer = config["cost"], paddle.optimizer.Optimizer(config["method"])
        return paddle.trainer.SGD(cost, paddle.parameters.create(cost), optimizer)


def measure(workload: dict[str, Any]) -> dict[str, float]:
    """The least seconds for a pass. The contestants take turns, after a pass to warm up."""
    slots, sizes = workload["slots"], workload["sizes"]
    columns = [list(read_column(name, kind)) for name, kind, _ in slots]
    gc.freeze()

    def samples() -> Iterator[tuple[Any, ...]]:
        for sample in zip(*columns):  # noqa: UP028 (a usual reader is such a loop)
            yield sample

    reader = paddle.batch(samples, sizes["batch"])
    peers = {
        name: kind(workload["network"], sizes, "cpu", False)
        for name, kind in (("plain", PlainTraining), ("eager", EagerTraining))
    }
    times: dict[str, list[float]] = {name: [] for name in ("ours", "reader", *peers)}
    began = 0.0

    def take_turns(event: object) -> None:
        nonlocal began
        if isinstance(event, paddle.event.BeginPass):
            time.sleep(0.05)  # for PyTorch's threads to stop spinning
            began = time.perf_counter()
        elif isinstance(event, paddle.event.EndPass):
            times["ours"].append(time.perf_counter() - began)
            began = time.perf_counter()
            sum(map(len, reader()))
            times["reader"].append(time.perf_counter() - began)
            for name, training in peers.items():
                times[name].append(torch_pass(training, reader, workload))

    our_trainer(slots).train(reader, 1 + ROUNDS, take_turns, [name for name, _, _ in slots])
    return {name: min(seconds[1:]) for name, seconds in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(STEPS))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--batch", type=int, help="in place of each workload's own batch size")
    options = parser.parse_args()
    if not set(options.workloads) <= set(STEPS):
        parser.error(f"the workloads are {', '.join(STEPS)}")
    torch.set_num_threads(options.threads)
    torch.set_flush_denormal(True)
    paddle.init(use_gpu=False, trainer_count=options.threads)

    print("| Workload | Batch | Reader alone | paddle.v2 | PyTorch | Ratio |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as store:
        for name in options.workloads or STEPS:
            changes = {"samples": 1} | ({"batch": options.batch} if options.batch else {})
            os.chdir(generate(make_case(name, 1, STEPS[name], changes), Path(store)))
            workload = json.loads(Path("slots.json").read_text())
            step = {key: 1e3 * seconds / STEPS[name] for key, seconds in measure(workload).items()}
            peer = min(step["plain"], step["eager"])
            cells = [f"{ms:.3f} ms" for ms in (step["reader"], step["ours"], peer)]
            batch, ratio = workload["sizes"]["batch"], peer / step["ours"]
            print(f"| `{name}` | {batch} | {' | '.join(cells)} | {ratio:.2f} |", flush=True)


if __name__ == "__main__":
    main()
