"""What `Layer` takes as its inputs and its bias."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from paddle.config import builder, checks
from paddle.config.errors import ConfigError, not_among
from paddle.config.message import Message
from paddle.config.schema import fields_of
from paddle.trainer_config_helpers import layers
from paddle.trainer_config_helpers.activations import BaseActivation
from paddle.trainer_config_helpers.attrs import ParamAttr
from paddle.trainer_config_helpers.layer_output import LayerOutput
from paddle.trainer_config_helpers.layers.projections import Operator, Projection
from paddle.trainer_config_helpers.poolings import BasePoolingType


def layer_named(name: str, outward: int = 0) -> LayerOutput:
    job = builder.current()
    full_name = job.full_name(checks.instance(name, str, "an input", "a layer's name"), outward)
    stored = job.read(full_name, outward)
    act = BaseActivation(stored.active_type, False)
    # A step's agent stands for its outer layer, which may be the data layer that a cost asks for.
    type = "data" if stored.type == "scatter_agent" else stored.type
    layer = LayerOutput(name, type, activation=act, size=stored.size or 1)
    layer.full_name = full_name
    return layer


def parameter_fields(what: str, given: dict[str, Any]) -> dict[str, Any]:
    valid = [name for name in fields_of("ParameterConfig") if name not in ("name", "size", "dims")]
    fields = {name: value for name, value in given.items() if value is not None}
    for name in fields:
        if name not in valid:
            raise not_among(f"{what}() has no argument", name, valid)
    if "update_hooks" in fields:
        fields["update_hooks"] = checks.listed(fields["update_hooks"])
    Message("ParameterConfig", **fields)  # refuses a bad value on this line
    return fields


class Bias(ParamAttr):
    """A parameter by its ParameterConfig fields. It starts with deviation 0.01 by default."""

    def __init__(self, parameter_name: str | None = None, **fields: Any) -> None:
        self.name = parameter_name
        self.fields = parameter_fields(type(self).__name__, fields)


class Geometry:
    """How an image layer reads an input.

    `options` are the helper's arguments. `derived` are stored fields that follow from the rest, so
    they can only be confirmed.
    """

    def __init__(self, channels: int, options: dict[str, Any], **derived: object) -> None:
        self.channels = checks.size(channels, "channels")
        self.options = options
        self.derived = {name: value for name, value in derived.items() if value is not None}


_GEOMETRIES = "conv pool norm image bilinear_interp spp pad block_expand maxout".split()


class Input(Bias):
    """An input with its weight's ParameterConfig fields, and `conv=Conv(...)` or the like.

    `format="csr"` or `"csc"` makes the weight sparse, with `nnz` entries.
    """

    def __init__(
        self, layer_name: str | None = None, parameter_name: str | None = None, **fields: Any
    ) -> None:
        self.layer_name: str = fields.pop("input_layer_name", layer_name)
        self.output: str | None = fields.pop("input_layer_argument", None)
        self.geometry: Geometry | None = None
        for kind in _GEOMETRIES:
            if (given := fields.pop(kind, None)) is not None:
                self.geometry = checks.instance(given, Geometry, kind, "Conv(...) or the like")
        entries = fields.pop("nnz", None)
        super().__init__(parameter_name, **fields)
        if entries is not None or self.fields.get("format"):
            checks.choice(self.fields.get("format", ""), "format", ["csr", "csc"])
            self.fields.update(is_sparse=True, size=checks.size(entries, "nnz"))

    def layer(self) -> LayerOutput:
        layer = layer_named(self.layer_name)
        layer.num_filters = self.geometry.channels if self.geometry else None
        layer.outputs += [self.output] if self.output else []
        return layer


def _except(arguments: dict[str, Any], left_out: str) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name not in left_out.split()}


@checks.helper
def Conv(
    filter_size: int,
    channels: int,
    padding: int = 0,
    stride: int = 1,
    groups: int = 1,
    filter_channels: int | None = None,
    output_x: int | None = None,
    img_size: int | None = None,
    caffe_mode: bool = True,
    filter_size_y: int | None = None,
    padding_y: int | None = None,
    stride_y: int | None = None,
    dilation: int | None = None,
    dilation_y: int | None = None,
) -> Geometry:
    """For `Input(conv=...)`."""
    options = _except(locals(), "channels filter_channels output_x img_size caffe_mode")
    options = {name: value for name, value in options.items() if value is not None}
    return Geometry(
        channels,
        options,
        filter_channels=filter_channels,
        output_x=output_x,
        img_size=img_size,
        caffe_mode=caffe_mode,
    )


@checks.helper
def Pool(
    pool_type: str,
    channels: int,
    size_x: int,
    size_y: int | None = None,
    start: int | None = None,
    stride: int = 1,
    stride_y: int | None = None,
    padding: int = 0,
    padding_y: int | None = None,
    img_width: int | None = None,
) -> Geometry:
    """For `Input(pool=...)`. `start` has no effect."""
    options = _except(locals(), "channels size_x size_y start")
    options.update(pool_type=BasePoolingType(pool_type), pool_size=size_x, pool_size_y=size_y)
    return Geometry(channels, options)


@checks.helper
def Norm(
    norm_type: str,
    channels: int,
    size: int,
    scale: float,
    pow: float,
    output_x: int | None = None,
    img_size: int | None = None,
    blocked: bool | None = None,
) -> Geometry:
    """For `Input(norm=...)`. `blocked` has no effect."""
    checks.choice(norm_type, "norm_type", ["cmrnorm-projection", "cross-channel-norm"])
    window = {"window": size, "scale": scale, "power": pow}
    options = window if norm_type == "cmrnorm-projection" else {}
    return Geometry(channels, options, output_x=output_x, img_size=img_size)


@checks.helper
def Image(channels: int, img_size: int | None = None) -> Geometry:
    """For `Input(image=...)`, the input of a batch norm."""
    return Geometry(channels, {}, img_size=img_size)


@checks.helper
def BilinearInterp(out_size_x: int, out_size_y: int, channels: int) -> Geometry:
    """For `Input(bilinear_interp=...)`."""
    return Geometry(channels, _except(locals(), "channels"))


@checks.helper
def SpatialPyramidPool(pool_type: str, pyramid_height: int, channels: int) -> Geometry:
    """For `Input(spp=...)`."""
    return Geometry(
        channels, {"pool_type": BasePoolingType(pool_type), "pyramid_height": pyramid_height}
    )


@checks.helper
def Pad(
    channels: int, pad_c: Sequence[int], pad_h: Sequence[int], pad_w: Sequence[int]
) -> Geometry:
    """For `Input(pad=...)`."""
    return Geometry(channels, _except(locals(), "channels"))


@checks.helper
def BlockExpand(
    channels: int,
    padding_x: int = 0,
    padding_y: int = 0,
    stride_x: int = 0,
    stride_y: int = 0,
    block_x: int = 0,
    block_y: int = 0,
) -> Geometry:
    """For `Input(block_expand=...)`."""
    return Geometry(channels, _except(locals(), "channels"))


@checks.helper
def MaxOut(channels: int, groups: int) -> Geometry:
    """For `Input(maxout=...)`."""
    return Geometry(channels, {"groups": groups})


def _projection(
    helper: Callable[..., Projection], *own: str, weighted: bool = True
) -> Callable[..., Projection]:
    """`own` are the helper's arguments after the input; any other keyword describes the weight."""

    def project(input_layer_name: str, *values: object, **fields: Any) -> Projection:
        if len(values) > len(own):
            raise ConfigError("give a projection's further arguments by keyword")
        options = {name: fields.pop(name) for name in own if name in fields}
        options.update(zip(own, values))
        size = fields.pop("size", 0)
        if weighted:
            options["param_attr"] = Bias(**fields)
        term = helper(layer_named(input_layer_name), **options, **({} if weighted else fields))
        if size and term.size not in (0, size):
            raise ConfigError(f"{term!r} has size {term.size}, not {size}")
        term.size = term.size or checks.whole(size, "size", least=0)
        return term

    project.__doc__ = f"`{helper.__name__}` of a layer's name."
    return project


FullMatrixProjection = _projection(layers.full_matrix_projection, "size")
TransposedFullMatrixProjection = _projection(layers.trans_full_matrix_projection, "size")
TableProjection = _projection(layers.table_projection, "size")
DotMulProjection = _projection(layers.dotmul_projection)
ScalingProjection = _projection(layers.scaling_projection)
IdentityProjection = _projection(layers.identity_projection, weighted=False)
IdentityOffsetProjection = _projection(layers.identity_projection, "offset", weighted=False)
SliceProjection = _projection(layers.slice_projection, "slices", weighted=False)


def ContextProjection(
    input_layer_name: str,
    context_start: int,
    context_length: int,
    trainable_padding: bool = False,
    **fields: Any,
) -> Projection:
    """`context_projection` of a layer's name."""
    padding = Bias(**fields) if trainable_padding else False
    return layers.context_projection(
        layer_named(input_layer_name), context_length, context_start, padding
    )


def ConvProjection(
    input_layer_name: str, num_filters: int, conv_conf: Geometry, trans: bool = False, **fields: Any
) -> Projection:
    """`conv_projection` of a layer's name, with a `Conv(...)`."""
    source = Input(input_layer_name, conv=conv_conf, **fields)
    return layers.conv_projection(
        source.layer(), num_filters=num_filters, param_attr=source, trans=trans, **conv_conf.options
    )


@checks.helper
def DotMulOperator(input_layer_names: Sequence[str], scale: float = 1) -> Operator:
    """`dotmul_operator` of two layers' names."""
    a, b = _pair(input_layer_names)
    return layers.dotmul_operator(a, b, scale)


@checks.helper
def ConvOperator(
    input_layer_names: Sequence[str], num_filters: int, conv_conf: Geometry, trans: bool = False
) -> Operator:
    """`conv_operator` of the image's and the filters' names, with a `Conv(...)`."""
    image, filters = _pair(input_layer_names)
    options = dict(checks.instance(conv_conf, Geometry, "conv_conf", "Conv(...)").options)
    checks.whole(options.pop("groups"), "an operator's groups", 1, 1)
    return layers.conv_operator(
        image,
        filters,
        num_filters=num_filters,
        num_channels=conv_conf.channels,
        trans=trans,
        **options,
    )


def _pair(names: Sequence[str]) -> list[LayerOutput]:
    if len(checks.listed(names)) != 2:
        raise ConfigError("an operator takes the names of two layers")
    return [layer_named(name) for name in names]
