"""What every layer helper ends with: writing the layer and its parameters into the config."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Union

from paddle.config import builder, checks
from paddle.config.errors import ConfigError
from paddle.config.message import Message

from ..activations import BaseActivation
from ..attrs import ExtraAttr, ParamAttr
from ..layer_output import LayerOutput

BiasAttr = Union[ParamAttr, bool, None]

DROPOUT_AND_CLIPPING = ("drop_rate", "error_clipping_threshold")


class Weighted:
    """An input with more to it than its layer: a weight of shape `dims`, or further fields."""

    def __init__(
        self,
        layer: LayerOutput,
        dims: Sequence[int] = (),
        attr: ParamAttr | None = None,
        **fields: object,
    ) -> None:
        self.layer = layer
        self.dims = dims
        self.attr = ParamAttr() if attr is None else attr
        self.fields = fields
        checks.instance(self.attr, ParamAttr, "param_attr", "a ParamAttr")


def name_or_default(name: str | None, prefix: str) -> str:
    return builder.current().name(name, prefix)


def weight_name(layer: str, index: int) -> str:
    return f"_{layer}.w{index}"


def optional_parameter(
    attr: BiasAttr, by_default: bool, name: str = "bias_attr"
) -> ParamAttr | None:
    """Resolves an argument like `bias_attr`, where `True` asks for a parameter that starts at 0."""
    if attr is None:
        attr = by_default
    if isinstance(attr, bool):
        return ParamAttr(initial_mean=0.0, initial_std=0.0) if attr else None
    return checks.instance(attr, ParamAttr, name, "True, False or a ParamAttr")


def attr_for_each(
    inputs: Sequence[LayerOutput], attr: ParamAttr | Sequence[ParamAttr] | None
) -> list[ParamAttr | None]:
    if isinstance(attr, (list, tuple)):
        if len(attr) != len(inputs):
            raise ConfigError(f"param_attr has {len(attr)} entries for {len(inputs)} inputs")
        return list(attr)
    if isinstance(attr, ParamAttr) and attr.name and len(inputs) > 1:
        raise ConfigError("one named param_attr cannot serve several inputs; give a list")
    return checks.listed(attr) * len(inputs)


def define_layer(
    name: str,
    type: str,
    size: int,
    inputs: Sequence[LayerOutput | Weighted],
    *,
    act: BaseActivation | None = None,
    bias: ParamAttr | None = None,
    layer_attr: ExtraAttr | None = None,
    extras: Sequence[str] = (),
    **fields: object,
) -> LayerOutput:
    """`extras` are the options of `layer_attr` that this layer has; `fields` are LayerConfig's."""
    job = builder.current()
    if act is not None:
        checks.instance(act, BaseActivation, "act", "an activation such as ReluActivation()")
    sources = [item if isinstance(item, Weighted) else Weighted(item) for item in inputs]
    layer = Message(
        "LayerConfig",
        name=name,
        type=type,
        size=size,
        active_type=act.name if act else "",
        device=job.parameter_defaults.get("device"),
        inputs=[
            Message("LayerInputConfig", input_layer_name=source.layer.full_name, **source.fields)
            for source in sources
        ],
        **fields,
    )
    if layer_attr is not None:
        _apply(checks.instance(layer_attr, ExtraAttr, "layer_attr", "an ExtraAttr"), layer, extras)
    job.add_layer(layer)

    for index, source in enumerate(sources):
        if source.dims:
            layer.inputs[index].input_parameter_name = _parameter(
                layer, weight_name(name, index), source.dims, source.attr
            )
    if bias is not None:
        if bias.fields["sparse_update"] or bias.fields["update_hooks"]:
            raise ConfigError("a bias cannot have sparse_update or update_hooks")
        layer.bias_parameter_name = _parameter(layer, f"_{name}.wbias", [1, size], bias)
    return LayerOutput(name, type, [source.layer for source in sources], act, size=size)


def _apply(attr: ExtraAttr, layer: Message, extras: Sequence[str]) -> None:
    for option, value in vars(attr).items():
        if value is not None:
            if option != "device" and option not in extras:
                raise ConfigError(f"a layer of type {layer.type} cannot have {option}")
            setattr(layer, option, value)
    if layer.drop_rate and layer.active_type == "softmax":
        raise ConfigError("a layer with a softmax activation cannot have drop_rate")


def _parameter(layer: Message, default_name: str, dims: Sequence[int], attr: ParamAttr) -> str:
    name = attr.name or default_name
    device = layer.device if layer.HasField("device") else None
    builder.current().add_parameter(name, dims, {**attr.fields, "device": device})
    return name
