"""What `SGD.train` tells its handler."""

from __future__ import annotations

from typing import Any

from paddle.config import checks

from .results import Fields, fields_of
from .runner import Runner

__all__ = [
    "BeginIteration", "BeginPass", "EndForwardBackward", "EndIteration", "EndPass", "TestResult",
]  # fmt: skip


class GradientMachine:
    """The `gm` of an event."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner

    def getLayerOutputs(self, names: str | list[str]) -> dict[str, Fields]:
        """Each layer's `value` or `id` in the latest training batch."""
        self._runner.run_until_update()
        return {name: fields_of(self._runner.machine.output(name)) for name in checks.listed(names)}


class BeginPass:
    def __init__(self, pass_id: int) -> None:
        self.pass_id = pass_id


class BeginIteration:
    def __init__(self, pass_id: int, batch_id: int) -> None:
        self.pass_id, self.batch_id = pass_id, batch_id


class EndForwardBackward:
    def __init__(self, pass_id: int, batch_id: int, gm: GradientMachine) -> None:
        self.pass_id, self.batch_id, self.gm = pass_id, batch_id, gm


class EndIteration:
    """Only reading `cost` or `metrics`, or keeping the event, waits for the device."""

    cost: float
    metrics: dict[str, float]

    def __init__(
        self, pass_id: int, batch_id: int, gm: GradientMachine, runner: Runner, samples: int
    ) -> None:
        self.pass_id, self.batch_id, self.gm = pass_id, batch_id, gm
        self._machine, self._samples = runner.machine, samples

    # Not cached_property: before Python 3.12 it has a lock, which a fork could leave held.
    def __getattr__(self, name: str) -> Any:
        if name == "cost":
            self.cost = self._machine.cost() / self._samples
        elif name == "metrics":
            self.metrics = self._machine.batch_summary().metrics
        return object.__getattribute__(self, name)

    def outlast_batch(self) -> None:
        """Reads the figures before the next batch replaces them."""
        _ = self.cost, self.metrics
        del self._machine


class EndPass:
    def __init__(self, pass_id: int, metrics: dict[str, float], gm: GradientMachine) -> None:
        self.pass_id, self.metrics, self.gm = pass_id, metrics, gm


class TestResult:
    __test__ = False  # for pytest

    def __init__(self, cost: float, metrics: dict[str, float]) -> None:
        self.cost, self.metrics = cost, metrics
