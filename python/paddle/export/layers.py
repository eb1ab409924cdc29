"""Each exportable layer as ONNX operators."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from paddle.config.message import Message
from paddle.export import ExportError
from paddle.export.description import Array
from paddle.export.graph import Graph
from paddle.export.signals import Entries, Ids, Signal, Values


class Layer:
    """One layer's config, inputs and parameters."""

    def __init__(
        self, graph: Graph, config: Message, inputs: list[Signal], parameter: Callable[[str], Array]
    ) -> None:
        self.graph, self.op, self.config, self.inputs = graph, graph.op, config, inputs
        self.size: int = config.size
        self._parameter = parameter

    def values(self, index: int = 0) -> str:
        signal = self.inputs[index]
        if not isinstance(signal, Values):
            raise ExportError(f'"{self._input_name(index)}" must hold dense values')
        return signal.values

    def all_values(self) -> list[str]:
        return [self.values(index) for index in range(len(self.inputs))]

    def steps(self, index: int = 0) -> str:
        signal = self.inputs[index]
        if isinstance(signal, Entries) or signal.steps is None:
            raise ExportError(
                f'"{self._input_name(index)}" is not a sequence of a table\'s feature'
            )
        return signal.steps

    def weights(self, index: int, *shape: int) -> Array:
        return self._parameter(self.config.inputs[index].input_parameter_name).reshape(shape)

    def finished(self, z: str, steps: str | None) -> Values:
        """With the bias, the activation, and the scaling that stands for dropout."""
        config = self.config
        if config.bias_parameter_name:
            z = self.op("Add", z, self._parameter(config.bias_parameter_name))
        if config.active_type not in _ACTIVATIONS:
            raise ExportError(f"its activation, {config.active_type}, cannot be exported")
        z = _ACTIVATIONS[config.active_type](self.op, z)
        return Values(self.scaled(z, 1 - config.drop_rate), steps)

    def scaled(self, x: str, factor: float) -> str:
        return x if factor == 1 else self.op("Mul", x, float(factor))

    def _input_name(self, index: int) -> str:
        return str(self.config.inputs[index].input_layer_name)


_ACTIVATIONS: dict[str, Callable[[Callable[..., str], str], str]] = {
    "": lambda op, z: z,
    "linear": lambda op, z: z,
    "sigmoid": lambda op, z: op("Sigmoid", op("Clip", z, -40.0, 13.0)),
    "tanh": lambda op, z: op("Tanh", z),
    "stanh": lambda op, z: op("Mul", op("Tanh", op("Mul", z, 2 / 3)), 1.7159),
    "softsign": lambda op, z: op("Softsign", z),
    "relu": lambda op, z: op("Relu", z),
    "brelu": lambda op, z: op("Clip", z, 0.0, 24.0),
    "softrelu": lambda op, z: op("Softplus", op("Clip", z, -40.0, 40.0)),
    "abs": lambda op, z: op("Abs", z),
    "square": lambda op, z: op("Mul", z, z),
    "exponential": lambda op, z: op("Exp", z),
    "log": lambda op, z: op("Log", z),
    "sqrt": lambda op, z: op("Sqrt", z),
    "reciprocal": lambda op, z: op("Reciprocal", z),
    "softmax": lambda op, z: op("Softmax", z),
}


def _weighted_sum(graph: Graph, weights: str, vectors: str) -> str:
    """[rows or 1, n] and [rows, n, width] give [rows, width]."""
    return graph.op(
        "Squeeze", graph.op("MatMul", graph.op("Unsqueeze", weights, [1]), vectors), [1]
    )


def _product(graph: Graph, x: Signal, matrix: Array) -> str:
    op = graph.op
    if isinstance(x, Values):
        return op("MatMul", x.values, matrix)
    if isinstance(x, Ids):
        return op("Gather", matrix, x.ids)
    if x.fields is not None:
        raise ExportError("only field_embedding_layer can read a sparse row for each field")
    if matrix.shape[1] == 1:
        terms = graph.pick(matrix.reshape(-1), x.ids)
        return graph.row_sum(terms if x.weights is None else op("Mul", terms, x.weights))
    vectors = op("Gather", matrix, x.ids)
    if x.weights is None:
        return op("ReduceSum", vectors, [1], keepdims=0)
    return _weighted_sum(graph, x.weights, vectors)


def _dot(graph: Graph, a: str, b: str) -> str:
    return graph.row_sum(graph.op("Mul", a, b))


def _fc(layer: Layer) -> str:
    matrices = [layer.weights(index, -1, layer.size) for index in range(len(layer.inputs))]
    return layer.graph.total([_product(layer.graph, *term) for term in zip(layer.inputs, matrices)])


def _projections(layer: Layer) -> list[str]:
    terms = []
    for index, input in enumerate(layer.config.inputs):
        if not input.HasField("proj_conf"):
            continue
        kind, width = input.proj_conf.type, input.proj_conf.output_size or layer.size
        if kind in ("fc", "table"):
            term = _product(layer.graph, layer.inputs[index], layer.weights(index, -1, width))
        elif kind == "trans_fc":
            term = _product(layer.graph, layer.inputs[index], layer.weights(index, width, -1).T)
        elif kind == "identity":
            term = layer.values(index)
        elif kind == "identity_offset":
            first = input.proj_conf.offset
            term = layer.op("Slice", layer.values(index), [first], [first + width], [-1])
        elif kind in ("dot_mul", "scaling"):
            term = layer.op("Mul", layer.values(index), layer.weights(index, -1))
        else:
            raise ExportError(f"its {kind} projection cannot be exported")
        terms.append(term)
    return terms


def _mixed(layer: Layer) -> str:
    terms = _projections(layer)
    for operator in layer.config.operator_confs:
        if operator.type != "dot_mul":
            raise ExportError(f"its {operator.type} operator cannot be exported")
        product = layer.op("Mul", *map(layer.values, operator.input_indices))
        terms.append(layer.scaled(product, operator.dotmul_scale))
    return layer.graph.total(terms)


def _slope_intercept(layer: Layer) -> str:
    config = layer.config
    y = layer.scaled(layer.values(), config.slope if config.HasField("slope") else 1)
    return layer.op("Add", y, float(config.intercept)) if config.intercept else y


def _cosine(layer: Layer) -> str:
    graph, op, (a, b) = layer.graph, layer.op, layer.all_values()
    lengths = op("Mul", op("Sqrt", _dot(graph, a, a)), op("Sqrt", _dot(graph, b, b)))
    cosine = op("Where", op("Equal", lengths, 0.0), 0.0, op("Div", _dot(graph, a, b), lengths))
    return layer.scaled(cosine, layer.config.cos_scale if layer.config.HasField("cos_scale") else 1)


def _batch_norm(layer: Layer) -> str:
    config = layer.config
    scale, mean, variance = (layer.weights(index, -1) for index in range(3))
    if len(scale) != layer.size:
        raise ExportError("it normalises an image's channels, and only vectors can be exported")
    if config.HasField("use_global_stats") and not config.use_global_stats:
        raise ExportError("with use_global_stats=False a row's result depends on its batch")
    factors = scale / np.sqrt(np.maximum(variance, 0) + np.float32(config.epsilon))
    return layer.op("Mul", layer.op("Sub", layer.values(), mean), factors)


def _half_of_pairs(layer: Layer, sums: str, squares: str) -> str:
    return layer.scaled(layer.op("Sub", _dot(layer.graph, sums, sums), squares), 0.5)


def _factorization_machine(layer: Layer) -> str:
    x, factors = layer.inputs[0], layer.weights(0, -1, layer.config.factor_size)
    squared: Signal = x
    if isinstance(x, Values):
        squared = Values(layer.op("Mul", x.values, x.values))
    elif isinstance(x, Entries) and x.weights is not None:
        squared = x._replace(weights=layer.op("Mul", x.weights, x.weights))
    lengths = np.einsum("ij,ij->i", factors, factors)[:, None]
    sums, squares = _product(layer.graph, x, factors), _product(layer.graph, squared, lengths)
    return _half_of_pairs(layer, sums, squares)


def _field_embedding(layer: Layer) -> str:
    op, x, fields = layer.op, layer.inputs[0], layer.config.field_count
    table = layer.weights(0, -1, layer.size // fields)
    if isinstance(x, Entries) and x.fields is not None:
        is_own = op("Equal", op("Unsqueeze", x.fields, [1]), np.arange(fields)[:, None])
        weights = op("Mul", layer.graph.cast(is_own, "float32"), op("Unsqueeze", x.weights, [1]))
        return op("Flatten", op("MatMul", weights, op("Gather", table, x.ids)))
    if layer.steps() not in layer.graph.constants:
        raise ExportError("its input must be fields_feature(by_field=True)")
    return op("Flatten", _product(layer.graph, x, table))


def _by_field(layer: Layer) -> str:
    if getattr(layer.inputs[0], "steps", None) is not None:
        raise ExportError("it can be exported on rows, but not on sequences")
    return layer.op("Reshape", layer.values(), [0, layer.config.field_count, -1])


def _fm_interaction(layer: Layer) -> str:
    ones = layer.graph.constant([[1.0] * layer.config.field_count])
    sums = _weighted_sum(layer.graph, ones, _by_field(layer))
    return _half_of_pairs(layer, sums, _dot(layer.graph, layer.values(), layer.values()))


def _dot_interaction(layer: Layer) -> str:
    op, vectors, fields = layer.op, _by_field(layer), layer.config.field_count
    dots = op("Flatten", op("MatMul", vectors, op("Transpose", vectors, perm=[0, 2, 1])))
    pairs = np.flatnonzero(np.tri(fields, k=-1)).astype(np.int32)
    return op("GatherElements", dots, layer.graph.in_each_row(pairs), axis=1)


def _cross(layer: Layer) -> str:
    a, b, c = layer.all_values()
    return layer.op("Add", layer.op("Mul", a, b), c)


def _pooled_steps(layer: Layer) -> str:
    if layer.config.seq_pool_stride > 0 or layer.config.output_max_index:
        raise ExportError("pooling cannot be exported with a stride or output_max_index")
    return layer.steps()


def _average(layer: Layer) -> str:
    form = {"sum": "sum", "squarerootn": "sqrt"}.get(layer.config.average_strategy, "mean")
    shares = layer.graph.shares(_pooled_steps(layer), form)
    return _weighted_sum(layer.graph, shares, layer.values())


def _without_padding(layer: Layer, steps: str, values: str) -> str:
    is_step = layer.op("Unsqueeze", layer.op("Greater", steps, 0.0), [2])
    return layer.op("Where", is_step, values, float(np.finfo(np.float32).min))


def _maximum(layer: Layer) -> str:
    op, steps = layer.op, _pooled_steps(layer)
    values = _without_padding(layer, steps, layer.values())
    # ReduceMax takes its axis differently in the two operator sets that we write.
    highest = op("Squeeze", op("GlobalMaxPool", op("Transpose", values, perm=[0, 2, 1])), [2])
    return op("Where", op("Greater", layer.graph.row_sum(steps), 0.0), highest, 0.0)


def _history_attention(layer: Layer) -> str:
    op, steps = layer.op, layer.steps(1)
    query, *_, keys = layer.all_values()
    width = layer.graph.cast(op("Shape", query, start=1), "float32")
    query = op("Div", query, layer.scaled(op("Sqrt", width), layer.config.temperature))
    scores = _without_padding(layer, steps, op("MatMul", keys, op("Unsqueeze", query, [2])))
    weights = op("Mul", op("Softmax", op("Squeeze", scores, [2])), steps)
    return _weighted_sum(layer.graph, weights, layer.values(1))


# These give a row for each row or step of their first input...
_ROW_BY_ROW: dict[str, Callable[[Layer], str]] = {
    "fc": _fc,
    "mixed": _mixed,
    "addto": lambda layer: layer.graph.total(layer.all_values()),
    "concat": lambda layer: layer.graph.side_by_side(layer.all_values()),
    "concat2": lambda layer: layer.graph.side_by_side(_projections(layer)),
    "slope_intercept": _slope_intercept,
    "scaling": lambda layer: layer.op("Mul", *layer.all_values()),
    "dot_prod": lambda layer: _dot(layer.graph, *layer.all_values()),
    "cos": _cosine,
    "batch_norm": _batch_norm,
    "cudnn_batch_norm": _batch_norm,
    "mkldnn_batch_norm": _batch_norm,
    "factorization_machine": _factorization_machine,
    "fm_interaction": _fm_interaction,
    "dot_interaction": _dot_interaction,
    "cross": _cross,
}
# ...and these one for each sample.
_SAMPLE_BY_SAMPLE: dict[str, Callable[[Layer], str]] = {
    "field_embedding": _field_embedding,
    "average": _average,
    "max": _maximum,
    "history_attention": _history_attention,
}
TYPES = {"data", "maxid", *_ROW_BY_ROW, *_SAMPLE_BY_SAMPLE}


def convert(layer: Layer) -> Signal:
    kind, first = layer.config.type, layer.inputs[0]
    if kind in _SAMPLE_BY_SAMPLE:
        return layer.finished(_SAMPLE_BY_SAMPLE[kind](layer), None)
    steps = None if isinstance(first, Entries) else first.steps
    if kind != "maxid":
        return layer.finished(_ROW_BY_ROW[kind](layer), steps)
    if layer.config.beam_size > 1:
        raise ExportError("it can be exported only with a beam_size of 1")
    return Ids(layer.op("ArgMax", layer.values(), axis=-1, keepdims=0), steps)
