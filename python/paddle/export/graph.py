"""Builds an ONNX graph in which nothing is computed twice."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from onnx import AttributeProto, NodeProto, helper

from paddle.export import ExportError, Tensor
from paddle.export.description import Array

ML = "ai.onnx.ml"
ROWS = "rows"
_BATCH_SHAPE = "/batch_shape"


def _printable(name: str) -> str:
    """ONNX's names are UTF-8, and a column's may be Latin-1."""
    raw = name.encode("utf-8", "surrogateescape")
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")


class Graph:
    """A value is its name. An operand may also be a number, a list or an array: a constant."""

    def __init__(self) -> None:
        self.inputs: dict[str, Tensor] = {}
        self.outputs: list[Tensor] = []
        self.nodes: list[NodeProto] = []
        self.constants: dict[str, Array] = {}
        self._made: dict[object, str] = {}

    def input(self, name: str, dtype: str, *shape: int | str) -> str:
        """A column that is read in two types is two inputs; the second has its type in its name."""
        wanted = Tensor(_printable(name), dtype, (ROWS, *shape))
        if self.inputs.setdefault(wanted.name, wanted) == wanted:
            return wanted.name
        return self.input(f"{name}:{dtype}", dtype, *shape)

    def output(self, name: str, value: str, dtype: str, width: int) -> None:
        name = _printable(name)
        while name in self.inputs:
            name += "_"
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        self.outputs.append(Tensor(name, dtype, (ROWS, width)))

    def constant(self, value: Any) -> str:
        """Python's floats become float32. An array is kept, not copied, and once if given again."""
        if isinstance(value, np.ndarray):
            array, key = value, (value.ctypes.data, value.dtype, value.shape, value.strides)
        else:
            array = np.asarray(value)
            if array.dtype == np.float64 and not isinstance(value, np.float64):
                array = array.astype(np.float32)
            if array.dtype.kind == "U":
                array = array.astype(object)
            key = (0, array.dtype, array.shape, tuple(array.flat))
        name = self._made.setdefault(key, f"/constant_{len(self.constants)}")
        self.constants.setdefault(name, array)
        return name

    def op(self, kind: str, *operands: Any, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self.constant(each) for each in operands]
        key = (kind, *names, repr(attributes))
        if key not in self._made:
            self._made[key] = self.node(kind, names, **attributes).output[0]
        return self._made[key]

    def node(self, kind: str, inputs: Sequence[str], **attributes: Any) -> NodeProto:
        name = f"/{kind}_{len(self.nodes)}"
        outputs = [name, f"{name}_counts"] if kind == "StringSplit" else [name]
        self.nodes.append(helper.make_node(kind, inputs, outputs, name, **attributes))
        return self.nodes[-1]

    def cast(self, value: str, dtype: str) -> str:
        return self.op("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def pick(self, numbers: Array, places: str) -> str:
        """numbers[places]. Gather would copy each number as a block of memory, far more slowly."""
        picked = self.op("GatherElements", numbers, self.op("Reshape", places, [-1]))
        return self.op("Reshape", picked, self.op("Shape", places), allowzero=1)

    def row_sum(self, value: str) -> str:
        return self.op("ReduceSum", value, [-1])

    def shares(self, ones: str, form: str) -> str:
        """Divides the n ones of each row by 1 ("sum"), n ("mean") or its root ("sqrt")."""
        if form == "sum":
            return ones
        count = self.op("Max", self.row_sum(ones), 1.0)
        return self.op("Div", ones, self.op("Sqrt", count) if form == "sqrt" else count)

    def total(self, terms: Sequence[str]) -> str:
        first, *rest = terms
        for term in rest:
            first = self.op("Add", first, term)
        return first

    def side_by_side(self, values: Sequence[str]) -> str:
        return values[0] if len(values) == 1 else self.op("Concat", *values, axis=-1)

    def matrix_of(self, columns: Sequence[str]) -> str:
        """[rows, len(columns)], in three steps however many there are."""
        if len(columns) == 1:
            return self.op("Unsqueeze", columns[0], [1])
        joined = self.op("Concat", *columns, axis=0)
        return self.op("Transpose", self.op("Reshape", joined, [len(columns), -1]))

    def in_each_row(self, row: Any) -> str:
        """[rows, len(row)]."""
        return self.op("Expand", row, self.op("Concat", _BATCH_SHAPE, [1], axis=0))

    def look_up(self, keys: str, known: Sequence[Any], ids: Iterable[int], unknown: int) -> str:
        """`known` is all bytes or all int, and not empty."""
        node = self.node("LabelEncoder", [keys], domain=ML, default_int64=unknown)
        # helper.make_attribute would inspect each of what may be millions.
        if isinstance(known[0], bytes):
            node.attribute.add(name="keys_strings", type=AttributeProto.STRINGS, strings=known)
        else:
            node.attribute.add(name="keys_int64s", type=AttributeProto.INTS, ints=known)
        node.attribute.add(name="values_int64s", type=AttributeProto.INTS, ints=ids)
        return str(node.output[0])

    def finish(self) -> None:
        """Drops what no output depends on."""
        needed = {output.name for output in self.outputs}
        kept = []
        for node in reversed(self.nodes):
            if node.output[0] in needed:
                kept.append(node)
                needed.update(node.input)
        self.inputs = {name: each for name, each in self.inputs.items() if name in needed}
        self.constants = {name: each for name, each in self.constants.items() if name in needed}
        if not self.inputs:
            raise ExportError("the outputs depend on no input")
        if _BATCH_SHAPE in needed:
            kept.append(helper.make_node("Shape", [next(iter(self.inputs))], [_BATCH_SHAPE], end=1))
        self.nodes = kept[::-1]
