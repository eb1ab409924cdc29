"""Recurrent groups as they are stored: a sub-model, wired to its surroundings through agents.

Layers are passed by their full names.
"""

from __future__ import annotations

from paddle.config import builder
from paddle.config.errors import ConfigError, suggestion
from paddle.config.message import Message

MOST_NESTED = 8  # as in gserver/engine/model_outline.cpp


def begin(name: str, reverse: bool) -> None:
    job = builder.current()
    if len(job.open_networks) > MOST_NESTED:
        raise ConfigError(f"recurrent groups may be nested at most {MOST_NESTED} deep")
    job.model.type = "recurrent_nn"
    place = _add_agent(name, "recurrent_layer_group", 0)
    group = Message(
        "SubModelConfig", name=place.name, is_recurrent_layer_group=True, reversed=reverse
    )
    job.model.sub_models.append(group)
    job.open_networks.append(group)


def link_in(outer_name: str) -> None:
    """Gives the step a layer of the same short name, which holds one step of the outer one."""
    group = current("an input link")
    if any(link.layer_name == outer_name for link in group.in_links):
        return
    outer = builder.current().read(outer_name, outward=1)
    agent = _add_agent(_short(outer_name), "scatter_agent", outer.size)
    if outer.height and outer.width:
        agent.height, agent.width = outer.height, outer.width
    group.in_links.append(Message("LinkConfig", layer_name=outer_name, link_name=agent.name))


def link_out(inner_name: str) -> None:
    """The layer, which may be defined later, will also exist outside when the group ends."""
    outer_name = builder.current().full_name(_short(inner_name), outward=1)
    link = Message("LinkConfig", layer_name=inner_name, link_name=outer_name)
    current("an output link").out_links.append(link)


def add_memory(agent_name: str, size: int, **fields: object) -> tuple[Message, Message]:
    """Returns the agent's LayerConfig, and the MemoryConfig with these fields."""
    group = current("a memory")
    agent = _add_agent(agent_name, "agent", size)
    memory = Message("MemoryConfig", link_name=agent.name, **fields)
    if memory.HasField("boot_layer_name"):
        _require_size(builder.current().read(memory.boot_layer_name, outward=1), agent)
    group.memories.append(memory)
    return agent, memory


def remember(agent_name: str, layer_name: str) -> None:
    for memory in current("set_input").memories:
        if memory.link_name == agent_name:
            memory.layer_name = builder.current().read(layer_name).name
            return
    raise ConfigError(f'layer "{_short(agent_name)}" is not a memory of this group')


def end() -> None:
    job, group = builder.current(), current("the end of a group")
    for memory in group.memories:
        _check_memory(memory, group)
    generates = group.HasField("generator")
    if generates:
        _check_generator(group)
    elif not group.in_links:
        raise ConfigError(f'group "{group.name}" needs an input that is not static')
    if not group.out_links:
        raise ConfigError(f'group "{group.name}" has no output')
    results = [job.read(link.layer_name) for link in group.out_links]
    job.open_networks.pop()
    for inner in results:
        outer = _add_agent(_short(inner.name), "data" if generates else "gather_agent", inner.size)
        if generates:
            job.generated.add(outer.name)


def current(what: str) -> Message:
    """The group being defined, which `what` needs."""
    job = builder.current()
    if len(job.open_networks) == 1:
        raise ConfigError(f"{what} is allowed only inside the step of a recurrent group")
    return job.network


def _short(full_name: str) -> str:
    return full_name.partition("@")[0]


def _add_agent(name: str, type: str, size: int) -> Message:
    job = builder.current()
    device = job.parameter_defaults.get("device")
    agent = Message(
        "LayerConfig", name=name, type=type, size=size or None, active_type="", device=device
    )
    job.add_layer(agent)
    return agent


def _check_memory(memory: Message, group: Message) -> None:
    layers, name = builder.current().layers, _short(memory.layer_name)
    if not name:
        raise ConfigError(f'memory "{_short(memory.link_name)}" needs a name, or set_input(layer)')
    if memory.layer_name not in layers:
        advice = suggestion(name, map(_short, group.layer_names))
        raise ConfigError(f'a memory remembers "{name}", but the step has no such layer{advice}')
    _require_size(layers[memory.layer_name], layers[memory.link_name])


def _require_size(layer: Message, agent: Message) -> None:
    if layer.size and layer.size != agent.size:
        raise ConfigError(
            f'memory "{_short(agent.name)}" has size {agent.size}, '
            f'but layer "{_short(layer.name)}" has {layer.size}'
        )


def _check_generator(group: Message) -> None:
    generator = group.generator
    builder.current().read(generator.eos_layer_name)
    if group.in_links:
        raise ConfigError("a generating group can have only static inputs")
    if not any(memory.HasField("boot_layer_name") for memory in group.memories):
        raise ConfigError("generation needs a StaticInput or a boot_layer, to count the samples by")
    if generator.num_results_per_sample > generator.beam_size:
        raise ConfigError(
            f"num_results_per_sample ({generator.num_results_per_sample}) "
            f"cannot exceed beam_size ({generator.beam_size})"
        )
