"""A model on the engine, fed one batch at a time."""

from __future__ import annotations

import copy
import enum
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from paddle.config.message import Message
from paddle.provider.errors import BadSample, HugeId, SampleFailure, show

from . import images, runtime
from .feeder import Feeder, Feeding, ImageShapes, is_columns
from .topology import Inputs

if TYPE_CHECKING:
    from paddle._engine import Machine

Floats = NDArray[np.float32]


class Purpose(enum.IntEnum):
    """As in binding/machine.h."""

    TRAIN = 0
    TEST = 1
    PREDICT = 2


class Runner:
    """Its machine is built for the first batch, and again if the images change their shape."""

    def __init__(
        self,
        model: Message,
        inputs: Inputs,
        purpose: Purpose,
        prepare: Callable[[Runner], None],
        optimization: Message | None = None,
    ) -> None:
        """`prepare` gives the first machine its values."""
        self.model = model
        self.takes_images = images.has_image_layers(model)
        self.awaits_update = False  # a training batch has been fed
        self._inputs = self._fitted_inputs = inputs
        self._purpose = purpose
        self._prepare: Callable[[Runner], None] | None = prepare
        self._optimization = optimization or Message("OptimizationConfig")
        self._runtime = runtime.current()
        self._machine: Machine | None = None
        self._shapes: ImageShapes = {}
        self._feeder: Feeder | None = None
        self._feeding: Feeding = None

    @property
    def is_built(self) -> bool:
        return self._machine is not None

    @property
    def machine(self) -> Machine:
        assert self._machine
        return self._machine

    def read(self, name: str, size: int, as_saved: bool = False) -> Floats:
        values = np.empty(size, np.float32)
        self.machine.read(name, values, as_saved)
        return values

    def write(self, name: str, values: Floats) -> None:
        self.run_until_update()  # whose gradient is that of the old values
        self.machine.write(name, values)

    def read_gradient(self, name: str, size: int) -> Floats:
        self.run_until_update()
        gradient = np.empty(size, np.float32)
        self.machine.read_gradient(name, gradient)
        return gradient

    def run_until_update(self) -> None:
        """A step is run whole, after EndForwardBackward, unless the handler asks about it."""
        if self.awaits_update:
            self.machine.pause()

    def feed(self, batch: Any, feeding: Feeding, for_training: bool = False, at: str = "") -> int:
        """Returns the number of samples. `at` begins the message about a bad one."""
        if not is_columns(batch) and not isinstance(batch, (list, tuple, np.ndarray)):
            if not hasattr(batch, "__iter__") or isinstance(batch, (str, bytes)):
                raise TypeError(f"{at}a batch must be a list of samples, not {show(batch)}")
            batch = list(batch)
        feeder = self._feeder_for(feeding)
        try:
            shapes = self._shapes
            if self.takes_images:
                shapes = images.unexpected(self.model, feeder.image_shapes(batch))
            if shapes != self._shapes or not self._machine:
                self.build(max(1, _length(batch, feeder.names)), shapes)
                feeder = self._feeder_for(feeding)
            parts, count = feeder.encode(batch)
            if count:
                self.machine.feed(for_training, parts, count)
            return count
        except BadSample as error:
            fault = str(error)
            if isinstance(error, HugeId):
                fault = self.machine.describe_bad_id(error.slot, fault)
            if error.slot >= 0:
                fault = f'slot "{feeder.names[error.slot]}" {fault}'
            raise ValueError(f"{at}sample {feeder.latest_sample}: {fault}") from None
        except SampleFailure as error:
            raise ValueError(f"{at}sample {feeder.latest_sample}: {error}") from None
        except ValueError as error:
            raise ValueError(f"{at}{error}") from None

    def build(self, batch_size: int, shapes: ImageShapes) -> None:
        from paddle import _engine

        model, inputs = self.model, self._inputs
        if shapes:
            model, inputs = images.fitted(model, inputs, shapes)
        optimization = self._optimization.copy()
        optimization.batch_size = batch_size
        config = Message("TrainerConfig", model_config=model, opt_config=optimization)
        feeder = Feeder(inputs, None)
        machine = _engine.Machine(
            self._runtime, config.SerializeToString(), feeder.names, feeder.layout(), self._purpose
        )
        before = self._machine  # freeing it lets other threads run, so that comes last
        if before:
            machine.take_over(before)
        self._machine, self._shapes = machine, shapes
        self._fitted_inputs, self._feeder = inputs, None
        if self._prepare:
            self._prepare(self)
            self._prepare = None

    def drop_feeder(self) -> None:
        """With whatever part of a batch it holds."""
        self._feeder = None

    def _feeder_for(self, feeding: Feeding) -> Feeder:
        if not self._feeder or feeding != self._feeding:
            self._feeder, self._feeding = Feeder(self._fitted_inputs, feeding), copy.copy(feeding)
        return self._feeder


def _length(batch: Any, names: list[str]) -> int:
    if is_columns(batch):
        batch = batch.get(names[0], ())
    shape = getattr(batch, "shape", None)
    return int(shape[0]) if shape else len(batch) if hasattr(batch, "__len__") else 0
