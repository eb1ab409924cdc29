"""What every layer helper ends with: writing the layer and its parameters into the config."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, Union

from paddle.config import builder, checks
from paddle.config.errors import ConfigError, warn
from paddle.config.message import Message

from ..activations import BaseActivation, LinearActivation
from ..attrs import ExtraAttr, ParamAttr
from ..layer_output import LayerOutput, one_layer

BiasAttr = Union[ParamAttr, bool, None]

DROPOUT = ("drop_rate",)
DROPOUT_AND_CLIPPING = ("drop_rate", "error_clipping_threshold")


class Weighted:
    """An input with more to it than its layer: a weight of shape `dims`, or further fields.

    `stored` are ParameterConfig fields that the layer dictates, such as the `size` of a weight that
    is stored without `dims`.
    """

    def __init__(
        self,
        layer: LayerOutput,
        dims: Sequence[int] = (),
        attr: ParamAttr | None = None,
        stored: dict[str, object] | None = None,
        **fields: object,
    ) -> None:
        self.layer = layer
        self.dims = dims
        self.attr = ParamAttr() if attr is None else attr
        self.stored = stored or {}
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


def explicit_bias(attr: BiasAttr) -> ParamAttr | None:
    """For the layers whose saved models have no bias unless a ParamAttr asked for one."""
    if attr is True:
        warn("bias_attr=True gives this layer no bias; pass a ParamAttr to get one")
        return None
    return optional_parameter(attr, by_default=False)


def activation(
    act: BaseActivation | None, default: type[BaseActivation], name: str = "act"
) -> BaseActivation:
    given = default() if act is None else act  # type: ignore[call-arg]
    return checks.instance(given, BaseActivation, name, "an activation such as ReluActivation()")


def layer_support(*options: str) -> Callable[[checks.Function], checks.Function]:
    """For a config's own helper: refuses an ExtraAttr with any but these options and `device`."""

    def decorate(function: Any) -> Any:
        @functools.wraps(function)
        def checked(*args: object, **keywords: object) -> object:
            for value in (*args, *keywords.values()):
                if isinstance(value, ExtraAttr):
                    _require_options(value, options, f"{function.__name__}()")
            return function(*args, **keywords)

        return checked

    return decorate


def image_fields(layer: LayerOutput) -> dict[str, Any]:
    """The LayerConfig fields that pass a layer's shape on."""
    return {"height": layer.height, "width": layer.width, "depth": layer.depth}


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
    size: int | None,
    inputs: Sequence[LayerOutput | Weighted],
    *,
    act: BaseActivation | None = None,
    bias: ParamAttr | None = None,
    bias_dims: Sequence[int] = (),
    channels: int | None = None,
    layer_attr: ExtraAttr | None = None,
    extras: Sequence[str] = (),
    **fields: object,
) -> LayerOutput:
    """`extras` are the options of `layer_attr` that this layer has; `fields` are LayerConfig's.

    The bias has a value for each column, unless it has `bias_dims`. `channels` becomes the result's
    `num_filters`. A layer stored without a size counts as one column.
    """
    job = builder.current()
    active_type = activation(act, LinearActivation).name
    if active_type == "sequence_softmax" and size != 1:
        raise ConfigError(f"a layer with a sequence softmax must have size 1, not {size}")
    sources = [item if isinstance(item, Weighted) else Weighted(item) for item in inputs]
    layer = Message(
        "LayerConfig",
        name=name,
        type=type,
        size=size,
        active_type=active_type,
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
        if source.dims or source.stored:
            layer.inputs[index].input_parameter_name = _parameter(
                layer, weight_name(layer.name, index), source.dims, source.attr, source.stored
            )
    if bias is not None:
        layer.bias_parameter_name = define_bias(layer, bias, bias_dims or [1, layer.size])
    parents = [source.layer for source in sources]
    return LayerOutput(name, type, parents, act, channels, size=layer.size or 1)


def of_equal_size(
    type: str, input: LayerOutput, name: str | None, layer_attr: ExtraAttr | None, **fields: Any
) -> LayerOutput:
    """A layer as wide as its one input, whose helper is called `<type>_layer`."""
    name, size = name_or_default(name, f"{type}_layer"), one_layer(input).size
    return define_layer(name, type, size, [input], layer_attr=layer_attr, **fields)


def define_bias(layer: Message, attr: ParamAttr, dims: Sequence[int]) -> str:
    """Returns the parameter's name."""
    if attr.fields.get("sparse_update") or attr.fields.get("update_hooks"):
        raise ConfigError("a bias cannot have sparse_update or update_hooks")
    if attr.name in builder.current().parameters:  # a row may be shared as a column
        return _parameter(layer, "", (), attr, {"size": math.prod(dims)})
    return _parameter(layer, f"_{layer.name}.wbias", dims, attr, {})


def _require_options(attr: ExtraAttr, supported: Sequence[str], user: str) -> None:
    for option, value in vars(attr).items():
        if value is not None and option != "device" and option not in supported:
            raise ConfigError(f"{user} cannot have {option}")


def _apply(attr: ExtraAttr, layer: Message, extras: Sequence[str]) -> None:
    _require_options(attr, extras, f"a layer of type {layer.type}")
    for option, value in vars(attr).items():
        if value is not None:
            setattr(layer, option, value)
    if layer.drop_rate and layer.active_type == "softmax":
        raise ConfigError("a layer with a softmax activation cannot have drop_rate")


def _parameter(
    layer: Message,
    default_name: str,
    dims: Sequence[int],
    attr: ParamAttr,
    stored: dict[str, object],
) -> str:
    name = attr.name or default_name
    device = layer.device if layer.HasField("device") else None
    builder.current().add_parameter(name, dims, {**attr.fields, **stored, "device": device})
    return name
