"""Normalisation, over the batch or across channels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle.config import builder, checks
from paddle.config.errors import ConfigError
from paddle.config.message import Message

from ..activations import BaseActivation, ReluActivation
from ..attrs import ExtraAttr, ParamAttr
from ..layer_output import LayerOutput, one_layer
from .definition import (
    DROPOUT_AND_CLIPPING,
    BiasAttr,
    Weighted,
    define_layer,
    image_fields,
    name_or_default,
    optional_parameter,
)
from .image_shape import Image, channels_of, define_image_layer, image_of, require_declared_shape

_BATCH_NORM_TYPES = ("batch_norm", "cudnn_batch_norm", "mkldnn_batch_norm")


@checks.helper
def batch_norm_layer(
    input: LayerOutput,
    act: BaseActivation | None = None,
    name: str | None = None,
    img3D: bool = False,
    num_channels: int | None = None,
    bias_attr: BiasAttr = None,
    param_attr: ParamAttr | None = None,
    layer_attr: ExtraAttr | None = None,
    batch_norm_type: str | None = None,
    epsilon: float = 1e-5,
    moving_average_fraction: float = 0.9,
    use_global_stats: bool | None = None,
    mean_var_names: Sequence[str] | None = None,
) -> LayerOutput:
    """act(w (x - mean) / sqrt(variance + epsilon) + bias) for each channel, by default with relu.

    Each column of a plain vector is a channel. Training uses the batch's statistics, and keeps
    their moving averages in `.w1` and `.w2`, or in `mean_var_names`. Tests use those, unless
    `use_global_stats` is False. Every `batch_norm_type` computes the same.
    """
    conf = _volume(input, num_channels) if img3D else _channels_or_columns(input, num_channels)
    if mean_var_names is not None and len(checks.listed(mean_var_names)) != 2:
        raise ConfigError("mean_var_names must be two names: the mean's and the variance's")
    on_gpu = builder.current().arguments.use_gpu
    wanted = checks.choice(
        batch_norm_type or "cudnn_batch_norm", "batch_norm_type", _BATCH_NORM_TYPES
    )
    scale = param_attr or ParamAttr(initial_mean=1.0, initial_std=0.0)
    inputs = [Weighted(input, (), scale, {"size": conf.channels}, image_conf=conf)]
    for statistic in mean_var_names or (None, None):
        attr = ParamAttr(statistic, is_static=True, initial_mean=0.0, initial_std=0.0)
        inputs.append(Weighted(input, [1, conf.channels], attr, {"is_shared": not on_gpu}))
    shape = image_fields(input) if input.height or input.width else {}
    return define_layer(
        name_or_default(name, "batch_norm"),
        "cudnn_batch_norm" if on_gpu and wanted == "cudnn_batch_norm" else "batch_norm",
        input.size,
        inputs,
        act=act or ReluActivation(),
        bias=optional_parameter(bias_attr, by_default=True),
        bias_dims=[1, conf.channels],
        channels=conf.channels,
        layer_attr=layer_attr,
        extras=DROPOUT_AND_CLIPPING,
        epsilon=checks.real(epsilon, "epsilon", least=1e-5),
        moving_average_fraction=checks.real(
            moving_average_fraction, "moving_average_fraction", 0, 1
        ),
        use_global_stats=use_global_stats,
        **shape,
    )


@checks.helper
def img_cmrnorm_layer(
    input: LayerOutput,
    size: int,
    scale: float = 0.0128,
    power: float = 0.75,
    name: str | None = None,
    num_channels: int | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """y[c] = x[c] (1 + scale / size * the sum of x^2 over the `size` channels around c)^-power"""
    image, size = image_of(input, num_channels), checks.size(size)
    conf = _norm_conf(
        "cmrnorm-projection", image, size=size, scale=checks.real(scale, "scale") / size, pow=power
    )
    name, source = name_or_default(name, "crmnorm"), Weighted(input, norm_conf=conf)
    layer = define_image_layer(name, "norm", image, source, layer_attr=layer_attr)
    layer.img_norm_type = conf.norm_type
    return layer


@checks.helper
def cross_channel_norm_layer(
    input: LayerOutput, name: str | None = None, param_attr: ParamAttr | None = None
) -> LayerOutput:
    """y[c] = w[c] x[c] / sqrt(1e-6 + the sum of x^2 over the channels). w: [C, 1]."""
    image = image_of(input)
    conf = _norm_conf("cross-channel-norm", image, size=image.size, scale=0, pow=0)
    source = Weighted(input, [image.channels, 1], param_attr, norm_conf=conf)
    return define_image_layer(name_or_default(name, "cross_channel_norm"), "norm", image, source)


def _channels_or_columns(input: LayerOutput, num_channels: int | None) -> Message:
    if num_channels is None and not (one_layer(input).num_filters or input.height):
        num_channels = input.size
    return image_of(input, num_channels).conf()


def _volume(input: LayerOutput, num_channels: int | None) -> Message:
    volume = require_declared_shape(input).height * input.width * input.depth
    channels = channels_of(input, num_channels or input.size // volume)
    if channels * volume != input.size:
        raise ConfigError(f"{input!r} has size {input.size}, not {channels} channels of {volume}")
    conf = Image(channels, input.height, input.width).conf()
    conf.img_size_z = input.depth
    return conf


def _norm_conf(type: str, image: Image, **fields: Any) -> Message:
    fields.update(image.input_fields(), **image.output_fields())
    return Message("NormConfig", norm_type=type, channels=image.channels, blocked=False, **fields)
