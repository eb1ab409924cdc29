"""The two ends of a network."""

from __future__ import annotations

from collections.abc import Sequence

from paddle.config import builder, checks
from paddle.config.builtins import HasInputsSet, Inputs, Outputs
from paddle.config.errors import log

from ..layer_output import LayerOutput, some_layers


def inputs(layers: LayerOutput | Sequence[LayerOutput], *more: LayerOutput) -> None:
    """Declares the data layers that are fed, in the order of a provider's slots."""
    Inputs(*_names(some_layers([*checks.listed(layers), *more], "an input")))


def outputs(layers: LayerOutput | Sequence[LayerOutput], *more: LayerOutput) -> None:
    """Declares the outputs and, unless `inputs` came first, the data layers that lead to them."""
    ends = some_layers([*checks.listed(layers), *more], "an output")
    if not HasInputsSet():
        found = _names(_data_layers_behind(ends))
        if not builder.current().config.HasField("tables"):  # whose features go by name
            log(f"The input order is [{', '.join(found)}]")
            log(f"The output order is [{', '.join(_names(ends))}]")
        Inputs(*found)
    Outputs(*_names(ends))


def _names(layers: Sequence[LayerOutput]) -> list[str]:
    return [layer.full_name for layer in layers]


def _data_layers_behind(ends: Sequence[LayerOutput]) -> list[LayerOutput]:
    """Depth first, with a stack of our own so that a network may be of any depth."""
    seen: dict[str, LayerOutput] = {}
    late: list[LayerOutput] = []
    stack = list(reversed(ends))
    while stack or late:
        layer = stack.pop() if stack else late.pop(0)
        if layer.full_name not in seen:
            seen[layer.full_name] = layer
            stack += reversed(layer.parents)
            late += layer.late_parents
    return [layer for name, layer in seen.items() if builder.current().needs_data(name)]
