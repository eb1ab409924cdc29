#!/usr/bin/env python3
"""Times `paddle recommend` beside the GEMM peak and PyTorch. Needs numpy and torch.

    recommend.py --trainer build/paddle_trainer

Our time is the whole command's, from loading the model to the last line of CSV. PyTorch's is that
of `topk` over blocks of scores alone, on a tenth of the users, times ten; it leaves in seen items.
"""

# PyTorch is optional.
# mypy: disable-error-code="import-not-found"
from __future__ import annotations

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from bounds import gemm_peak

CONFIG = """
from paddle.trainer_config_helpers import *

define_table_data("pairs.csv", user="user", item="item", cache=False)
settings(batch_size=1024, learning_rate=0.001)
attr = ParamAttr(initial_std=0.1, sparse_update=True)
user = embedding_layer(category_feature("user"), {width}, param_attr=attr)
item = embedding_layer(category_feature("item"), {width}, param_attr=attr)
score = dot_prod_layer(user, item)
outputs(square_error_cost(score, label_feature("rating", "real")))
serve(score, user, item)
"""
SEEN_BY_EACH_USER = 10


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_gemm_peak() -> float:
    """The better of OpenBLAS's and PyTorch's, in operations a second."""
    return max(gemm_peak(), gemm_peak(torch.from_numpy))


def torch_seconds(args: argparse.Namespace) -> float:
    users, items = torch.randn(args.users // 10, args.width), torch.randn(args.items, args.width)

    def search(rows: int) -> None:
        scores = torch.empty(rows, args.items)
        for block in torch.split(users, rows):
            torch.mm(block, items.T, out=scores[: len(block)]).topk(args.top_k)

    return 10 * min(seconds(partial(search, rows)) for rows in (64, 512))


def train(args: argparse.Namespace, folder: Path) -> None:
    random = np.random.default_rng(1)
    count = max(args.users * SEEN_BY_EACH_USER, args.items)
    users, items = np.arange(count) % args.users, random.permutation(count) % args.items
    rows = (f"u{user},i{item},1\n" for user, item in zip(users.tolist(), items.tolist()))
    (folder / "pairs.csv").write_text("user,item,rating\n" + "".join(rows))
    (folder / "config.py").write_text(CONFIG.format(width=args.width))
    command = [args.trainer, "--config=config.py", "--save_dir=model", "--num_passes=1"]
    subprocess.run([*command, *args.flag], cwd=folder, check=True, capture_output=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--trainer", required=True, type=lambda path: Path(path).resolve())
    for name, default in [("users", 100_000), ("items", 100_000), ("width", 64), ("top-k", 10)]:
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--flag", action="append", default=["--use_gpu=false"])
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        train(args, folder)
        command = [args.trainer, "--job=recommend", "--model=model", f"--top_k={args.top_k}"]
        peak = best_gemm_peak()
        time.sleep(0.5)  # the libraries' threads spin for a while
        start = time.perf_counter()
        job = subprocess.Popen([*command, "--output=top.csv", *args.flag], cwd=folder)
        _, status, usage = os.wait4(job.pid, 0)
        ours = time.perf_counter() - start
        if status != 0:
            raise SystemExit("paddle recommend failed")
    rate = 2.0 * args.users * args.items * args.width / ours
    peer = torch_seconds(args)
    print(f"ours     {ours:.2f} s, {rate / 1e9:.0f} GFLOP/s, {usage.ru_utime:.1f} s of user time")
    print(f"peak     {peak / 1e9:.0f} GFLOP/s; we reach {rate / peak:.0%}")
    print(f"PyTorch  {peer:.2f} s; we are {peer / ours:.2f} times as fast")


if __name__ == "__main__":
    main()
