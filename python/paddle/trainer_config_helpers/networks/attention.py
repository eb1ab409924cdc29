"""Attention: from a query row and a sequence to one row, inside a step or outside."""

from __future__ import annotations

import math

from paddle.config import checks

from ..activations import BaseActivation, SequenceSoftmaxActivation, TanhActivation
from ..attrs import ParamAttr
from ..layer_output import LayerOutput, of_size, one_layer
from ..layers.basic import concat_layer, fc_layer
from ..layers.definition import name_or_default
from ..layers.mixed import mixed_layer
from ..layers.parameterless import dot_prod_layer, scaling_layer, slope_intercept_layer
from ..layers.projections import full_matrix_projection, identity_projection
from ..layers.sequence import expand_layer, pooling_layer
from ..poolings import SumPooling

_BY_PRODUCT, _BY_SUM = "dot-product attention", "additive attention"


@checks.helper
def simple_attention(
    encoded_sequence: LayerOutput,
    encoded_proj: LayerOutput,
    decoder_state: LayerOutput,
    transform_param_attr: ParamAttr | None = None,
    softmax_param_attr: ParamAttr | None = None,
    weight_act: BaseActivation | None = None,
    name: str | None = None,
) -> LayerOutput:
    """sum of a[t] encoded_sequence[t], with a = softmax(act(decoder_state W + encoded_proj[t]) v).

    W: [D, D] and v: [D, 1], for the size D of `decoder_state` and `encoded_proj`. The activation is
    `weight_act`, by default tanh.
    """
    name, size = (
        name_or_default(name, "simple_attention"),
        one_layer(encoded_proj, "encoded_proj").size,
    )
    state = of_size(decoder_state, "decoder_state", size)
    query = _projected(state, size, f"{name}_transform", transform_param_attr)
    expanded = expand_layer(query, encoded_sequence, f"{name}_expand")
    match = _combined(expanded, encoded_proj, f"{name}_combine", weight_act)
    return _attend(match, encoded_sequence, name, "", softmax_param_attr)


@checks.helper
def dot_product_attention(
    encoded_sequence: LayerOutput,
    attended_sequence: LayerOutput,
    transformed_state: LayerOutput,
    softmax_param_attr: ParamAttr | None = None,
    name: str | None = None,
) -> LayerOutput:
    """sum of a[t] attended_sequence[t].

    a = softmax(w (transformed_state . encoded_sequence[t])), where w is one trained number.
    """
    name = name_or_default(name, "dot_product_attention")
    expanded = expand_layer(transformed_state, encoded_sequence, f"{name}_expand")
    match = dot_prod_layer(expanded, encoded_sequence, f"{name}_dot-product")
    return _attend(match, attended_sequence, name, "", softmax_param_attr)


@checks.helper
def multi_head_attention(
    query: LayerOutput,
    key: LayerOutput,
    value: LayerOutput,
    key_proj_size: int,
    value_proj_size: int,
    head_num: int,
    attention_type: str,
    softmax_param_attr: ParamAttr | None = None,
    name: str | None = None,
) -> LayerOutput:
    """`head_num` attentions side by side, each `value_proj_size` wide, on its own projections.

    `attention_type` is "dot-product attention", scaled by 1 / sqrt(key_proj_size), or
    "additive attention".
    """
    checks.choice(attention_type, "attention_type", [_BY_PRODUCT, _BY_SUM])
    name, heads = name_or_default(name, "multi_head_attention"), checks.size(head_num, "head_num")
    key_size = checks.size(key_proj_size, "key_proj_size")
    value_size = checks.size(value_proj_size, "value_proj_size")
    queries = expand_layer(_projected(query, key_size * heads, f"{name}_query_proj"), key)
    keys = _projected(key, key_size * heads, f"{name}_key_proj")
    values = _projected(value, value_size * heads, f"{name}_value_proj")

    def head(index: int) -> LayerOutput:
        own_query, own_keys, own_values = (
            mixed_layer(size, identity_projection(layer, offset=index * size))
            for layer, size in [(queries, key_size), (keys, key_size), (values, value_size)]
        )
        if attention_type == _BY_SUM:
            match = _combined(own_query, own_keys, f"{name}_combine_{index}")
        else:
            product = dot_prod_layer(own_query, own_keys, f"{name}_dot-product_{index}")
            match = slope_intercept_layer(
                product, f"{name}_dot-product_scaling_{index}", math.sqrt(1 / key_size)
            )
        return _attend(match, own_values, name, f"_{index}", softmax_param_attr)

    return concat_layer([head(index) for index in range(heads)])


def _projected(
    input: LayerOutput, size: int, name: str, attr: ParamAttr | None = None
) -> LayerOutput:
    return mixed_layer(size, full_matrix_projection(input, param_attr=attr), name)


def _combined(
    a: LayerOutput, b: LayerOutput, name: str, act: BaseActivation | None = None
) -> LayerOutput:
    terms = [identity_projection(a), identity_projection(b)]
    return mixed_layer(a.size, terms, name, act or TanhActivation())


def _attend(
    match: LayerOutput, values: LayerOutput, name: str, suffix: str, attr: ParamAttr | None
) -> LayerOutput:
    shares = fc_layer(
        match, 1, SequenceSoftmaxActivation(), f"{name}_softmax{suffix}", attr, bias_attr=False
    )
    weighted = scaling_layer(values, shares, f"{name}_scaling{suffix}")
    return pooling_layer(weighted, SumPooling(), f"{name}_pooling{suffix}")
