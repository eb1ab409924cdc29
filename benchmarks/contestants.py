"""The processes that are timed. Each prepares as soon as it is made and then waits for its turn."""

from __future__ import annotations

import fcntl
import json
import os
import re
import select
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PASS_LINE = re.compile(r"I\d+ (\d\d):(\d\d):(\d\d\.\d+) .* Pass=\d+ .*samples=(\d+) AvgCost=(\S+)")
DEVICE_LINE = re.compile(r"Running on (.*)")
WARM_UP_PASSES = 2
LEAST_PASSES = 3
POLL_SECONDS = 0.1

Result = dict[str, Any]  # "pass_seconds" and more, or else "error"


def pass_times(log: str) -> list[float]:
    """How long each pass after the warm-up took, by the log's own clock."""
    ends = [int(h) * 3600 + int(m) * 60 + float(s) for h, m, s, _, _ in PASS_LINE.findall(log)]
    ends = ends[WARM_UP_PASSES - 1 :]
    return [(later - earlier) % 86400 for earlier, later in zip(ends, ends[1:])]


class Contestant:
    def __init__(
        self, command: list[str], folder: Path, log: Path, environment: dict[str, str]
    ) -> None:
        self.log = log
        self.failure = ""
        with log.open("w") as errors:
            self.process = subprocess.Popen(
                command,
                cwd=folder,
                env=os.environ | environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                bufsize=0,
            )

    def await_ready(self, deadline: float) -> None:
        raise NotImplementedError

    def measure(self, variant: str, deadline: float) -> Result:
        raise NotImplementedError

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def give_up(self, doing: str, timed_out: bool) -> None:
        if timed_out:
            self.failure = f"timed out while {doing}"
        else:
            status = self.process.wait()
            ending = " ".join(self.log.read_text(errors="replace").splitlines()[-4:])[-400:]
            self.failure = f"exit status {status} while {doing}: {ending}"
        self.stop()


class Trainer(Contestant):
    """Its provider stops at a gate after the last sample; see provider.py."""

    def __init__(
        self, command: list[str], folder: Path, log: Path, scratch: Path, seconds: float
    ) -> None:
        self.seconds = seconds
        self.samples = json.loads((folder / "slots.json").read_text())["sizes"]["samples"]
        self.gate = (scratch / f"{log.stem}.gate").open("w")
        fcntl.flock(self.gate, fcntl.LOCK_EX)
        flags = [f"--config={HERE / 'config.py'}", f"--save_dir={scratch / log.stem}"]
        environment = {"PADDLE_BENCHMARK_GATE": self.gate.name, "PYTHONPATH": str(HERE)}
        super().__init__(command + flags, folder, log, environment)

    def await_ready(self, deadline: float) -> None:
        while not Path(f"{self.gate.name}.reached").exists():
            running = self.process.poll() is None
            if not running or time.monotonic() > deadline:
                return self.give_up("loading", timed_out=running)
            time.sleep(POLL_SECONDS)

    def measure(self, variant: str, deadline: float) -> Result:
        self.gate.close()
        while not self.failure:
            time.sleep(POLL_SECONDS)
            status = self.process.poll()
            log = self.log.read_text(errors="replace")
            times = pass_times(log)
            if not status and len(times) >= LEAST_PASSES:
                if status == 0 or sum(times) >= self.seconds:
                    return self.summarize(log, times)
            if status is not None or time.monotonic() > deadline:
                self.give_up("training", timed_out=status is None)
        return {"error": self.failure}

    def summarize(self, log: str, times: list[float]) -> Result:
        passes = PASS_LINE.findall(log)
        if any(int(samples) != self.samples for _, _, _, samples, _ in passes):
            return {"error": f"a pass did not hold all {self.samples} samples"}
        return {
            "pass_seconds": statistics.median(times),
            "passes": len(times),
            "cost": float(passes[1][-1]),
            "device": next(iter(DEVICE_LINE.findall(log)), "unknown"),
        }


class Peer(Contestant):
    """A peer's program; peer.py describes the exchange."""

    def __init__(
        self, python: str, program: str, arguments: list[str], folder: Path, log: Path
    ) -> None:
        command = [python, str(HERE / program), str(folder), *arguments]
        # Many peers compile at once, and each would otherwise start a worker for every core.
        super().__init__(command, folder, log, {"TORCHINDUCTOR_COMPILE_THREADS": "4"})

    def answer(self, doing: str, deadline: float) -> Result:
        output = self.process.stdout
        assert output
        answered = select.select([output], [], [], max(0, deadline - time.monotonic()))[0]
        if answered and (line := output.readline()):
            return dict(json.loads(line))
        self.give_up(doing, timed_out=not answered)
        return {"error": self.failure}

    def await_ready(self, deadline: float) -> None:
        self.answer("preparing", deadline)

    def measure(self, variant: str, deadline: float) -> Result:
        assert self.process.stdin
        if self.failure:
            return {"error": self.failure}
        try:
            self.process.stdin.write(f"{variant}\n".encode())
        except BrokenPipeError:
            pass  # the missing answer says how it ended
        return self.answer(f"timing {variant}", deadline)
