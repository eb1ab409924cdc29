"""Convolution of images. A row is [C, H, W]; a plain argument is horizontal and `_y` vertical."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from paddle.config import builder, checks
from paddle.config.message import Message

from ..activations import BaseActivation, ReluActivation
from ..attrs import ExtraAttr, ParamAttr
from ..layer_output import LayerOutput, of_size
from .definition import DROPOUT, BiasAttr, Weighted, name_or_default, optional_parameter
from .image_shape import Image, Window, define_image_layer, image_of
from .projections import Operator, Projection


class _Convolution:
    def __init__(
        self, image: Image, window: Window, num_filters: int, groups: int, trans: bool
    ) -> None:
        filters, groups = checks.size(num_filters, "num_filters"), checks.size(groups, "groups")
        inputs_a_group = checks.quotient(image.channels, groups, "num_channels / groups")
        filters_a_group = checks.quotient(filters, groups, "num_filters / groups")
        self.output = (window.spread_from if trans else window.slid_over)(image, filters)
        self.weights = filters * inputs_a_group * math.prod(window.size)
        self.suffix = "t" if trans else ""
        # A transposed convolution is stored as the plain one that it reverses.
        large, small = (self.output, image) if trans else (image, self.output)
        self.conf = Message(
            "ConvConfig",
            filter_size=window.size[0],
            filter_size_y=window.size[1],
            channels=image.channels,
            groups=groups,
            filter_channels=filters_a_group if trans else inputs_a_group,
            caffe_mode=True,
            **window.fields("stride", "padding"),
            **large.input_fields(),
            **small.output_fields(),
        )

    def initialised(self, attr: ParamAttr | None) -> ParamAttr:
        """Changes `attr` itself, so that later layers which are given it start as this one does."""
        attr = checks.instance(attr or ParamAttr(), ParamAttr, "param_attr", "a ParamAttr")
        if attr.fields.get("initial_smart"):
            std = math.sqrt(2 / (self.conf.filter_size**2 * self.conf.channels))
            attr.fields.update(
                initial_mean=0.0, initial_std=std, initial_strategy=0, initial_smart=False
            )
        return attr

    def term_fields(self) -> dict[str, Any]:
        return {"conv_conf": self.conf, "num_filters": self.output.channels}


@checks.helper
def img_conv_layer(
    input: LayerOutput,
    filter_size: int | Sequence[int],
    num_filters: int,
    name: str | None = None,
    num_channels: int | None = None,
    act: BaseActivation | None = None,
    groups: int = 1,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    dilation: int | Sequence[int] = 1,
    bias_attr: BiasAttr = None,
    param_attr: ParamAttr | None = None,
    shared_biases: bool = True,
    layer_attr: ExtraAttr | None = None,
    filter_size_y: int | None = None,
    stride_y: int | None = None,
    padding_y: int | None = None,
    dilation_y: int | None = None,
    trans: bool = False,
    layer_type: str | None = None,
) -> LayerOutput:
    """act(W convolved with x + bias), by default with relu. W: [num_filters, C / groups, kh, kw].

    The output is (H + 2 padding - (kh - 1) dilation - 1) // stride + 1 high. `trans` reverses that,
    with W: [C, num_filters / groups, kh, kw]. A size may be a pair (x, y). There is a bias for each
    filter, or without `shared_biases` for each output. Every `layer_type` computes the same.
    """
    window = Window(
        "filter_size",
        (filter_size, filter_size_y),
        (stride, stride_y),
        (padding, padding_y),
        (dilation, dilation_y),
    )
    conv = _Convolution(image_of(input, num_channels), window, num_filters, groups, trans)
    conv.conf.dilation, conv.conf.dilation_y = window.dilation
    types = [f"exconv{conv.suffix}", f"cudnn_conv{conv.suffix}"]
    return define_image_layer(
        name_or_default(name, "conv"),
        checks.choice(
            layer_type or types[builder.current().arguments.use_gpu], "layer_type", types
        ),
        conv.output,
        Weighted(
            input, (), conv.initialised(param_attr), {"size": conv.weights}, conv_conf=conv.conf
        ),
        act=act or ReluActivation(),
        bias=optional_parameter(bias_attr, by_default=True),
        bias_dims=[conv.output.channels if shared_biases else conv.output.size, 1],
        layer_attr=layer_attr,
        extras=DROPOUT,
        num_filters=conv.output.channels,
        shared_biases=shared_biases,
    )


@checks.helper
def conv_projection(
    input: LayerOutput,
    filter_size: int | Sequence[int],
    num_filters: int,
    num_channels: int | None = None,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    filter_size_y: int | None = None,
    stride_y: int | None = None,
    padding_y: int | None = None,
    groups: int = 1,
    param_attr: ParamAttr | None = None,
    trans: bool = False,
) -> Projection:
    """W convolved with x, shaped as by `img_conv_layer`, for `mixed_layer` or `concat_layer`."""
    window = Window(
        "filter_size", (filter_size, filter_size_y), (stride, stride_y), (padding, padding_y)
    )
    conv = _Convolution(image_of(input, num_channels), window, num_filters, groups, trans)
    term = Projection(
        f"conv{conv.suffix}",
        input,
        conv.output.size,
        attr=conv.initialised(param_attr),
        stored={"size": conv.weights},
        **conv.term_fields(),
    )
    term.image = conv.output
    return term


@checks.helper
def conv_operator(
    img: LayerOutput,
    filter: LayerOutput,
    filter_size: int,
    num_filters: int,
    num_channels: int | None = None,
    stride: int = 1,
    padding: int = 0,
    filter_size_y: int | None = None,
    stride_y: int | None = None,
    padding_y: int | None = None,
    trans: bool = False,
) -> Operator:
    """Each row of `img` convolved with the same row of `filter`: [num_filters, C, kh, kw]."""
    window = Window(
        "filter_size", (filter_size, filter_size_y), (stride, stride_y), (padding, padding_y)
    )
    conv = _Convolution(image_of(img, num_channels), window, num_filters, 1, trans)
    filters = of_size(filter, "filter", conv.weights)
    term = Operator(f"conv{conv.suffix}", img, filters, conv.output.size, **conv.term_fields())
    term.image = conv.output
    return term
