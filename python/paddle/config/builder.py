"""The TrainerConfig under construction, and the rules that hold across all of its parts."""

from __future__ import annotations

import contextlib
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from paddle.config import checks
from paddle.config.arguments import Arguments
from paddle.config.errors import ConfigError, Place, current_place, logger, suggestion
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
        self.storage_of: Callable[[str], tuple[bool, str, bool]] | None = None
        self.layers: dict[str, Message] = {}
        self.parameters: dict[str, Message] = {}
        # Only paddle.v2 uses these: by parameter, and by data layer.
        self.initializers: dict[str, Callable[[str], Any]] = {}
        self.typed_inputs: dict[str, tuple[Any, dict[str, Any]]] = {}  # each with its keywords
        root = Message("SubModelConfig", name="root", is_recurrent_layer_group=False)
        self.model.sub_models = [root]
        self.open_networks = [root]  # the root, then the recurrent groups being defined
        self.generated: set[str] = set()  # data layers that a group fills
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

    @property
    def network(self) -> Message:
        """The SubModelConfig that new layers join."""
        return self.open_networks[-1]

    def full_name(self, name: str, outward: int = 0) -> str:
        """What `name` is called in the current network, or in one so many levels around it."""
        networks = self.open_networks[: len(self.open_networks) - outward]
        return name if len(networks) == 1 else f"{name}@{networks[-1].name}"

    def add_layer(self, layer: Message) -> None:
        """Gives the layer its full name."""
        if not layer.name or "@" in layer.name:
            raise ConfigError(f'a layer\'s name cannot be empty or contain "@": "{layer.name}"')
        layer.name = self.full_name(layer.name)
        if layer.name in self.layers:
            raise ConfigError(f'there is already a layer named "{layer.name}"')
        for source in layer.inputs:
            self.read(source.input_layer_name)
        self.layers[layer.name] = layer
        self.model.layers.append(layer)
        self.network.layer_names.append(layer.name)

    def add_evaluator(self, evaluator: Message) -> None:
        """Gives the evaluator its full name."""
        evaluator.name = self.full_name(evaluator.name)
        for name in evaluator.input_layers:
            self.read(name)
        self.model.evaluators.append(evaluator)
        self.network.evaluator_names.append(evaluator.name)

    def read(self, full_name: str, outward: int = 0) -> Message:
        """A layer that is about to be used, which must be of the network that uses it."""
        self._require_layer(full_name)
        name, _, group = full_name.partition("@")
        if full_name != self.full_name(name, outward):
            user = self.open_networks[-1 - outward].name
            if group and not user.endswith(f"@{group}"):
                advice = f'is inside the group "{group}"; return it from the step to use it'
            else:
                advice = f'is outside the group "{user}"; pass it in, as a StaticInput if need be'
            raise ConfigError(f'layer "{name}" {advice}')
        self._first_read_at.setdefault(full_name, current_place())
        return self.layers[full_name]

    def needs_data(self, full_name: str) -> bool:
        return self.layers[full_name].type == "data" and full_name not in self.generated

    def add_parameter(self, name: str, dims: Sequence[int], given: dict[str, Any]) -> None:
        """Defines a parameter from ParameterConfig fields, or shares the one of that name.

        Its `size` is the product of `dims`, unless it is given.
        """
        fields: dict[str, Any] = {**_INITIAL_VALUES, "size": math.prod(dims)}
        for source in (self.parameter_defaults, given):
            fields.update((key, value) for key, value in source.items() if value is not None)
        if "initializer" in fields:
            self.initializers.setdefault(name, fields.pop("initializer"))
        if name in self.parameters:
            return _require_shape(self.parameters[name], dims, fields["size"])
        if self.storage_of:
            fields.update(zip(["is_sparse", "format", "need_compact"], self.storage_of(name)))
        if dims and fields["size"] != math.prod(dims):
            if fields["size"] > math.prod(dims) or not fields.get("is_sparse"):
                raise ConfigError(
                    f'parameter "{name}" of {dims} cannot have {fields["size"]} values'
                )
        if fields["initial_smart"]:
            rows = dims[0] if dims else fields["size"]
            fields.update(initial_mean=0.0, initial_std=1 / math.sqrt(rows))
        parameter = Message("ParameterConfig", name=name, dims=dims, **fields)
        if parameter.decay_rate_l1 and parameter.momentum:
            raise ConfigError(
                f'parameter "{name}" has both l1_rate and momentum; give it momentum=0'
            )
        if parameter.sparse_update:
            parameter.sparse_remote_update = self.optimization.use_sparse_remote_updater = True
        self.parameters[name] = parameter
        self.model.parameters.append(parameter)

    def add_inputs(self, names: Sequence[str]) -> None:
        self._require_root("inputs")
        self._inputs += [(name, current_place()) for name in names]
        self.model.input_layer_names = [name for name, _ in self._inputs]

    def add_outputs(self, names: Sequence[str]) -> None:
        self._require_root("outputs")
        self._outputs += [(name, current_place()) for name in names]
        self.model.output_layer_names = [name for name, _ in self._outputs]

    def finish(self) -> Message:
        if len(self.open_networks) > 1:
            raise ConfigError(f'the recurrent group "{self.network.name}" never ends')
        self._check_inputs_and_outputs()
        self.network.input_layer_names = self.model.input_layer_names
        self.network.output_layer_names = self.model.output_layer_names
        for source in (self.config.data_config, self.config.test_data_config):
            source.usage_ratio = self.usage_ratio
        self.arguments.report_unread()
        for name in self.initializers:
            logger.warning(
                f'the trainer never calls the initializer of "{name}"; load values with '
                "--init_model_path"
            )
        return self.config

    def _require_root(self, what: str) -> None:
        if len(self.open_networks) > 1:
            raise ConfigError(f"the model's {what} cannot be declared inside a recurrent group")

    def _require_layer(self, name: str, place: Place | None = None) -> None:
        if name not in self.layers:
            raise ConfigError(f'no layer is named "{name}"{suggestion(name, self.layers)}', place)

    def _check_inputs_and_outputs(self) -> None:
        for name, place in self._inputs + self._outputs:
            self._require_layer(name, place)
            if "@" in name:
                raise ConfigError(f'"{name}" is inside a group; return it from the step', place)
        fed: set[str] = set()
        for name, place in self._inputs:
            if not self.needs_data(name):
                raise ConfigError(f'input "{name}" is not a data layer', place)
            if name in fed:
                raise ConfigError(f'"{name}" is already an input', place)
            fed.add(name)
        if not fed:
            return  # the trainer infers the inputs
        for name, place in [*self._first_read_at.items(), *self._outputs]:
            if self.needs_data(name) and name not in fed:
                raise ConfigError(
                    f'data layer "{name}" is read here but is not an input, so it gets no data; '
                    "list all the data layers in inputs(...), before outputs(...)",
                    place,
                )


def _require_shape(shared: Message, dims: Sequence[int], size: int) -> None:
    is_whole = shared.is_sparse and size == math.prod(shared.dims)  # its first use set the entries
    if not (shared.size == size or is_whole) or (
        shared.dims and dims and shared.dims != list(dims)
    ):
        raise ConfigError(
            f'parameter "{shared.name}" is shared, but its shape is '
            f"{shared.dims or [shared.size]} at first and {list(dims) or [size]} here"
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


@contextlib.contextmanager
def aside() -> Iterator[Builder]:
    """What is defined within leaves no trace."""
    global _current
    before = _current
    try:
        yield start()
    finally:
        _current = before
