"""Layers that turn the steps of a sequence into one row."""

from __future__ import annotations

from typing import Any

from paddle.config import checks
from paddle.config.errors import not_available

from ..attrs import ExtraAttr
from ..layer_output import LayerOutput, one_layer
from ..poolings import BasePoolingType, MaxPooling
from .definition import BiasAttr, define_layer, name_or_default, optional_parameter


class AggregateLevel:
    TO_NO_SEQUENCE = EACH_TIMESTEP = "non-seq"  # one row for each sample
    TO_SEQUENCE = EACH_SEQUENCE = "seq"  # one row for each sub-sequence


class ExpandLevel:
    FROM_NO_SEQUENCE = FROM_TIMESTEP = AggregateLevel.TO_NO_SEQUENCE
    FROM_SEQUENCE = AggregateLevel.TO_SEQUENCE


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
    """The maximum of each column over the steps, or whatever `pooling_type` says."""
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
    """The last step."""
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
    """The first step."""
    name = name_or_default(name, "first_seq")
    return _aggregate(
        name, "seqlastins", input, agg_level, stride, layer_attr=layer_attr, select_first=True
    )


def _aggregate(
    name: str, type: str, input: LayerOutput, level: str, stride: int, **rest: Any
) -> LayerOutput:
    if stride != -1:
        raise not_available("pooling with a stride")
    checks.choice(level, "agg_level", [AggregateLevel.TO_NO_SEQUENCE, AggregateLevel.TO_SEQUENCE])
    return define_layer(
        name, type, one_layer(input).size, [input], trans_type=level, seq_pool_stride=stride, **rest
    )
