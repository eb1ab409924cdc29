"""v0.9's name for `layer_math`. It can hide the standard `math`, so it also serves numbers."""

from __future__ import annotations

import math as standard
from typing import Any

from . import layer_math
from .layer_output import LayerOutput

_OF_LAYERS = ("abs", "exp", "log", "reciprocal", "relu", "sigmoid", "sqrt", "square", "tanh")


def __getattr__(name: str) -> Any:
    if name not in _OF_LAYERS:
        return getattr(standard, name)

    def apply(*args: object, **keywords: object) -> object:
        of_number = args and not isinstance(args[0], LayerOutput)
        return getattr(standard if of_number else layer_math, name)(*args, **keywords)

    return apply
