"""Recurrent groups: a small network that runs once for each step of a sequence."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from paddle.config import builder, checks, groups
from paddle.config.errors import ConfigError

from ..activations import BaseActivation, LinearActivation
from ..attrs import ParamAttr
from ..layer_output import LayerOutput, agreed_size, one_layer, some_layers
from .definition import activation, define_bias, name_or_default


class StaticInput:
    """An input of a group that every step sees whole: the sample's row, or its whole sequence."""

    @checks.helper
    def __init__(self, input: LayerOutput, is_seq: bool = False, size: int | None = None) -> None:
        self.input = one_layer(input)
        self.size = agreed_size(size, input.size, repr(input))


@checks.helper
def SubsequenceInput(input: LayerOutput) -> LayerOutput:
    """`input` itself: a group steps through the sub-sequences of any nested input."""
    return one_layer(input)


@checks.helper
def recurrent_group(
    step: Callable[..., LayerOutput | Sequence[LayerOutput]],
    input: LayerOutput | StaticInput | Sequence[LayerOutput | StaticInput],
    reverse: bool = False,
    name: str | None = None,
    targetInlink: object = None,
    *,
    is_generating: bool = False,
) -> Any:
    """y[t] = step(x1[t], x2[t], ...), where x[t] is a row, or a sub-sequence of a nested input.

    `step` is called once, to define the layers. It may use only its arguments, its memories and its
    own layers. Each layer that it returns becomes a sequence of the same name outside; several come
    back as a list. The last two arguments have no effect.
    """
    if not callable(step):
        raise ConfigError("step must be a function")
    items = checks.listed(input)
    stepped = [one_layer(item) for item in items if not isinstance(item, StaticInput)]
    groups.begin(name_or_default(name, "recurrent_group"), reverse)
    for layer in stepped:
        groups.link_in(layer.full_name)
    arguments = [
        _whole(item) if isinstance(item, StaticInput) else _one_step(item) for item in items
    ]
    results = some_layers(step(*arguments), "what the step returns")
    for layer in results:
        groups.link_out(layer.full_name)
    groups.end()
    for layer in results:  # from here on, each object stands for its layer outside
        layer.full_name, layer.reverse = builder.current().full_name(layer.name), reverse
        layer.outputs = ["default"]
    return results[0] if len(results) == 1 else results


@checks.helper
def memory(
    name: str | None,
    size: int,
    memory_name: str | None = None,
    is_seq: bool = False,
    boot_layer: LayerOutput | None = None,
    boot_bias: ParamAttr | None = None,
    boot_bias_active_type: BaseActivation | None = None,
    boot_with_const_id: int | None = None,
) -> LayerOutput:
    """The output that the step's layer `name` had at the step before.

    With `name=None`, choose the layer by `m.set_input(layer)`. The first step sees zeros, or else
    the outer `boot_layer`, or the activation of a trained `boot_bias` of [1, size], or the id
    `boot_with_const_id`.
    """
    agent_name = name_or_default(memory_name, "memory")  # takes a number even where `name` wins
    boots = [boot_layer, boot_bias or None, boot_with_const_id]
    if sum(boot is not None for boot in boots) > 1:
        raise ConfigError("give at most one of boot_layer, boot_bias and boot_with_const_id")
    if name is not None:
        agent_name = checks.instance(name, str, "name", "a string") + "+delay1"
    parents = [] if boot_layer is None else [one_layer(boot_layer, "boot_layer")]
    agent, stored = groups.add_memory(
        agent_name,
        checks.size(size),
        layer_name=None if name is None else builder.current().full_name(name),
        boot_layer_name=parents[0].full_name if parents else None,
        boot_with_const_id=boot_with_const_id,
    )
    act = activation(boot_bias_active_type, LinearActivation, "boot_bias_active_type")
    if boot_bias:
        attr = checks.instance(boot_bias, ParamAttr, "boot_bias", "a ParamAttr")
        stored.boot_bias_parameter_name = define_bias(agent, attr, [1, agent.size])
        stored.boot_bias_active_type = act.name
    return LayerOutput(agent_name, "memory", parents, size=agent.size)


def _one_step(outer: LayerOutput) -> LayerOutput:
    return LayerOutput(
        outer.name, outer.layer_type, outer, outer.activation, outer.num_filters, size=outer.size
    )


def _whole(static: StaticInput) -> LayerOutput:
    kept = memory(None, static.size, boot_layer=static.input)
    kept.set_input(kept)
    return kept
