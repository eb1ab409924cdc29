#!/usr/bin/env python3
"""Times what Python adds to a run: the start, and the first pass through a provider. Needs numpy.

    whole_runs.py --trainer build/paddle_trainer [--threads 2]

Start-up lasts from the command to the end of the first batch, on little data. The generator's own
time is that of running it to its end in a plain loop. The trainer's lasts from the generator's
start to the end of the first batch, before which it reads and shuffles the whole pass.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from workloads import generate, make_case

HERE = Path(__file__).resolve().parent
STEPS = {"two_tower": 1600, "matrix_factorization": 600, "sparse_lr": 1200, "wide_deep": 80}

# It hides provider.py, and notes when that one's generator starts and ends.
TIMED_PROVIDER = f"""
import itertools, runpy, time
from paddle.trainer.PyDataProvider2 import provider
timed = runpy.run_path({str(HERE / "provider.py")!r})["process"](file_list=[])

def note_time():
    with open("times", "a") as file:
        print(time.monotonic(), file=file)
    yield from ()

@provider(timed.input_types)
def process(settings, entry):
    return itertools.chain(note_time(), timed.generator(timed, entry), note_time())

if __name__ == "__main__":
    for sample in process(file_list=[]).generator(None, ""):
        pass
"""


class Runs:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.trainer = options.trainer.resolve()

    def first_batch_time(self, folder: Path, flags: list[str]) -> float:
        """When the trainer logged its first batch. It is then stopped."""
        usual = ["--use_gpu=false", f"--trainer_count={self.options.threads}", "--log_period=1"]
        with subprocess.Popen(
            [self.trainer, *usual, f"--python_bin={sys.executable}", "--save_dir=output", *flags],
            cwd=folder,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            log = ""
            for line in process.stderr or ():
                if " Batch=1 " in line:
                    now = time.monotonic()
                    process.kill()
                    return now
                log += line
        sys.exit(f"the trainer ran no batch:\n{log}")

    def start_up(self, folder: Path, flags: list[str]) -> float:
        def once() -> float:
            start = time.monotonic()
            return self.first_batch_time(folder, flags) - start

        return min(once() for _ in range(2 * self.options.rounds))

    def first_pass(self, folder: Path) -> list[float]:
        """The seconds of the generator alone, and in the trainer."""
        (folder / "provider.py").write_text(TIMED_PROVIDER)
        flags = [f"--config={HERE / 'config.py'}"]
        package = self.trainer.parent / "lib/paddle/python"

        def noted() -> list[float]:
            times = [float(word) for word in (folder / "times").read_text().split()]
            (folder / "times").unlink()
            return times

        def once() -> Iterable[float]:
            environment = os.environ | {"PYTHONPATH": str(package)}
            subprocess.run([sys.executable, "provider.py"], cwd=folder, env=environment, check=True)
            start, end = noted()
            yield end - start
            yield self.first_batch_time(folder, flags) - noted()[0]

        return [min(times) for times in zip(*(list(once()) for _ in range(self.options.rounds)))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(STEPS))
    parser.add_argument("--trainer", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3, help="the least time of them counts")
    options = parser.parse_args()
    if not set(options.workloads) <= set(STEPS):
        parser.error(f"the workloads are {', '.join(STEPS)}")
    runs = Runs(options)

    with tempfile.TemporaryDirectory() as scratch:
        store = Path(scratch)
        small = generate(make_case("two_tower", 1, 4, {"samples": 1}), store)
        (small / "provider.py").write_text((HERE / "provider.py").read_text())
        rows = "".join(f"{n % 2},u{n % 97},i{n % 89}\n" for n in range(2000))
        (small / "clicks.csv").write_text("label,user,item\n" + rows)
        ready_made = [f"--config={HERE.parent / 'configs/deepfm.py'}"]
        print("| Start-up | To the first batch |\n|---|---|")
        for title, flags in {
            "`two_tower`, with a provider": [f"--config={HERE / 'config.py'}"],
            "`configs/deepfm.py`, on a file": [*ready_made, "--config_args=train=clicks.csv"],
        }.items():
            print(f"| {title} | {runs.start_up(small, flags):.3f} s |", flush=True)

        print("\n| First pass | Generator alone | In the trainer | Ratio |\n" + "|---" * 4 + "|")
        for name in options.workloads or STEPS:
            case = make_case(name, 1, STEPS[name], {"samples": 1})
            own, ours = runs.first_pass(generate(case, store))
            print(f"| `{name}` | {own:.3f} s | {ours:.3f} s | {ours / own:.2f} |", flush=True)


if __name__ == "__main__":
    main()
