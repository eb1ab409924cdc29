"""Ready-made networks over images."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle.config import checks
from paddle.config.errors import ConfigError

from ..activations import BaseActivation, LinearActivation, ReluActivation, SoftmaxActivation
from ..attrs import ExtraAttr, ParamAttr
from ..layer_output import LayerOutput
from ..layers.basic import dropout_layer, fc_layer
from ..layers.convolution import img_conv_layer
from ..layers.definition import BiasAttr, name_or_default
from ..layers.image_pooling import img_pool_layer
from ..layers.normalization import batch_norm_layer
from ..poolings import BasePoolingType


@checks.helper
def simple_img_conv_pool(
    input: LayerOutput,
    filter_size: int,
    num_filters: int,
    pool_size: int,
    name: str | None = None,
    pool_type: BasePoolingType | None = None,
    act: BaseActivation | None = None,
    groups: int = 1,
    conv_stride: int = 1,
    conv_padding: int = 0,
    bias_attr: BiasAttr = None,
    num_channel: int | None = None,
    param_attr: ParamAttr | None = None,
    shared_bias: bool = True,
    conv_layer_attr: ExtraAttr | None = None,
    pool_stride: int = 1,
    pool_padding: int = 0,
    pool_layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """img_pool_layer(img_conv_layer(x))"""
    name = name_or_default(name, "conv_pool")
    conv = img_conv_layer(
        input,
        filter_size,
        num_filters,
        f"{name}_conv",
        num_channel,
        act,
        groups,
        conv_stride,
        conv_padding,
        bias_attr=bias_attr,
        param_attr=param_attr,
        shared_biases=shared_bias,
        layer_attr=conv_layer_attr,
    )
    return img_pool_layer(
        conv, pool_size, f"{name}_pool", None, pool_type, pool_stride, pool_padding, pool_layer_attr
    )


@checks.helper
def img_conv_bn_pool(
    input: LayerOutput,
    filter_size: int,
    num_filters: int,
    pool_size: int,
    name: str | None = None,
    pool_type: BasePoolingType | None = None,
    act: BaseActivation | None = None,
    groups: int = 1,
    conv_stride: int = 1,
    conv_padding: int = 0,
    conv_bias_attr: BiasAttr = None,
    num_channel: int | None = None,
    conv_param_attr: ParamAttr | None = None,
    shared_bias: bool = True,
    conv_layer_attr: ExtraAttr | None = None,
    bn_param_attr: ParamAttr | None = None,
    bn_bias_attr: BiasAttr = None,
    bn_layer_attr: ExtraAttr | None = None,
    pool_stride: int = 1,
    pool_padding: int = 0,
    pool_layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """img_pool_layer(batch_norm_layer(img_conv_layer(x))), where the batch norm has `act`."""
    name = name_or_default(name, "conv_bn_pool")
    conv = img_conv_layer(
        input,
        filter_size,
        num_filters,
        f"{name}_conv",
        num_channel,
        LinearActivation(),
        groups,
        conv_stride,
        conv_padding,
        bias_attr=conv_bias_attr,
        param_attr=conv_param_attr,
        shared_biases=shared_bias,
        layer_attr=conv_layer_attr,
    )
    normal = batch_norm_layer(
        conv,
        act,
        f"{name}_bn",
        bias_attr=bn_bias_attr,
        param_attr=bn_param_attr,
        layer_attr=bn_layer_attr,
    )
    return img_pool_layer(
        normal,
        pool_size,
        f"{name}_pool",
        None,
        pool_type,
        pool_stride,
        pool_padding,
        pool_layer_attr,
    )


@checks.helper
def img_conv_group(
    input: LayerOutput,
    conv_num_filter: Sequence[int],
    pool_size: int,
    num_channels: int | None = None,
    conv_padding: int | Sequence[int] = 1,
    conv_filter_size: int | Sequence[int] = 3,
    conv_act: BaseActivation | Sequence[BaseActivation] | None = None,
    conv_with_batchnorm: bool | Sequence[bool] = False,
    conv_batchnorm_drop_rate: float | Sequence[float] = 0,
    pool_stride: int = 1,
    pool_type: BasePoolingType | None = None,
    param_attr: ParamAttr | None = None,
) -> LayerOutput:
    """A convolution for each entry of `conv_num_filter`, with batch norm if asked, then a pool.

    Each other `conv_` argument is one value, or a list with one for each convolution.
    """
    filters = checks.listed(conv_num_filter)

    def each(name: str, value: object) -> list[Any]:
        if not isinstance(value, (list, tuple)):
            return [value] * len(filters)
        if len(value) != len(filters):
            raise ConfigError(f"{name} has {len(value)} entries for {len(filters)} convolutions")
        return list(value)

    layer = input
    for count, padding, size, act, normalises, drop_rate in zip(
        filters,
        each("conv_padding", conv_padding),
        each("conv_filter_size", conv_filter_size),
        each("conv_act", conv_act),
        each("conv_with_batchnorm", conv_with_batchnorm),
        each("conv_batchnorm_drop_rate", conv_batchnorm_drop_rate),
    ):
        layer = img_conv_layer(
            layer,
            size,
            count,
            num_channels=num_channels if layer is input else None,
            act=LinearActivation() if normalises else act,
            padding=padding,
            param_attr=param_attr,
        )
        if normalises:
            drops = checks.real(drop_rate, "conv_batchnorm_drop_rate", 0, 1) >= 1e-5
            layer = batch_norm_layer(
                layer, act, layer_attr=ExtraAttr(drop_rate=drop_rate) if drops else None
            )
    return img_pool_layer(layer, pool_size, pool_type=pool_type, stride=pool_stride)


@checks.helper
def small_vgg(input_image: LayerOutput, num_channels: int, num_classes: int) -> LayerOutput:
    """Class probabilities from ten 3 x 3 convolutions with batch norm, and two fc layers."""
    layer = input_image
    for filters, drop_rates in [
        (64, [0.3, 0]),
        (128, [0.4, 0]),
        (256, [0.4, 0.4, 0]),
        (512, [0.4, 0.4, 0]),
    ]:
        layer = img_conv_group(
            layer,
            [filters] * len(drop_rates),
            pool_size=2,
            num_channels=num_channels if layer is input_image else None,
            conv_with_batchnorm=True,
            conv_batchnorm_drop_rate=drop_rates,
            pool_stride=2,
        )
    layer = dropout_layer(img_pool_layer(layer, 2, stride=2), 0.5)
    layer = fc_layer(layer, 512, LinearActivation(), layer_attr=ExtraAttr(drop_rate=0.5))
    return fc_layer(batch_norm_layer(layer), num_classes, SoftmaxActivation())


@checks.helper
def vgg_16_network(
    input_image: LayerOutput, num_channels: int, num_classes: int = 1000
) -> LayerOutput:
    """Class probabilities from VGG-16: thirteen 3 x 3 convolutions and three fc layers."""
    layer = input_image
    for filters in [[64] * 2, [128] * 2, [256] * 3, [512] * 3, [512] * 3]:
        channels = num_channels if layer is input_image else None
        layer = img_conv_group(layer, filters, pool_size=2, num_channels=channels, pool_stride=2)
    for _ in range(2):
        layer = fc_layer(layer, 4096, ReluActivation(), layer_attr=ExtraAttr(drop_rate=0.5))
    return fc_layer(layer, num_classes, SoftmaxActivation())
