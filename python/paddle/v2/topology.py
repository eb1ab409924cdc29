"""A model, cut out of all the layers that the process has defined."""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from typing import IO, Any, Union

from paddle.config import builder
from paddle.config.errors import ConfigError
from paddle.config.message import Message
from paddle.provider.input_types import InputType
from paddle.trainer_config_helpers.layer_output import LayerOutput, some_layers

Layers = Union[LayerOutput, Sequence[LayerOutput]]
Inputs = list[tuple[str, InputType]]


class Topology:
    """`layers` are its outputs. `extra_layers` are kept for the evaluators that read them."""

    def __init__(self, layers: Layers, extra_layers: Layers | None = None) -> None:
        job = builder.current()
        self.layers = some_layers(layers, "the output")
        extra = some_layers(extra_layers, "extra_layers") if extra_layers else []
        self._given = self.layers + extra
        self._model = part_for(job.model, [layer.full_name for layer in self._given])
        self._data_layers: dict[str, LayerOutput] = {}
        for name in (layer.name for layer in self._model.layers if job.needs_data(layer.name)):
            if name not in job.typed_inputs:
                raise ConfigError(f'data layer "{name}" has no type; use paddle.layer.data')
            self._data_layers[name] = job.typed_inputs[name][0]
        for part in (self._model, self._model.sub_models[0]):
            part.input_layer_names = list(self._data_layers)
            part.output_layer_names = [layer.full_name for layer in self.layers]
        self._model.sub_models[0].reversed = False  # as the original wrote it
        self.initializers = dict(job.initializers)

    def proto(self) -> Message:
        """The ModelConfig."""
        return self._model

    def data_layers(self) -> dict[str, LayerOutput]:
        return dict(self._data_layers)

    def data_type(self) -> Inputs:
        """Each input's name and type, in order of definition."""
        return [(name, layer.data_type) for name, layer in self._data_layers.items()]

    def get_layer(self, name: str) -> LayerOutput | None:
        pending, seen = list(self._given), set()
        while pending:
            layer = pending.pop()
            if layer.full_name == name:
                return layer
            if id(layer) not in seen:
                seen.add(id(layer))
                pending += layer.parents + layer.late_parents
        return None

    def get_layer_proto(self, name: str) -> Message | None:
        return next((layer for layer in self._model.layers if layer.name == name), None)

    def serialize_for_inference(self, stream: IO[bytes]) -> None:
        """For `Inference(parameters, fileobj=...)`."""
        contents = {"protobin": self._model.SerializeToString(), "data_type": self.data_type()}
        pickle.dump(contents, stream, protocol=2)


def part_for(model: Message, ends: list[str]) -> Message:
    """A copy with what `ends` need, and the evaluators and print layers that read no more."""
    from paddle import _engine

    kept = set(_engine.layers_for(model.SerializeToString(), ends))
    for layer in model.layers:
        if layer.type == "print" and all(i.input_layer_name in kept for i in layer.inputs):
            kept.add(layer.name)
    part = model.copy()
    part.layers = [layer for layer in model.layers if layer.name in kept]
    part.evaluators = [each for each in model.evaluators if kept.issuperset(each.input_layers)]
    part.sub_models = [
        each for each in model.sub_models if each.name in kept or not each.is_recurrent_layer_group
    ]
    used = {layer.bias_parameter_name for layer in part.layers}
    used |= {source.input_parameter_name for layer in part.layers for source in layer.inputs}
    used |= {m.boot_bias_parameter_name for group in part.sub_models for m in group.memories}
    part.parameters = [parameter for parameter in model.parameters if parameter.name in used]
    part = part.deep_copy()
    evaluated = {evaluator.name for evaluator in part.evaluators}
    for group in part.sub_models:
        group.layer_names = [name for name in group.layer_names if name in kept]
        group.evaluator_names = [name for name in group.evaluator_names if name in evaluated]
    part.type = "recurrent_nn" if len(part.sub_models) > 1 else "nn"
    return part


class _StoredType:
    """Stands for InputType until its fields have been checked."""

    def __setstate__(self, state: Any) -> None:
        self.fields = _by_text(state[1])


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("paddle.trainer.PyDataProvider2", "InputType"):
            return _StoredType
        if (module, name) == ("_codecs", "encode"):  # how Python 3 writes bytes in protocol 2
            return lambda text, _: str.encode(text, "latin-1")
        raise pickle.UnpicklingError(f"it refers to {module}.{name}, but may hold only plain data")


def _text(value: Any) -> str:
    """Python 2 wrote its strings as bytes."""
    return value if isinstance(value, str) else str(value, "utf-8")


def _by_text(fields: dict[Any, Any]) -> dict[str, Any]:
    return {_text(key): value for key, value in fields.items()}


def read_serialized(stream: IO[bytes]) -> tuple[Message, Inputs]:
    """What `serialize_for_inference` wrote. Nothing in it is executed."""
    try:
        contents = _by_text(_PlainUnpickler(stream, encoding="bytes").load())
        model = Message("ModelConfig")
        model.ParseFromString(contents["protobin"])
        return model, [
            (_text(name), InputType(*(stored.fields[key] for key in ("dim", "seq_type", "type"))))
            for name, stored in contents["data_type"]
        ]
    except Exception as error:
        raise ValueError(f"the file is not a serialised topology: {error}") from None
