"""Layers that resize, cut and reorder images."""

from __future__ import annotations

import math
from collections.abc import Sequence

from paddle.config import checks
from paddle.config.errors import ConfigError
from paddle.config.message import Message

from ..activations import BaseActivation, LinearActivation
from ..attrs import ExtraAttr
from ..layer_output import LayerOutput, of_size, some_layers
from .definition import Weighted, define_layer, name_or_default
from .image_shape import Image, Window, define_image_layer, image_of, require_declared_shape

_AXES = {1: "channels", 2: "rows", 3: "columns"}


@checks.helper
def bilinear_interp_layer(
    input: LayerOutput,
    out_size_x: int | None = None,
    out_size_y: int | None = None,
    name: str | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """The image, scaled bilinearly to [C, out_size_y, out_size_x]. Corners map to corners."""
    image = image_of(input)
    width, height = checks.size(out_size_x, "out_size_x"), checks.size(out_size_y, "out_size_y")
    conf = Message(
        "BilinearInterpConfig", image_conf=image.conf(), out_size_x=width, out_size_y=height
    )
    return define_image_layer(
        name_or_default(name, "bilinear_interp_layer"),
        "bilinear_interp",
        Image(image.channels, height, width),
        Weighted(input, bilinear_interp_conf=conf),
        layer_attr=layer_attr,
    )


@checks.helper
def pad_layer(
    input: LayerOutput,
    pad_c: Sequence[int] | None = None,
    pad_h: Sequence[int] | None = None,
    pad_w: Sequence[int] | None = None,
    name: str | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """The image with [before, after] zeros along its channels, its rows and its columns."""
    image = image_of(input)
    conf = Message("PadConfig", image_conf=image.conf())
    for axis, pair in {"pad_c": pad_c, "pad_h": pad_h, "pad_w": pad_w}.items():
        if pair is not None and len(checks.listed(pair)) != 2:
            raise ConfigError(f"{axis} must be [before, after], not {pair!r}")
        setattr(conf, axis, pair or (0, 0))
    output = Image(
        image.channels + sum(conf.pad_c),
        image.height + sum(conf.pad_h),
        image.width + sum(conf.pad_w),
    )
    name, source = name_or_default(name, "pad"), Weighted(input, pad_conf=conf)
    return define_image_layer(name, "pad", output, source, layer_attr=layer_attr)


@checks.helper
def crop_layer(
    input: LayerOutput | Sequence[LayerOutput],
    offset: Sequence[int],
    axis: int = 2,
    shape: Sequence[int] | None = None,
    name: str | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """y[c, i, j] = x[c + oc, i + oh, j + ow]. Of [batch, C, H, W], those before `axis` stay whole.

    The others take their extent from a second input, or from `shape`, and start at their entry of
    `offset`; a single entry serves them all.
    """
    first, *references = some_layers(input)
    if len(references) + (shape is not None) != 1 or (shape and len(checks.listed(shape)) != 4):
        raise ConfigError("give either a second input or shape=[batch, C, H, W]")
    image, axis = image_of(require_declared_shape(first)), checks.whole(axis, "axis", 0, 3)
    target = _extents(image_of(references[0])) if shape is None else checks.listed(shape)
    offsets = [checks.whole(start, "offset", least=0) for start in checks.listed(offset)]
    if len(offsets) not in (1, 4 - axis):
        raise ConfigError(f"offset must have 1 or {4 - axis} entries, not {len(offsets)}")
    extents = _extents(image)
    for cut in range(max(axis, 1), 4):
        start, length = offsets[(cut - axis) % len(offsets)], checks.size(target[cut], "shape")
        if start + length > extents[cut]:
            raise ConfigError(
                f"{first!r} has {extents[cut]} {_AXES[cut]}, not {length} from {start} on"
            )
        extents[cut] = length
    return define_image_layer(
        name_or_default(name, "crop_layer"),
        "crop",
        Image(*extents[1:]),
        Weighted(first, image_conf=image.conf()),
        *references,
        channels=None,
        layer_attr=layer_attr,
        axis=axis,
        offset=offsets,
        shape=None if shape is None else [max(0, target[0]), *target[1:]],
    )


@checks.helper
def block_expand_layer(
    input: LayerOutput,
    block_x: int = 0,
    block_y: int = 0,
    stride_x: int = 0,
    stride_y: int = 0,
    padding_x: int = 0,
    padding_y: int = 0,
    num_channels: int | None = None,
    name: str | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """A sequence of the image's blocks of [C, block_y, block_x], row by row.

    The blocks are placed as the windows of `img_pool_layer`. Blocks and strides must be given.
    """
    image = image_of(input, num_channels)
    window = Window("block", (block_x, block_y), (stride_x, stride_y), (padding_x, padding_y))
    window.slid_over(image, image.channels, round_up=True)  # refuses a block that is too large
    conf = Message(
        "BlockExpandConfig",
        channels=image.channels,
        block_x=block_x,
        block_y=block_y,
        **window.fields("stride", "padding", x="_x"),
        **dict.fromkeys(["output_x", "output_y", "img_size_x", "img_size_y"], 0),
    )
    return define_layer(
        name_or_default(name, "block_expand_layer"),
        "blockexpand",
        image.channels * math.prod(window.size),
        [Weighted(input, block_expand_conf=conf)],
        layer_attr=layer_attr,
    )


@checks.helper
def switch_order_layer(
    input: LayerOutput,
    name: str | None = None,
    reshape_axis: int | None = None,
    act: BaseActivation | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """act(the batch as [batch, H, W, C]), with the axes from `reshape_axis` on as the columns."""
    image = image_of(require_declared_shape(input))
    axis = checks.whole(reshape_axis, "reshape_axis", 1, 3)
    return define_layer(
        name_or_default(name, "switch_order"),
        "switch_order",
        math.prod([image.height, image.width, image.channels][axis - 1 :]),
        [input],
        act=act or LinearActivation(),
        layer_attr=layer_attr,
        reshape_conf=Message("ReshapeConfig", height_axis=range(axis), width_axis=range(axis, 4)),
    )


@checks.helper
def scale_sub_region_layer(
    input: LayerOutput, indices: LayerOutput, value: float, name: str | None = None
) -> LayerOutput:
    """x * value inside each row's box, and x outside.

    indices: c0, c1, h0, h1, w0, w1, counted from 1, with both ends included.
    """
    image = image_of(require_declared_shape(input))
    conf = Message(
        "ScaleSubRegionConfig", image_conf=image.conf(), value=checks.real(value, "value")
    )
    return define_image_layer(
        name_or_default(name, "scale_sub_region"),
        "scale_sub_region",
        image,
        Weighted(input, scale_sub_region_conf=conf),
        of_size(indices, "indices", 6),
        channels=input.num_filters,
    )


def _extents(image: Image) -> list[int]:
    """By axis, where axis 0 is the batch."""
    return [0, image.channels, image.height, image.width]
