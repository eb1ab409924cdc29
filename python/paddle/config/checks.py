"""Checks on the arguments that configs pass."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from paddle.config.errors import ConfigError, not_among

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., object])

_HAS_VAR_KEYWORDS = 0x08  # inspect.CO_VARKEYWORDS, without the time that importing it takes


def argument_names(function: Any) -> tuple[str, ...]:
    code = getattr(function, "__wrapped__", function).__code__
    return tuple(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])


def helper(function: Function) -> Function:
    """Marks a function or constructor of the language.

    A misspelt keyword gets the nearest valid one. A keyword given as `None` takes its default,
    unless that is `False`, from which `None` may differ.
    """
    code = function.__code__
    names = argument_names(function)
    defaults = dict(zip(reversed(names[: code.co_argcount]), reversed(function.__defaults__ or ())))
    defaults.update(function.__kwdefaults__ or {})
    takes_any_keyword = code.co_flags & _HAS_VAR_KEYWORDS

    @functools.wraps(function)
    def checked(*args: object, **keywords: object) -> object:
        for name, value in keywords.items():
            if name not in names and not takes_any_keyword:
                title = type(args[0]).__name__ if "self" in names else function.__name__
                valid = [name for name in names if name != "self"]
                raise not_among(f"{title}() has no argument", name, valid)
            if value is None and defaults.get(name, False) is not False:
                keywords[name] = defaults[name]
        return function(*args, **keywords)

    return cast(Function, checked)


def _shown(value: object) -> str:
    if isinstance(value, type):
        return f"the class {value.__name__}; write {value.__name__}()"
    return f"{value!r:.80}"


def instance(value: object, kind: type[T], name: str, expected: str) -> T:
    if not isinstance(value, kind):
        raise ConfigError(f"{name} must be {expected}, not {_shown(value)}")
    return value


def real(value: object, name: str, least: float = -math.inf, most: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise ConfigError(f"{name} must be a finite number, not {_shown(value)}")
    _require_range(float(value), name, least, most)
    return float(value)


def whole(value: Any, name: str, least: float = -math.inf, most: float = math.inf) -> int:
    """Takes a whole-number float too, since `hidden / 2` was an integer in Python 2."""
    if not real(value, name).is_integer():
        raise ConfigError(f"{name} must be a whole number, not {value!r}")
    _require_range(int(value), name, least, most)
    return int(value)


def size(value: object, name: str = "size") -> int:
    return whole(value, name, least=1)


def quotient(total: int, parts: int, name: str) -> int:
    """`name` is the division as the user would write it."""
    if total % parts:
        raise ConfigError(f"{name} must be a whole number, not {total} / {parts}")
    return total // parts


def _require_range(value: float, name: str, least: float, most: float) -> None:
    if value < least:
        raise ConfigError(f"{name} must be at least {least}, not {value}")
    if value > most:
        raise ConfigError(f"{name} must be at most {most}, not {value}")


def choice(value: str, name: str, valid: Sequence[str]) -> str:
    if value not in valid:
        raise ConfigError(f"{name} must be one of {', '.join(valid)}, not {_shown(value)}")
    return value


def listed(one_or_several: object) -> list[Any]:
    if isinstance(one_or_several, (list, tuple)):
        return list(one_or_several)
    return [one_or_several]
