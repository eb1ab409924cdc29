"""Writes a trained model, with its vocabularies, as an ONNX graph. See docs/onnx.md."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import NamedTuple


class ExportError(ValueError):
    """The model has something that ONNX cannot express, or an option does not suit it."""


class Tensor(NamedTuple):
    """An input or output of the graph."""

    name: str
    dtype: str
    shape: tuple[int | str, ...]


def to_onnx(
    model: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    layers: str | Sequence[str] = (),
    integer_ids: str | Sequence[str] = (),
    sparse_inputs: str | Sequence[str] = (),
) -> tuple[list[Tensor], list[Tensor]]:
    """Writes the file, and returns the graph's inputs and outputs.

    `layers` are exported in place of the prediction. The columns in `integer_ids` are fed as int64,
    not as text. The provider's slots in `sparse_inputs` are fed as indices and values. Each is
    one name or a list of them.
    """
    _require_onnx()
    from paddle.export import files, network
    from paddle.export.description import Description

    description = Description(os.fspath(model), _names(layers))
    graph = network.convert(description, _names(integer_ids), _names(sparse_inputs))
    files.save(graph, os.fspath(output))
    return list(graph.inputs.values()), graph.outputs


def _names(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _require_onnx() -> None:
    try:
        import onnx

        if onnx.defs.onnx_opset_version() >= 20:
            return
    except ModuleNotFoundError:
        pass
    raise ImportError(
        f"exporting needs the onnx package, 1.15 or newer, in {sys.executable}; "
        "run `pip install onnx --upgrade`"
    )
