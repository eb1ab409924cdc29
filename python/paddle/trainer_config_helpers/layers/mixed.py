"""Sums of projections and operators."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from paddle.config import checks
from paddle.config.errors import ConfigError

from ..activations import BaseActivation, LinearActivation
from ..attrs import ExtraAttr, ParamAttr
from ..layer_output import LayerOutput
from .definition import (
    DROPOUT_AND_CLIPPING,
    BiasAttr,
    Weighted,
    define_layer,
    name_or_default,
    optional_parameter,
    weight_name,
)
from .projections import Operator, Projection, Term, table_projection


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
        self._terms: list[Term] = []
        self._complete = False

    def __iadd__(self, term: object) -> MixedLayerOutput:
        if self._complete:
            raise ConfigError(f"{self!r} is complete; += works only inside its `with` block")
        expected = "a projection such as full_matrix_projection(layer)"
        self._terms.append(checks.instance(term, Term, "a mixed layer's input", expected))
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
        inputs = [
            term.as_input(weight_name(self.name, i), self.size) for i, term in enumerate(terms)
        ]
        operators = []
        for index, term in enumerate(terms):
            if isinstance(term, Operator):  # whose second source follows all the terms
                operators.append(term.conf([index, len(inputs)]))
                inputs.append(Weighted(term.sources[1]))
        self.parents = [source for term in terms for source in term.sources]
        self.num_filters = define_layer(
            self.name,
            "mixed",
            self.size,
            inputs,
            act=self.activation,
            operator_confs=operators,
            layer_attr=self._layer_attr,
            extras=DROPOUT_AND_CLIPPING,
            **fields_of_terms(terms, self.size, self._bias),
        ).num_filters
        self._complete = True


@checks.helper
def mixed_layer(
    size: int = 0,
    input: Term | Sequence[Term] | None = None,
    name: str | None = None,
    act: BaseActivation | None = None,
    bias_attr: BiasAttr = False,
    layer_attr: ExtraAttr | None = None,
) -> MixedLayerOutput:
    """act(sum of the projections and operators + bias), by default linear and without a bias.

    `size` may follow from the terms. Without `input`: `with mixed_layer() as m: m += term`.
    """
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
    """W[id], and zeros for the id -1. W: [D, size]."""
    table = table_projection(input, checks.size(size), param_attr)
    return mixed_layer(input=table, name=name_or_default(name, "embedding"), layer_attr=layer_attr)


def fields_of_terms(terms: Sequence[Term], size: int, bias: ParamAttr | None) -> dict[str, Any]:
    """The arguments of `define_layer` for the bias and the image shape of a layer of terms."""
    images = [term.image for term in terms if term.image]
    fields: dict[str, Any] = {}
    planes = {(image.height, image.width) for image in images}
    if len(planes) == 1 and size % math.prod(plane := planes.pop()) == 0:
        fields.update(height=plane[0], width=plane[1], channels=size // math.prod(plane))
    bias_size = size
    convolves = [isinstance(term, Projection) and term.type == "conv" for term in terms]
    if convolves[0]:
        if not all(convolves):
            raise ConfigError("after a first conv_projection, every input must be one")
        fields["shared_biases"] = True
        bias_size = sum(image.channels for image in images)
    if bias is not None:
        checks.quotient(size, bias_size, "with a bias, the size / the number of filters")
        fields.update(bias=bias, bias_size=bias_size, bias_dims=[1, bias_size])
    return fields
