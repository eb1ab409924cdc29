"""Element-wise functions of layers."""

from paddle.trainer_config_helpers.layer_math import (
    abs,
    exp,
    log,
    reciprocal,
    relu,
    sigmoid,
    softmax,
    sqrt,
    square,
    tanh,
)

__all__ = [
    "abs",
    "exp",
    "log",
    "reciprocal",
    "relu",
    "sigmoid",
    "softmax",
    "sqrt",
    "square",
    "tanh",
]
