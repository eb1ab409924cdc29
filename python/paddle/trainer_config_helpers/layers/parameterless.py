"""Layers that compute a fixed function of each row."""

from __future__ import annotations

from paddle.config import checks
from paddle.config.errors import not_available

from ..attrs import ExtraAttr
from ..layer_output import LayerOutput, common_size, one_column, one_layer
from .definition import define_layer, name_or_default


@checks.helper
def cos_sim(
    a: LayerOutput,
    b: LayerOutput,
    scale: float = 1,
    size: int = 1,
    name: str | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """scale (a . b) / (|a| |b|)"""
    if checks.size(size) != 1:
        raise not_available("cos_sim with a size above 1")
    pair = [one_layer(a, "a"), one_layer(b, "b")]
    common_size(pair)
    name = name_or_default(name, "cos_sim")
    return define_layer(name, "cos", 1, pair, layer_attr=layer_attr, cos_scale=scale)


@checks.helper
def dot_prod_layer(
    input1: LayerOutput,
    input2: LayerOutput,
    name: str | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """input1 . input2"""
    pair = [one_layer(input1, "input1"), one_layer(input2, "input2")]
    common_size(pair)
    name = name_or_default(name, "dot_prod_layer")
    return define_layer(name, "dot_prod", 1, pair, layer_attr=layer_attr)


@checks.helper
def slope_intercept_layer(
    input: LayerOutput,
    name: str | None = None,
    slope: float = 1.0,
    intercept: float = 0.0,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """slope x + intercept"""
    return define_layer(
        name_or_default(name, "slope_intercept_layer"),
        "slope_intercept",
        one_layer(input).size,
        [input],
        layer_attr=layer_attr,
        slope=slope,
        intercept=intercept,
    )


@checks.helper
def scaling_layer(
    input: LayerOutput,
    weight: LayerOutput,
    name: str | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """Each row of `input` times that row's `weight`."""
    inputs = [one_column(weight, "weight"), one_layer(input)]
    name = name_or_default(name, "scaling_layer")
    return define_layer(name, "scaling", input.size, inputs, layer_attr=layer_attr)


@checks.helper
def maxid_layer(
    input: LayerOutput, name: str | None = None, layer_attr: ExtraAttr | None = None
) -> LayerOutput:
    """The id of the largest column; the first on a tie."""
    name = name_or_default(name, "maxid_layer")
    return define_layer(name, "maxid", one_layer(input).size, [input], layer_attr=layer_attr)
