"""Figures that are added to the log's summary lines. They never affect training."""

from __future__ import annotations

from collections.abc import Sequence

from paddle.config import builder, checks
from paddle.config.errors import ConfigError
from paddle.config.exports import export, refuse_if_out_of_scope
from paddle.config.message import Message

from .layer_output import LayerOutput, one_column, one_layer, some_layers

_TYPES = """calibration chunk classification_error classification_error_printer ctc_edit_distance
    exact_auc gradient_printer grouped_auc last-column-auc last-column-sum log_loss mae
    max_frame_printer max_id_printer pnpair precision_recall rankauc rmse
    seq_classification_error seq_text_printer sum value_printer""".split()
_CHUNK_SCHEMES = ("IOB", "IOE", "IOBES", "plain")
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
    if type == "detection_map":
        refuse_if_out_of_scope("detection_map_evaluator")
    checks.choice(type, "the evaluator's type", _TYPES)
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


@checks.helper
def pnpair_evaluator(
    input: LayerOutput,
    label: LayerOutput,
    query_id: LayerOutput,
    weight: LayerOutput | None = None,
    name: str | None = None,
) -> None:
    """Rightly ordered pairs of one query, divided by wrongly ordered ones."""
    name = builder.current().name(name, "pnpair_evaluator")
    layers = [one_layer(input), one_layer(label, "label"), one_layer(query_id, "query_id")]
    evaluator_base(layers, "pnpair", None, weight, name)


@checks.helper
def precision_recall_evaluator(
    input: LayerOutput,
    label: LayerOutput,
    positive_label: int | None = None,
    weight: LayerOutput | None = None,
    name: str | None = None,
) -> None:
    """Precision, recall and F1 of one class, or their averages over all classes."""
    name = builder.current().name(name, "precision_recall_evaluator")
    if positive_label is not None:
        positive_label = checks.whole(
            positive_label, "positive_label", -1, one_layer(input).size - 1
        )
    label = one_layer(label, "label")
    evaluator_base(input, "precision_recall", label, weight, name, positive_label=positive_label)


@checks.helper
def ctc_error_evaluator(
    input: LayerOutput,
    label: LayerOutput,
    name: str | None = None,
) -> None:
    """The edit distance from the best path, collapsed, to the label."""
    name = builder.current().name(name, "ctc_error_evaluator")
    evaluator_base(input, "ctc_edit_distance", one_layer(label, "label"), None, name)


@checks.helper
def chunk_evaluator(
    input: LayerOutput,
    label: LayerOutput,
    chunk_scheme: str,
    num_chunk_types: int,
    name: str | None = None,
    excluded_chunk_types: Sequence[int] | None = None,
) -> None:
    """The F1 of whole chunks. Id i is tag `i % tags` of type `i // tags`; the last is outside."""
    evaluator_base(
        input,
        "chunk",
        one_layer(label, "label"),
        name=builder.current().name(name, "chunk_evaluator"),
        chunk_scheme=checks.choice(chunk_scheme, "chunk_scheme", _CHUNK_SCHEMES),
        num_chunk_types=checks.size(num_chunk_types, "num_chunk_types"),
        excluded_chunk_types=excluded_chunk_types,
    )


@checks.helper
def value_printer_evaluator(
    input: LayerOutput | Sequence[LayerOutput],
    name: str | None = None,
) -> None:
    """Logs the layers' outputs for each batch."""
    name = builder.current().name(name, "value_printer_evaluator")
    evaluator_base(input, "value_printer", name=name)


@checks.helper
def gradient_printer_evaluator(
    input: LayerOutput | Sequence[LayerOutput],
    name: str | None = None,
) -> None:
    """Logs the layers' gradients for each training batch."""
    name = builder.current().name(name, "gradient_printer_evaluator")
    evaluator_base(input, "gradient_printer", name=name)


@checks.helper
def maxid_printer_evaluator(
    input: LayerOutput | Sequence[LayerOutput],
    num_results: int | None = None,
    name: str | None = None,
) -> None:
    """Logs the largest columns of each row."""
    name = builder.current().name(name, "maxid_printer_evaluator")
    evaluator_base(input, "max_id_printer", name=name, num_results=_count(num_results))


@checks.helper
def maxframe_printer_evaluator(
    input: LayerOutput | Sequence[LayerOutput],
    num_results: int | None = None,
    name: str | None = None,
) -> None:
    """Logs the largest steps of each sequence."""
    name = builder.current().name(name, "maxframe_printer_evaluator")
    evaluator_base(input, "max_frame_printer", name=name, num_results=_count(num_results))


def _count(num_results: int | None) -> int | None:
    return None if num_results is None else checks.size(num_results, "num_results")


@checks.helper
def seqtext_printer_evaluator(
    input: LayerOutput,
    result_file: str,
    id_input: LayerOutput | None = None,
    dict_file: str | None = None,
    delimited: bool | None = None,
    name: str | None = None,
) -> None:
    """Writes sequences of ids to a file, as the words of `dict_file` if there is one."""
    layers = [one_layer(input)]
    if id_input is not None:
        layers.insert(0, one_layer(id_input, "id_input"))
        input.parents.append(id_input)  # so that outputs() finds it
    evaluator_base(
        layers,
        "seq_text_printer",
        name=builder.current().name(name, "seqtext_printer_evaluator"),
        result_file=checks.instance(result_file, str, "result_file", "a path"),
        dict_file=dict_file,
        delimited=delimited,
    )


@checks.helper
def classification_error_printer_evaluator(
    input: LayerOutput,
    label: LayerOutput,
    threshold: float = 0.5,
    name: str | None = None,
) -> None:
    """Logs each row's classification error."""
    name = builder.current().name(name, "classification_error_printer_evaluator")
    label = one_layer(label, "label")
    evaluator_base(
        input, "classification_error_printer", label, name=name, classification_threshold=threshold
    )


@checks.helper
def exact_auc_evaluator(
    input: LayerOutput,
    label: LayerOutput,
    name: str = "auc",
    weight: LayerOutput | None = None,
) -> None:
    """The area under the ROC curve of scores of any range. A label above 0.5 is positive."""
    evaluator_base(input, "exact_auc", one_layer(label, "label"), weight, name)


@checks.helper
def grouped_auc_evaluator(
    input: LayerOutput,
    label: LayerOutput,
    group: LayerOutput,
    name: str = "gauc",
    weight: LayerOutput | None = None,
) -> None:
    """The AUC within each id of `group`, averaged by the groups' weights."""
    layers = [one_layer(input), one_layer(label, "label"), one_layer(group, "group")]
    evaluator_base(layers, "grouped_auc", None, weight, name)


@checks.helper
def log_loss_evaluator(
    input: LayerOutput,
    label: LayerOutput,
    name: str = "logloss",
    weight: LayerOutput | None = None,
) -> None:
    """The mean binary cross entropy of predicted probabilities."""
    evaluator_base(input, "log_loss", one_layer(label, "label"), weight, name)


@checks.helper
def calibration_evaluator(
    input: LayerOutput,
    label: LayerOutput,
    name: str = "calibration",
    weight: LayerOutput | None = None,
) -> None:
    """The sum of the predictions over the sum of the labels."""
    evaluator_base(input, "calibration", one_layer(label, "label"), weight, name)


@checks.helper
def rmse_evaluator(
    input: LayerOutput,
    label: LayerOutput,
    name: str = "rmse",
    weight: LayerOutput | None = None,
) -> None:
    """The root of the mean squared error."""
    evaluator_base(input, "rmse", one_layer(label, "label"), weight, name)


@checks.helper
def mae_evaluator(
    input: LayerOutput,
    label: LayerOutput,
    name: str = "mae",
    weight: LayerOutput | None = None,
) -> None:
    """The mean absolute error."""
    evaluator_base(input, "mae", one_layer(label, "label"), weight, name)


export(globals())
