"""Layers that carry values along a sequence, and single steps of them for recurrent groups."""

from __future__ import annotations

from typing import Any

from paddle.config import checks
from paddle.config.errors import ConfigError
from paddle.config.message import Message

from ..activations import BaseActivation, LinearActivation, SigmoidActivation, TanhActivation
from ..attrs import ExtraAttr, ParamAttr
from ..layer_output import LayerOutput, agreed_size, of_size, one_layer
from .definition import (
    DROPOUT,
    BiasAttr,
    Weighted,
    activation,
    define_layer,
    name_or_default,
    optional_parameter,
)
from .mixed import mixed_layer
from .projections import dotmul_operator, full_matrix_projection, identity_projection


@checks.helper
def row_conv_layer(
    input: LayerOutput,
    context_len: int,
    act: BaseActivation | None = None,
    name: str | None = None,
    param_attr: ParamAttr | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """y[t] = act(sum of W[j] * x[t + j]), by default linear. W: [context_len, D]."""
    size, length = one_layer(input).size, checks.size(context_len, "context_len")
    conf = Message("RowConvConfig", context_length=length)
    return define_layer(
        name_or_default(name, "row_conv_layer"),
        "row_conv",
        size,
        [Weighted(input, [length, size], param_attr, row_conv_conf=conf)],
        act=act or LinearActivation(),
        layer_attr=layer_attr,
        extras=DROPOUT,
    )


@checks.helper
def recurrent_layer(
    input: LayerOutput,
    act: BaseActivation | None = None,
    bias_attr: BiasAttr = None,
    param_attr: ParamAttr | None = None,
    name: str | None = None,
    reverse: bool = False,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """h[t] = act(x[t] + h[t-1] W + bias), by default with tanh. W: [D, D]."""
    size = one_layer(input).size
    return _along_sequence(
        name_or_default(name, "recurrent_layer"),
        "recurrent",
        Weighted(input, [size, size], param_attr),
        reverse,
        act=act or TanhActivation(),
        bias=optional_parameter(bias_attr, by_default=True),
        layer_attr=layer_attr,
    )


@checks.helper
def lstmemory(
    input: LayerOutput,
    name: str | None = None,
    size: int | None = None,
    reverse: bool = False,
    act: BaseActivation | None = None,
    gate_act: BaseActivation | None = None,
    state_act: BaseActivation | None = None,
    bias_attr: BiasAttr = None,
    param_attr: ParamAttr | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """An LSTM with peepholes. input: [4n], already projected; W: [n, 4n]; bias: [4n], then p: [3n].

        a, i, f, o = x[t] + h[t-1] W + bias
        c[t] = act(a) * gate_act(i + p_i * c[t-1]) + c[t-1] * gate_act(f + p_f * c[t-1])
        h[t] = gate_act(o + p_o * c[t]) * state_act(c[t])

    The gates are sigmoid by default and the others tanh; each may also be relu or linear.
    """
    n = cell_size(input, 4, size)
    return _along_sequence(
        name_or_default(name, "lstmemory"),
        "lstmemory",
        Weighted(input, [n, n, 4], param_attr),
        reverse,
        active_state_type=_of_cell(state_act, TanhActivation, "state_act").name,
        extras=DROPOUT,
        **_cell(act, gate_act, bias_attr, 7 * n, layer_attr),
    )


@checks.helper
def grumemory(
    input: LayerOutput,
    size: int | None = None,
    name: str | None = None,
    reverse: bool = False,
    act: BaseActivation | None = None,
    gate_act: BaseActivation | None = None,
    bias_attr: BiasAttr = None,
    param_attr: ParamAttr | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """A GRU. input: [3n], already projected; the weight is G: [n, 2n], then C: [n, n]; bias: [3n].

        u, r = gate_act(x_ur[t] + h[t-1] G + bias_ur)
        h[t] = (1 - u) * h[t-1] + u * act(x_c[t] + (r * h[t-1]) C + bias_c)

    The activations are as for `lstmemory`.
    """
    n = cell_size(input, 3, size)
    return _along_sequence(
        name_or_default(name, "gru"),
        "gated_recurrent",
        Weighted(input, [n, 3 * n], param_attr),
        reverse,
        extras=DROPOUT,
        **_cell(act, gate_act, bias_attr, 3 * n, layer_attr),
    )


@checks.helper
def lstm_step_layer(
    input: LayerOutput,
    state: LayerOutput,
    size: int | None = None,
    act: BaseActivation | None = None,
    name: str | None = None,
    gate_act: BaseActivation | None = None,
    state_act: BaseActivation | None = None,
    bias_attr: BiasAttr = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """One step of `lstmemory`. input: a, i, f, o, complete, [4n]; state: c[t-1], [n].

    The bias is the peepholes, [3n]. The output is h[t], and the output "state" is c[t].
    """
    n = cell_size(input, 4, size)
    layer = define_layer(
        name_or_default(name, "lstm_step"),
        "lstm_step",
        n,
        [input, of_size(state, "state", n)],
        active_state_type=_of_cell(state_act, TanhActivation, "state_act").name,
        **_cell(act, gate_act, bias_attr, 3 * n, layer_attr),
    )
    layer.outputs.append("state")
    return layer


@checks.helper
def get_output_layer(
    input: LayerOutput, arg_name: str, name: str | None = None, layer_attr: ExtraAttr | None = None
) -> LayerOutput:
    """The input's further output of that name: the "state" of an `lstm_step_layer`."""
    if arg_name == "default" or arg_name not in one_layer(input).outputs:
        raise ConfigError(f'{input!r} has no further output named "{arg_name}"')
    source = Weighted(input, input_layer_argument=arg_name)
    name = name_or_default(name, "get_output_layer")
    return define_layer(name, "get_output", input.size, [source], layer_attr=layer_attr)


@checks.helper
def gru_step_layer(
    input: LayerOutput,
    output_mem: LayerOutput,
    size: int | None = None,
    act: BaseActivation | None = None,
    name: str | None = None,
    gate_act: BaseActivation | None = None,
    bias_attr: BiasAttr = None,
    param_attr: ParamAttr | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """One step of `grumemory`, with its parameters. input: [3n]; output_mem: h[t-1], [n]."""
    n = cell_size(input, 3, size)
    return define_layer(
        name_or_default(name, "gru_step"),
        "gru_step",
        n,
        [Weighted(input, [n, 3 * n], param_attr), of_size(output_mem, "output_mem", n)],
        **_cell(act, gate_act, bias_attr, 3 * n, layer_attr),
    )


@checks.helper
def gru_step_naive_layer(
    input: LayerOutput,
    output_mem: LayerOutput,
    size: int | None = None,
    name: str | None = None,
    act: BaseActivation | None = None,
    gate_act: BaseActivation | None = None,
    bias_attr: BiasAttr = None,
    param_attr: ParamAttr | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """`gru_step_layer` made of mixed layers, with three weights of [n, n], for any activations."""
    n, name = cell_size(input, 3, size), name_or_default(name, "gru_step_naive")
    bias = optional_parameter(bias_attr, by_default=True)
    if bias is not None and bias.name:
        raise ConfigError("a named bias_attr would give all three gates one bias")

    def gate(index: int, role: str, state: LayerOutput, act: BaseActivation) -> LayerOutput:
        terms = [
            identity_projection(input, offset=index * n),
            full_matrix_projection(state, param_attr=param_attr),
        ]
        return mixed_layer(n, terms, f"{name}_{role}", act, bias, layer_attr)

    before = of_size(output_mem, "output_mem", n)
    update = gate(0, "update", before, gate_act or SigmoidActivation())
    reset = gate(1, "reset", before, gate_act or SigmoidActivation())
    kept = mixed_layer(n, dotmul_operator(before, reset), f"{name}_reset_output")
    candidate = gate(2, "output_candidate", kept, act or TanhActivation())
    blend = [
        identity_projection(before),
        dotmul_operator(before, update, -1.0),
        dotmul_operator(candidate, update),
    ]
    return mixed_layer(n, blend, name)


def cell_size(input: LayerOutput, blocks: int, size: int | None) -> int:
    ratio = f"input.size / {blocks}"
    return agreed_size(size, checks.quotient(one_layer(input).size, blocks, ratio), ratio)


def _of_cell(
    act: BaseActivation | None, default: type[BaseActivation], name: str
) -> BaseActivation:
    chosen = activation(act, default, name)
    checks.choice(chosen.name or "linear", name, ["sigmoid", "tanh", "relu", "linear"])
    return chosen


def _cell(
    act: BaseActivation | None,
    gate_act: BaseActivation | None,
    bias_attr: BiasAttr,
    bias_size: int,
    layer_attr: ExtraAttr | None,
) -> dict[str, Any]:
    """The arguments of `define_layer` that all gated cells have."""
    return {
        "act": _of_cell(act, TanhActivation, "act"),
        "active_gate_type": _of_cell(gate_act, SigmoidActivation, "gate_act").name,
        "bias": optional_parameter(bias_attr, by_default=True),
        "bias_dims": [1, bias_size],
        "layer_attr": layer_attr,
    }


def _along_sequence(
    name: str, type: str, source: Weighted, reverse: bool, **rest: Any
) -> LayerOutput:
    layer = define_layer(name, type, source.dims[0], [source], reversed=reverse, **rest)
    layer.reverse = reverse
    return layer
