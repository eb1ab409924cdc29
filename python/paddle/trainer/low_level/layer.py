"""`Layer`, which defines a layer of any type through that type's helper."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle.config import builder, checks
from paddle.config.errors import ConfigError, not_among
from paddle.config.exports import refuse_if_out_of_scope
from paddle.config.message import Message
from paddle.trainer_config_helpers.activations import BaseActivation
from paddle.trainer_config_helpers.layer_output import agreed_size

from .arguments import Bias, Input
from .layer_types import RECIPES, Recipe

_OF_EVERY_LAYER = ("drop_rate", "error_clipping_threshold", "coeff")
_SET_HERE = ("name", "act", "param_attr", "bias_attr", "layer_attr")


def Layer(name: str, type: str, **fields: Any) -> None:
    """Defines a layer by its stored type, from LayerConfig fields.

    `inputs` are names, `Input`s, or projections and operators. `bias` is True, False or a `Bias`.
    Unlike with the helpers, the activation is linear by default, and all parameters start with
    deviation 0.01.
    """
    refuse_if_out_of_scope(type)
    if type not in RECIPES:
        raise not_among("Layer() has no type", type, RECIPES)
    recipe, job = RECIPES[type], builder.current()
    fields = {key: value for key, value in fields.items() if value is not None}
    items = checks.listed(fields.pop("inputs", []))
    sources = [] if recipe.takes_terms else [_as_input(item) for item in items]
    arguments = {"input": items} if recipe.takes_terms else _input_arguments(type, recipe, sources)
    arguments.update(_options(type, recipe, fields))

    outer_device = job.parameter_defaults.get("device")
    job.parameter_defaults["device"] = fields.get("device", outer_device)
    recipe.helper(name=name, **arguments)
    job.parameter_defaults["device"] = outer_device

    layer = job.layers[job.full_name(name)]
    for key in ("active_type", *_OF_EVERY_LAYER):
        if key in fields and (fields[key] or key == "coeff"):
            setattr(layer, key, fields[key])
    if layer.size:
        agreed_size(fields.get("size") or None, layer.size, "the rest of the layer")
    for source, stored in zip(sources, layer.inputs):
        _complete(source, stored)


def class_of(type: str) -> Callable[..., None]:
    """`Layer` of one type, such as `FCLayer`. It also takes `size` and `inputs` by position."""

    def define(name: str, *values: Any, **fields: Any) -> None:
        for value in values:
            key = "size" if isinstance(value, (int, float)) else "inputs"
            if key in fields:
                raise ConfigError("give a layer's further arguments by keyword")
            fields[key] = value
        Layer(name, type, **fields)

    return define


def _as_input(item: object) -> Input:
    return (
        Input(item)
        if isinstance(item, str)
        else checks.instance(item, Input, "an input", "a name or an Input")
    )


def _input_arguments(type: str, recipe: Recipe, sources: list[Input]) -> dict[str, Any]:
    roles = recipe.roles
    most = len(sources) + len(roles) if recipe.takes_list else len(roles)
    if not recipe.required <= len(sources) <= most:
        raise ConfigError(
            f"a layer of type {type} takes the inputs ({', '.join(roles)}), but has {len(sources)}"
        )
    layers: list[Any] = [source.layer() for source in sources]
    weights: Any = sources[0] if sources else None
    if recipe.takes_list:
        start = recipe.list_position
        end = len(sources) - (len(roles) - start - 1)
        layers[start:end], weights = [layers[start:end]], sources[start:end]
    arguments = dict(zip(roles, layers))
    if "param_attr" in recipe.keywords:
        arguments["param_attr"] = weights
    if sources and sources[0].geometry:
        arguments.update(sources[0].geometry.options)
    return arguments


def _options(type: str, recipe: Recipe, fields: dict[str, Any]) -> dict[str, Any]:
    own = [key for key in recipe.keywords if key not in (*_SET_HERE, *recipe.roles, *recipe.fixed)]
    common = ["size", "active_type", "bias", "device", *_OF_EVERY_LAYER]
    options = dict(recipe.fixed)
    for key, value in fields.items():
        if recipe.renamed.get(key, key) in own:
            options[recipe.renamed.get(key, key)] = value
        elif key not in common:
            valid = [*common, "inputs", *recipe.renamed, *own]
            raise not_among(f"a layer of type {type} has no argument", key, dict.fromkeys(valid))
    if "act" in recipe.keywords:
        options["act"] = fields.get("active_type", "")
    for key in ("act", "gate_act", "state_act"):
        if key in options:
            options[key] = BaseActivation(options[key], False)
    bias = fields.get("bias", recipe.has_bias)
    if "bias_attr" in recipe.keywords:
        options["bias_attr"] = Bias() if bias is True else bias
    elif bias:
        raise ConfigError(f"a layer of type {type} cannot have a bias")
    return options


def _complete(source: Input, stored: Message) -> None:
    """Refuses whatever the `Input` said that did not take effect."""
    stored.input_layer_argument = source.output
    if (source.name or source.fields) and not stored.HasField("input_parameter_name"):
        raise ConfigError(f'the input "{source.layer_name}" has no weight to describe')
    for key, stated in source.geometry.derived.items() if source.geometry else ():
        kind = next((k for k in ("conv_conf", "norm_conf") if stored.HasField(k)), "image_conf")
        actual = getattr(getattr(stored, kind), key)
        if stated != actual:
            raise ConfigError(f"{key} is {stated}, but the rest of the layer makes it {actual}")
