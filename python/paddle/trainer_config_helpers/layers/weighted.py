"""Other layers with parameters."""

from __future__ import annotations

from collections.abc import Sequence

from paddle.config import checks
from paddle.config.errors import ConfigError

from ..activations import BaseActivation, LinearActivation, SigmoidActivation, TanhActivation
from ..attrs import ExtraAttr, ParamAttr
from ..layer_output import LayerOutput, of_size, one_layer, some_layers
from .basic import fc_layer
from .definition import (
    DROPOUT_AND_CLIPPING,
    BiasAttr,
    Weighted,
    attr_for_each,
    define_layer,
    image_fields,
    name_or_default,
    optional_parameter,
)
from .image_shape import channels_of, require_declared_shape
from .mixed import mixed_layer
from .projections import dotmul_operator


@checks.helper
def factorization_machine(
    input: LayerOutput,
    factor_size: int,
    act: BaseActivation | None = None,
    name: str | None = None,
    param_attr: ParamAttr | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """act(sum over i < j of x_i x_j (V_i . V_j)), of a dense or sparse x. V: [D, factor_size]."""
    factors = checks.size(factor_size, "factor_size")
    return define_layer(
        name_or_default(name, "factorization_machine"),
        "factorization_machine",
        1,
        [Weighted(one_layer(input), [input.size, factors], param_attr)],
        act=act or LinearActivation(),
        layer_attr=layer_attr,
        factor_size=factors,
    )


@checks.helper
def tensor_layer(
    a: LayerOutput,
    b: LayerOutput,
    size: int,
    act: BaseActivation | None = None,
    name: str | None = None,
    param_attr: ParamAttr | None = None,
    bias_attr: BiasAttr = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """y_k = act(a W_k b + bias_k), by default linear. W: `size` matrices of [Da, Db]."""
    dims = [one_layer(a, "a").size, one_layer(b, "b").size, checks.size(size)]
    return define_layer(
        name_or_default(name, "tensor_layer"),
        "tensor",
        dims[2],
        [Weighted(a, dims, param_attr), b],
        act=act or LinearActivation(),
        bias=optional_parameter(bias_attr, by_default=True),
        layer_attr=layer_attr,
        extras=DROPOUT_AND_CLIPPING,
    )


@checks.helper
def selective_fc_layer(
    input: LayerOutput | Sequence[LayerOutput],
    size: int,
    select: LayerOutput | None = None,
    act: BaseActivation | None = None,
    name: str | None = None,
    pass_generation: bool = False,
    has_selected_colums: bool = True,
    mul_ratio: float = 0.02,
    param_attr: ParamAttr | Sequence[ParamAttr] | None = None,
    bias_attr: BiasAttr = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """act(sum of x_i W_i^T + bias) at the columns of the sparse `select` alone. W_i: [size, D_i].

    The output is as wide as a row of `select` has entries, which must be equally many in a batch.
    With `pass_generation`, tests give a sparse row of `size` instead. Without `select`, all columns
    are computed.
    """
    if isinstance(size, LayerOutput):  # v0.9's order of arguments
        size, select = select, size
    layers, size = some_layers(input), checks.size(size)
    inputs = [
        Weighted(layer, [size, layer.size], attr, {"is_sparse": False})
        for layer, attr in zip(layers, attr_for_each(layers, param_attr))
    ]
    selects = select is not None and has_selected_colums
    if selects:
        inputs.append(Weighted(of_size(select, "select", size)))
    return define_layer(
        name_or_default(name, "selective_fc_layer"),
        "selective_fc",
        size,
        inputs,
        act=act or TanhActivation(),
        bias=optional_parameter(bias_attr, by_default=True),
        layer_attr=layer_attr,
        extras=DROPOUT_AND_CLIPPING,
        selective_fc_pass_generation=pass_generation,
        has_selected_colums=selects,
        selective_fc_full_mul_ratio=mul_ratio,
    )


@checks.helper
def scale_shift_layer(
    input: LayerOutput,
    name: str | None = None,
    param_attr: ParamAttr | None = None,
    bias_attr: BiasAttr = None,
) -> LayerOutput:
    """w x + bias, with one trained number each."""
    return define_layer(
        name_or_default(name, "scale_shift"),
        "scale_shift",
        one_layer(input).size,
        [Weighted(input, [1, 1], param_attr)],
        bias=optional_parameter(bias_attr, by_default=True),
        bias_dims=[1, 1],
    )


@checks.helper
def prelu_layer(
    input: LayerOutput,
    name: str | None = None,
    partial_sum: int = 1,
    channel_shared: bool | None = None,
    num_channels: int | None = None,
    param_attr: ParamAttr | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """y_j = x_j if x_j > 0, else w[j // partial_sum] x_j. w: [1, D / partial_sum], from 0.25.

    For an image, `channel_shared` gives one slope to each channel if False, and to all if True.
    """
    size = one_layer(input).size
    if channel_shared is not None:
        if partial_sum != 1:
            raise ConfigError("give either partial_sum or channel_shared, not both")
        require_declared_shape(input)
        channels = channels_of(input, num_channels) if channel_shared else 1
        partial_sum = input.height * input.width * channels
    slopes = checks.quotient(size, checks.size(partial_sum, "partial_sum"), "size / partial_sum")
    attr = param_attr or ParamAttr(initial_mean=0.25, initial_std=0.0)
    return define_layer(
        name_or_default(name, "prelu_layer"),
        "prelu",
        size,
        [Weighted(input, [1, slopes], attr)],
        channels=num_channels or input.num_filters,
        layer_attr=layer_attr,
        partial_sum=partial_sum,
        **image_fields(input),
    )


@checks.helper
def gated_unit_layer(
    input: LayerOutput,
    size: int,
    act: BaseActivation | None = None,
    name: str | None = None,
    gate_attr: ExtraAttr | None = None,
    gate_param_attr: ParamAttr | None = None,
    gate_bias_attr: BiasAttr = True,
    inproj_attr: ExtraAttr | None = None,
    inproj_param_attr: ParamAttr | None = None,
    inproj_bias_attr: BiasAttr = True,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """act(x W + b) * sigmoid(x V + c), by default linear. W, V: [D, size]."""
    name, act = name_or_default(name, "gated_unit_layer"), act or LinearActivation()
    value = fc_layer(
        input, size, act, f"{name}_input_proj", inproj_param_attr, inproj_bias_attr, inproj_attr
    )
    gate = fc_layer(
        input, size, SigmoidActivation(), f"{name}_gate", gate_param_attr, gate_bias_attr, gate_attr
    )
    return mixed_layer(
        input=dotmul_operator(value, gate), name=f"{name}_gated_act", layer_attr=layer_attr
    )
