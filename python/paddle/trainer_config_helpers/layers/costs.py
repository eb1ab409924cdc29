"""Costs. Training minimises the sum of all of them; `coeff` scales a gradient, not the report."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from paddle.config import checks
from paddle.config.errors import ConfigError, warn

from ..attrs import ExtraAttr
from ..evaluators import classification_error_evaluator
from ..layer_output import LayerOutput, LayerType, from_data, of_size, one_column, one_layer
from .definition import define_layer, name_or_default

_Evaluator = Callable[..., None]


@checks.helper
def square_error_cost(
    input: LayerOutput,
    label: LayerOutput,
    weight: LayerOutput | None = None,
    name: str | None = None,
    coeff: float = 1.0,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """The sum of (input - label)^2 over the columns, not halved."""
    name = name_or_default(name, "square_error_cost")
    return _cost(name, "square_error", _labelled(input, label, weight), coeff, layer_attr)


regression_cost = square_error_cost


@checks.helper
def mse_cost(
    input: LayerOutput,
    label: LayerOutput,
    weight: LayerOutput | None = None,
    name: str | None = None,
    coeff: float = 1.0,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """`square_error_cost`, under its v0.10 name."""
    name = name_or_default(name, "mse_cost")
    return square_error_cost(input, label, weight, name, coeff, layer_attr)


@checks.helper
def cross_entropy(
    input: LayerOutput,
    label: LayerOutput,
    name: str | None = None,
    coeff: float = 1.0,
    weight: LayerOutput | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """-ln input[label]"""
    name, inputs = name_or_default(name, "cross_entropy"), _labelled(input, label, weight)
    return _cost(name, "multi-class-cross-entropy", inputs, coeff, layer_attr)


@checks.helper
def classification_cost(
    input: LayerOutput,
    label: LayerOutput,
    weight: LayerOutput | None = None,
    name: str | None = None,
    evaluator: _Evaluator | Sequence[_Evaluator] = classification_error_evaluator,
    layer_attr: ExtraAttr | None = None,
    coeff: float = 1.0,
    *,
    top_k: int | None = None,
) -> LayerOutput:
    """-ln input[label] of a softmax, with evaluators. `top_k` goes to the classification error."""
    if _activation(input) != "softmax":
        raise ConfigError(f"classification_cost needs {input!r} to have act=SoftmaxActivation()")
    from_data(label, "label")
    evaluators = checks.listed(evaluator)
    if top_k is not None and classification_error_evaluator not in evaluators:
        raise ConfigError("top_k needs classification_error_evaluator among the evaluators")
    cost = cross_entropy(input, label, name_or_default(name, "cost"), coeff, weight, layer_attr)
    for add in evaluators:
        if not callable(add):
            raise ConfigError("evaluator must be a function such as auc_evaluator, not a call")
        options = {"top_k": top_k} if add is classification_error_evaluator else {}
        add(name=add.__name__, input=input, label=label, weight=weight, **options)
    return cost


@checks.helper
def multi_binary_label_cross_entropy(
    input: LayerOutput,
    label: LayerOutput,
    name: str | None = None,
    coeff: float = 1.0,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """The log loss of each column, summed. `label` is the set of columns that are true."""
    if _activation(input) != "sigmoid":
        warn(f"this cost needs probabilities, but {input!r} has no sigmoid activation")
    kind = "multi_binary_label_cross_entropy"
    return _cost(name_or_default(name, kind), kind, _labelled(input, label), coeff, layer_attr)


@checks.helper
def sum_cost(
    input: LayerOutput, name: str | None = None, layer_attr: ExtraAttr | None = None
) -> LayerOutput:
    """The sum of the input's columns."""
    return _cost(name_or_default(name, "sum_cost"), "sum_cost", [one_layer(input)], 1.0, layer_attr)


@checks.helper
def cross_entropy_with_selfnorm(
    input: LayerOutput,
    label: LayerOutput,
    name: str | None = None,
    coeff: float = 1.0,
    softmax_selfnorm_alpha: float = 0.1,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """-ln input[label] + ln Z + alpha (ln Z)^2, where Z is the sum of the input's columns."""
    return _cost(
        name_or_default(name, "cross_entropy_with_selfnorm"),
        "multi_class_cross_entropy_with_selfnorm",
        _labelled(input, label),
        coeff,
        layer_attr,
        size=None,
        softmax_selfnorm_alpha=softmax_selfnorm_alpha,
    )


@checks.helper
def huber_regression_cost(
    input: LayerOutput,
    label: LayerOutput,
    name: str | None = None,
    delta: float = 1.0,
    coeff: float = 1.0,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """The sum, over e = |input - label|, of e^2 / 2 up to delta, then delta (e - delta / 2)."""
    name, delta = name_or_default(name, "huber_regression_cost"), checks.real(delta, "delta", 0)
    return _cost(name, "huber_regression", _labelled(input, label), coeff, layer_attr, delta=delta)


@checks.helper
def smooth_l1_cost(
    input: LayerOutput,
    label: LayerOutput,
    name: str | None = None,
    coeff: float = 1.0,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """The sum, over e = |input - label|, of e^2 / 2 up to 1 and e - 1/2 beyond."""
    inputs = [one_layer(input), of_size(label, "label", input.size)]
    return _cost(name_or_default(name, "smooth_l1_cost"), "smooth_l1", inputs, coeff, layer_attr)


@checks.helper
def huber_classification_cost(
    input: LayerOutput,
    label: LayerOutput,
    name: str | None = None,
    coeff: float = 1.0,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """-4m below m = -1, (1 - m)^2 up to 1, then 0; m = input * (2 label - 1). label: id 0 or 1."""
    name = name_or_default(name, "huber_classification_cost")
    inputs = _labelled(one_column(input, "input"), label)
    return _cost(name, "huber_classification", inputs, coeff, layer_attr)


@checks.helper
def huber_cost(
    input: LayerOutput,
    label: LayerOutput,
    name: str | None = None,
    coeff: float = 1.0,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """`huber_classification_cost`, under its name in v0.9 and v0.10."""
    name = name_or_default(name, "huber_cost")
    return huber_classification_cost(input, label, name, coeff, layer_attr)


@checks.helper
def rank_cost(
    left: LayerOutput,
    right: LayerOutput,
    label: LayerOutput,
    weight: LayerOutput | None = None,
    name: str | None = None,
    coeff: float = 1.0,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """ln(1 + exp o) - label * o, with o = left - right. Each is one column; label is in [0, 1]."""
    inputs = [
        one_column(left, "left"),
        *_labelled(one_column(right, "right"), one_column(label, "label"), weight),
    ]
    return _cost(name_or_default(name, "rank_cost"), "rank-cost", inputs, coeff, layer_attr)


@checks.helper
def lambda_cost(
    input: LayerOutput,
    score: LayerOutput,
    name: str | None = None,
    NDCG_num: int = 5,
    max_sort_size: int = -1,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """NDCG@`NDCG_num` of each list, in every row of it, trained by LambdaRank: more is better.

    `input` (the model's scores) and `score` (the true relevances) are sequences of one column.
    Pairs are formed with the `max_sort_size` most relevant items, or with all.
    """
    depth = checks.size(NDCG_num, "NDCG_num")
    if max_sort_size != -1:
        checks.whole(max_sort_size, "max_sort_size, unless it is -1,", least=depth)
    return _cost(
        name_or_default(name, "lambda_cost"),
        "lambda_cost",
        [one_column(input, "input"), one_column(score, "score")],
        None,
        layer_attr,
        NDCG_num=depth,
        max_sort_size=max_sort_size,
    )


def _activation(input: LayerOutput) -> str:
    activation = one_layer(input).activation
    return activation.name if activation else ""


def _labelled(
    input: LayerOutput, label: LayerOutput, weight: LayerOutput | None = None
) -> list[LayerOutput]:
    weights = [] if weight is None else [one_column(weight, "weight")]
    return [one_layer(input), one_layer(label, "label"), *weights]


def _cost(
    name: str,
    type: str,
    inputs: Sequence[LayerOutput],
    coeff: float | None,
    layer_attr: ExtraAttr | None,
    size: int | None = 1,
    **fields: Any,
) -> LayerOutput:
    cost = define_layer(name, type, size, inputs, layer_attr=layer_attr, coeff=coeff, **fields)
    cost.layer_type = LayerType.COST
    return cost
