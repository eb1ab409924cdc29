"""Ready-made networks over sequences."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle.config import checks
from paddle.config.errors import not_among

from ..activations import BaseActivation
from ..attrs import ExtraAttr, ParamAttr
from ..layer_output import LayerOutput
from ..layers.basic import concat_layer, fc_layer
from ..layers.definition import BiasAttr, name_or_default
from ..layers.mixed import mixed_layer
from ..layers.projections import context_projection, full_matrix_projection
from ..layers.recurrent import grumemory, lstmemory
from ..layers.sequence import first_seq, last_seq, pooling_layer
from ..poolings import BasePoolingType
from .units import gru_group


@checks.helper
def sequence_conv_pool(
    input: LayerOutput,
    context_len: int,
    hidden_size: int,
    name: str | None = None,
    context_start: int | None = None,
    pool_type: BasePoolingType | None = None,
    context_proj_layer_name: str | None = None,
    context_proj_param_attr: BiasAttr = False,
    fc_layer_name: str | None = None,
    fc_param_attr: ParamAttr | None = None,
    fc_bias_attr: BiasAttr = None,
    fc_act: BaseActivation | None = None,
    pool_bias_attr: BiasAttr = None,
    fc_attr: ExtraAttr | None = None,
    context_attr: ExtraAttr | None = None,
    pool_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """pooling(fc(windows of `context_len` steps)): one row of `hidden_size`. Pads with zeros."""
    name = name_or_default(name, "sequence_conv_pooling")
    windows = mixed_layer(
        input=context_projection(input, context_len, context_start, context_proj_param_attr),
        name=context_proj_layer_name or f"{name}_conv_proj",
        layer_attr=context_attr,
    )
    features = fc_layer(
        windows,
        checks.size(hidden_size, "hidden_size"),
        act=fc_act,
        name=fc_layer_name or f"{name}_conv_fc",
        param_attr=fc_param_attr,
        bias_attr=fc_bias_attr,
        layer_attr=fc_attr,
    )
    return pooling_layer(features, pool_type, name, pool_bias_attr, layer_attr=pool_attr)


text_conv_pool = sequence_conv_pool


@checks.helper
def simple_lstm(
    input: LayerOutput,
    size: int,
    name: str | None = None,
    reverse: bool = False,
    mat_param_attr: ParamAttr | None = None,
    bias_param_attr: BiasAttr = None,
    inner_param_attr: ParamAttr | None = None,
    act: BaseActivation | None = None,
    gate_act: BaseActivation | None = None,
    state_act: BaseActivation | None = None,
    mixed_layer_attr: ExtraAttr | None = None,
    lstm_cell_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """lstmemory(x W): a sequence of `size`. W: [D, 4 size]."""
    name = name_or_default(name, "lstm")
    gates = _gates(
        input, 4, size, f"lstm_transform_{name}", mat_param_attr, False, mixed_layer_attr
    )
    return lstmemory(
        gates,
        name,
        size,
        reverse,
        act,
        gate_act,
        state_act,
        bias_param_attr,
        inner_param_attr,
        lstm_cell_attr,
    )


@checks.helper
def simple_gru2(
    input: LayerOutput,
    size: int,
    name: str | None = None,
    reverse: bool = False,
    mixed_param_attr: ParamAttr | None = None,
    mixed_bias_attr: BiasAttr = None,
    gru_param_attr: ParamAttr | None = None,
    gru_bias_attr: BiasAttr = None,
    act: BaseActivation | None = None,
    gate_act: BaseActivation | None = None,
    mixed_layer_attr: ExtraAttr | None = None,
    gru_cell_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """grumemory(x W): a sequence of `size`. W: [D, 3 size]."""
    name = name_or_default(name, "simple_gru2")
    gates = _gates(
        input, 3, size, f"{name}_transform", mixed_param_attr, mixed_bias_attr, mixed_layer_attr
    )
    return grumemory(
        gates, size, name, reverse, act, gate_act, gru_bias_attr, gru_param_attr, gru_cell_attr
    )


@checks.helper
def simple_gru(
    input: LayerOutput,
    size: int,
    name: str | None = None,
    reverse: bool = False,
    mixed_param_attr: ParamAttr | None = None,
    mixed_bias_param_attr: BiasAttr = None,
    mixed_layer_attr: ExtraAttr | None = None,
    gru_bias_attr: BiasAttr = None,
    gru_param_attr: ParamAttr | None = None,
    act: BaseActivation | None = None,
    gate_act: BaseActivation | None = None,
    gru_layer_attr: ExtraAttr | None = None,
    naive: bool = False,
) -> LayerOutput:
    """gru_group(x W): what `simple_gru2` computes, under other parameter names."""
    name = name_or_default(name, "simple_gru")
    gates = _gates(
        input,
        3,
        size,
        f"{name}_transform",
        mixed_param_attr,
        mixed_bias_param_attr,
        mixed_layer_attr,
    )
    return gru_group(
        gates,
        None,
        size,
        name,
        reverse,
        gru_bias_attr,
        gru_param_attr,
        act,
        gate_act,
        gru_layer_attr,
        naive,
    )


@checks.helper
def bidirectional_lstm(
    input: LayerOutput, size: int, name: str | None = None, return_seq: bool = False, **options: Any
) -> LayerOutput:
    """`simple_lstm` forward and backward, side by side: their ends, or with `return_seq` all.

    `fwd_X` and `bwd_X` pass the argument X of `simple_lstm` to one direction. The other `options`
    are `last_seq_attr`, `first_seq_attr`, `concat_attr` and `concat_act`.
    """
    return _both_ways("bidirectional_lstm", simple_lstm, input, size, name, return_seq, options)


@checks.helper
def bidirectional_gru(
    input: LayerOutput, size: int, name: str | None = None, return_seq: bool = False, **options: Any
) -> LayerOutput:
    """`simple_gru2` forward and backward, with the `options` of `bidirectional_lstm`."""
    return _both_ways("bidirectional_gru", simple_gru2, input, size, name, return_seq, options)


def _gates(
    input: LayerOutput,
    blocks: int,
    size: int,
    name: str,
    param_attr: ParamAttr | None,
    bias_attr: BiasAttr,
    layer_attr: ExtraAttr | None,
) -> LayerOutput:
    product = full_matrix_projection(input, blocks * checks.size(size), param_attr)
    return mixed_layer(input=product, name=name, bias_attr=bias_attr, layer_attr=layer_attr)


def _both_ways(
    helper: str,
    one_way: Callable[..., LayerOutput],
    input: LayerOutput,
    size: int,
    name: str | None,
    return_seq: bool,
    options: dict[str, Any],
) -> LayerOutput:
    names = checks.argument_names(one_way)
    passed = names[names.index("reverse") + 1 :]
    valid = [f"{way}_{key}" for way in ("fwd", "bwd") for key in passed]
    valid += ["name", "return_seq", "last_seq_attr", "first_seq_attr", "concat_attr", "concat_act"]
    for key in options:
        if key not in valid:
            raise not_among(f"{helper}() has no argument", key, valid)
    name = name_or_default(name, helper)

    def run(way: str, suffix: str) -> LayerOutput:
        own = {key: options.get(f"{way}_{key}") for key in passed}
        return one_way(input, size, f"{name}_{suffix}", way == "bwd", **own)

    forward, backward = run("fwd", "fw"), run("bwd", "bw")
    if not return_seq:
        forward = last_seq(forward, f"{name}_fw_last", layer_attr=options.get("last_seq_attr"))
        backward = first_seq(backward, f"{name}_bw_last", layer_attr=options.get("first_seq_attr"))
    return concat_layer(
        [forward, backward], options.get("concat_act"), name, options.get("concat_attr")
    )
