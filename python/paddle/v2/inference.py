"""Running a trained network."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import IO, Any

import numpy as np

from paddle.config import checks
from paddle.config.message import Message

from .feeder import Feeding
from .parameters import Parameters
from .results import Fields, fields_of
from .runner import Purpose, Runner
from .topology import Inputs, Layers, Topology, read_serialized

__all__ = ["Inference", "infer"]

_USUAL_BATCH = 256  # others differ only in how sums are rounded


class Predictor:
    """The fields of a model's outputs. Threads take turns at it."""

    def __init__(self, model: Message, inputs: Inputs, prepare: Callable[[Runner], None]) -> None:
        model = model.deep_copy()
        model.evaluators = []  # nobody would read them, and some write files
        for group in model.sub_models:
            group.evaluator_names = []
        self.outputs: list[str] = model.output_layer_names
        # Apart from the inputs, a data layer is one that beam_search fills.
        self._generated = {layer.name for layer in model.layers if layer.type == "data"}
        self._generated -= set(model.input_layer_names)
        self._turn = threading.Lock()
        self._runner = Runner(model, inputs, Purpose.PREDICT, prepare)
        self._runner.build(_USUAL_BATCH, {})
        _predictors.add(self)

    def end_turn(self) -> None:
        """For the child of a fork, which lacks the thread whose turn it may have been."""
        self._turn = threading.Lock()
        self._runner.drop_feeder()

    def run(self, batch: Any, feeding: Feeding) -> list[Fields]:
        with self._turn:
            if not self._runner.feed(batch, feeding):
                raise ValueError("the input has no samples")
            layers = self._runner.machine.predict()
        return [
            fields_of(layer, name in self._generated and layer[2])
            for name, layer in zip(self.outputs, layers)
        ]


_predictors: weakref.WeakSet[Predictor] = weakref.WeakSet()


def _end_turns() -> None:
    for predictor in _predictors:
        predictor.end_turn()


os.register_at_fork(after_in_child=_end_turns)


class Inference:
    """It copies the parameters that it needs. `fileobj` holds a serialised topology."""

    def __init__(
        self,
        parameters: Parameters,
        output_layer: Layers | None = None,
        fileobj: IO[bytes] | None = None,
    ) -> None:
        if not isinstance(parameters, Parameters):
            raise TypeError("parameters must come from paddle.parameters.create or from_tar")
        if output_layer is not None and fileobj is None:
            topology = Topology(output_layer)
            model, inputs = topology.proto(), topology.data_type()
        elif fileobj is not None and output_layer is None:
            model, inputs = read_serialized(fileobj)
        else:
            raise ValueError("give either output_layer or fileobj")
        for config in model.parameters:
            parameters.require(config)
        self._predictor = Predictor(model, inputs, parameters.copy_to)

    def infer(
        self,
        input: Any,
        field: str | Sequence[str] = "value",
        flatten_result: bool = True,
        feeding: Feeding = None,
    ) -> Any:
        """An array for each field, or without `flatten_result` a list with one for each layer."""
        wanted = [checks.choice(f, "field", ["value", "id", "prob"]) for f in checks.listed(field)]
        layers = self._predictor.run(input, feeding)
        results = [self._field(each, layers, flatten_result) for each in wanted]
        return results[0] if len(results) == 1 else results

    def _field(self, field: str, layers: list[Fields], flatten: bool) -> Any:
        for name, layer in zip(self._predictor.outputs, layers):
            if layer[field] is None:
                others = " and ".join(f'"{key}"' for key in layer if layer[key] is not None)
                raise ValueError(f'layer "{name}" has no field "{field}", only {others}')
        arrays = [layer[field] for layer in layers]
        if not flatten:
            return arrays
        if len({array.shape[1:] for array in arrays}) > 1:
            raise ValueError("the outputs differ in width; pass flatten_result=False")
        return np.concatenate(arrays) if arrays[1:] else arrays[0]


def infer(
    output_layer: Layers,
    parameters: Parameters,
    input: Any,
    feeding: Feeding = None,
    field: str | Sequence[str] = "value",
) -> Any:
    """Runs the samples of `input` as one batch. To do so often, keep an `Inference`."""
    return Inference(parameters, output_layer).infer(input, field, feeding=feeding)
