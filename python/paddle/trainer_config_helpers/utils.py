"""For a config's own helpers."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from paddle.config.errors import warn

__all__ = ["deprecated"]


def deprecated(instead: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Makes each call of a function warn that `instead` has replaced it."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def warned(*args: object, **keywords: object) -> object:
            warn(f"{function.__name__} is deprecated; use {instead}")
            return function(*args, **keywords)

        return warned

    return decorate
