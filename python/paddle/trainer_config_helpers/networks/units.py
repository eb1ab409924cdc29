"""LSTM and GRU cells for a step function, and groups of them."""

from __future__ import annotations

from typing import Any

from paddle.config import checks
from paddle.config.errors import ConfigError

from ..activations import BaseActivation
from ..attrs import ExtraAttr, ParamAttr
from ..layer_output import LayerOutput
from ..layers.definition import BiasAttr, name_or_default
from ..layers.mixed import mixed_layer
from ..layers.projections import full_matrix_projection, identity_projection
from ..layers.recurrent import (
    cell_size,
    get_output_layer,
    gru_step_layer,
    gru_step_naive_layer,
    lstm_step_layer,
)
from ..layers.recurrent_groups import memory, recurrent_group


@checks.helper
def lstmemory_unit(
    input: LayerOutput,
    out_memory: LayerOutput | None = None,
    name: str | None = None,
    size: int | None = None,
    param_attr: ParamAttr | None = None,
    act: BaseActivation | None = None,
    gate_act: BaseActivation | None = None,
    state_act: BaseActivation | None = None,
    input_proj_bias_attr: BiasAttr = None,
    input_proj_layer_attr: ExtraAttr | None = None,
    lstm_bias_attr: BiasAttr = None,
    lstm_layer_attr: ExtraAttr | None = None,
    *,
    mixed_bias_attr: BiasAttr = None,
    mixed_layer_attr: ExtraAttr | None = None,
    get_output_layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """lstm_step_layer(x + h[t-1] W, c[t-1]), with both memories. input: [4n]; W: [n, 4n].

    The gates have a bias only by `input_proj_bias_attr`. The last three arguments are v0.10's.
    """
    n, name = cell_size(input, 4, size), name_or_default(name, "lstm_unit")
    hidden = out_memory or memory(name, n)
    state = memory(f"{name}_state", n)
    gates = mixed_layer(
        input=[identity_projection(input), full_matrix_projection(hidden, param_attr=param_attr)],
        name=f"{name}_input_recurrent",
        bias_attr=_either("bias_attr", input_proj_bias_attr, mixed_bias_attr),
        layer_attr=_either("layer_attr", input_proj_layer_attr, mixed_layer_attr),
    )
    cell = lstm_step_layer(
        gates, state, n, act, name, gate_act, state_act, lstm_bias_attr, lstm_layer_attr
    )
    get_output_layer(cell, "state", f"{name}_state", get_output_layer_attr)
    return cell


@checks.helper
def lstmemory_group(
    input: LayerOutput,
    size: int | None = None,
    name: str | None = None,
    out_memory: LayerOutput | None = None,
    reverse: bool = False,
    param_attr: ParamAttr | None = None,
    act: BaseActivation | None = None,
    gate_act: BaseActivation | None = None,
    state_act: BaseActivation | None = None,
    input_proj_bias_attr: BiasAttr = None,
    input_proj_layer_attr: ExtraAttr | None = None,
    lstm_bias_attr: BiasAttr = None,
    lstm_layer_attr: ExtraAttr | None = None,
    *,
    mixed_bias_attr: BiasAttr = None,
    mixed_layer_attr: ExtraAttr | None = None,
    get_output_layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """`lstmemory_unit` at each step of a sequence of [4n]."""
    return _group_of(lstmemory_unit, "lstm_group", **locals())


@checks.helper
def gru_unit(
    input: LayerOutput,
    memory_boot: LayerOutput | None = None,
    size: int | None = None,
    name: str | None = None,
    gru_bias_attr: BiasAttr = None,
    gru_param_attr: ParamAttr | None = None,
    act: BaseActivation | None = None,
    gate_act: BaseActivation | None = None,
    gru_layer_attr: ExtraAttr | None = None,
    naive: bool = False,
) -> LayerOutput:
    """gru_step_layer(x, h[t-1]), with its memory, which starts as `memory_boot`. input: [3n]."""
    n, name = cell_size(input, 3, size), name_or_default(name, "gru_unit")
    step = gru_step_naive_layer if naive else gru_step_layer
    return step(
        input,
        memory(name, n, boot_layer=memory_boot),
        name=name,
        act=act,
        gate_act=gate_act,
        bias_attr=gru_bias_attr,
        param_attr=gru_param_attr,
        layer_attr=gru_layer_attr,
    )


@checks.helper
def gru_group(
    input: LayerOutput,
    memory_boot: LayerOutput | None = None,
    size: int | None = None,
    name: str | None = None,
    reverse: bool = False,
    gru_bias_attr: BiasAttr = None,
    gru_param_attr: ParamAttr | None = None,
    act: BaseActivation | None = None,
    gate_act: BaseActivation | None = None,
    gru_layer_attr: ExtraAttr | None = None,
    naive: bool = False,
) -> LayerOutput:
    """`gru_unit` at each step of a sequence of [3n]."""
    return _group_of(gru_unit, "gru_group", **locals())


def _group_of(
    unit: Any, prefix: str, input: LayerOutput, name: str | None, reverse: bool, **options: Any
) -> LayerOutput:
    name = name_or_default(name, prefix)
    result: LayerOutput = recurrent_group(
        lambda row: unit(row, name=name, **options), input, reverse, f"{name}_recurrent_group"
    )
    return result


def _either(ending: str, new: Any, old: Any) -> Any:
    if new is not None and old is not None:
        raise ConfigError(f"give either input_proj_{ending} or mixed_{ending}, not both")
    return old if new is None else new
