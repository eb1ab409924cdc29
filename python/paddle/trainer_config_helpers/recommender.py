"""Layers, costs and optimisers for recommenders."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle.config import checks
from paddle.config.errors import ConfigError

from .activations import LinearActivation, SigmoidActivation
from .attrs import ExtraAttr, ParamAttr
from .layer_output import LayerOutput, LayerType, common_size, one_column, one_layer
from .layers import fc_layer
from .layers.definition import DROPOUT_AND_CLIPPING, Weighted, define_layer, name_or_default
from .optimizers import BaseSGDOptimizer

__all__ = [
    "FtrlOptimizer",
    "RowwiseAdaGradOptimizer",
    "cross_layer",
    "dot_interaction_layer",
    "field_embedding_layer",
    "fm_interaction_layer",
    "history_attention_layer",
    "in_batch_softmax_cost",
    "logistic_cost",
    "sampled_softmax_cost",
]


class FtrlOptimizer(BaseSGDOptimizer):
    """FTRL-Proximal. A parameter's `l1_rate` and `l2_rate` count once, not once a batch."""

    @checks.helper
    def __init__(self, beta: float = 1.0) -> None:
        super().__init__("ftrl", ftrl_beta=beta)


class RowwiseAdaGradOptimizer(BaseSGDOptimizer):
    """AdaGrad that keeps one number for each row of a table with `sparse_update`."""

    @checks.helper
    def __init__(self, epsilon: float = 1e-6) -> None:
        super().__init__("rowwise_adagrad", ada_epsilon=epsilon)


@checks.helper
def field_embedding_layer(
    input: LayerOutput,
    width: int,
    field_count: int | None = None,
    name: str | None = None,
    param_attr: ParamAttr | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """A vector of `width` for each field, side by side, from one table.

    `input` is `fields_feature(by_field=True)`, or any data whose samples are sequences of
    `field_count` ids or sparse rows.
    """
    count = field_count or getattr(one_layer(input), "field_count", None)
    if count is None:
        raise ConfigError(f"give field_count, the number of steps in each sequence of {input!r}")
    count, width = checks.size(count, "field_count"), checks.size(width, "width")
    return define_layer(
        name_or_default(name, "field_embedding"),
        "field_embedding",
        count * width,
        [Weighted(one_layer(input), [input.size, width], param_attr)],
        layer_attr=layer_attr,
        extras=DROPOUT_AND_CLIPPING,
        field_count=count,
    )


@checks.helper
def fm_interaction_layer(input: LayerOutput, width: int, name: str | None = None) -> LayerOutput:
    """The sum of the dot products of all pairs among the input's vectors of `width`."""
    kind, count = "fm_interaction", _vector_count(input, width, least=1)
    return define_layer(name_or_default(name, kind), kind, 1, [input], field_count=count)


@checks.helper
def dot_interaction_layer(
    input: LayerOutput, width: int, name: str | None = None, layer_attr: ExtraAttr | None = None
) -> LayerOutput:
    """The dot product of each pair of the input's vectors of `width`: (1, 0), (2, 0), (2, 1)..."""
    count = _vector_count(input, width, least=2)
    return define_layer(
        name_or_default(name, "dot_interaction"),
        "dot_interaction",
        count * (count - 1) // 2,
        [input],
        layer_attr=layer_attr,
        extras=DROPOUT_AND_CLIPPING,
        field_count=count,
    )


@checks.helper
def cross_layer(
    input: LayerOutput,
    previous: LayerOutput | None = None,
    rank: int | None = None,
    name: str | None = None,
    param_attr: ParamAttr | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """DCN-v2's `input * (previous W + b) + previous`; the first layer's `previous` is `input`.

    With a `rank`, W is the product of two matrices that are that thin.
    """
    previous = one_layer(input if previous is None else previous, "previous")
    size = common_size([one_layer(input), previous])
    name = name_or_default(name, "cross")
    factors, linear = previous, LinearActivation()
    if rank is not None:
        rank = checks.size(rank, "rank")
        factors = fc_layer(previous, rank, linear, f"{name}_factors", param_attr, bias_attr=False)
    gate = fc_layer(factors, size, linear, f"{name}_gate", param_attr)
    return define_layer(
        name,
        "cross",
        size,
        [input, gate, previous],
        layer_attr=layer_attr,
        extras=DROPOUT_AND_CLIPPING,
    )


@checks.helper
def history_attention_layer(
    query: LayerOutput,
    history: LayerOutput,
    keys: LayerOutput | None = None,
    temperature: float = 1.0,
    name: str | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """The mean of a sequence's steps, weighted by softmax(query . key / (temperature sqrt(size))).

    The keys are by default the steps themselves. An empty history gives zeros.
    """
    inputs = [one_layer(query, "query"), one_layer(history, "history")]
    inputs += [] if keys is None else [one_layer(keys, "keys")]
    common_size([query, inputs[-1]])
    return define_layer(
        name_or_default(name, "history_attention"),
        "history_attention",
        history.size,
        inputs,
        layer_attr=layer_attr,
        extras=DROPOUT_AND_CLIPPING,
        temperature=temperature,
    )


@checks.helper
def logistic_cost(
    input: LayerOutput,
    label: LayerOutput,
    weight: LayerOutput | None = None,
    name: str | None = None,
    coeff: float = 1.0,
) -> LayerOutput:
    """The log loss of sigmoid(input). The label is the id 0 or 1, or a number from 0 to 1."""
    if isinstance(one_column(input, "input").activation, SigmoidActivation):
        raise ConfigError(f"logistic_cost applies the sigmoid itself; make {input!r} linear")
    return _cost(name, "logistic_cost", [input, one_layer(label, "label")], weight, coeff=coeff)


@checks.helper
def in_batch_softmax_cost(
    query: LayerOutput,
    item: LayerOutput,
    item_id: LayerOutput,
    log_share: LayerOutput | None = None,
    weight: LayerOutput | None = None,
    temperature: float = 1.0,
    name: str | None = None,
    coeff: float = 1.0,
) -> LayerOutput:
    """Each row's `query` must pick its own `item` among the batch's, by dot product.

    Rows with one `item_id` count as one item. `log_share`, such as `item_log_share_feature()`,
    corrects for how much more often popular items are in a batch.
    """
    common_size([one_layer(query, "query"), one_layer(item, "item")])
    inputs = [query, item, one_layer(item_id, "item_id")]
    if log_share is not None:
        inputs.append(one_column(log_share, "log_share"))
    elif weight is not None:
        inputs.append(one_column(weight, "weight") * 0.0)  # a share of 1 corrects nothing
    return _cost(name, "in_batch_softmax", inputs, weight, temperature=temperature, coeff=coeff)


@checks.helper
def sampled_softmax_cost(
    input: LayerOutput,
    label: LayerOutput,
    num_neg_samples: int = 256,
    weight: LayerOutput | None = None,
    temperature: float = 1.0,
    name: str | None = None,
    param_attr: ParamAttr | None = None,
    coeff: float = 1.0,
) -> LayerOutput:
    """`input` must pick the label's row of a table among rows drawn evenly for each batch.

    The table has the shape of an embedding of `label`, with which `param_attr` can share it.
    """
    classes = one_layer(label, "label").size
    return _cost(
        name,
        "sampled_softmax",
        [Weighted(one_layer(input), [classes, input.size], param_attr), label],
        weight,
        num_classes=classes,
        num_neg_samples=checks.size(num_neg_samples, "num_neg_samples"),
        temperature=temperature,
        coeff=coeff,
    )


def _vector_count(input: LayerOutput, width: int, least: int) -> int:
    count, rest = divmod(one_layer(input).size, checks.size(width, "width"))
    if rest or count < least:
        raise ConfigError(
            f"{input!r} has size {input.size}, which is not {least} or more vectors of {width}"
        )
    return count


def _cost(
    name: str | None,
    type: str,
    inputs: Sequence[LayerOutput | Weighted],
    weight: LayerOutput | None,
    **fields: Any,
) -> LayerOutput:
    weights = [] if weight is None else [one_column(weight, "weight")]
    cost = define_layer(name_or_default(name, type), type, 1, [*inputs, *weights], **fields)
    cost.layer_type = LayerType.COST
    return cost
