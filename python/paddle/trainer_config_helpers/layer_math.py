"""Element-wise functions of layers, and what `+`, `-` and `*` on layers stand for."""

from __future__ import annotations

from collections.abc import Callable

from paddle.config import builder, checks
from paddle.config.errors import ConfigError

from . import activations
from .layer_output import LayerOutput, common_size
from .layers.mixed import mixed_layer
from .layers.parameterless import scaling_layer, slope_intercept_layer
from .layers.projections import identity_projection
from .layers.rearranging import repeat_layer

__all__: list[str] = []  # a star import would hide the built-in `abs`


def add(a: LayerOutput, b: LayerOutput | float) -> LayerOutput:
    if not isinstance(b, LayerOutput):
        return slope_intercept_layer(a, intercept=b)
    if (a.size == 1) != (b.size == 1):
        a, narrow = (b, a) if a.size == 1 else (a, b)
        b = repeat_layer(narrow, a.size)
    return mixed_layer(common_size([a, b]), [identity_projection(a), identity_projection(b)])


def subtract(a: LayerOutput, b: LayerOutput | float) -> LayerOutput:
    return add(a, b * -1.0)


def multiply(a: LayerOutput, b: LayerOutput | float) -> LayerOutput:
    if not isinstance(b, LayerOutput):
        return slope_intercept_layer(a, slope=b)
    if 1 not in (a.size, b.size):
        raise ConfigError(f"* needs a layer of size 1, but the sizes are {a.size} and {b.size}")
    return scaling_layer(b, weight=a) if a.size == 1 else scaling_layer(a, weight=b)


def _function(prefix: str, act: activations.BaseActivation) -> Callable[..., LayerOutput]:
    def apply(input: LayerOutput, name: str | None = None) -> LayerOutput:
        name = builder.current().name(name, prefix)
        return mixed_layer(input=identity_projection(input), name=name, act=act)

    apply.__name__ = apply.__qualname__ = prefix
    return checks.helper(apply)


abs = _function("abs", activations.AbsActivation())
exp = _function("exp", activations.ExpActivation())
log = _function("log", activations.LogActivation())
reciprocal = _function("reciprocal", activations.ReciprocalActivation())
relu = _function("relu", activations.ReluActivation())
sigmoid = _function("sigmoid", activations.SigmoidActivation())
softmax = _function("softmax", activations.SoftmaxActivation())
sqrt = _function("sqrt", activations.SqrtActivation())
square = _function("square", activations.SquareActivation())
tanh = _function("tanh", activations.TanhActivation())
