"""Data, fully connected layers, and layers that join others."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle.config import checks
from paddle.config.errors import ConfigError, not_available

from ..activations import BaseActivation, LinearActivation, TanhActivation
from ..attrs import ExtraAttr, ParamAttr
from ..layer_output import LayerOutput, common_size, some_layers
from .definition import (
    DROPOUT_AND_CLIPPING,
    BiasAttr,
    Weighted,
    attr_for_each,
    define_layer,
    name_or_default,
    optional_parameter,
)
from .mixed import Projection


@checks.helper
def data_layer(
    name: str,
    size: int,
    *,
    depth: int | None = None,
    height: int | None = None,
    width: int | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """An input. For ids, `size` is the number of possible values."""
    size = checks.size(size)
    channels = None
    if (height is None) != (width is None):
        raise ConfigError("height and width must be given together")
    if height is not None:
        plane = checks.size(height, "height") * checks.size(width, "width")
        plane *= 1 if depth is None else checks.size(depth, "depth")
        channels = checks.size(size / plane, "size / (height * width * depth)")
    layer = define_layer(
        name, "data", size, [], layer_attr=layer_attr, depth=depth, height=height, width=width
    )
    layer.num_filters = channels
    return layer


@checks.helper
def fc_layer(
    input: LayerOutput | Sequence[LayerOutput],
    size: int,
    act: BaseActivation | None = None,
    name: str | None = None,
    param_attr: ParamAttr | Sequence[ParamAttr] | None = None,
    bias_attr: BiasAttr = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """act(sum of x_i W_i + bias), by default with tanh. An input may be sparse."""
    layers, size = some_layers(input), checks.size(size)
    attrs = attr_for_each(layers, param_attr)
    return define_layer(
        name_or_default(name, "fc_layer"),
        "fc",
        size,
        [Weighted(layer, [layer.size, size], attr) for layer, attr in zip(layers, attrs)],
        act=act or TanhActivation(),
        bias=optional_parameter(bias_attr, by_default=True),
        layer_attr=layer_attr,
        extras=DROPOUT_AND_CLIPPING,
    )


@checks.helper
def addto_layer(
    input: LayerOutput | Sequence[LayerOutput],
    act: BaseActivation | None = None,
    name: str | None = None,
    bias_attr: BiasAttr = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """act(sum of x_i + bias), by default linear and without a bias."""
    layers = some_layers(input)
    shaped = [layer for layer in layers if layer.height]
    result = define_layer(
        name_or_default(name, "addto"),
        "addto",
        common_size(layers),
        layers,
        act=act or LinearActivation(),
        bias=optional_parameter(bias_attr, by_default=False),
        layer_attr=layer_attr,
        extras=DROPOUT_AND_CLIPPING,
        **_image_shape(shaped[-1] if shaped else layers[0]),
    )
    for layer in layers:
        result.num_filters = layer.num_filters or result.num_filters
    return result


@checks.helper
def dropout_layer(input: LayerOutput, dropout_rate: float, name: str | None = None) -> LayerOutput:
    """Zeroes a random share of the values in training, and scales by 1 - rate in testing."""
    attr = ExtraAttr(drop_rate=checks.real(dropout_rate, "dropout_rate", 0, 1))
    return addto_layer(input, name=name_or_default(name, "dropout"), layer_attr=attr)


@checks.helper
def concat_layer(
    input: LayerOutput | Sequence[LayerOutput],
    act: BaseActivation | None = None,
    name: str | None = None,
    layer_attr: ExtraAttr | None = None,
    bias_attr: BiasAttr = None,
) -> LayerOutput:
    """The inputs side by side."""
    if any(isinstance(item, Projection) for item in checks.listed(input)):
        raise not_available("concat_layer of projections")
    if bias_attr:
        raise ConfigError("concat_layer of layers cannot have a bias")
    layers = some_layers(input)
    shape = _image_shape(layers[0])
    if any(_image_shape(layer) != shape for layer in layers):
        raise ConfigError("the inputs of concat_layer must agree in height, width and depth")
    return define_layer(
        name_or_default(name, "concat"),
        "concat",
        sum(layer.size for layer in layers),
        layers,
        act=act or LinearActivation(),
        layer_attr=layer_attr,
        extras=DROPOUT_AND_CLIPPING,
        **shape,
    )


def _image_shape(layer: LayerOutput) -> dict[str, Any]:
    return {"height": layer.height, "width": layer.width, "depth": layer.depth}
