"""The config language's layers, without their final `_layer`."""

from __future__ import annotations

from typing import Any

from paddle.config import builder, checks
from paddle.config.errors import ConfigError
from paddle.config.message import Message
from paddle.provider.input_types import InputType
from paddle.trainer_config_helpers import layers, recommender
from paddle.trainer_config_helpers.layer_output import LayerOutput
from paddle.trainer_config_helpers.layers.basic import data_layer

from .renaming import adopt
from .topology import Layers, Topology

_RENAMED = {
    "data_layer": None,
    "maxid_layer": "max_id",
    "cross_entropy": "cross_entropy_cost",
    "cross_entropy_with_selfnorm": "cross_entropy_with_selfnorm_cost",
    "multi_binary_label_cross_entropy": "multi_binary_label_cross_entropy_cost",
}


def _rename(name: str) -> str | None:
    return None if name.endswith("Optimizer") else _RENAMED.get(name, name.removesuffix("_layer"))


def data(name: str, type: InputType, **keywords: Any) -> LayerOutput:
    """An input. Asking for the same one again, as a notebook does, gives the same layer."""
    checks.instance(type, InputType, "type", "one of paddle.data_type, such as dense_vector(3)")
    inputs = builder.current().typed_inputs
    if name not in inputs:
        inputs[name] = data_layer(name, type.dim, **keywords), keywords
        inputs[name][0].data_type = type
    layer: LayerOutput = inputs[name][0]
    if (repr(layer.data_type), inputs[name][1]) != (repr(type), keywords):
        raise ConfigError(f'there is already a data layer named "{name}", of another kind')
    return layer


def parse_network(output_layers: Layers, extra_layers: Layers | None = None) -> Message:
    """The ModelConfig of what these layers need."""
    return Topology(output_layers, extra_layers).proto()


__all__ = ["data", "parse_network"]
adopt(globals(), recommender, _rename)
__getattr__ = adopt(globals(), layers, _rename)
