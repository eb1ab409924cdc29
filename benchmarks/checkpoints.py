#!/usr/bin/env python3
"""Times saving, loading and testing beside their bounds. Needs numpy, and for the peer PyTorch.

    checkpoints.py --trainer build/paddle_trainer

The model is one row-sparse table with AdaGrad's state, under two dense layers. Our times are read
from the log. The bound of a test is its dense products, at the rate of a large torch.mm.
Files are read back from the page cache, and every write is synced to the disk.
Each figure but the first is the best of a few.
"""

from __future__ import annotations

import argparse
import functools
import importlib.util
import os
import re
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np

REPEATS = 3
BATCH = 1024
HIDDEN = (256, 128)
TEST_ROWS = 400 * BATCH
CONFIG = """
from paddle.trainer_config_helpers import *
define_table_data("train.csv", "test.csv", cache=False)
settings(batch_size={batch}, learning_rate=0.01, learning_method=AdaGradOptimizer())
ids = category_feature("id", hash_size={rows})
x = embedding_layer(ids, {width}, param_attr=ParamAttr(sparse_update=True))
for size in {hidden}:
    x = fc_layer(x, size, ReluActivation())
click, label = fc_layer(x, 1, SigmoidActivation()), label_feature("click", dense=True)
exact_auc_evaluator(click, label)
outputs(multi_binary_label_cross_entropy(click, label))
"""


def seconds_of(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=REPEATS))


def between(log: str, first: str, second: str) -> list[float]:
    """The seconds from each line that has `first` to the next that has `second`."""
    spans, start = [], None
    for hours, minutes, seconds, text in re.findall(r"(\d\d):(\d\d):(\d\d\.\d+)(.*)", log):
        now = int(hours) * 3600 + int(minutes) * 60 + float(seconds)
        if first in text:
            start = now
        elif second in text and start is not None:
            spans.append((now - start) % 86400)
            start = None
    return spans


def time_ours(options: argparse.Namespace, folder: Path) -> dict[str, float]:
    (folder / "config.py").write_text(CONFIG.format(batch=BATCH, hidden=HIDDEN, **vars(options)))
    random = np.random.default_rng(1)
    for name, count in [("train", 50 * BATCH), ("test", TEST_ROWS)]:
        rows = zip(
            random.integers(0, 1 << 30, count).tolist(), random.integers(0, 2, count).tolist()
        )
        (folder / f"{name}.csv").write_text("id,click\n" + "".join(f"{i},{c}\n" for i, c in rows))

    def train(passes: int, *flags: str) -> str:
        command = [options.trainer.resolve(), "--config=config.py", "--save_dir=model", "--resume"]
        command += ["--use_gpu=false", f"--trainer_count={options.threads}", "--log_period=1"]
        command += [f"--num_passes={passes}", "--save_only_one", *flags]
        return subprocess.run(
            command, cwd=folder, check=True, capture_output=True, text=True
        ).stderr

    first = train(2 * REPEATS, "--saving_period=2")
    stalls = between(first, "Saving", " Batch=1 ")
    # A job's last save is written at once.
    resumed = "".join(train(2 * REPEATS + 1 + more) for more in range(REPEATS))
    return {
        "first stall": stalls[0],
        "stall": min(stalls[1:]),
        "test": min(between(first, " Pass=", "Test samples=")),
        "load": min(between(resumed, "Loading", "Restored")),
        "save": min(between(resumed, "Saving", "delete dir")),
    }


def synced(path: Path, write: Callable[[Path], object]) -> None:
    write(path)
    with open(path, "rb") as file:
        os.fsync(file.fileno())


def time_bounds(values: int, folder: Path) -> dict[str, float]:
    array = np.arange(values, dtype=np.int32)
    path = folder / "plain"
    times = {
        "first stall": timeit.timeit(array.copy, number=1),
        "stall": seconds_of(functools.partial(np.copyto, array.copy(), array)),
        "save": seconds_of(lambda: synced(path, array.tofile)),
        "load": seconds_of(lambda: np.fromfile(path, np.int32)),
    }
    path.unlink()
    return times


def time_torch(options: argparse.Namespace, folder: Path) -> dict[str, float]:
    import torch  # type: ignore[import-not-found, unused-ignore]

    torch.set_num_threads(options.threads)
    table = torch.nn.Embedding(
        options.rows, options.width, _weight=torch.ones(options.rows, options.width)
    )
    state = {"table": table.weight.data, "sums": torch.ones(options.rows, options.width)}
    path = folder / "torch.pt"
    save = seconds_of(lambda: synced(path, lambda to: torch.save(state, to)))
    load = seconds_of(lambda: torch.load(path, weights_only=True))

    layers: list[torch.nn.Module] = [table]
    for inputs, outputs in zip((options.width, *HIDDEN), HIDDEN):
        layers += [torch.nn.Linear(inputs, outputs), torch.nn.ReLU(inplace=True)]
    network = torch.nn.Sequential(*layers, torch.nn.Linear(HIDDEN[-1], 1), torch.nn.Sigmoid())
    batches = torch.split(torch.randint(options.rows, (TEST_ROWS,)), BATCH)
    with torch.inference_mode():
        test = seconds_of(lambda: torch.cat([network(ids) for ids in batches]).sort(dim=0))
        square = torch.ones(1024, 1024)
        flops = 2 * 1024**3 / seconds_of(lambda: square @ square)
    weights = sum(a * b for a, b in zip((options.width, *HIDDEN), (*HIDDEN, 1)))
    return {"save": save, "load": load, "test": test, "products": 2 * weights * TEST_ROWS / flops}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--trainer", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--width", type=int, default=16)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--folder", type=Path, help="on the disk to be timed")
    options = parser.parse_args()
    values = 2 * options.rows * options.width
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        ours = time_ours(options, Path(name))
        bounds = time_bounds(values, Path(name))
        peer = time_torch(options, Path(name)) if importlib.util.find_spec("torch") else {}
    bounds["test"] = peer.get("products", float("nan"))
    print(f"A checkpoint of {4 * values / 1e6:.0f} MB, on {options.threads} threads")
    for key, title, bound in [
        ("first stall", "Stall, first save", "a new copy"),
        ("stall", "Stall, later saves", "memcpy"),
        ("save", "Whole save", "write and fsync"),
        ("load", "Load", "a read"),
        ("test", f"Test of {TEST_ROWS:,} rows", "its products"),
    ]:
        line = f"{title:22}{ours[key]:7.3f} s  {ours[key] / bounds[key]:5.2f} x {bound:16}"
        if key in peer:
            line += f"PyTorch takes {peer[key] / ours[key]:.2f} x ours"
        print(line.rstrip())


if __name__ == "__main__":
    main()
