#!/usr/bin/env python3
"""Times what Python adds to a run: the start, and the first pass through a provider. Needs numpy.

    whole_runs.py --trainer build/paddle_trainer [--threads 2]

Start-up lasts from the command to the end of the first batch, on little data. The generator's own
time is that of running it to its end in a plain loop. A shuffled pass reads all its samples before
it trains. A pooled one trains meanwhile, so its time includes the training.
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
STEPS = {"two_tower": 600, "matrix_factorization": 300, "sparse_lr": 400, "wide_deep": 40}

# It hides provider.py, and notes when that one's generator starts and ends.
TIMED_PROVIDER = f"""
import itertools, os, runpy, time
from paddle.trainer.PyDataProvider2 import provider
timed = runpy.run_path({str(HERE / "provider.py")!r})["process"](file_list=[])

def note_time():
    with open("times", "a") as file:
        print(time.monotonic(), file=file)
    yield from ()

@provider(timed.input_types, pool_size=int(os.environ.get("POOL_SIZE", -1)))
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

    def line_time(self, folder: Path, flags: list[str], awaited: str, pool: int = -1) -> float:
        """When the trainer logged the awaited words. It is then stopped."""
        usual = ["--use_gpu=false", f"--trainer_count={self.options.threads}", "--dot_period=0"]
        with subprocess.Popen(
            [self.trainer, *usual, f"--python_bin={sys.executable}", "--save_dir=output", *flags],
            cwd=folder,
            env=os.environ | {"POOL_SIZE": str(pool)},
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            log = ""
            for line in process.stderr or ():
                if awaited in line:
                    now = time.monotonic()
                    process.kill()
                    return now
                log += line
        sys.exit(f"the trainer never logged {awaited!r}:\n{log}")

    def start_up(self, folder: Path, flags: list[str]) -> float:
        def once() -> float:
            start = time.monotonic()
            return self.line_time(folder, [*flags, "--log_period=1"], " Batch=1 ") - start

        return min(once() for _ in range(2 * self.options.rounds))

    def first_pass(self, folder: Path, batch: int) -> list[float]:
        """The seconds of the generator alone, of reading a shuffled pass, and of a pooled pass."""
        (folder / "provider.py").write_text(TIMED_PROVIDER)
        flags = [f"--config={HERE / 'config.py'}", "--saving_period=0"]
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
            yield self.line_time(folder, [*flags, "--log_period=1"], " Batch=1 ") - noted()[0]
            yield self.line_time(folder, flags, " Pass=0 ", pool=20 * batch) - noted()[0]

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

        print("\n| First pass | Generator | Shuffled, to the first batch | Pooled, to its end |")
        print("|---" * 4 + "|")
        for name in options.workloads or STEPS:
            case = make_case(name, 1, STEPS[name], {"samples": 1})
            own, *passes = runs.first_pass(generate(case, store), case.sizes["batch"])
            cells = " | ".join(f"{seconds:.3f} s, {seconds / own:.2f}×" for seconds in passes)
            print(f"| `{name}` | {own:.3f} s | {cells} |", flush=True)


if __name__ == "__main__":
    main()
