"""Data, fully connected layers, and layers that join others."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle.config import checks
from paddle.config.errors import ConfigError

from ..activations import BaseActivation, LinearActivation, TanhActivation
from ..attrs import ExtraAttr, ParamAttr
from ..layer_output import LayerOutput, common_size, some_layers
from .definition import (
    DROPOUT_AND_CLIPPING,
    BiasAttr,
    Weighted,
    attr_for_each,
    define_layer,
    explicit_bias,
    image_fields,
    name_or_default,
    optional_parameter,
    weight_name,
)
from .mixed import fields_of_terms
from .projections import Projection


@checks.helper
def data_layer(
    name: str,
    size: int,
    *shape: int,
    depth: int | None = None,
    height: int | None = None,
    width: int | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """An input of `size` columns; for ids, `size` is the number of possible values.

    An image has size / (height * width * depth) channels. By position, `shape` is height and width,
    or depth, height and width.
    """
    if shape:
        if len(shape) not in (2, 3) or (depth, height, width) != (None, None, None):
            raise ConfigError("give depth, height and width by keyword")
        depth, height, width = (None, *shape)[-3:]
    size = checks.size(size)
    channels = None
    if (height is None) != (width is None):
        raise ConfigError("height and width must be given together")
    if height is not None:
        plane = checks.size(height, "height") * checks.size(width, "width")
        plane *= 1 if depth is None else checks.size(depth, "depth")
        channels = checks.quotient(size, plane, "size / (height * width * depth)")
    image: dict[str, Any] = {"depth": depth, "height": height, "width": width}
    return define_layer(name, "data", size, [], channels=channels, layer_attr=layer_attr, **image)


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
    """act(sum of x_i W_i + bias), by default with tanh. W_i: [D_i, size]. x_i may be sparse."""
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
        **image_fields(shaped[-1] if shaped else layers[0]),
    )
    for layer in layers:
        result.num_filters = layer.num_filters or result.num_filters
    return result


@checks.helper
def dropout_layer(input: LayerOutput, dropout_rate: float, name: str | None = None) -> LayerOutput:
    """x with a random share zeroed in training, unscaled; x * (1 - dropout_rate) in testing."""
    attr = ExtraAttr(drop_rate=checks.real(dropout_rate, "dropout_rate", 0, 1))
    return addto_layer(input, name=name_or_default(name, "dropout"), layer_attr=attr)


@checks.helper
def concat_layer(
    input: LayerOutput | Projection | Sequence[LayerOutput] | Sequence[Projection],
    act: BaseActivation | None = None,
    name: str | None = None,
    layer_attr: ExtraAttr | None = None,
    bias_attr: BiasAttr = None,
) -> LayerOutput:
    """act(the inputs side by side), by default linear. The inputs are layers or projections.

    Images of one height and width are joined by channel. Only projections may have a bias, and only
    a ParamAttr makes it.
    """
    name, act = name_or_default(name, "concat"), act or LinearActivation()
    options: dict[str, Any] = {"act": act, "layer_attr": layer_attr, "extras": DROPOUT_AND_CLIPPING}
    items = checks.listed(input)
    if any(isinstance(item, Projection) for item in items):
        return _concat_projections(name, items, explicit_bias(bias_attr), options)
    if bias_attr:
        raise ConfigError("concat_layer of layers cannot have a bias")
    layers = some_layers(input)
    shape = image_fields(layers[0])
    if any(image_fields(layer) != shape for layer in layers):
        shape = {"height": 0, "width": 0, "depth": 1}
    size = sum(layer.size for layer in layers)
    return define_layer(name, "concat", size, layers, **options, **shape)


def _concat_projections(
    name: str, items: Sequence[object], bias: ParamAttr | None, options: dict[str, Any]
) -> LayerOutput:
    expected = "a projection, as the others are"
    parts = [checks.instance(item, Projection, "each input", expected) for item in items]
    sizes = [part.size or part.fallback_size for part in parts]
    if not all(sizes):
        raise ConfigError(f"{parts[sizes.index(0)]!r} needs a size to be concatenated")
    inputs = [part.as_input(weight_name(name, i), sizes[i]) for i, part in enumerate(parts)]
    fields = fields_of_terms(parts, sum(sizes), bias)
    return define_layer(name, "concat2", sum(sizes), inputs, **options, **fields)
