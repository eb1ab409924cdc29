"""Pooling of images."""

from __future__ import annotations

from paddle.config import checks
from paddle.config.errors import ConfigError
from paddle.config.message import Message

from ..attrs import ExtraAttr
from ..layer_output import LayerOutput
from ..poolings import BasePoolingType, MaxPooling
from .definition import Weighted, name_or_default
from .image_shape import Image, Window, define_image_layer, image_of

_PLAIN = {"max": "max-projection", "average": "avg-projection"}
_OTHERS = ("max-pool-with-mask", "cudnn-max-pool", "cudnn-avg-pool", "cudnn-avg-incl-pad-pool")
_MOST_LEVELS = 15


@checks.helper
def img_pool_layer(
    input: LayerOutput,
    pool_size: int,
    name: str | None = None,
    num_channels: int | None = None,
    pool_type: BasePoolingType | None = None,
    stride: int = 1,
    padding: int = 0,
    layer_attr: ExtraAttr | None = None,
    pool_size_y: int | None = None,
    stride_y: int | None = None,
    padding_y: int | None = None,
    ceil_mode: bool = True,
    exclude_mode: bool | None = None,
    *,
    img_width: int | None = None,
) -> LayerOutput:
    """The maximum of each window, or its mean; ceil((H + 2 padding - kh) / stride) + 1 high.

    Without `ceil_mode` that rounds down. Padding supplies no values, but `exclude_mode=False`
    counts it in a mean. `img_width` is v0.9's way to give the input's width.
    """
    image = image_of(input, num_channels, img_width)
    window = Window("pool_size", (pool_size, pool_size_y), (stride, stride_y), (padding, padding_y))
    output = window.slid_over(image, image.channels, round_up=ceil_mode)
    conf = Message(
        "PoolConfig",
        pool_type=_stored_type(pool_type, _OTHERS),
        channels=image.channels,
        exclude_mode=exclude_mode,
        **window.fields("size", x="_x"),
        **window.fields("stride", "padding"),
        **image.input_fields(),
        **output.output_fields(),
    )
    name, source = name_or_default(name, "pool"), Weighted(input, pool_conf=conf)
    return define_image_layer(name, "pool", output, source, layer_attr=layer_attr)


@checks.helper
def spp_layer(
    input: LayerOutput,
    name: str | None = None,
    num_channels: int | None = None,
    pool_type: BasePoolingType | None = None,
    pyramid_height: int | None = None,
    layer_attr: ExtraAttr | None = None,
    *,
    img_width: int | None = None,
) -> LayerOutput:
    """The image pooled to [C, 1, 1], [C, 2, 2], [C, 4, 4] ...: `pyramid_height` levels in a row."""
    image = image_of(input, num_channels, img_width)
    levels = checks.whole(pyramid_height, "pyramid_height", 1, _MOST_LEVELS)
    conf = Message(
        "SppConfig",
        image_conf=image.conf(),
        pool_type=_stored_type(pool_type),
        pyramid_height=levels,
    )
    output = Image(image.channels, 1, (4**levels - 1) // 3)
    name, source = name_or_default(name, "spp"), Weighted(input, spp_conf=conf)
    return define_image_layer(name, "spp", output, source, layer_attr=layer_attr)


@checks.helper
def maxout_layer(
    input: LayerOutput,
    groups: int,
    num_channels: int | None = None,
    name: str | None = None,
    layer_attr: ExtraAttr | None = None,
    *,
    size_x: int | None = None,
    size_y: int | None = None,
) -> LayerOutput:
    """y[c] = the maximum of x[c * groups], ..., x[c * groups + groups - 1]: C / groups channels.

    `size_x` and `size_y` are v0.9's way to give the input's width and height.
    """
    image, groups = image_of(input, num_channels, size_x, size_y), checks.whole(groups, "groups", 2)
    channels = checks.quotient(image.channels, groups, "num_channels / groups")
    conf = Message("MaxOutConfig", image_conf=image.conf(), groups=groups)
    return define_image_layer(
        name_or_default(name, "maxout_layer"),
        "maxout",
        Image(channels, image.height, image.width),
        Weighted(input, maxout_conf=conf),
        channels=None,
        layer_attr=layer_attr,
    )


def _stored_type(pool_type: BasePoolingType | None, others: tuple[str, ...] = ()) -> str:
    expected = "a pooling such as AvgPooling()"
    pooling = checks.instance(pool_type or MaxPooling(), BasePoolingType, "pool_type", expected)
    only_for_sequences = getattr(pooling, "strategy", "average") != "average" or getattr(
        pooling, "output_max_index", False
    )
    if only_for_sequences or pooling.name not in (*_PLAIN, *_PLAIN.values(), *others):
        raise ConfigError(f"this layer cannot pool an image by this {type(pooling).__name__}")
    return _PLAIN.get(pooling.name, pooling.name)
