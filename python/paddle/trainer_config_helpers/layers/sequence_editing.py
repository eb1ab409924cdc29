"""Layers that join, reshape and select the steps of sequences."""

from __future__ import annotations

from paddle.config import checks
from paddle.config.errors import ConfigError, warn

from ..activations import BaseActivation, LinearActivation
from ..attrs import ExtraAttr
from ..layer_output import LayerOutput, common_size, one_column, one_layer
from .definition import (
    DROPOUT_AND_CLIPPING,
    BiasAttr,
    activation,
    define_layer,
    explicit_bias,
    name_or_default,
    optional_parameter,
)


@checks.helper
def seq_concat_layer(
    a: LayerOutput,
    b: LayerOutput,
    act: BaseActivation | None = None,
    name: str | None = None,
    layer_attr: ExtraAttr | None = None,
    bias_attr: BiasAttr = None,
) -> LayerOutput:
    """act(the steps of a, then those of b, + bias), by default linear and without a bias."""
    pair = [one_layer(a, "a"), one_layer(b, "b")]
    return define_layer(
        name_or_default(name, "seqconcat"),
        "seqconcat",
        common_size(pair),
        pair,
        act=act or LinearActivation(),
        bias=optional_parameter(bias_attr, by_default=False),
        layer_attr=layer_attr,
        extras=DROPOUT_AND_CLIPPING,
    )


@checks.helper
def seq_reshape_layer(
    input: LayerOutput,
    reshape_size: int,
    act: BaseActivation | None = None,
    name: str | None = None,
    layer_attr: ExtraAttr | None = None,
    bias_attr: BiasAttr = None,
) -> LayerOutput:
    """The T * D values of each sequence, cut into steps of `reshape_size`, + bias.

    `act` has no effect, as in the models that PaddlePaddle saved.
    """
    if activation(act, LinearActivation).name:
        warn("seq_reshape_layer applies no activation; follow it with addto_layer(act=...)")
    return define_layer(
        name_or_default(name, "seqreshape"),
        "seqreshape",
        checks.size(reshape_size, "reshape_size"),
        [one_layer(input)],
        bias=optional_parameter(bias_attr, by_default=False),
        layer_attr=layer_attr,
        extras=DROPOUT_AND_CLIPPING,
    )


@checks.helper
def sub_seq_layer(
    input: LayerOutput,
    offsets: LayerOutput,
    sizes: LayerOutput,
    act: BaseActivation | None = None,
    bias_attr: BiasAttr = None,
    name: str | None = None,
) -> LayerOutput:
    """act(x[offset : offset + size] + bias), with one id each for a sequence.

    Linear by default. Only a ParamAttr makes a bias.
    """
    return define_layer(
        name_or_default(name, "sub_seq"),
        "subseq",
        one_layer(input).size,
        [input, one_layer(offsets, "offsets"), one_layer(sizes, "sizes")],
        act=act or LinearActivation(),
        bias=explicit_bias(bias_attr),
    )


@checks.helper
def seq_slice_layer(
    input: LayerOutput,
    starts: LayerOutput | None,
    ends: LayerOutput | None,
    name: str | None = None,
) -> LayerOutput:
    """x[start .. end], both included, for each column of `starts` and `ends` up to the first -1.

    They have a dense row for each sequence, or sub-sequence. One may be None, for the first or the
    last step. Each slice is a sequence, or sub-sequence, of its own.
    """
    given = {"starts": starts, "ends": ends}
    bounds = [one_layer(layer, role) for role, layer in given.items() if layer is not None]
    if not bounds:
        raise ConfigError("starts and ends cannot both be None")
    common_size(bounds)
    only_starts = None if len(bounds) == 2 else ends is None
    return _selection("seq_slice", input, bounds, name, only_starts)


@checks.helper
def sub_nested_seq_layer(
    input: LayerOutput, selected_indices: LayerOutput, name: str | None = None
) -> LayerOutput:
    """The sub-sequences that a sample's dense row of `selected_indices` lists, up to a -1."""
    indices = one_layer(selected_indices, "selected_indices")
    return _selection("sub_nested_seq", input, [indices], name)


@checks.helper
def kmax_seq_score_layer(
    input: LayerOutput, name: str | None = None, beam_size: int = 1
) -> LayerOutput:
    """The positions of the `beam_size` highest scores of each sequence, best first, then -1s.

    The input is one column. Nested input gives a row for each sub-sequence.
    """
    name, count = name_or_default(name, "kmax_seq_score_layer"), checks.size(beam_size, "beam_size")
    return define_layer(name, "kmax_seq_score", None, [one_column(input, "input")], beam_size=count)


def _selection(
    type: str,
    input: LayerOutput,
    indices: list[LayerOutput],
    name: str | None,
    select_first: bool | None = None,
) -> LayerOutput:
    name, size = name_or_default(name, f"{type}_layer"), one_layer(input).size
    layer = define_layer(name, type, size, [input, *indices], select_first=select_first)
    # PaddlePaddle never looked behind the indices, and providers rely on the order that it found.
    layer.parents, layer.late_parents = [input], indices
    return layer
