"""Costs. Training minimises the sum of all of them; `coeff` scales a gradient, not the report."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from paddle.config import checks
from paddle.config.errors import ConfigError, warn

from ..attrs import ExtraAttr
from ..evaluators import classification_error_evaluator
from ..layer_output import LayerOutput, LayerType, one_column, one_layer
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


regression_cost = mse_cost = square_error_cost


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
    """`cross_entropy` of a softmax, with evaluators. `top_k` goes to the classification error."""
    if _activation(input) != "softmax":
        raise ConfigError(f"classification_cost needs {input!r} to have act=SoftmaxActivation()")
    if one_layer(label, "label").layer_type != LayerType.DATA:
        raise ConfigError(f"label must be a data layer, and {label!r} is not")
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


def _activation(input: LayerOutput) -> str:
    activation = one_layer(input).activation
    return activation.name if activation else ""


def _labelled(
    input: LayerOutput, label: LayerOutput, weight: LayerOutput | None = None
) -> list[LayerOutput]:
    weights = [] if weight is None else [one_column(weight, "weight")]
    return [one_layer(input), one_layer(label, "label"), *weights]


def _cost(
    name: str, type: str, inputs: Sequence[LayerOutput], coeff: float, layer_attr: ExtraAttr | None
) -> LayerOutput:
    cost = define_layer(name, type, 1, inputs, layer_attr=layer_attr, coeff=coeff)
    cost.layer_type = LayerType.COST
    return cost
