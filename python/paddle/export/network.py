"""Turns a model's layers, in order, into one graph."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from paddle.config.message import Message
from paddle.export import ExportError, layers
from paddle.export.columns import Columns
from paddle.export.description import Description
from paddle.export.features import Features
from paddle.export.graph import Graph
from paddle.export.signals import Entries, Ids, Signal, Values

_NO_SUCH_ROW = 2**62  # ONNX takes a negative index from the end, where we want an error


def convert(model: Description, integer_ids: Sequence[str], sparse_inputs: Sequence[str]) -> Graph:
    config, graph = model.config, Graph()
    for layer in config.layers:
        if layer.type not in layers.TYPES:
            raise ExportError(
                f'layer "{layer.name}" has the type {layer.type}, which cannot be exported; '
                f"these can: {', '.join(sorted(layers.TYPES))}"
            )
    columns = Columns(graph, integer_ids)
    features = None if model.tables is None else Features(graph, model, model.tables, columns)
    slots = [layer.name for layer in config.layers if layer.type == "data" and features is None]
    for name in sparse_inputs:
        if name not in slots:
            raise ExportError(f'"{name}" is not a slot of a provider that the outputs depend on')

    parameter = functools.cache(model.stored.parameter)
    signals: dict[str, Signal] = {}
    for layer in config.layers:
        if layer.name in slots:
            signals[layer.name] = _slot(graph, config, layer, layer.name in sparse_inputs)
        elif layer.type == "data" and features is not None:
            signals[layer.name] = features.signal(layer.name)
        else:
            # Nothing has run the stored config, so its layers may not fit together.
            try:
                inputs = [signals[input.input_layer_name] for input in layer.inputs]
                signals[layer.name] = layers.convert(layers.Layer(graph, layer, inputs, parameter))
            except (ValueError, LookupError, TypeError, ZeroDivisionError) as error:
                raise ExportError(f'layer "{layer.name}" ({layer.type}): {error}') from None
    columns.check_integer_ids()

    sizes = {layer.name: layer.size for layer in config.layers}
    for name in config.output_layer_names:
        signal = signals[name]
        shown = (
            "prediction" if model.names_prediction and len(config.output_layer_names) == 1 else name
        )
        if isinstance(signal, Entries) or signal.steps is not None:
            raise ExportError(f'layer "{name}" gives sparse rows or sequences, and so is no output')
        if isinstance(signal, Ids):
            graph.output(shown, graph.matrix_of([signal.ids]), "int64", 1)
        else:
            graph.output(shown, signal.values, "float32", sizes[name])
    graph.finish()
    return graph


def _slot(graph: Graph, config: Message, data: Message, is_sparse: bool) -> Signal:
    """A config does not say what a provider's slot holds, so its readers decide."""
    op, name = graph.op, data.name
    if is_sparse:
        ids = graph.input(f"{name}:indices", "int64", f"{name}_entries")
        weights = graph.input(f"{name}:values", "float32", f"{name}_entries")
    elif any(
        input.input_layer_name == name and input.proj_conf.type == "table"
        for layer in config.layers
        for input in layer.inputs
    ):
        ids = graph.matrix_of([graph.input(name, "int64")])
        is_none = op("Equal", ids, -1)
        ids, weights = op("Where", is_none, 0, ids), op("Where", is_none, 0.0, 1.0)
    else:
        return Values(graph.input(name, "float32", data.size))
    return Entries(op("Where", op("Less", ids, 0), _NO_SUCH_ROW, ids), weights)
