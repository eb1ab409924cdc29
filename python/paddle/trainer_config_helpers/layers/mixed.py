"""`mixed_layer`, a sum of projections, and the projections."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from paddle.config import checks
from paddle.config.errors import ConfigError
from paddle.config.message import Message

from ..activations import BaseActivation, LinearActivation
from ..attrs import ExtraAttr, ParamAttr
from ..layer_output import LayerOutput, one_layer
from .definition import (
    DROPOUT_AND_CLIPPING,
    BiasAttr,
    Weighted,
    define_layer,
    name_or_default,
    optional_parameter,
    weight_name,
)


class Projection:
    """A term of a mixed layer.

    `size` is the width that it demands, or 0; `fallback_size` is its width if nothing demands one.
    `dims` maps the layer's width to the shape of its weight, if any, and may refuse that width.
    """

    def __init__(
        self,
        type: str,
        input: LayerOutput,
        size: int,
        dims: Callable[[int], Sequence[int]] = lambda width: (),
        attr: ParamAttr | None = None,
        fallback_size: int = 0,
        **fields: object,
    ) -> None:
        self.input = one_layer(input)
        self.size = checks.whole(size, "size", least=0)
        self.fallback_size = fallback_size
        self._dims = dims
        self._attr = attr
        self._fields = {"type": type, "input_size": self.input.size, **fields}

    def __repr__(self) -> str:
        return f"a projection of {self.input!r}"

    def as_input(self, name: str, width: int) -> Weighted:
        if self.size not in (0, width):
            raise ConfigError(f"{self!r} has size {self.size}, but the mixed layer has {width}")
        conf = Message("ProjectionConfig", name=name, output_size=width, **self._fields)
        return Weighted(self.input, self._dims(width), self._attr, proj_conf=conf)


class MixedLayerOutput(LayerOutput):
    """Collects projections by `+=`, and becomes a layer when its `with` block ends."""

    def __init__(
        self,
        name: str,
        size: int,
        act: BaseActivation,
        bias: ParamAttr | None,
        layer_attr: ExtraAttr | None,
    ) -> None:
        super().__init__(name, "mixed", activation=act, size=size)
        self._bias = bias
        self._layer_attr = layer_attr
        self._terms: list[Projection] = []
        self._complete = False

    def __iadd__(self, term: object) -> MixedLayerOutput:
        if self._complete:
            raise ConfigError(f"{self!r} is complete; += works only inside its `with` block")
        expected = "a projection such as full_matrix_projection(layer)"
        self._terms.append(checks.instance(term, Projection, "a mixed layer's input", expected))
        return self

    def __enter__(self) -> MixedLayerOutput:
        return self

    def __exit__(self, error_type: object, error: object, traceback: object) -> None:
        if error is None:
            self._define()

    def _define(self) -> None:
        terms = self._terms
        if not terms:
            raise ConfigError(f"mixed {self!r} has no inputs")
        sizes = [self.size, *(term.size for term in terms), *(term.fallback_size for term in terms)]
        self.size = next(filter(None, sizes), 0)
        if not self.size:
            raise ConfigError(f"mixed {self!r} needs a size, since none of its inputs fixes one")
        self.parents = define_layer(
            self.name,
            "mixed",
            self.size,
            [term.as_input(weight_name(self.name, i), self.size) for i, term in enumerate(terms)],
            act=self.activation,
            bias=self._bias,
            bias_size=self.size if self._bias else None,
            layer_attr=self._layer_attr,
            extras=DROPOUT_AND_CLIPPING,
        ).parents
        self._complete = True


@checks.helper
def mixed_layer(
    size: int = 0,
    input: Projection | Sequence[Projection] | None = None,
    name: str | None = None,
    act: BaseActivation | None = None,
    bias_attr: BiasAttr = False,
    layer_attr: ExtraAttr | None = None,
) -> MixedLayerOutput:
    """act(sum of the projections + bias). Without `input`: `with mixed_layer() as m: m += ...`."""
    layer = MixedLayerOutput(
        name_or_default(name, "mixed"),
        checks.whole(size, "size", least=0),
        act or LinearActivation(),
        optional_parameter(bias_attr, by_default=False),
        layer_attr,
    )
    if input is not None:
        with layer:
            for term in checks.listed(input):
                layer += term
    return layer


@checks.helper
def embedding_layer(
    input: LayerOutput,
    size: int,
    name: str | None = None,
    param_attr: ParamAttr | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """A trained row for each id."""
    table = table_projection(input, checks.size(size), param_attr)
    return mixed_layer(input=table, name=name_or_default(name, "embedding"), layer_attr=layer_attr)


@checks.helper
def full_matrix_projection(
    input: LayerOutput, size: int = 0, param_attr: ParamAttr | None = None
) -> Projection:
    """x W; x may be sparse."""
    return Projection("fc", input, size, lambda width: [input.size, width], param_attr)


@checks.helper
def trans_full_matrix_projection(
    input: LayerOutput, size: int = 0, param_attr: ParamAttr | None = None
) -> Projection:
    """x times the transpose of W, for tying a weight to another layer's."""
    return Projection("trans_fc", input, size, lambda width: [width, input.size], param_attr)


@checks.helper
def table_projection(
    input: LayerOutput, size: int = 0, param_attr: ParamAttr | None = None
) -> Projection:
    """Row `id` of W; zeros for the id -1."""
    return Projection("table", input, size, lambda width: [input.size, width], param_attr)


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
    """A window of steps side by side, centred by default.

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
