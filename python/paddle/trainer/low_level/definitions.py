"""Parameters, evaluators and recurrent groups, by name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle.config import builder, checks, groups
from paddle.config.errors import ConfigError, not_among
from paddle.config.message import Message
from paddle.config.schema import fields_of
from paddle.trainer_config_helpers.activations import BaseActivation
from paddle.trainer_config_helpers.layers.recurrent_groups import memory

from .arguments import Bias, layer_named, parameter_fields


def Parameter(
    name: str,
    size: int,
    device: int | None = None,
    dims: Sequence[int] | None = None,
    **fields: Any,
) -> None:
    """Defines a parameter from ParameterConfig fields, for layers to share by its name."""
    job = builder.current()
    if name in job.parameters:
        raise ConfigError(f'there is already a parameter named "{name}"')
    fields.setdefault("is_sparse", fields.pop("sparse", None))
    given = {**parameter_fields("Parameter", fields), "size": checks.size(size), "device": device}
    job.add_parameter(name, [checks.size(extent, "dims") for extent in dims or ()], given)


def Evaluator(name: str, type: str, inputs: str | Sequence[str], **fields: Any) -> None:
    """Adds an evaluator from EvaluatorConfig fields."""
    for field in fields:
        if field not in fields_of("EvaluatorConfig"):
            raise not_among("Evaluator() has no argument", field, fields_of("EvaluatorConfig"))
    sources = [layer_named(source).full_name for source in checks.listed(inputs)]
    evaluator = Message("EvaluatorConfig", name=name, type=type, input_layers=sources, **fields)
    builder.current().add_evaluator(evaluator)


@checks.helper
def Link(name: str, has_subseq: bool = False) -> str:
    """`name` itself: the data tells whether a link is nested."""
    return name


@checks.helper
def Generator(
    max_num_frames: int,
    eos_layer_name: str = "eos_check",
    num_results_per_sample: int = 1,
    beam_size: int = 1,
    log_prob: bool | None = None,
) -> Message:
    """Makes a group generate, until the `eos_id` layer of that name gives 1."""
    return Message(
        "GeneratorConfig",
        max_num_frames=checks.size(max_num_frames, "max_num_frames"),
        eos_layer_name=eos_layer_name,
        num_results_per_sample=checks.size(num_results_per_sample, "num_results_per_sample"),
        beam_size=checks.size(beam_size, "beam_size"),
        log_prob=log_prob,
    )


@checks.helper
def RecurrentLayerGroupBegin(
    name: str,
    in_links: Sequence[str],
    out_links: Sequence[str],
    generator: Message | None = None,
    target_inlinkname: str = "",
    seq_reversed: bool = False,
) -> None:
    """Layers defined from here to `RecurrentLayerGroupEnd` are the step of a recurrent group."""
    RecurrentLayerGroupWithoutOutLinksBegin(name, in_links, seq_reversed)
    for link in checks.listed(out_links):
        RecurrentLayerGroupSetOutLink(link)
    if generator is not None:
        RecurrentLayerGroupSetGenerator(generator)


@checks.helper
def RecurrentLayerGroupWithoutOutLinksBegin(
    name: str, in_links: Sequence[str], seq_reversed: bool = False, target_inlinkname: str = ""
) -> None:
    """`RecurrentLayerGroupBegin`, with the outputs left to `RecurrentLayerGroupSetOutLink`."""
    outer_names = [layer_named(link).full_name for link in checks.listed(in_links)]
    groups.begin(name, seq_reversed)
    for outer_name in outer_names:
        groups.link_in(outer_name)


def RecurrentLayerGroupSetOutLink(link: str) -> None:
    """Makes the step's layer of that name an output of the group."""
    groups.link_out(builder.current().full_name(link))


def RecurrentLayerGroupSetGenerator(generator: Message) -> None:
    """Gives the current group a `Generator(...)`."""
    own = checks.instance(generator, Message, "generator", "a Generator(...)").copy()
    own.eos_layer_name = builder.current().full_name(own.eos_layer_name)
    groups.current("a generator").generator = own


def RecurrentLayerGroupEnd(name: str) -> None:
    """Ends the group, whose outputs then exist outside under their own names."""
    group = groups.current("RecurrentLayerGroupEnd").name
    if group != builder.current().full_name(name, outward=1):
        raise ConfigError(f'the group to end is "{group}", not "{name}"')
    groups.end()


@checks.helper
def Memory(
    name: str | None,
    size: int,
    is_sequence: bool = False,
    boot_layer: str | None = None,
    boot_bias: Bias | bool = False,
    boot_bias_active_type: str = "",
    boot_with_const_id: int | None = None,
    memory_name: str | None = None,
) -> str:
    """`memory`, by names. Returns the name of the layer that holds the step before."""
    group = groups.current("a memory")
    if name is None and not memory_name:
        raise ConfigError("a memory needs a name or a memory_name")
    agent = memory(
        None,
        size,
        memory_name or f"{name}+delay1",
        boot_layer=None if boot_layer is None else layer_named(boot_layer, outward=1),
        boot_bias=Bias() if boot_bias is True else boot_bias or None,
        boot_bias_active_type=BaseActivation(boot_bias_active_type, False),
        boot_with_const_id=boot_with_const_id,
    )
    if name is not None:
        group.memories[-1].layer_name = builder.current().full_name(name)
    return agent.name


def SetMemoryInput(memory_name: str, layer_name: str) -> None:
    """Names the layer that a memory remembers."""
    layer_named(memory_name).set_input(layer_named(layer_name))
