"""Decorators with which a config's own helpers fill in defaults as the built-in ones do."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from paddle.config import builder, checks

from .activations import BaseActivation, TanhActivation
from .attrs import ParamAttr

__all__ = [
    "wrap_act_default",
    "wrap_bias_attr_default",
    "wrap_name_default",
    "wrap_param_attr_default",
    "wrap_param_default",
]

_Function = Callable[..., Any]
_Decorator = Callable[[_Function], _Function]
_Factory = Callable[[_Function], object]


def _is_none(keywords: dict[str, object], name: str) -> bool:
    return keywords.get(name) is None


def wrap_param_default(
    param_names: str | Sequence[str],
    default_factory: _Factory,
    not_set_callback: Callable[[dict[str, object], str], bool] = _is_none,
) -> _Decorator:
    """Each named argument that is not set becomes `default_factory(function)`."""

    def decorate(function: _Function) -> _Function:
        import inspect

        order = list(inspect.signature(function).parameters)

        @functools.wraps(function)
        def filled(*args: object, **keywords: object) -> object:
            for name in checks.listed(param_names):
                if name not in order[: len(args)] and not_set_callback(keywords, name):
                    keywords[name] = default_factory(function)
            return function(*args, **keywords)

        return filled

    return decorate


def wrap_name_default(name_prefix: str | None = None, name_param: str = "name") -> _Decorator:
    """The name is `__<prefix>_<n>__`, where the prefix is by default the function's name."""
    return wrap_param_default(
        [name_param],
        lambda function: builder.current().name(None, name_prefix or function.__name__),
    )


def wrap_param_attr_default(
    param_names: str | Sequence[str] | None = None, default_factory: _Factory | None = None
) -> _Decorator:
    return wrap_param_default(
        param_names or ["param_attr"], default_factory or (lambda _: ParamAttr())
    )


def wrap_bias_attr_default(
    param_names: str | Sequence[str] | None = None,
    default_factory: _Factory | None = None,
    has_bias: bool = True,
) -> _Decorator:
    """`True`, and with `has_bias` also `None`, becomes a bias that starts at 0."""
    return wrap_param_default(
        param_names or ["bias_attr"],
        default_factory or (lambda _: ParamAttr(initial_mean=0.0, initial_std=0.0)),
        lambda keywords, name: (
            keywords.get(name) is True or (has_bias and _is_none(keywords, name))
        ),
    )


def wrap_act_default(
    param_names: str | Sequence[str] | None = None, act: BaseActivation | None = None
) -> _Decorator:
    return wrap_param_default(param_names or ["act"], lambda _: act or TanhActivation())
