"""Generating sequences with a trained recurrent group."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from paddle.config import builder, checks, groups
from paddle.config.errors import ConfigError
from paddle.config.message import Message

from ..attrs import ParamAttr
from ..layer_output import LayerOutput, of_size, some_layers
from .definition import name_or_default
from .mixed import embedding_layer
from .rearranging import eos_layer, maxid_layer
from .recurrent_groups import StaticInput, memory, recurrent_group

_WORD = "__beam_search_predict__"


class BaseGeneratedInput:
    """Feeds the generated words back. A subclass defines the layers before and after the step."""

    bos_id: int | None = None
    eos_id: int | None = None

    def before_real_step(self) -> LayerOutput:
        """The step's argument."""
        raise NotImplementedError("a generated input must define before_real_step()")

    def after_real_step(self, input: Any) -> list[LayerOutput]:
        """The group's outputs, the chosen ids first, from what the step returned."""
        raise NotImplementedError("a generated input must define after_real_step(input)")


class GeneratedInput(BaseGeneratedInput):
    """W[the word before], where W: [size, embedding_size] is the parameter `embedding_name`."""

    @checks.helper
    def __init__(self, size: int, embedding_name: str, embedding_size: int) -> None:
        self.size = checks.size(size)
        self.embedding_name = checks.instance(embedding_name, str, "embedding_name", "a string")
        self.embedding_size = checks.size(embedding_size, "embedding_size")

    def before_real_step(self) -> LayerOutput:
        word = memory(_WORD, self.size, boot_with_const_id=self.bos_id)
        return embedding_layer(word, self.embedding_size, param_attr=ParamAttr(self.embedding_name))

    def after_real_step(self, input: Any) -> list[LayerOutput]:
        probabilities, *others = some_layers(input, "what the step returns")
        return [maxid_layer(of_size(probabilities, "the step's result", self.size), _WORD), *others]


@checks.helper
def beam_search(
    step: Callable[..., LayerOutput | Sequence[LayerOutput]],
    input: BaseGeneratedInput | Sequence[BaseGeneratedInput | StaticInput],
    bos_id: int,
    eos_id: int,
    beam_size: int,
    max_length: int = 500,
    name: str | None = None,
    num_results_per_sample: int | None = None,
) -> Any:
    """The likeliest sequences of ids after `bos_id`, to `eos_id`; `step` gives P(next word).

    `input` is one `GeneratedInput` and any `StaticInput`s. There are `beam_size` results a sample
    by default, which `seqtext_printer_evaluator` writes. To find a trained group's parameters, give
    this one the same `name`.
    """
    name, items = name_or_default(name, "beam_search"), checks.listed(input)
    statics = [item for item in items if isinstance(item, StaticInput)]
    fed_back = [item for item in items if isinstance(item, BaseGeneratedInput)]
    if len(fed_back) != 1 or len(statics) != len(items) - 1:
        raise ConfigError("input must be one GeneratedInput and any number of StaticInputs")
    generated = fed_back[0]
    words = getattr(generated, "size", 2**31)
    generated.bos_id = checks.whole(bos_id, "bos_id", 0, words - 1)
    generated.eos_id = checks.whole(eos_id, "eos_id", least=0)
    results = beam_size if num_results_per_sample is None else num_results_per_sample
    generator = Message(
        "GeneratorConfig",
        beam_size=checks.whole(beam_size, "beam_size", 1, words),
        max_num_frames=checks.size(max_length, "max_length"),
        num_results_per_sample=checks.size(results, "num_results_per_sample"),
    )

    def generating_step(*static_layers: LayerOutput) -> list[LayerOutput]:
        eos_name = f"__{name}_eos_layer__"
        generator.eos_layer_name = builder.current().full_name(eos_name)
        groups.current("generation").generator = generator
        arguments = list(static_layers)
        arguments.insert(items.index(generated), generated.before_real_step())
        chosen = some_layers(generated.after_real_step(step(*arguments)))
        eos_layer(chosen[0], eos_id, eos_name)
        return chosen

    return recurrent_group(generating_step, statics, name=name)
