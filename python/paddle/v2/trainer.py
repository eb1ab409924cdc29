"""The training loop."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable
from typing import IO, Any

from paddle.config import checks
from paddle.config.message import Message

from . import event
from .feeder import Feeding
from .optimizer import Optimizer
from .parameters import Parameters
from .runner import Purpose, Runner
from .topology import Layers, Topology

__all__ = ["SGD"]

BatchReader = Callable[[], Iterable[Any]]
Handler = Callable[[Any], object]


class SGD:
    def __init__(
        self,
        cost: Layers,
        parameters: Parameters,
        update_equation: Optimizer,
        extra_layers: Layers | None = None,
        is_local: bool = True,
        pserver_spec: str | None = None,
        use_etcd: bool = True,
    ) -> None:
        if not isinstance(parameters, Parameters):
            raise TypeError("parameters must come from paddle.parameters.create or from_tar")
        if not isinstance(update_equation, Optimizer):
            raise TypeError("update_equation must be an optimiser, such as paddle.optimizer.Adam()")
        if not is_local or pserver_spec:
            raise ValueError(
                "there are no parameter servers; to train on several machines, run a config under "
                "mpirun (see docs/clusters.md)"
            )
        self._topology = Topology(cost, extra_layers)
        self._parameters = parameters
        self._optimization = update_equation.config
        parameters.add_missing(self._topology)
        update_equation.complete(self._topology.proto())
        self._runner: Runner | None = None

    def get_topology_proto(self) -> Message:
        return self._topology.proto()

    def train(
        self,
        reader: BatchReader,
        num_passes: int = 1,
        event_handler: Handler | None = None,
        feeding: Feeding = None,
    ) -> None:
        """`reader()` gives a pass's batches. Each call starts with fresh optimiser state."""
        _require_reader(reader)
        if event_handler is not None and not callable(event_handler):
            raise TypeError("event_handler must be a function")
        tell = event_handler or (lambda _: None)

        def prepare(runner: Runner) -> None:
            self._parameters.move_to(runner)
            runner.machine.start_training()
            runner.machine.start_pass(0)

        runner = self._runner = self._new_runner(Purpose.TRAIN, prepare)
        for pass_id in range(checks.whole(num_passes, "num_passes", least=0)):
            tell(event.BeginPass(pass_id))
            if pass_id > 0:
                runner.machine.start_pass(pass_id)
            self._train_pass(runner, pass_id, reader(), tell, feeding)
            metrics = runner.machine.finish_pass().metrics
            tell(event.EndPass(pass_id, metrics, event.GradientMachine(runner)))

    def test(self, reader: BatchReader, feeding: Feeding = None) -> event.TestResult:
        """The mean cost and the metrics of the current values, never of their average."""
        _require_reader(reader)

        def prepare(runner: Runner) -> None:
            self._parameters.copy_to(runner)
            runner.machine.start_test()

        # The training machine's own tests would see the average, and could change its images.
        runner = self._runner
        averages = self._optimization.average_window > 0
        if runner and runner.is_built and not averages and not runner.takes_images:
            self._parameters.move_to(runner)
            runner.machine.start_test()
        else:
            runner = self._new_runner(Purpose.TEST, prepare)
        samples = 0
        for batch_id, batch in enumerate(reader()):
            count = runner.feed(batch, feeding, at=f"test batch {batch_id}, ")
            if count:
                runner.machine.test()
            samples += count
        if not samples:
            raise ValueError("the test reader gave no samples")
        summary = runner.machine.finish_test()
        return event.TestResult(summary.cost / samples, summary.metrics)

    def save_parameter_to_tar(self, f: IO[bytes]) -> None:
        """Brings lazily updated rows up to date, and writes the average if there is one."""
        self._parameters.to_tar(f, as_saved=True)

    def _new_runner(self, purpose: Purpose, prepare: Callable[[Runner], None]) -> Runner:
        model, inputs = self._topology.proto(), self._topology.data_type()
        return Runner(model, inputs, purpose, prepare, self._optimization)

    def _train_pass(
        self, runner: Runner, pass_id: int, batches: Iterable[Any], tell: Handler, feeding: Feeding
    ) -> None:
        gm = event.GradientMachine(runner)
        is_empty = True
        for batch_id, batch in enumerate(batches):
            tell(event.BeginIteration(pass_id, batch_id))
            samples = runner.feed(batch, feeding, True, f"pass {pass_id}, batch {batch_id}, ")
            if not samples:
                continue
            is_empty = False
            self._parameters.move_to(runner)  # another trainer may have had them meanwhile
            runner.awaits_update = True
            try:
                tell(event.EndForwardBackward(pass_id, batch_id, gm))
            finally:
                runner.awaits_update = False
            runner.machine.train()

            ended = event.EndIteration(pass_id, batch_id, gm, runner, samples)
            tell(ended)
            kept = weakref.ref(ended)
            del ended
            if survivor := kept():
                survivor.outlast_batch()
        if is_empty:
            raise ValueError(
                f"the reader gave no samples in pass {pass_id}; each call of it must start afresh"
            )


def _require_reader(reader: object) -> None:
    if not callable(reader):
        raise TypeError("reader must be a function that returns the batches, as paddle.batch gives")
