"""A config's network, run forward. Train with `paddle.v2` or the command line."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from paddle.config import checks
from paddle.config.message import Message
from paddle.provider.input_types import InputType
from paddle.v2 import runtime
from paddle.v2.inference import Predictor
from paddle.v2.results import Fields
from paddle.v2.runner import Runner

CREATE_MODE_NORMAL, CREATE_MODE_TESTING = 0, 4
PASS_TRAIN, PASS_TEST = 0, 1
PARAMETER_VALUE = 0


def initPaddle(*flags: str) -> None:
    """Takes flags such as "--use_gpu=0"."""
    pieces = (flag.lstrip("-").partition("=") for flag in flags)
    runtime.init(**{name: value if equals else "true" for name, equals, value in pieces})


class _Array:
    def __init__(self, array: Any) -> None:
        self._array = array

    def copyToNumpyMat(self) -> Any:
        return np.array(self._array)

    copyToNumpyArray = copyToNumpyMat


class Arguments:
    """Samples from a DataProviderConverter, or the outputs of `forward`."""

    def __init__(self) -> None:
        self.samples: list[Any] = []
        self.input_types: list[InputType] = []
        self.outputs: list[Fields] = []

    @staticmethod
    def createArguments(slots: int) -> Arguments:
        return Arguments()

    def getSlotNum(self) -> int:
        return len(self.outputs or self.input_types)

    def getSlotValue(self, slot: int) -> _Array | None:
        return self._field(slot, "value")

    def getSlotIds(self, slot: int) -> _Array | None:
        return self._field(slot, "id")

    def _field(self, slot: int, field: str) -> _Array | None:
        array = self.outputs[slot][field]
        return None if array is None else _Array(array)


class GradientMachine:
    """It is built by the first forward pass, whose data say what kinds the inputs are."""

    def __init__(self, model: Message) -> None:
        self._model = checks.instance(model, Message, "the config", "a model_config").deep_copy()
        self._folder: bytes | None = None
        self._has_values = False
        self._predictors: dict[str, Predictor] = {}
        self._latest: Arguments | None = None

    @staticmethod
    def createFromConfigProto(
        model_config: Message, mode: int = CREATE_MODE_NORMAL, types: object = None
    ) -> GradientMachine:
        return GradientMachine(model_config)

    def loadParameters(self, path: str | os.PathLike[str]) -> None:
        os.stat(path)
        self._folder, self._has_values = os.fsencode(os.path.abspath(path)), True
        self._predictors.clear()

    def randParameters(self) -> None:
        self._folder, self._has_values = None, True
        self._predictors.clear()

    def forwardTest(self, arguments: Arguments) -> list[Fields]:
        """A dict of `value`, `id` and `prob` for each output layer."""
        self._latest = checks.instance(arguments, Arguments, "the input", "a converter's result")
        return self._run(self._model.output_layer_names, arguments)

    def forward(self, in_args: Arguments, out_args: Arguments, pass_type: int = PASS_TEST) -> None:
        if pass_type != PASS_TEST:
            raise ValueError("py_paddle only predicts, with PASS_TEST; train with paddle.v2")
        out_args.outputs = self.forwardTest(in_args)

    def getLayerOutputs(self, names: str | Sequence[str]) -> dict[str, Fields]:
        """Of any layers, for the latest forward pass's samples."""
        if self._latest is None:
            raise ValueError("getLayerOutputs must follow a forward pass")
        wanted = checks.listed(names)
        return dict(zip(wanted, self._run(wanted, self._latest)))

    def _run(self, outputs: list[str], arguments: Arguments) -> list[Fields]:
        names, types = self._model.input_layer_names, arguments.input_types
        if len(names) != len(types):
            raise ValueError(f"there are {len(types)} input types for {', '.join(names)}")
        if not self._has_values:
            raise ValueError("the network has no values; call loadParameters or randParameters")
        key = repr((outputs, types))
        if key not in self._predictors:
            model = self._model.copy()
            model.output_layer_names = outputs
            self._predictors[key] = Predictor(model, list(zip(names, types)), self._give_values)
        return self._predictors[key].run(arguments.samples, None)

    def _give_values(self, runner: Runner) -> None:
        if self._folder is None:
            runner.machine.randomize()
        else:
            runner.machine.load(self._folder, os.fsencode(sys.executable))
