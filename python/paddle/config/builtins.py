"""The names that a config has without an import, and the running of a config file."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Mapping
from typing import Any

from paddle.config import builder, checks, sources
from paddle.config.errors import ConfigError, logger, not_among  # noqa: F401 (configs get `logger`)
from paddle.config.exports import EXPORTS, LAYER_CLASSES, LOW_LEVEL, export
from paddle.config.message import Message
from paddle.config.schema import fields_of

_TRAINER_SETTINGS = ("save_dir", "init_model_path", "start_pass")
_LEAST_VALUES = {"batch_size": 1, "learning_rate": 0, "average_window": 0, "start_pass": 0}

_running: list[str] = []  # config files, the innermost last


def run_file(path: str, names: Mapping[str, object]) -> None:
    """Runs a config into the current message, in a fresh namespace that also has `names`."""
    if os.path.realpath(path) in map(os.path.realpath, _running):
        raise ConfigError(f"{path} imports itself")
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    if b"\0" in source:
        raise ConfigError(f"{path} is not UTF-8 text; save it as UTF-8")
    namespace = {name: globals()[name] for name in EXPORTS["builtins"]}
    namespace["math"] = _OldMath()
    namespace.update(_extension(), __name__="__config__", **names)
    _running.append(path)
    try:
        exec(compile(source, path, "exec", dont_inherit=True), namespace)
    finally:
        _running.pop()


class _OldMath:
    """v0.9's star import gave a `math` for layers; a config that imports its own replaces it."""

    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module("paddle.trainer_config_helpers.math"), name)


def _extension() -> dict[str, object]:
    module = builder.current().arguments.text("extension_module_name")
    if not module:
        return {}
    return dict(importlib.import_module(module).get_config_funcs(builder.current().config))


@checks.helper
def Import(path: str, local_args: Mapping[str, object] | None = None) -> None:
    """Runs another config. A relative path starts at the folder of the importing one."""
    if not os.path.isabs(path):
        path = os.path.join(os.path.dirname(_running[-1]) if _running else "", path)
        builder.current().config.config_files.append(path)
    run_file(os.fspath(path), local_args or {})


@checks.helper
def get_config_arg(name: str, type: Callable[[Any], Any], default: object = None) -> Any:
    """The value of a --config_args key, converted by `type`."""
    return builder.current().arguments.get(name, type, default)


def refuse_unread_config_args() -> None:
    """Makes a --config_args key that the config has not read by its end an error."""
    builder.current().arguments.refuses_unread = True


@checks.helper
def SimpleData(
    files: sources.Files,
    feat_dim: int,
    context_len: int | None = None,
    buffer_capacity: int | None = None,
) -> Message:
    """Text files in which a line is an integer label and then the features."""
    checks.size(feat_dim, "feat_dim")
    if context_len is not None:
        checks.whole(context_len, "context_len", least=0)
    return sources.describe(
        "simple", files, feat_dim=feat_dim, context_len=context_len, buffer_capacity=buffer_capacity
    )


@checks.helper
def TrainData(source: Message) -> None:
    sources.use(source, for_test=False)


@checks.helper
def TestData(source: Message) -> None:
    sources.use(source, for_test=True)


def Inputs(*names: str) -> None:
    """Appends data layers, by name, to the inputs."""
    builder.current().add_inputs(names)


def Outputs(*names: str) -> None:
    """Appends layers, by name, to the outputs."""
    builder.current().add_outputs(names)


def HasInputsSet() -> bool:
    return bool(builder.current().model.input_layer_names)


def Settings(**fields: Any) -> None:
    """Sets OptimizationConfig fields by name, and where the job loads and saves."""
    job = builder.current()
    valid = [*fields_of("OptimizationConfig"), *_TRAINER_SETTINGS, "usage_ratio"]
    for name, value in fields.items():
        if name not in valid:
            raise not_among("Settings() has no key", name, valid)
        if name in _LEAST_VALUES and value is not None:
            checks.real(value, name, _LEAST_VALUES[name])
        if name == "usage_ratio":
            job.usage_ratio = checks.real(value, name)
        else:
            setattr(job.config if name in _TRAINER_SETTINGS else job.optimization, name, value)


def model_type(name: str) -> None:
    builder.current().model.type = name


def cluster_config(**ignored: object) -> None:
    """Was read by a job scheduler, never by the trainer."""


def _default_setter(field: str) -> Callable[[object], None]:
    def set_default(value: object) -> None:
        """Holds for the parameters made from here on that don't give this field themselves."""
        Message("ParameterConfig", **{field: value})  # refuses a bad value on this line
        builder.current().parameter_defaults[field] = value

    return set_default


default_decay_rate = _default_setter("decay_rate")
default_device = _default_setter("device")
default_gradient_clipping_threshold = _default_setter("gradient_clipping_threshold")
default_initial_mean = _default_setter("initial_mean")
default_initial_smart = _default_setter("initial_smart")
default_initial_std = _default_setter("initial_std")
default_initial_strategy = _default_setter("initial_strategy")
default_momentum = _default_setter("momentum")
default_num_batches_regularization = _default_setter("num_batches_regularization")


def default_update_hooks(hooks: object) -> None:
    _default_setter("update_hooks")(None if hooks is None else checks.listed(hooks))


def default_compact_func(function: Callable[[str], tuple[bool, str, bool]] | None) -> None:
    """`function` maps the name of each later parameter to `is_sparse`, `format`, `need_compact`."""
    builder.current().storage_of = function


def _low_level(name: str) -> Callable[..., Any]:
    """Few configs use these, so only a call imports them."""

    def call(*args: object, **keywords: object) -> Any:
        module = importlib.import_module("paddle.trainer.low_level")
        type = LAYER_CLASSES.get(name)
        return (module.class_of(type) if type else getattr(module, name))(*args, **keywords)

    return call


globals().update((name, _low_level(name)) for name in [*LOW_LEVEL, *LAYER_CLASSES])
export(globals())
