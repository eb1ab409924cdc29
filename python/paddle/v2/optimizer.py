"""The optimisers. Their other keywords are those of the config language's `settings()`."""

from __future__ import annotations

from typing import Any

from paddle.config import builder
from paddle.config.message import Message
from paddle.trainer_config_helpers import optimizers
from paddle.trainer_config_helpers.optimizers import L2Regularization, ModelAverage

__all__ = [
    "AdaDelta", "AdaGrad", "Adam", "Adamax", "DecayedAdaGrad", "L2Regularization", "ModelAverage",
    "Momentum", "Optimizer", "RMSProp",
]  # fmt: skip


class Optimizer:
    """`learning_method` is any optimiser of the config language."""

    def __init__(self, learning_method: optimizers.BaseSGDOptimizer, **settings: Any) -> None:
        settings.pop("batch_size", None)  # the reader decides
        with builder.aside() as job:
            optimizers.settings(1, learning_method=learning_method, **settings)
        self.config = job.optimization
        self._parameter_defaults = job.parameter_defaults

    def complete(self, model: Message) -> None:
        """Gives its momentum, L2 rate and clipping to the parameters that state none."""
        for parameter in model.parameters:
            for field, value in self._parameter_defaults.items():
                if not parameter.HasField(field):
                    setattr(parameter, field, value)


class Momentum(Optimizer):
    def __init__(
        self, momentum: float | None = None, sparse: bool = False, **settings: Any
    ) -> None:
        super().__init__(optimizers.MomentumOptimizer(momentum, sparse), **settings)


class Adam(Optimizer):
    def __init__(
        self, beta1: float = 0.9, beta2: float = 0.999, epsilon: float = 1e-8, **settings: Any
    ) -> None:
        super().__init__(optimizers.AdamOptimizer(beta1, beta2, epsilon), **settings)


class Adamax(Optimizer):
    def __init__(self, beta1: float = 0.9, beta2: float = 0.999, **settings: Any) -> None:
        super().__init__(optimizers.AdamaxOptimizer(beta1, beta2), **settings)


class AdaGrad(Optimizer):
    def __init__(self, **settings: Any) -> None:
        super().__init__(optimizers.AdaGradOptimizer(), **settings)


class _WithRunningAverage(Optimizer):
    _method: Any

    def __init__(self, rho: float = 0.95, epsilon: float = 1e-6, **settings: Any) -> None:
        super().__init__(self._method(rho, epsilon), **settings)


class DecayedAdaGrad(_WithRunningAverage):
    _method = optimizers.DecayedAdaGradOptimizer


class AdaDelta(_WithRunningAverage):
    _method = optimizers.AdaDeltaOptimizer


class RMSProp(_WithRunningAverage):
    _method = optimizers.RMSPropOptimizer
