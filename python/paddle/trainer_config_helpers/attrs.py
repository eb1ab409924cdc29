"""Options for a layer's parameters, and for the layer as a whole."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from paddle.config import checks
from paddle.config.errors import ConfigError
from paddle.config.exports import export
from paddle.config.message import Message


def _not_negative(value: float | None, name: str, most: float = math.inf) -> float | None:
    return None if value is None else checks.real(value, name, 0, most)


class HookAttr(Message):
    """`HookAttr("pruning", r)` holds the smallest share r of a weight's values at zero."""

    @checks.helper
    def __init__(self, type: str, sparsity_ratio: float | None = None) -> None:
        super().__init__(
            "ParameterUpdaterHookConfig",
            type=checks.choice(type, "type", ["pruning"]),
            sparsity_ratio=_not_negative(sparsity_ratio, "sparsity_ratio", most=1),
        )


class ParameterAttribute:
    """How a parameter starts and is updated. Layers that give one `name` share the parameter.

    Without initial values it is normal, with deviation 1 / sqrt(rows).
    """

    @checks.helper
    def __init__(
        self,
        name: str | None = None,
        is_static: bool = False,
        initial_std: float | None = None,
        initial_mean: float | None = None,
        initial_max: float | None = None,
        initial_min: float | None = None,
        l1_rate: float | None = None,
        l2_rate: float | None = None,
        learning_rate: float | None = None,
        momentum: float | None = None,
        gradient_clipping_threshold: float | None = None,
        sparse_update: bool = False,
        update_hooks: HookAttr | Sequence[HookAttr] | None = None,
        initializer: Callable[[str], object] | None = None,
        learning_method: str | None = None,
    ) -> None:
        if is_static and sparse_update:
            raise ConfigError("a parameter cannot have both is_static and sparse_update")
        if initializer is not None and not callable(initializer):
            raise ConfigError("initializer must be a function")
        self.name = name
        # ParameterConfig fields; `None` leaves one to the default_* functions.
        self.fields: dict[str, Any] = {
            **_initial_values(initial_mean, initial_std, initial_min, initial_max),
            "is_static": is_static or None,
            "sparse_update": sparse_update or None,
            "gradient_clipping_threshold": _not_negative(
                gradient_clipping_threshold, "gradient_clipping_threshold"
            ),
            "update_hooks": None if update_hooks is None else checks.listed(update_hooks),
        }
        if not is_static:
            self.fields.update(
                decay_rate_l1=_not_negative(l1_rate, "l1_rate"),
                decay_rate=_not_negative(l2_rate, "l2_rate"),
                learning_rate=_not_negative(learning_rate, "learning_rate"),
                momentum=_not_negative(momentum, "momentum"),
                learning_method=learning_method,
            )
        Message("ParameterConfig", name=name, **self.fields)  # refuses a bad value on this line
        self.fields["initializer"] = initializer


def _initial_values(
    mean: float | None, std: float | None, low: float | None, high: float | None
) -> dict[str, object]:
    if mean is not None or std is not None:
        std = _not_negative(std, "initial_std")
        return {"initial_mean": mean, "initial_std": std, "initial_strategy": 0}
    if low is None and high is None:
        return {"initial_smart": True}
    if low is None or high is None:
        raise ConfigError("initial_min and initial_max must be given together")
    if checks.real(low, "initial_min") >= checks.real(high, "initial_max"):
        raise ConfigError(f"initial_min ({low}) must be less than initial_max ({high})")
    middle = (low + high) / 2
    return {"initial_mean": middle, "initial_std": middle - low, "initial_strategy": 1}


class ExtraLayerAttribute:
    """Dropout on a layer's output, and a bound on each element of the gradient that reaches it."""

    @checks.helper
    def __init__(
        self,
        error_clipping_threshold: float | None = None,
        drop_rate: float | None = None,
        device: int | None = None,
    ) -> None:
        self.error_clipping_threshold = _not_negative(
            error_clipping_threshold, "error_clipping_threshold"
        )
        self.drop_rate = _not_negative(drop_rate, "drop_rate", most=1) or None
        self.device = device


ParamAttr = ParameterAttribute
ExtraAttr = ExtraLayerAttribute

export(globals())
