"""Figures that are added to the log's summary lines. They never affect training."""

from __future__ import annotations

from collections.abc import Sequence

from paddle.config import builder, checks
from paddle.config.errors import ConfigError
from paddle.config.exports import export
from paddle.config.message import Message

from .layer_output import LayerOutput, one_column, one_layer, some_layers

_TYPES = ("classification_error", "last-column-auc", "sum", "last-column-sum")
_LAYER_ARGUMENTS = ("input", "label", "weight")


@checks.helper
def evaluator_base(
    input: LayerOutput | Sequence[LayerOutput],
    type: str,
    label: LayerOutput | None = None,
    weight: LayerOutput | None = None,
    name: str | None = None,
    *,
    chunk_scheme: str | None = None,
    num_chunk_types: int | None = None,
    classification_threshold: float | None = None,
    positive_label: int | None = None,
    dict_file: str | None = None,
    result_file: str | None = None,
    num_results: int | None = None,
    delimited: bool | None = None,
    top_k: int | None = None,
    excluded_chunk_types: Sequence[int] | None = None,
    overlap_threshold: float | None = None,
    background_id: int | None = None,
    evaluate_difficult: bool | None = None,
    ap_type: str | None = None,
) -> None:
    """The general form. Each argument but the layers sets the EvaluatorConfig field of its name."""
    fields = {key: value for key, value in locals().items() if key not in _LAYER_ARGUMENTS}
    if type not in _TYPES:
        raise ConfigError(
            f'evaluator type "{type}" is not available in this release, '
            f"which has {', '.join(_TYPES)}"
        )
    if name is None:
        raise ConfigError("evaluator_base() needs a name")
    layers = some_layers(input)
    if label is not None:
        layers.append(one_layer(label, "label"))
    if weight is not None:
        layers.append(one_column(weight, "weight"))
    names = [layer.full_name for layer in layers]
    builder.current().add_evaluator(Message("EvaluatorConfig", input_layers=names, **fields))


@checks.helper
def classification_error_evaluator(
    input: LayerOutput,
    label: LayerOutput,
    name: str | None = None,
    weight: LayerOutput | None = None,
    top_k: int | None = None,
    threshold: float | None = None,
) -> None:
    """The share of rows whose label is not among the `top_k` largest columns."""
    evaluator_base(
        input,
        "classification_error",
        one_layer(label, "label"),
        weight,
        builder.current().name(name, "classification_error_evaluator"),
        top_k=None if top_k is None else checks.size(top_k, "top_k"),
        classification_threshold=threshold,
    )


@checks.helper
def auc_evaluator(
    input: LayerOutput,
    label: LayerOutput,
    name: str | None = None,
    weight: LayerOutput | None = None,
) -> None:
    """The area under the ROC curve of the last column."""
    name = builder.current().name(name, "auc_evaluator")
    evaluator_base(input, "last-column-auc", one_layer(label, "label"), weight, name)


@checks.helper
def sum_evaluator(
    input: LayerOutput, name: str | None = None, weight: LayerOutput | None = None
) -> None:
    """The mean of the rows' sums."""
    evaluator_base(input, "sum", None, weight, builder.current().name(name, "sum_evaluator"))


@checks.helper
def column_sum_evaluator(
    input: LayerOutput, name: str | None = None, weight: LayerOutput | None = None
) -> None:
    """The mean of the last column."""
    name = builder.current().name(name, "column_sum_evaluator")
    evaluator_base(input, "last-column-sum", None, weight, name)


export(globals())
