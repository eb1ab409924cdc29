"""Writes a graph as a file, with a second file for tables that are too large for protobuf."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from onnx import ModelProto, TensorProto, ValueInfoProto, helper, numpy_helper

from paddle.export import ExportError, Tensor
from paddle.export.description import Array
from paddle.export.graph import ML, Graph

MOST_BYTES = 2**31 - 2**20  # protobuf's limit, less room for names and framing
_LEAST_EXTERNAL_BYTES = 1024  # runtimes read shapes and axes only from the main file
_ALIGNMENT = 1 << 16  # lets a runtime map the tables


def save(graph: Graph, path: str) -> None:
    model = _skeleton(graph)
    vocabulary_bytes = sum(node.ByteSize() for node in graph.nodes)
    if vocabulary_bytes > MOST_BYTES:
        raise ExportError(
            f"the vocabularies take {vocabulary_bytes:,} bytes, and ONNX holds {MOST_BYTES:,}; "
            "use integer_ids, or train with a higher min_count"
        )
    model.graph.node.extend(graph.nodes)
    fits = vocabulary_bytes + sum(array.nbytes for array in graph.constants.values()) <= MOST_BYTES
    with _written_aside(path) as main, contextlib.ExitStack() as stack:
        data = None if fits else stack.enter_context(_written_aside(path + ".data"))
        for name, array in graph.constants.items():
            if data is None or array.nbytes < _LEAST_EXTERNAL_BYTES:
                model.graph.initializer.append(numpy_helper.from_array(array, name))
            else:
                location = os.path.basename(path) + ".data"
                model.graph.initializer.append(_external(name, array, data, location))
        main.write(model.SerializeToString())
        main.flush()


def _skeleton(graph: Graph) -> ModelProto:
    kinds = {node.op_type for node in graph.nodes}
    operator_sets = [helper.make_opsetid("", 20 if "StringSplit" in kinds else 17)]
    if any(node.domain == ML for node in graph.nodes):
        operator_sets.append(helper.make_opsetid(ML, 3))
    inputs, outputs = map(_declared, graph.inputs.values()), map(_declared, graph.outputs)
    return helper.make_model_gen_version(
        helper.make_graph([], "paddle", list(inputs), list(outputs)),
        opset_imports=operator_sets,
        producer_name="paddle-trainer",
    )


def _declared(tensor: Tensor) -> ValueInfoProto:
    dtype = np.dtype(object if tensor.dtype == "string" else tensor.dtype)
    kind = helper.np_dtype_to_tensor_dtype(dtype)
    return helper.make_tensor_value_info(tensor.name, kind, tensor.shape)


def _external(name: str, array: Array, file: BinaryIO, location: str) -> TensorProto:
    file.write(bytes(-file.tell() % _ALIGNMENT))
    tensor = TensorProto(
        name=name,
        data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
        dims=array.shape,
        data_location=TensorProto.EXTERNAL,
    )
    for key, value in (("location", location), ("offset", file.tell()), ("length", array.nbytes)):
        tensor.external_data.add(key=key, value=str(value))
    file.write(np.ascontiguousarray(array).data)
    return tensor


@contextlib.contextmanager
def _written_aside(path: str) -> Iterator[BinaryIO]:
    """An earlier file stays until the new one is whole."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise ExportError(f"cannot write {path}: it is not an ordinary file")
    aside = f"{path}.{os.getpid()}.part"
    try:
        with open(aside, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(aside, path)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with contextlib.suppress(OSError):
            os.remove(aside)
