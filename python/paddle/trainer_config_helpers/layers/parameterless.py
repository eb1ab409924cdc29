"""Layers that compute a fixed function of each row."""

from __future__ import annotations

from collections.abc import Sequence

from paddle.config import checks
from paddle.config.errors import ConfigError
from paddle.config.message import Message

from ..attrs import ExtraAttr
from ..layer_output import (
    LayerOutput,
    agreed_size,
    common_size,
    of_size,
    one_column,
    one_layer,
    some_layers,
)
from .definition import Weighted, define_layer, name_or_default, of_equal_size


@checks.helper
def cos_sim(
    a: LayerOutput,
    b: LayerOutput,
    scale: float = 1,
    size: int = 1,
    name: str | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """scale (a . b_k) / (|a| |b_k|) for each of the `size` vectors in b; 0 if either is zero."""
    size = checks.size(size)
    pair = [one_layer(a, "a"), of_size(b, "b", size * a.size)]
    name, type = name_or_default(name, "cos_sim"), "cos" if size == 1 else "cos_vm"
    return define_layer(name, type, size, pair, layer_attr=layer_attr, cos_scale=scale)


@checks.helper
def dot_prod_layer(
    input1: LayerOutput,
    input2: LayerOutput,
    name: str | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """input1 . input2: one column."""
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
    return of_equal_size(
        "slope_intercept", input, name, layer_attr, slope=slope, intercept=intercept
    )


@checks.helper
def scaling_layer(
    input: LayerOutput,
    weight: LayerOutput,
    name: str | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """w x, where `weight` gives each row its one number w."""
    inputs = [one_column(weight, "weight"), one_layer(input)]
    name = name_or_default(name, "scaling_layer")
    return define_layer(name, "scaling", input.size, inputs, layer_attr=layer_attr)


@checks.helper
def power_layer(
    input: LayerOutput,
    weight: LayerOutput,
    name: str | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """x^w, where `weight` gives each row its one number w."""
    inputs = [one_column(weight, "weight"), one_layer(input)]
    name = name_or_default(name, "power_layer")
    layer = define_layer(name, "power", input.size, inputs, layer_attr=layer_attr)
    layer.parents.reverse()
    return layer


@checks.helper
def interpolation_layer(
    input: Sequence[LayerOutput],
    weight: LayerOutput,
    name: str | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """w a + (1 - w) b, where `input` is [a, b] and `weight` gives each row its one number w."""
    pair = some_layers(input)
    if len(pair) != 2:
        raise ConfigError(f"input must hold two layers, not {len(pair)}")
    name, inputs = (
        name_or_default(name, "interpolation_layer"),
        [one_column(weight, "weight"), *pair],
    )
    return define_layer(name, "interpolation", common_size(pair), inputs, layer_attr=layer_attr)


@checks.helper
def linear_comb_layer(
    weights: LayerOutput,
    vectors: LayerOutput,
    size: int | None = None,
    name: str | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """sum of w_i v_i. weights: [M]; vectors: M vectors of `size`, side by side."""
    pair = [one_layer(weights, "weights"), one_layer(vectors, "vectors")]
    ratio = "vectors.size / weights.size"
    size = agreed_size(size, checks.quotient(vectors.size, weights.size, ratio), ratio)
    name = name_or_default(name, "linear_comb_layer")
    return define_layer(name, "convex_comb", size, pair, layer_attr=layer_attr)


convex_comb_layer = linear_comb_layer


@checks.helper
def out_prod_layer(
    input1: LayerOutput,
    input2: LayerOutput,
    name: str | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """y[i * D2 + j] = input1[i] * input2[j]: D1 * D2 columns."""
    pair = [one_layer(input1, "input1"), one_layer(input2, "input2")]
    name = name_or_default(name, "out_prod_layer")
    return define_layer(name, "out_prod", input1.size * input2.size, pair, layer_attr=layer_attr)


@checks.helper
def l2_distance_layer(
    x: LayerOutput, y: LayerOutput, name: str | None = None, layer_attr: ExtraAttr | None = None
) -> LayerOutput:
    """|x - y|, the Euclidean distance: one column."""
    pair = [one_layer(x, "x"), of_size(y, "y", x.size)]
    name = name_or_default(name, "l2_distance_layer")
    return define_layer(name, "l2_distance", 1, pair, layer_attr=layer_attr)


@checks.helper
def conv_shift_layer(
    a: LayerOutput, b: LayerOutput, name: str | None = None, layer_attr: ExtraAttr | None = None
) -> LayerOutput:
    """y[i] = sum of a[(i + j - (Db - 1) / 2) mod Da] b[j]: a circular convolution. Db is odd."""
    pair = [one_layer(a, "a"), one_layer(b, "b")]
    if b.size % 2 == 0:
        raise ConfigError(f"b must have an odd size, but {b!r} has {b.size}")
    name = name_or_default(name, "conv_shift_layer")
    return define_layer(name, "conv_shift", a.size, pair, layer_attr=layer_attr)


@checks.helper
def clip_layer(input: LayerOutput, min: float, max: float, name: str | None = None) -> LayerOutput:
    """x, clamped to [min, max]."""
    bounds = Message("ClipConfig", min=checks.real(min, "min"), max=checks.real(max, "max"))
    if min >= max:
        raise ConfigError(f"min ({min}) must be less than max ({max})")
    source = Weighted(one_layer(input), clip_conf=bounds)
    return define_layer(name_or_default(name, "clip"), "clip", input.size, [source])


@checks.helper
def sum_to_one_norm_layer(
    input: LayerOutput, name: str | None = None, layer_attr: ExtraAttr | None = None
) -> LayerOutput:
    """x / sum(x). The sum must be positive."""
    return of_equal_size("sum_to_one_norm", input, name, layer_attr)


@checks.helper
def row_l2_norm_layer(
    input: LayerOutput, name: str | None = None, layer_attr: ExtraAttr | None = None
) -> LayerOutput:
    """x / |x|, and zeros for zeros."""
    return of_equal_size("row_l2_norm", input, name, layer_attr)
