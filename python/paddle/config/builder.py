"""The TrainerConfig under construction, and the rules that hold across all of its parts."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from paddle.config import checks
from paddle.config.arguments import Arguments
from paddle.config.errors import ConfigError, Place, current_place, suggestion
from paddle.config.message import Message

# Written into every config at the schema's default, as stored models have them.
_ALWAYS_WRITTEN = """algorithm learning_method learning_rate_decay_a learning_rate_decay_b
    learning_rate_args l1weight l2weight l2weight_zero_iter c1 backoff owlqn_steps max_backoff
    average_window do_average_in_cpu ada_epsilon ada_rou delta_add_rate shrink_parameter_value
    adam_beta1 adam_beta2 adam_epsilon async_lagged_grad_discard_ratio""".split()

_INITIAL_VALUES = {
    "initial_mean": 0.0,
    "initial_std": 0.01,
    "initial_strategy": 0,
    "initial_smart": False,
}


class Builder:
    def __init__(self, arguments: str = "") -> None:
        self.arguments = Arguments(arguments)
        self.model = Message("ModelConfig", type="nn")
        self.optimization = Message(
            "OptimizationConfig", learning_rate=1.0, learning_rate_schedule="poly"
        )
        self.config = Message(
            "TrainerConfig", model_config=self.model, opt_config=self.optimization
        )
        _write_defaults(self.optimization, _ALWAYS_WRITTEN)
        _write_defaults(self.config, ["save_dir", "start_pass"])
        self.usage_ratio = 1.0
        self.parameter_defaults: dict[str, Any] = {}  # ParameterConfig fields
        self.layers: dict[str, Message] = {}
        self.parameters: dict[str, Message] = {}
        self._name_counts: Counter[str] = Counter()
        self._first_read_at: dict[str, Place] = {}
        self._inputs: list[tuple[str, Place]] = []
        self._outputs: list[tuple[str, Place]] = []

    def name(self, given: str | None, prefix: str) -> str:
        """`given`, or else the next default name with this prefix."""
        if given is not None:
            return checks.instance(given, str, "name", "a string")
        self._name_counts[prefix] += 1
        return f"__{prefix}_{self._name_counts[prefix] - 1}__"

    def add_layer(self, layer: Message) -> None:
        if not layer.name or "@" in layer.name:
            raise ConfigError(f'a layer\'s name cannot be empty or contain "@": "{layer.name}"')
        if layer.name in self.layers:
            raise ConfigError(f'there is already a layer named "{layer.name}"')
        self._read([source.input_layer_name for source in layer.inputs])
        self.layers[layer.name] = layer
        self.model.layers.append(layer)

    def add_evaluator(self, evaluator: Message) -> None:
        self._read(evaluator.input_layers)
        self.model.evaluators.append(evaluator)

    def add_parameter(self, name: str, dims: Sequence[int], given: dict[str, Any]) -> None:
        """Defines a parameter from ParameterConfig fields, or shares the one of that name."""
        if name in self.parameters:
            if self.parameters[name].dims != list(dims):
                raise ConfigError(
                    f'parameter "{name}" is shared, but its shape is '
                    f"{self.parameters[name].dims} at first and {list(dims)} here"
                )
            return
        fields = dict(_INITIAL_VALUES)
        for source in (self.parameter_defaults, given):
            fields.update((key, value) for key, value in source.items() if value is not None)
        if fields["initial_smart"]:
            fields.update(initial_mean=0.0, initial_std=1 / math.sqrt(dims[0]))
        parameter = Message("ParameterConfig", name=name, size=math.prod(dims), dims=dims, **fields)
        if parameter.decay_rate_l1 and parameter.momentum:
            raise ConfigError(
                f'parameter "{name}" has both l1_rate and momentum; give it momentum=0'
            )
        if parameter.sparse_update:
            parameter.sparse_remote_update = self.optimization.use_sparse_remote_updater = True
        self.parameters[name] = parameter
        self.model.parameters.append(parameter)

    def add_inputs(self, names: Sequence[str]) -> None:
        self._inputs += [(name, current_place()) for name in names]
        self.model.input_layer_names = [name for name, _ in self._inputs]

    def add_outputs(self, names: Sequence[str]) -> None:
        self._outputs += [(name, current_place()) for name in names]
        self.model.output_layer_names = [name for name, _ in self._outputs]

    def finish(self) -> Message:
        self._check_inputs_and_outputs()
        self.model.sub_models = [
            Message(
                "SubModelConfig",
                name="root",
                layer_names=self.layers,
                input_layer_names=self.model.input_layer_names,
                output_layer_names=self.model.output_layer_names,
                evaluator_names=[evaluator.name for evaluator in self.model.evaluators],
                is_recurrent_layer_group=False,
            )
        ]
        for source in (self.config.data_config, self.config.test_data_config):
            source.usage_ratio = self.usage_ratio
        self.arguments.warn_of_unread()
        return self.config

    def _read(self, names: Sequence[str]) -> None:
        for name in names:
            self._require_layer(name)
            self._first_read_at.setdefault(name, current_place())

    def _require_layer(self, name: str, place: Place | None = None) -> None:
        if name not in self.layers:
            raise ConfigError(f'no layer is named "{name}"{suggestion(name, self.layers)}', place)

    def _check_inputs_and_outputs(self) -> None:
        for name, place in self._inputs + self._outputs:
            self._require_layer(name, place)
        fed: set[str] = set()
        for name, place in self._inputs:
            if self.layers[name].type != "data":
                raise ConfigError(f'input "{name}" is not a data layer', place)
            if name in fed:
                raise ConfigError(f'"{name}" is already an input', place)
            fed.add(name)
        if not fed:
            return  # the trainer infers the inputs
        for name, place in [*self._first_read_at.items(), *self._outputs]:
            if self.layers[name].type == "data" and name not in fed:
                raise ConfigError(
                    f'data layer "{name}" is read here but is not an input, so it gets no data; '
                    "list all the data layers in inputs(...), before outputs(...)",
                    place,
                )


def _write_defaults(message: Message, names: Sequence[str]) -> None:
    for name in names:
        setattr(message, name, getattr(message, name))


_current: Builder | None = None


def current() -> Builder:
    return _current or start()


def start(arguments: str = "") -> Builder:
    """Forgets everything that was defined so far."""
    global _current
    _current = Builder(arguments)
    return _current
