"""Layers that turn the steps of a sequence into one row, and one row into steps."""

from __future__ import annotations

from typing import Any

from paddle.config import checks
from paddle.config.errors import ConfigError

from ..attrs import ExtraAttr
from ..layer_output import LayerOutput, one_layer
from ..poolings import BasePoolingType, MaxPooling
from .definition import BiasAttr, define_layer, explicit_bias, name_or_default, optional_parameter


class AggregateLevel:
    """`TO_NO_SEQUENCE` pools each sample into one row, and `TO_SEQUENCE` each sub-sequence."""

    TO_NO_SEQUENCE = EACH_TIMESTEP = "non-seq"
    TO_SEQUENCE = EACH_SEQUENCE = "seq"


class ExpandLevel:
    """`FROM_NO_SEQUENCE` takes a row for each sample, `FROM_SEQUENCE` for each sub-sequence."""

    FROM_NO_SEQUENCE = FROM_TIMESTEP = AggregateLevel.TO_NO_SEQUENCE
    FROM_SEQUENCE = AggregateLevel.TO_SEQUENCE


_LEVELS = (AggregateLevel.TO_NO_SEQUENCE, AggregateLevel.TO_SEQUENCE)


@checks.helper
def pooling_layer(
    input: LayerOutput,
    pooling_type: BasePoolingType | None = None,
    name: str | None = None,
    bias_attr: BiasAttr = None,
    agg_level: str = AggregateLevel.TO_NO_SEQUENCE,
    stride: int = -1,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """The maximum of each column over the steps, or whatever `pooling_type` says.

    With a `stride`, each window of so many steps gives a row. An empty sequence gives zeros.
    """
    pooling = checks.instance(
        pooling_type or MaxPooling(),
        BasePoolingType,
        "pooling_type",
        "a pooling such as AvgPooling()",
    )
    return _aggregate(
        name_or_default(name, "seq_pooling"),
        checks.choice(pooling.name, "pooling_type", ["max", "average"]),
        input,
        agg_level,
        stride,
        bias=optional_parameter(bias_attr, by_default=False),
        layer_attr=layer_attr,
        average_strategy=getattr(pooling, "strategy", None),
        output_max_index=getattr(pooling, "output_max_index", None),
    )


@checks.helper
def last_seq(
    input: LayerOutput,
    name: str | None = None,
    agg_level: str = AggregateLevel.TO_NO_SEQUENCE,
    stride: int = -1,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """x[T - 1]; with a `stride`, the last step of each window."""
    name = name_or_default(name, "last_seq")
    return _aggregate(name, "seqlastins", input, agg_level, stride, layer_attr=layer_attr)


@checks.helper
def first_seq(
    input: LayerOutput,
    name: str | None = None,
    agg_level: str = AggregateLevel.TO_NO_SEQUENCE,
    stride: int = -1,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """x[0]; with a `stride`, the first step of each window, counted from the end."""
    name = name_or_default(name, "first_seq")
    return _aggregate(
        name, "seqlastins", input, agg_level, stride, layer_attr=layer_attr, select_first=True
    )


@checks.helper
def expand_layer(
    input: LayerOutput,
    expand_as: LayerOutput,
    name: str | None = None,
    bias_attr: BiasAttr = False,
    expand_level: str = ExpandLevel.FROM_NO_SEQUENCE,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """y[t] = x + bias, for each step t of `expand_as`. Only a ParamAttr makes a bias."""
    return define_layer(
        name_or_default(name, "expand_layer"),
        "expand",
        one_layer(input).size,
        [input, one_layer(expand_as, "expand_as")],
        bias=explicit_bias(bias_attr),
        layer_attr=layer_attr,
        trans_type=checks.choice(expand_level, "expand_level", _LEVELS),
    )


def _aggregate(
    name: str, type: str, input: LayerOutput, level: str, stride: int, **rest: Any
) -> LayerOutput:
    checks.choice(level, "agg_level", _LEVELS)
    if checks.whole(stride, "stride", least=-1) > 0 and level == AggregateLevel.TO_SEQUENCE:
        raise ConfigError("a stride cannot be combined with agg_level=TO_SEQUENCE")
    return define_layer(
        name, type, one_layer(input).size, [input], trans_type=level, seq_pool_stride=stride, **rest
    )
