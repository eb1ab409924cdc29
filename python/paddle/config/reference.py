"""Prints the layer reference, from the helpers' signatures and docstrings.

PYTHONPATH=python python3 -m paddle.config.reference > docs/layers.md
"""

from __future__ import annotations

import inspect
import sys
import textwrap
from collections.abc import Iterator
from typing import Any

import paddle.trainer_config_helpers as helpers
from paddle.config.exports import OUT_OF_SCOPE

# By module, in the page's order. Any other module follows, under its own name.
_TITLES = {
    "layers.basic": "Basic layers",
    "layers.mixed": "Mixed layers",
    "layers.projections": "Projections and operators",
    "layers.weighted": "Other layers with parameters",
    "layers.parameterless": "Functions of a row",
    "layers.rearranging": "Rearranging and ids",
    "layers.costs": "Costs",
    "layers.many_classes": "Costs of many classes",
    "recommender": "Recommenders",
    "layers.sequence": "Pooling and expanding sequences",
    "layers.sequence_editing": "Editing sequences",
    "layers.recurrent": "Recurrent layers",
    "layers.tagging": "CRF and CTC",
    "networks.sequences": "Sequence networks",
    "layers.recurrent_groups": "Recurrent groups",
    "networks.units": "Units",
    "networks.attention": "Attention",
    "layers.generation": "Generation",
    "layers.convolution": "Convolution",
    "layers.image_pooling": "Image pooling",
    "layers.normalization": "Normalisation",
    "layers.image_rearranging": "Rearranging images",
    "networks.images": "Image networks",
    "activations": "Activations",
    "poolings": "Pooling types",
    "attrs": "Attributes",
    "evaluators": "Evaluators",
    "optimizers": "Optimisers",
    "networks.ends": "Inputs and outputs",
    "data_sources": "Data providers",
    "tables": "Data files",
    "use": "Choosing and using a model",
}
_NOT_FOR_THIS_PAGE = ("config_parser_utils", "layer_output", "layers.definition")

_INTRODUCTION = """\
# Layer reference

<!-- Generated: PYTHONPATH=python python3 -m paddle.config.reference > docs/layers.md -->

The functions that `from paddle.trainer_config_helpers import *` gives a config. Each layer runs on
every device. [configs.md](configs.md) covers the language.

A layer's output has a row for each sample, or for each step of a sequence. Formulas are for one row
`x` of `D` columns, `x[t]` is a step of a sequence of `T`, and `[rows, columns]` is a shape. Sparse
data may go wherever dense data may.

- **Bias.** A formula's `bias` is there by default, unless the entry says otherwise.
  `bias_attr=False` removes it, and `True` or a `ParamAttr` adds it.
- **Dropout and clipping.** `layer_attr=ExtraAttr(drop_rate=r)` zeroes that share of the output in
  training and rescales nothing; tests multiply by 1 - r. `error_clipping_threshold` bounds each
  element of the output's gradient. A layer that has no such option refuses it.
- **Costs.** Training minimises the sum of all cost layers over the batch, not the mean. A `weight`
  input scales a row's cost. The log reports the sum of the output layers for each sample.
"""

_LIMITS = """\
## Limits

A model may have 10,000 layers, a layer a size of 2 billion, and a context window 65,536 steps.
Recurrent groups nest 8 deep. `maxid` takes rows up to 2²⁴ wide. A table's number of elements is
limited only by memory; a model that does not fit gets an error with the bytes needed and available.
"""


def page() -> str:
    sections = _by_module()
    titles = {module: _TITLES.get(module, module) for module in sections}
    links = [f"[{title}](#{title.lower().replace(' ', '-')})" for title in titles.values()]
    parts = [_INTRODUCTION, " ·\n".join([*links, "[Out of scope](#out-of-scope)"]) + "\n"]
    for module, members in sections.items():
        summary = inspect.getdoc(sys.modules[f"{helpers.__name__}.{module}"])
        parts.append(f"## {titles[module]}\n\n{summary}\n")
        parts += (_entry(member, names) for member, names in members.items())
    return "\n".join([*parts, "\n".join(_out_of_scope()) + "\n", _LIMITS])


def _by_module() -> dict[str, dict[Any, list[str]]]:
    """Each function or class with its names, in the order of definition."""
    names: dict[Any, list[str]] = {}
    for name, member in vars(helpers).items():
        if not name.startswith(("_", "Base")) and (
            inspect.isfunction(member) or inspect.isclass(member)
        ):
            names.setdefault(member, []).append(name)
    sections: dict[str, dict[Any, list[str]]] = {module: {} for module in _TITLES}
    for module in sorted({member.__module__ for member in names}):
        short = module.removeprefix(f"{helpers.__name__}.")
        if short != module and short not in _NOT_FOR_THIS_PAGE:
            own = [member for member in names if member.__module__ == module]
            order = list(vars(sys.modules[module]).values())
            sections[short] = {member: names[member] for member in sorted(own, key=order.index)}
    return {module: members for module, members in sections.items() if members}


def _entry(member: Any, names: list[str]) -> str:
    name, *aliases = sorted(names, key=lambda name: (name != member.__name__, name))
    text = inspect.cleandoc(member.__doc__ or "")
    if aliases:
        text = f"{text}\n\nAlso called {', '.join(f'`{alias}`' for alias in aliases)}.".lstrip()
    arguments = ", ".join(_arguments(member))
    call = textwrap.fill(f"{name}({arguments})", 100, subsequent_indent="    ")
    parts = [f"### {name}", arguments and f"```python\n{call}\n```", text]
    return "\n\n".join(filter(None, parts)) + "\n"


def _arguments(member: Any) -> Iterator[str]:
    if inspect.isclass(member) and member.__init__ is object.__init__:
        return
    by_position = True
    for parameter in inspect.signature(member).parameters.values():
        if parameter.kind == parameter.KEYWORD_ONLY and by_position:
            yield "*"
        by_position = parameter.kind == parameter.POSITIONAL_OR_KEYWORD
        text = str(parameter.replace(annotation=parameter.empty))
        if inspect.isfunction(parameter.default):
            text = f"{parameter.name}={parameter.default.__name__}"
        yield text.replace("'", '"')


def _out_of_scope() -> Iterator[str]:
    yield "## Out of scope\n\nUsing any of these gives an error that says so.\n"
    yield "| What | Functions | Stored types |\n|---|---|---|"
    for family, lists in OUT_OF_SCOPE.items():
        cells = [", ".join(f"`{name}`" for name in names) for names in lists]
        yield f"| {family[0].upper()}{family[1:]} | {' | '.join(cells)} |"


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
