#!/usr/bin/env python3
"""Times `paddle.Model.predict` beside ONNX Runtime. Needs numpy, onnx and onnxruntime.

    scoring.py --trainer build/paddle_trainer

The model is configs/deepfm.py, trained on clicks in Criteo's format: 13 numbers and 26 raw ids as
text. ONNX Runtime runs its exported file on as many threads, with the same arrays. Each size goes
through rows that it has not scored before, as far as there are any, and a figure is a median.
The last line is the whole command `paddle predict` on a file of the same rows.
"""

# ONNX Runtime has no type hints.
# mypy: disable-error-code="import-not-found, import-untyped"
from __future__ import annotations

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from files import generate

CONFIG = Path(__file__).resolve().parents[1] / "configs" / "deepfm.py"
NUMBERS = [f"I{number}" for number in range(1, 14)]
CATEGORIES = [f"C{number}" for number in range(1, 27)]
MOST_REQUESTS = 2000

Table = dict[str, Any]


def read_columns(path: Path) -> Table:
    _, *columns = zip(*(line.split("\t") for line in path.read_text().splitlines()))
    numbers = [np.array([cell or "nan" for cell in cells], float) for cells in columns[:13]]
    # Made column by column, as a DataFrame's are.
    texts = [np.array("\t".join(cells).split("\t"), object) for cells in columns[13:]]
    return dict(zip(NUMBERS + CATEGORIES, numbers + texts))


def microseconds(score: Callable[[Table], object], requests: list[Table], seconds: float) -> float:
    time.sleep(0.05)  # the other's threads may spin for a while
    score(requests[-1])
    times: list[float] = []
    end = time.perf_counter() + seconds
    for request in itertools.cycle(requests):
        start = time.perf_counter()
        if start > end and len(times) >= 3:
            break
        score(request)
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times)


def compare(folder: Path, columns: Table, args: argparse.Namespace) -> None:
    import paddle
    from paddle.export import to_onnx

    model = paddle.Model(folder / "model", threads=args.threads)
    inputs, _ = to_onnx(folder / "model", folder / "model.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = args.threads
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    columns = {tensor.name: columns[tensor.name] for tensor in inputs}

    def peer(request: Table) -> Any:
        return session.run(None, request)[0]

    print(f"{'rows':>7} {'ours, us':>10} {'ONNX Runtime':>13} {'ratio':>6}")
    for size in args.sizes:
        firsts = range(0, args.rows - size + 1, size)[:MOST_REQUESTS]
        requests = [{name: v[i : i + size] for name, v in columns.items()} for i in firsts]
        difference = np.abs(model.predict(requests[0]) - peer(requests[0]).ravel()).max()
        if not difference <= 1e-5:
            raise SystemExit(f"the predictions differ by {difference}")
        ours, theirs = (microseconds(f, requests, args.seconds) for f in (model.predict, peer))
        print(f"{size:7} {ours:10.1f} {theirs:13.1f} {theirs / ours:6.2f}", flush=True)
    cells = zip(*(values[:MOST_REQUESTS].tolist() for values in columns.values()))
    rows = [dict(zip(columns, row)) for row in cells]
    print(f"one row of Python scalars: {microseconds(model.predict, rows, args.seconds):.1f} us")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--trainer", required=True, type=lambda path: Path(path).resolve())
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--sizes", type=int, nargs="+", default=[10**n for n in range(6)])
    parser.add_argument("--rows", type=int, default=200_000, help="to train on, and to score")
    parser.add_argument("--seconds", type=float, default=0.5, help="for each figure")
    parser.add_argument("--config-args", default="", help="such as hidden=400:400:400,width=10")
    args = parser.parse_args()
    if max(args.sizes) > args.rows:
        parser.error("--rows must be at least the largest size")
    sys.path.insert(0, str(args.trainer.parent / "lib/paddle/python"))

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def run(*flags: str) -> float:
            start = time.perf_counter()
            subprocess.run(
                [args.trainer, "--use_gpu=false", f"--trainer_count={args.threads}", *flags],
                cwd=folder,
                env=os.environ | {"XDG_CACHE_HOME": name},
                check=True,
                capture_output=True,
            )
            return time.perf_counter() - start

        generate(folder, args.rows, with_vw=False)
        arguments = f"--config_args=train=clicks.tsv,format=criteo,{args.config_args}"
        run(f"--config={CONFIG}", arguments.rstrip(","), "--save_dir=model", "--num_passes=1")
        compare(folder, read_columns(folder / "clicks.tsv"), args)
        seconds = run("--job=predict", "--model=model", "--input=clicks.tsv", "--output=p.csv")
        print(f"paddle predict, from start to exit: {1e6 * seconds / args.rows:.2f} us a row")


if __name__ == "__main__":
    main()
