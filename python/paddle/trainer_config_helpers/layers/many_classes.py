"""Costs that stand in for a softmax over very many classes."""

from __future__ import annotations

import math
from collections.abc import Sequence

from paddle.config import checks
from paddle.config.errors import ConfigError

from ..activations import BaseActivation, SigmoidActivation
from ..attrs import ExtraAttr, ParamAttr
from ..layer_output import LayerOutput, from_data, one_column, some_layers
from .definition import (
    BiasAttr,
    Weighted,
    activation,
    attr_for_each,
    define_layer,
    name_or_default,
    optional_parameter,
)


@checks.helper
def hsigmoid(
    input: LayerOutput | Sequence[LayerOutput],
    label: LayerOutput,
    num_classes: int | None = None,
    name: str | None = None,
    bias_attr: BiasAttr = None,
    param_attr: ParamAttr | Sequence[ParamAttr] | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """The log loss of each turn on the label's path in a binary tree. W_i: [num_classes - 1, D_i].

    `num_classes` is the label's size by default.
    """
    classes = _class_count(label, num_classes, least=3)
    return define_layer(
        name_or_default(name, "hsigmoid"),
        "hsigmoid",
        1,
        [*_scored(input, classes - 1, param_attr), label],
        bias=optional_parameter(bias_attr, by_default=True),
        bias_dims=[1, classes - 1],
        layer_attr=layer_attr,
        num_classes=classes,
    )


@checks.helper
def nce_layer(
    input: LayerOutput | Sequence[LayerOutput],
    label: LayerOutput,
    num_classes: int | None = None,
    param_attr: ParamAttr | Sequence[ParamAttr] | None = None,
    weight: LayerOutput | None = None,
    num_neg_samples: int = 10,
    neg_distribution: Sequence[float] | None = None,
    name: str | None = None,
    bias_attr: BiasAttr = None,
    layer_attr: ExtraAttr | None = None,
    *,
    act: BaseActivation | None = None,
) -> LayerOutput:
    """-ln(o / (o + k q)) for each true class, and -ln(k q / (o + k q)) for each of k drawn ones.

    o = sigmoid(sum of x_i . W_i[class] + bias[class]), with W_i: [num_classes, D_i]. k is
    `num_neg_samples`, and q the class's share in `neg_distribution`, which is uniform by default.
    """
    classes = _class_count(label, num_classes, least=1)
    act = activation(act, SigmoidActivation)
    checks.choice(act.name, "act", ["sigmoid"])
    weights = [] if weight is None else [from_data(one_column(weight, "weight"), "weight")]
    return define_layer(
        name_or_default(name, "nce_layer"),
        "nce",
        1,
        [*_scored(input, classes, param_attr), label, *weights],
        act=act,
        bias=optional_parameter(bias_attr, by_default=True),
        bias_dims=[1, classes],
        layer_attr=layer_attr,
        num_classes=classes,
        num_neg_samples=checks.size(num_neg_samples, "num_neg_samples"),
        neg_sampling_dist=None if neg_distribution is None else _shares(neg_distribution, classes),
    )


def _class_count(label: LayerOutput, num_classes: int | None, least: int) -> int:
    size = from_data(label, "label").size
    return checks.whole(size if num_classes is None else num_classes, "num_classes", least)


def _scored(
    input: LayerOutput | Sequence[LayerOutput],
    rows: int,
    attr: ParamAttr | Sequence[ParamAttr] | None,
) -> list[Weighted]:
    layers = some_layers(input)
    attrs = [attr] * len(layers) if isinstance(attr, ParamAttr) else attr_for_each(layers, attr)
    return [Weighted(layer, [rows, layer.size], each) for layer, each in zip(layers, attrs)]


def _shares(distribution: Sequence[float], classes: int) -> list[float]:
    shares = [checks.real(share, "neg_distribution", least=0) for share in distribution]
    if len(shares) != classes or abs(math.fsum(shares) - 1) > 1e-5:
        raise ConfigError(
            f"neg_distribution must be {classes} numbers that sum to 1, "
            f"not {len(shares)} that sum to {math.fsum(shares):g}"
        )
    return shares
