"""The two ends of a network, and helpers that define several layers."""

from __future__ import annotations

from collections.abc import Sequence

from paddle.config import builder, checks
from paddle.config.builtins import HasInputsSet, Inputs, Outputs
from paddle.config.errors import log
from paddle.config.exports import export

from .activations import BaseActivation
from .attrs import ExtraAttr, ParamAttr
from .layer_output import LayerOutput, LayerType, some_layers
from .layers.basic import fc_layer
from .layers.definition import BiasAttr
from .layers.mixed import context_projection, mixed_layer
from .layers.sequence import pooling_layer
from .poolings import BasePoolingType


def inputs(layers: LayerOutput | Sequence[LayerOutput], *more: LayerOutput) -> None:
    """Declares the data layers that are fed, in the order of a provider's slots."""
    Inputs(*_names(some_layers([*checks.listed(layers), *more], "an input")))


def outputs(layers: LayerOutput | Sequence[LayerOutput], *more: LayerOutput) -> None:
    """Declares the outputs and, unless `inputs` came first, the data layers that lead to them."""
    ends = some_layers([*checks.listed(layers), *more], "an output")
    if not HasInputsSet():
        found = _names(_data_layers_behind(ends))
        log(f"The input order is [{', '.join(found)}]")
        log(f"The output order is [{', '.join(_names(ends))}]")
        Inputs(*found)
    Outputs(*_names(ends))


def _names(layers: Sequence[LayerOutput]) -> list[str]:
    return [layer.full_name for layer in layers]


def _data_layers_behind(ends: Sequence[LayerOutput]) -> list[LayerOutput]:
    """Depth first, with a stack of our own so that a network may be of any depth."""
    seen: dict[str, LayerOutput] = {}
    stack = list(reversed(ends))
    while stack:
        layer = stack.pop()
        if layer.full_name not in seen:
            seen[layer.full_name] = layer
            stack += reversed(layer.parents)
    return [layer for layer in seen.values() if layer.layer_type == LayerType.DATA]


@checks.helper
def sequence_conv_pool(
    input: LayerOutput,
    context_len: int,
    hidden_size: int,
    name: str | None = None,
    context_start: int | None = None,
    pool_type: BasePoolingType | None = None,
    context_proj_layer_name: str | None = None,
    context_proj_param_attr: BiasAttr = False,
    fc_layer_name: str | None = None,
    fc_param_attr: ParamAttr | None = None,
    fc_bias_attr: BiasAttr = None,
    fc_act: BaseActivation | None = None,
    pool_bias_attr: BiasAttr = None,
    fc_attr: ExtraAttr | None = None,
    context_attr: ExtraAttr | None = None,
    pool_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """A convolution along a sequence (windows of steps into a fully connected layer), pooled."""
    name = builder.current().name(name, "sequence_conv_pooling")
    windows = mixed_layer(
        input=context_projection(input, context_len, context_start, context_proj_param_attr),
        name=context_proj_layer_name or f"{name}_conv_proj",
        layer_attr=context_attr,
    )
    features = fc_layer(
        windows,
        checks.size(hidden_size, "hidden_size"),
        act=fc_act,
        name=fc_layer_name or f"{name}_conv_fc",
        param_attr=fc_param_attr,
        bias_attr=fc_bias_attr,
        layer_attr=fc_attr,
    )
    return pooling_layer(features, pool_type, name, pool_bias_attr, layer_attr=pool_attr)


text_conv_pool = sequence_conv_pool

export(globals())
