#!/usr/bin/env python3
"""Times an LSTM as a layer and as a recurrent group, on even and on very uneven lengths.

    recurrent.py --trainer build/paddle_trainer

All four runs train on equally many steps. In the uneven data one sequence in 16 has half of them,
so padding each batch to its longest would be eight times the work. The median later pass counts.
"""

from __future__ import annotations

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CONFIG = """
from paddle.trainer_config_helpers import *

size = get_config_arg("size", int)
sizes = {name: get_config_arg(name, int) for name in ("samples", "length", "uneven")}
define_py_data_sources2("train.list", None, "provider", "process", args=sizes)
settings(batch_size=64, learning_rate=0.001, learning_method=AdamOptimizer())
words = embedding_layer(data_layer("words", 1000), 128)
gates = fc_layer(words, 4 * size, act=LinearActivation(), bias_attr=False)
if get_config_arg("group", int):
    states = lstmemory_group(gates, input_proj_bias_attr=True)
else:
    states = lstmemory(gates)
scores = fc_layer(last_seq(states), 2, act=SoftmaxActivation())
outputs(classification_cost(scores, data_layer("label", 2)))
"""
PROVIDER = """
import random
from paddle.trainer.PyDataProvider2 import *

def keep(settings, samples, length, uneven, **rest):
    short = length * 8 // 15
    settings.lengths = [16 * length - 15 * short] + 15 * [short] if uneven else 16 * [length]
    settings.lengths *= samples // 16

types = {"words": integer_value_sequence(1000), "label": integer_value(2)}

@provider(input_types=types, init_hook=keep, should_shuffle=False,
          cache=CacheType.CACHE_PASS_IN_MEM)
def process(settings, name):
    draw = random.Random(0)
    for length in settings.lengths:
        words = draw.choices(range(1000), k=length)
        yield {"words": words, "label": words[-1] % 2}
"""


def seconds_for_pass(args: argparse.Namespace, folder: Path, group: bool, uneven: bool) -> float:
    sizes = f"size={args.size},samples={args.samples},length={args.length}"
    command = [
        str(args.trainer.resolve()),
        "--config=config.py",
        f"--config_args={sizes},group={group:d},uneven={uneven:d}",
        "--use_gpu=false",
        f"--trainer_count={args.threads}",
        f"--num_passes={args.passes}",
        "--save_dir=" + tempfile.mkdtemp(dir=folder),
        "--saving_period=0",
        *args.flag,
    ]
    ends, log = [], []
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr or ():
            log.append(line)
            if re.search(r"Pass=\d+ ", line):
                ends.append(time.perf_counter())
    if process.returncode or len(ends) < 2:
        sys.exit("".join(log[-20:]) + "the trainer did not finish two passes")
    return statistics.median(end - start for start, end in zip(ends, ends[1:]))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--trainer", type=Path, required=True)
    parser.add_argument("--flag", action="append", default=[], help="passed on to the trainer")
    defaults = {"size": 256, "samples": 512, "length": 100, "threads": 2, "passes": 6}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default, help="default: %(default)s")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, text in {
            "config.py": CONFIG,
            "provider.py": PROVIDER,
            "train.list": "none\n",
        }.items():
            (folder / name).write_text(text)
        times = {
            (group, uneven): seconds_for_pass(args, folder, group, uneven)
            for group in (False, True)
            for uneven in (False, True)
        }
    steps = args.samples // 16 * 16 * args.length
    for (group, uneven), seconds in times.items():
        name = f"{'group' if group else 'lstmemory'}, {'uneven' if uneven else 'even'} lengths"
        ratio = seconds / times[False, False]
        print(f"{name:26}{steps / seconds:10,.0f} steps/s{ratio:7.2f} x the first's time")


if __name__ == "__main__":
    main()
