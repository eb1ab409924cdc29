"""Costs of whole sequences of labels: CRF and CTC."""

from __future__ import annotations

from typing import Any

from paddle.config import checks

from ..attrs import ExtraAttr, ParamAttr
from ..layer_output import LayerOutput, agreed_size, of_size, one_column, one_layer
from .definition import Weighted, define_layer, name_or_default


@checks.helper
def crf_layer(
    input: LayerOutput,
    label: LayerOutput,
    size: int | None = None,
    weight: LayerOutput | None = None,
    param_attr: ParamAttr | None = None,
    name: str | None = None,
    coeff: float = 1.0,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """ln(sum over paths of exp score) - score(label): one cost for each sequence of K-wide scores.

    W: [K + 2, K] holds the start scores, the end scores, and in row 2 + i those of leaving class i.
    """
    chain = _chain(input, size, param_attr)
    weights = [] if weight is None else [one_column(weight, "weight")]
    inputs = [chain, of_size(label, "label", input.size), *weights]
    return _over_classes("crf", input.size, inputs, name, layer_attr=layer_attr, coeff=coeff)


@checks.helper
def crf_decoding_layer(
    input: LayerOutput,
    size: int | None = None,
    label: LayerOutput | None = None,
    param_attr: ParamAttr | None = None,
    name: str | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """The ids of the best path. With `label`, also a column that is 1 where they differ from it.

    Share W with `crf_layer` by giving both the same named `param_attr`.
    """
    labels = [] if label is None else [one_layer(label, "label")]
    inputs = [_chain(input, size, param_attr), *labels]
    return _over_classes("crf_decoding", input.size, inputs, name, layer_attr=layer_attr)


@checks.helper
def ctc_layer(
    input: LayerOutput,
    label: LayerOutput,
    size: int | None = None,
    name: str | None = None,
    norm_by_times: bool = False,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """-ln P(the paths that collapse to the label). input: probabilities of label.size + 1 classes.

    The last class is the blank. `norm_by_times` divides the gradient by the number of steps.
    """
    classes = _classes_with_blank(input, label, size)
    return _over_classes(
        "ctc", classes, [input, label], name, layer_attr=layer_attr, norm_by_times=norm_by_times
    )


@checks.helper
def warp_ctc_layer(
    input: LayerOutput,
    label: LayerOutput,
    size: int | None = None,
    name: str | None = None,
    blank: int = 0,
    norm_by_times: bool = False,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """`ctc_layer` of softmax(input), with `blank` as the blank."""
    classes = _classes_with_blank(input, label, size)
    return _over_classes(
        "warp_ctc",
        classes,
        [input, label],
        name,
        layer_attr=layer_attr,
        blank=checks.whole(blank, "blank", 0, classes - 1),
        norm_by_times=norm_by_times,
    )


def _chain(input: LayerOutput, size: int | None, attr: ParamAttr | None) -> Weighted:
    classes = agreed_size(size, one_layer(input).size, repr(input))
    checks.whole(classes, "the number of classes", least=2)
    return Weighted(input, [classes + 2, classes], attr)


def _classes_with_blank(input: LayerOutput, label: LayerOutput, size: int | None) -> int:
    classes = agreed_size(size, one_layer(label, "label").size + 1, "label.size + 1")
    return of_size(input, "input, with the blank,", classes).size


def _over_classes(
    type: str, classes: int, inputs: list[Any], name: str | None, **rest: Any
) -> LayerOutput:
    """The stored size is the number of classes, but the output is one column."""
    layer = define_layer(name_or_default(name, f"{type}_layer"), type, classes, inputs, **rest)
    layer.size = 1
    return layer
