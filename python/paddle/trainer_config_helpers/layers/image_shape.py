"""The one place that reads a row as an image, and that counts the positions of a window."""

from __future__ import annotations

import math
from typing import Any

from paddle.config import checks
from paddle.config.errors import ConfigError
from paddle.config.message import Message

from ..layer_output import LayerOutput, one_layer
from .definition import Weighted, define_layer


class Image:
    def __init__(self, channels: int, height: int, width: int) -> None:
        self.channels, self.height, self.width = channels, height, width
        self.size = channels * height * width

    def input_fields(self) -> dict[str, Any]:
        return {"img_size": self.width, "img_size_y": self.height}

    def output_fields(self) -> dict[str, Any]:
        return {"output_x": self.width, "output_y": self.height}

    def conf(self) -> Message:
        return Message("ImageConfig", channels=self.channels, **self.input_fields())


class Window:
    """Each argument is (horizontal, vertical); a vertical `None` copies the horizontal value.

    The horizontal value may itself be such a pair. `name` is the helper's word for the size.
    """

    def __init__(
        self,
        name: str,
        size: tuple[Any, Any],
        stride: tuple[Any, Any],
        padding: tuple[Any, Any],
        dilation: tuple[Any, Any] = (1, 1),
    ) -> None:
        self.size = _both_axes(name, *size, least=1)
        self.stride = _both_axes("stride", *stride, least=1)
        self.padding = _both_axes("padding", *padding, least=0)
        self.dilation = _both_axes("dilation", *dilation, least=1)

    def slid_over(self, image: Image, channels: int, round_up: bool = False) -> Image:
        """The image with a pixel for each of the window's positions."""
        counts = []
        for axis, extent in enumerate([image.width, image.height]):
            room, stride = extent + 2 * self.padding[axis] - self._reach(axis), self.stride[axis]
            counts.append((room + (stride - 1 if round_up else 0)) // stride + 1)
        return self._result(image, channels, counts)

    def spread_from(self, image: Image, channels: int) -> Image:
        """The least image over which the window has a position for each pixel of `image`."""
        counts = [
            (extent - 1) * self.stride[axis] + self._reach(axis) - 2 * self.padding[axis]
            for axis, extent in enumerate([image.width, image.height])
        ]
        return self._result(image, channels, counts)

    def fields(self, *parts: str, x: str = "") -> dict[str, Any]:
        """Stored fields for the named parts; a horizontal one ends in `x`."""
        named = [(part, zip([x, "_y"], getattr(self, part))) for part in parts]
        return {part + axis: value for part, axes in named for axis, value in axes}

    def _reach(self, axis: int) -> int:
        return (self.size[axis] - 1) * self.dilation[axis] + 1

    def _result(self, image: Image, channels: int, counts: list[int]) -> Image:
        if min(counts) < 1:
            raise ConfigError(
                f"a window of {self._reach(1)} x {self._reach(0)} with padding {self.padding[1]} "
                f"and {self.padding[0]} leaves nothing of {image.height} x {image.width}"
            )
        return Image(channels, counts[1], counts[0])


def _both_axes(name: str, x: Any, y: Any, least: int) -> tuple[int, int]:
    given = checks.listed(x)
    if len(given) not in (1, 2):
        raise ConfigError(f"{name} must be a number or a pair (x, y), not {x!r}")
    y = given[-1] if y is None else y
    return checks.whole(given[0], name, least), checks.whole(y, f"{name}_y", least)


def channels_of(input: LayerOutput, num_channels: int | None = None) -> int:
    if num_channels is not None:
        return checks.size(num_channels, "num_channels")
    if one_layer(input).num_filters:
        return checks.size(input.num_filters, "num_filters")
    if input.height and input.width:
        return checks.quotient(input.size, input.height * input.width, "size / (height * width)")
    raise ConfigError(
        f"the channels of {input!r} are unknown; give num_channels, "
        "or height and width to the data layer"
    )


def image_of(
    input: LayerOutput,
    num_channels: int | None = None,
    width: int | None = None,
    height: int | None = None,
) -> Image:
    """Where neither the arguments nor the input say otherwise, the image is about square."""
    channels = channels_of(one_layer(input), num_channels)
    pixels = checks.quotient(input.size, channels, f"the size of {input!r} / its channels")
    width = checks.size(width or input.width or math.isqrt(pixels), "width")
    height = checks.whole(height or input.height or pixels // width, "height", least=0)
    if height * width != pixels:
        raise ConfigError(
            f"{input!r} has {channels} channels of {pixels} pixels, not {height} x {width}; "
            "check num_channels, and the data layer's height and width"
        )
    return Image(channels, height, width)


def require_declared_shape(input: LayerOutput) -> LayerOutput:
    if not (one_layer(input).height and input.width):
        raise ConfigError(f"{input!r} has no height and width; give them to the data layer")
    return input


def define_image_layer(
    name: str, type: str, output: Image, *inputs: LayerOutput | Weighted, **rest: Any
) -> LayerOutput:
    rest.setdefault("channels", output.channels)
    return define_layer(
        name, type, output.size, inputs, height=output.height, width=output.width, **rest
    )
