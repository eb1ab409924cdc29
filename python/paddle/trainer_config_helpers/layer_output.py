"""The object by which a config refers to a layer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle.config import builder, checks, groups
from paddle.config.errors import ConfigError

from .activations import BaseActivation


class LayerType:
    DATA = "data"
    COST = "cost"


class LayerOutput:
    """`parents` are the layers through which `outputs()` looks for the data layers, in order."""

    def __init__(
        self,
        name: str,
        layer_type: str,
        parents: LayerOutput | Sequence[LayerOutput] | None = None,
        activation: BaseActivation | None = None,
        num_filters: int | None = None,
        img_norm_type: str | None = None,
        size: int | None = None,
        outputs: Sequence[str] | None = None,
        reverse: bool | None = None,
    ) -> None:
        self.name = name
        self.full_name = builder.current().full_name(name)
        self.layer_type = layer_type
        self.parents: list[LayerOutput] = checks.listed(parents or [])
        self.late_parents: list[LayerOutput] = []  # searched after all else
        self.activation = activation
        self.num_filters = num_filters
        self.img_norm_type = img_norm_type
        self.size = size or 0
        self.outputs = checks.listed(outputs or "default")
        self.reverse = reverse
        self.data_type: Any = None  # of a data layer of paddle.v2

    def __repr__(self) -> str:
        return f'layer "{self.name}"'

    @property
    def height(self) -> int:
        return int(builder.current().layers[self.full_name].height)

    @property
    def width(self) -> int:
        return int(builder.current().layers[self.full_name].width)

    @property
    def depth(self) -> int:
        return int(builder.current().layers[self.full_name].depth)

    def set_input(self, input: LayerOutput) -> None:
        """For a memory: names the layer that it remembers."""
        groups.remember(self.full_name, one_layer(input).full_name)

    def __add__(self, other: LayerOutput | float) -> LayerOutput:
        return _arithmetic("add", self, other)

    def __sub__(self, other: LayerOutput | float) -> LayerOutput:
        return _arithmetic("subtract", self, other)

    def __rsub__(self, other: float) -> LayerOutput:
        return self * -1.0 + other

    def __mul__(self, other: LayerOutput | float) -> LayerOutput:
        return _arithmetic("multiply", self, other)

    def __neg__(self) -> LayerOutput:
        return self * -1.0

    __radd__ = __add__
    __rmul__ = __mul__


def _arithmetic(operation: str, layer: LayerOutput, other: object) -> LayerOutput:
    from . import layer_math  # which is built on the helpers, as they are on this module

    if not isinstance(other, LayerOutput):
        other = checks.real(other, f"what you {operation} with {layer!r}")
    result: LayerOutput = getattr(layer_math, operation)(layer, other)
    return result


def one_layer(value: object, name: str = "input") -> LayerOutput:
    layer = checks.instance(value, LayerOutput, name, "a layer")
    if layer.full_name not in builder.current().layers:
        raise ConfigError(f"{layer!r} is used before its definition is complete")
    return layer


def some_layers(value: Any, name: str = "input") -> list[LayerOutput]:
    layers = [one_layer(item, name) for item in checks.listed(value)]
    if not layers:
        raise ConfigError(f"{name} must hold at least one layer")
    return layers


def common_size(layers: Sequence[LayerOutput]) -> int:
    first = layers[0]
    for layer in layers:
        if layer.size != first.size:
            raise ConfigError(
                f"sizes must be equal, but {first!r} has {first.size} "
                f"and {layer!r} has {layer.size}"
            )
    return first.size


def of_size(value: object, name: str, size: int) -> LayerOutput:
    layer = one_layer(value, name)
    if layer.size != size:
        raise ConfigError(f"{name} must have size {size}, but {layer!r} has {layer.size}")
    return layer


def one_column(value: object, name: str) -> LayerOutput:
    return of_size(value, name, 1)


def from_data(value: object, name: str) -> LayerOutput:
    layer = one_layer(value, name)
    if layer.layer_type != LayerType.DATA:
        raise ConfigError(f"{name} must be a data layer, and {layer!r} is not")
    return layer


def agreed_size(stated: int | None, actual: int, origin: str) -> int:
    """For a `size` argument that can only confirm what follows from the inputs."""
    if stated is not None and stated != actual:
        raise ConfigError(f"size is {stated}, but {origin} makes it {actual}")
    return actual
