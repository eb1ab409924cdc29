"""Projections and operators: the terms of `mixed_layer`."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from paddle.config import builder, checks
from paddle.config.errors import ConfigError
from paddle.config.message import Message

from ..attrs import ParamAttr
from ..layer_output import LayerOutput, common_size, one_layer
from .definition import BiasAttr, Weighted, optional_parameter
from .image_shape import Image, channels_of


class Term:
    """`size` is the width that it demands, or 0; `fallback_size` is its width if none does."""

    fallback_size = 0
    image: Image | None = None  # what a convolution makes

    def __init__(self, type: str, sources: Sequence[LayerOutput], size: int) -> None:
        self.type = type
        self.sources = [one_layer(source) for source in sources]
        self.size = checks.whole(size, "size", least=0)

    def __repr__(self) -> str:
        return f"the {self.type} {type(self).__name__.lower()} of {self.sources[0]!r}"

    def as_input(self, name: str, width: int) -> Weighted:
        """Its first source, as an input of a layer to which it gives `width` columns."""
        if self.size not in (0, width):
            raise ConfigError(f"{self!r} has size {self.size}, but the mixed layer has {width}")
        return Weighted(self.sources[0])


class Projection(Term):
    """`dims` maps the layer's width to the weight's shape, if any, and may refuse that width."""

    def __init__(
        self,
        type: str,
        input: LayerOutput,
        size: int,
        dims: Callable[[int], Sequence[int]] = lambda width: (),
        attr: ParamAttr | None = None,
        fallback_size: int = 0,
        stored: dict[str, object] | None = None,
        **fields: object,
    ) -> None:
        super().__init__(type, [input], size)
        self.fallback_size = fallback_size
        self._dims = dims
        self._attr = attr
        self._stored = stored
        self._fields = {"type": type, "input_size": input.size, **fields}

    def as_input(self, name: str, width: int) -> Weighted:
        source = super().as_input(name, width).layer
        conf = Message("ProjectionConfig", name=name, output_size=width, **self._fields)
        return Weighted(source, self._dims(width), self._attr, self._stored, proj_conf=conf)


class Operator(Term):
    """A function of two layers, without a weight."""

    def __init__(
        self, type: str, a: LayerOutput, b: LayerOutput, size: int, **fields: object
    ) -> None:
        super().__init__(type, [a, b], size)
        self._fields = {"type": type, "input_sizes": [a.size, b.size], **fields}

    def conf(self, input_indices: Sequence[int]) -> Message:
        return Message(
            "OperatorConfig", input_indices=input_indices, output_size=self.size, **self._fields
        )


@checks.helper
def full_matrix_projection(
    input: LayerOutput, size: int = 0, param_attr: ParamAttr | None = None
) -> Projection:
    """x W. W: [D, size]. x may be sparse."""
    return Projection("fc", input, size, lambda width: [input.size, width], param_attr)


@checks.helper
def trans_full_matrix_projection(
    input: LayerOutput, size: int = 0, param_attr: ParamAttr | None = None
) -> Projection:
    """x W^T, for tying a weight to another layer's. W: [size, D]."""
    return Projection("trans_fc", input, size, lambda width: [width, input.size], param_attr)


@checks.helper
def table_projection(
    input: LayerOutput, size: int = 0, param_attr: ParamAttr | None = None
) -> Projection:
    """W[id], and zeros for the id -1. W: [D, size]."""
    # A layer of ids may report one column, but it stores their range.
    ids = builder.current().layers[one_layer(input).full_name].size or input.size
    return Projection("table", input, size, lambda width: [ids, width], param_attr, input_size=ids)


@checks.helper
def identity_projection(
    input: LayerOutput, offset: int | None = None, size: int | None = None
) -> Projection:
    """x itself, or as many columns from `offset` on as the mixed layer has."""
    input_size = one_layer(input).size
    if offset is None:
        if size not in (None, input_size):
            raise ConfigError(f"give an offset to take {size} of the {input_size} columns")
        return Projection("identity", input, input_size)
    start = checks.whole(offset, "offset", 0, input_size - 1)

    def no_weight(width: int) -> Sequence[int]:
        if start + width > input_size:
            raise ConfigError(f"{input!r} has {input_size} columns, not {width} from {start} on")
        return ()

    fallback = input_size - start if size is None else checks.size(size)
    return Projection("identity_offset", input, 0, no_weight, fallback_size=fallback, offset=start)


@checks.helper
def context_projection(
    input: LayerOutput,
    context_len: int,
    context_start: int | None = None,
    padding_attr: BiasAttr = None,
) -> Projection:
    """y[t] = x[t + start], ..., x[t + start + context_len - 1] side by side; centred by default.

    Steps beyond either end of the sequence are trained rows, or zeros with `padding_attr=False`.
    """
    width, length = one_layer(input).size, checks.size(context_len, "context_len")
    start = (
        (1 - length) // 2 if context_start is None else checks.whole(context_start, "context_start")
    )
    padding = optional_parameter(padding_attr, by_default=True, name="padding_attr")
    padding_rows = max(0, -start) + max(0, start + length - 1)
    return Projection(
        "context",
        input,
        length * width,
        lambda _: [padding_rows, width] if padding and padding_rows else (),
        padding,
        context_start=start,
        context_length=length,
        trainable_padding=padding is not None,
    )


@checks.helper
def dotmul_projection(input: LayerOutput, param_attr: ParamAttr | None = None) -> Projection:
    """x * w, element by element. w: [1, D]."""
    return Projection("dot_mul", input, one_layer(input).size, lambda width: [1, width], param_attr)


@checks.helper
def scaling_projection(input: LayerOutput, param_attr: ParamAttr | None = None) -> Projection:
    """w x, with one trained number w."""
    return Projection("scaling", input, one_layer(input).size, lambda _: [1, 1], param_attr)


@checks.helper
def slice_projection(input: LayerOutput, slices: Sequence[Sequence[int]]) -> Projection:
    """The channels `start` to `end - 1` of an image, for each ascending pair of `slices`."""
    channels = channels_of(input)
    plane = input.size // channels
    ranges, end = [], 0
    for pair in checks.listed(slices):
        if len(checks.listed(pair)) != 2:
            raise ConfigError("slices must be a list of (start, end) pairs")
        start = checks.whole(pair[0], "a slice's start", end, channels)
        end = checks.whole(pair[1], "a slice's end", start, channels)
        ranges.append(Message("SliceConfig", start=start * plane, end=end * plane))
    size = checks.size(sum(part.end - part.start for part in ranges), "the slices' total length")
    return Projection("slice", input, size, slices=ranges)


@checks.helper
def dotmul_operator(
    a: LayerOutput | None = None,
    b: LayerOutput | None = None,
    scale: float = 1,
    *,
    x: LayerOutput | None = None,
    y: LayerOutput | None = None,
) -> Operator:
    """scale * a * b, element by element. `x` and `y` are older names for `a` and `b`."""
    if (a and x) or (b and y):
        raise ConfigError("give either a and b, or x and y")
    a, b = one_layer(a or x, "a"), one_layer(b or y, "b")
    return Operator("dot_mul", a, b, common_size([a, b]), dotmul_scale=checks.real(scale, "scale"))
