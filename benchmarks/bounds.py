"""The least time that a step could take on this machine's CPU, by arithmetic or by memory.

Only dense products count as arithmetic, for every row of the batch, and only the rows of sparse
tables as memory. So a trainer that computes repeated rows once, skips the zeros behind a ReLU, or
convolves by Winograd's method can beat the arithmetic bound.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from peer_data import load_arrays
from workloads import GENRES, NUMBERS, Case, Sizes, hidden_widths

PEAK_SIZE = 2048
STREAMED_BYTES = 1 << 28
CACHE_LINE = 64


class Machine(NamedTuple):
    operations: float  # a second, in a large product
    bytes: float  # a second, read plus written


def fastest(work: Callable[[], object], repeats: int = 6) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def gemm_peak(convert: Callable[[Any], Any] = np.asarray) -> float:
    """Operations a second on all allowed cores, by the library of the converted arrays."""
    matrix = convert(np.random.default_rng(0).random((PEAK_SIZE, PEAK_SIZE), np.float32))
    return 2.0 * PEAK_SIZE**3 / fastest(lambda: matrix @ matrix)


def measure_machine(threads: int) -> Machine:
    cores = len(os.sched_getaffinity(0))
    used = min(threads, cores)
    parts = [np.ones(STREAMED_BYTES // 4, np.float32) for _ in range(used)]
    with ThreadPoolExecutor(used) as pool:
        seconds = fastest(lambda: list(pool.map(lambda part: np.negative(part, part), parts)))
    return Machine(gemm_peak() * used / cores, 2 * used * STREAMED_BYTES / seconds)


def _stack(inputs: int, widths: list[int]) -> int:
    return sum(a * b for a, b in zip([inputs, *widths], widths))


def _multiplications(network: str, s: Sizes, words: float) -> float:
    """For one sample's forward pass. A title has `words`."""
    if network == "two_tower":
        width, small = s["width"], s["small"]
        first = (2 + words * s["context"]) * width**2 + 3 * small**2 + GENRES * width
        return first + (4 * width + 3 * small) * s["out"]
    if network == "lstm":
        return s["length"] * 4 * s["hidden"] * (s["width"] + 3 * s["hidden"])
    if network == "convnet":
        pixels, channels = s["side"] ** 2, s["channels"]
        return pixels * channels * (25 * 3 + 25 * channels / 4 + 9 * 2 * channels / 16 + 2)
    widths = hidden_widths(network, s)
    if not widths:
        return 0
    inputs, beside = s["fields"] * s["width"], 0
    if network == "wide_deep":
        inputs += NUMBERS
    elif network == "dcn_v2":
        beside = 2 * inputs**2
    elif network == "dlrm":
        pairs = s["fields"] * (s["fields"] + 1) // 2
        inputs, beside = s["width"] + pairs, _stack(NUMBERS, widths["numbers"]) + pairs * s["width"]
    return beside + _stack(inputs, [*widths["deep"], 1])


def _table_widths(network: str, s: Sizes) -> list[tuple[str, int]]:
    """Each sparse table's column of ids, and its width."""
    if network == "matrix_factorization":
        return [("user", s["width"]), ("item", s["width"])]
    widths = [s["width"]] if "fields" in s and "width" in s else []
    wide = [1] if network in ("sparse_lr", "wide_deep", "deepfm") else []
    return [("features", width) for width in widths + wide]


def step_bound(case: Case, folder: Path, machine: Machine) -> tuple[str, float]:
    """What bounds a step, and the seconds that it takes."""
    batch, titles = load_arrays(folder)[0], folder / "title.values"
    words = titles.stat().st_size / 4 / case.sizes["samples"] if titles.exists() else 0
    # The backward pass has two products for each of the forward pass.
    operations = 6 * case.sizes["batch"] * _multiplications(case.network, case.sizes, words)
    # A touched row's value and AdaGrad's sums are read and written, in whole lines.
    moved = sum(
        2 * len(np.unique(batch[ids])) * -(-8 * width // CACHE_LINE) * CACHE_LINE
        for ids, width in _table_widths(case.network, case.sizes)
    )
    bounds = {"arithmetic": operations / machine.operations, "memory": moved / machine.bytes}
    return max(bounds.items(), key=lambda bound: bound[1])
