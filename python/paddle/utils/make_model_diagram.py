"""Writes a config's network as a Graphviz graph. Draw it with `dot -Tpng OUT.dot -o OUT.png`."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator

from paddle.config.message import Message
from paddle.utils import command

# Graphviz reads escapes and HTML entities in any label.
_ESCAPES = {code: " " for code in range(32)} | str.maketrans(
    {"\\": "\\\\", '"': '\\"', "&": "&amp;"}
)


def make_diagram(config_file: str, dot_file: str, config_arg_str: str = "") -> None:
    target = os.path.abspath(dot_file)  # a config may change the working directory
    if os.path.realpath(config_file) == os.path.realpath(target):
        raise command.CommandError(f"the diagram would overwrite the config, {config_file}")
    make_diagram_from_proto(command.evaluate(config_file, config_arg_str).model_config, target)


def make_diagram_from_proto(model_config: Message, dot_file: str) -> None:
    text = "".join(f"{line}\n" for line in _lines(model_config))
    with open(dot_file, "w", encoding="utf-8", errors="replace") as file:
        file.write(text)


def _label(*lines: str) -> str:
    return '"' + "\\n".join(line.translate(_ESCAPES) for line in lines if line) + '"'


def _direction(part: Message) -> str:
    return " <==" if part.reversed else ""


def _lines(model: Message) -> Iterator[str]:
    nodes = {layer.name: f"l{index}" for index, layer in enumerate(model.layers)}
    boxes = {}
    for layer in model.layers:
        details = {"act": layer.active_type, "bias": layer.bias_parameter_name}
        label = _label(
            f"{layer.name} type={layer.type}{_direction(layer)}",
            " ".join(f"{key}={value}" for key, value in details.items() if value),
        )
        boxes[layer.name] = f"{nodes[layer.name]} [label={label}, shape=box];"

    yield "digraph graphname {"
    root, *groups = model.sub_models
    yield from (boxes[name] for name in root.layer_names)
    for index, group in enumerate(groups, 1):
        yield f"subgraph cluster_{index} {{"
        yield "style=dashed;"
        yield f"label={_label(group.name + _direction(group))};"
        yield from (boxes[name] for name in group.layer_names)
        yield "}"
        for link in group.in_links + group.out_links:
            yield f"{nodes[link.layer_name]} -> {nodes[link.link_name]};"
        for memory in group.memories:
            if memory.boot_layer_name:
                yield f"{nodes[memory.boot_layer_name]} -> {nodes[memory.link_name]};"
            yield f"{nodes[memory.layer_name]} -> {nodes[memory.link_name]} [style=dashed];"
    for layer in model.layers:
        for source in layer.inputs:
            label = _label(source.input_parameter_name)
            yield f"{nodes[source.input_layer_name]} -> {nodes[layer.name]} [label={label}];"
    yield "}"


def main() -> None:
    parser = argparse.ArgumentParser("paddle make_diagram", description=__doc__)
    parser.add_argument("config")
    parser.add_argument("out", metavar="OUT.dot")
    parser.add_argument("args", nargs="?", default="", help="as for --config_args: k=v,k=v")
    options = parser.parse_args()
    make_diagram(options.config, options.out, options.args)


if __name__ == "__main__":
    command.run("make_diagram", main)
