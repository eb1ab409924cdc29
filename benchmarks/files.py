#!/usr/bin/env python3
"""Times the way from a text file to a trained model. Needs numpy, and 3 GB of disk.

    files.py --trainer build/paddle_trainer

It generates clicks in Criteo's format, and reports:
  - one pass of configs/lr.py, from start to exit, beside Vowpal Wabbit (`vw`, or the Python package
    vowpalwabbit), which is given the same rows in its own format
  - the rate at which one thread parses the text
  - the time and memory for a streamed file, and for one that is ten times as large

Our log loss is that of the held-out tenth of the rows; Vowpal Wabbit's is its progressive loss.
"""

from __future__ import annotations

import argparse
import importlib.util
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

LR_CONFIG = Path(__file__).resolve().parents[1] / "configs" / "lr.py"
# The distinct values of each category in the 45 million rows of Criteo's Kaggle data.
CARDINALITIES = [
    *(1460, 583, 10131227, 2202608, 305, 24, 12517, 633, 3, 93145, 5683, 8351593, 3194),
    *(27, 14992, 5461306, 10, 5652, 2173, 4, 7046547, 18, 15, 286181, 105, 142572),
]
NUMBER_SCALES = [1, 2, 2, 1.5, 7.5, 3.5, 1.5, 2, 3.5, 0.2, 0.7, 0.3, 1.5]  # means of the logarithm
ROWS_AT_ONCE = 100_000
# Hashed, so that only the data grows.
STREAMING_CONFIG = """
from paddle.trainer_config_helpers import *
define_table_data(get_config_arg("train", str), format="criteo", pool_megabytes=16)
settings(batch_size=1024, learning_rate=1e-4)
weights = ParamAttr(initial_std=0, sparse_update=True)
click = fc_layer(fields_feature(hash_size=1 << 20), 1, SigmoidActivation(), param_attr=weights)
outputs(multi_binary_label_cross_entropy(click, label_feature(dense=True)))
"""
VW_IN_PYTHON = """
import sys, time, vowpalwabbit
start = time.perf_counter()
vowpalwabbit.Workspace(arg_list=sys.argv[1:]).finish()
print("seconds =", time.perf_counter() - start)
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float
    log: str


def generate(folder: Path, rows: int, with_vw: bool) -> None:
    """Writes clicks.tsv and clicks.vw. Ids follow Zipf's law, and clicks depend on every column."""
    import numpy as np

    random = np.random.default_rng(1)
    hex_digits = np.frombuffer(b"0123456789abcdef", np.uint8)

    def constant(text: str, present: Any) -> Any:
        return np.frombuffer(text.encode(), np.uint8) * present[:, None]

    def write(file: Any, pieces: list[Any]) -> None:
        text = np.concatenate(pieces, axis=1).ravel()
        file.write(text[text != 0].tobytes())  # zeros are padding

    with open(folder / "clicks.tsv", "wb") as tsv, open(folder / "clicks.vw", "wb") as vw:
        for first in range(0, rows, ROWS_AT_ONCE):
            count = min(ROWS_AT_ONCE, rows - first)
            always = np.ones(count, bool)
            logit = np.full(count, -1.4)
            cells = []
            for column, scale in enumerate(NUMBER_SCALES):
                noise = random.standard_normal(count)
                present = random.random(count) > 0.2 * (column % 3)
                logit += 0.15 * noise * present
                value = np.exp(scale + 1.5 * noise).clip(0, 9e6).astype(np.uint32)[:, None]
                powers = 10 ** np.arange(6, -1, -1, dtype=np.uint32)
                shown = ((value >= powers) | (powers == 1)) & present[:, None]
                cells.append(((value // powers % 10 + 48).astype(np.uint8) * shown, present))
            for column, size in enumerate(CARDINALITIES):
                rank = (1 + random.random(count) * ((size + 1) ** -0.1 - 1)) ** -10
                key = (rank.astype(np.uint32) + np.uint32(column << 24)) * np.uint32(2654435761)
                present = random.random(count) > (0.45 if column % 5 == 4 else 0.01)
                logit += 0.6 * (key / 2**32 - 0.5) * present
                digits = hex_digits[key[:, None] >> np.arange(28, -1, -4, dtype=np.uint32) & 15]
                cells.append((digits * present[:, None], present))
            click = random.random(count) < 1 / (1 + np.exp(-logit))

            tab, end = constant("\t", always), constant("\n", always)
            label = (click[:, None] + 48).astype(np.uint8)
            write(tsv, [label, *(piece for cell, _ in cells for piece in (tab, cell)), end])
            if with_vw:
                pieces = [constant("-", ~click), constant("1 |i", always)]
                for column, (cell, present) in enumerate(cells):
                    if column == len(NUMBER_SCALES):
                        pieces.append(constant(" |c", always))
                    is_number = column < len(NUMBER_SCALES)
                    pieces += [constant(f" {column}:" if is_number else " ", present), cell]
                write(vw, [*pieces, end])


def run(command: list[str], folder: Path) -> Run:
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        log = output.read()
    if child.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{log}")
    return Run(seconds, usage.ru_maxrss / 1024, log)


def figure(pattern: str, log: str) -> float:
    found = re.findall(pattern, log)
    return float(found[-1]) if found else float("nan")


def find_vw() -> list[str] | None:
    if shutil.which("vw"):
        return ["vw"]
    return (
        [sys.executable, "-c", VW_IN_PYTHON] if importlib.util.find_spec("vowpalwabbit") else None
    )


class Benchmark:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self._options = options
        self._folder = folder

    def train(self, config: Path, arguments: str, *flags: str, cached: bool = False) -> Run:
        for stale in ["model"] if cached else ["model", "cache"]:
            shutil.rmtree(self._folder / stale, ignore_errors=True)
        command = [str(self._options.trainer.resolve()), f"--config={config}", "--save_dir=model"]
        command += [f"--config_args={arguments}", "--num_passes=1", "--use_gpu=false", *flags]
        return run(command, self._folder)

    def race(self, vw: list[str] | None) -> None:
        arguments = "train=clicks.tsv,format=criteo,label=label"
        vw_flags = "-d clicks.vw --loss_function logistic -b 24 -f model.vw".split()
        fresh, cached, peer = [], [], []
        for _ in range(self._options.repeats):
            fresh.append(self.train(LR_CONFIG, arguments))
            cached.append(self.train(LR_CONFIG, arguments, cached=True))
            if vw:
                done = run(vw + vw_flags, self._folder)
                if len(vw) > 1:  # Python's start is not Vowpal Wabbit's
                    done = done._replace(seconds=figure(r"seconds = (\S+)", done.log))
                peer.append(done)

        def report(name: str, runs: list[Run], loss_pattern: str) -> float:
            seconds = statistics.median(run.seconds for run in runs)
            loss = figure(loss_pattern, runs[0].log)
            print(f"{name:24}{seconds:7.2f} s {runs[0].megabytes:6.0f} MB   log loss {loss:.4f}")
            return seconds

        ours = report("lr from text", fresh, r"logloss=([\d.]+)")
        report("lr from the cache", cached, r"logloss=([\d.]+)")
        if peer:
            theirs = report("Vowpal Wabbit", peer, r"average loss = ([\d.]+)")
            print(f"From text, ours takes {ours / theirs:.2f} of Vowpal Wabbit's time")
        else:
            print("Vowpal Wabbit is not installed, and was skipped")

    def stream(self, rows: int) -> None:
        config = self._folder / "streaming.py"
        config.write_text(STREAMING_CONFIG)
        print(f"Streaming {rows:,} rows and ten times as many, on one thread:")
        small, large = (
            self.train(config, f"train={name}.tsv", "--trainer_count=1")
            for name in ("small", "large")
        )
        print(f"  time   {small.seconds:6.2f} and {large.seconds:6.2f} s", end="")
        print(f", {large.seconds / small.seconds:.1f} times")
        print(f"  memory {small.megabytes:6.0f} and {large.megabytes:6.0f} MB")
        rate = figure(r"parsed at (\d+) MB/s", large.log)
        print(f"Parsing, with writing the cache: {rate:.0f} MB/s on one thread")


def write_streams(folder: Path) -> int:
    """Writes a quarter of the clicks as small.tsv and ten times as large.tsv. Returns the rows."""
    with open(folder / "clicks.tsv", "rb") as clicks:
        text = clicks.read((folder / "clicks.tsv").stat().st_size // 4) + clicks.readline()
    for name, copies in [("small.tsv", 1), ("large.tsv", 10)]:
        with open(folder / name, "wb") as file:
            file.writelines([text] * copies)
    return text.count(b"\n")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--trainer", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="runs of which the median counts")
    options = parser.parse_args()
    vw = find_vw()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as helper:
            helper.submit(generate, folder, options.rows, vw is not None).result()
            streamed_rows = helper.submit(write_streams, folder).result()
        os.sync()
        megabytes = (folder / "clicks.tsv").stat().st_size / 1e6
        print(f"{options.rows:,} rows, {megabytes:.0f} MB, {len(os.sched_getaffinity(0))} cores")
        benchmark = Benchmark(options, folder)
        benchmark.race(vw)
        benchmark.stream(streamed_rows)


if __name__ == "__main__":
    main()
