"""`settings()` and the objects that it takes."""

from __future__ import annotations

from collections.abc import Sequence

from paddle.config import builder, checks
from paddle.config.builtins import Settings
from paddle.config.errors import ConfigError, warn
from paddle.config.exports import export


class Optimizer:
    """A part of the training set-up."""

    def settings(self) -> dict[str, object]:
        """The keys that it passes to `Settings`."""
        return {}

    def parameter_defaults(self) -> dict[str, object]:
        """The ParameterConfig fields that it gives to the parameters made after `settings()`."""
        return {}


class BaseSGDOptimizer(Optimizer):
    def __init__(self, learning_method: str = "momentum", **constants: float) -> None:
        self._settings: dict[str, object] = {"learning_method": learning_method, **constants}

    def settings(self) -> dict[str, object]:
        return self._settings


class MomentumOptimizer(BaseSGDOptimizer):
    @checks.helper
    def __init__(self, momentum: float | None = None, sparse: bool = False) -> None:
        super().__init__("sparse_momentum" if sparse else "momentum")
        self.momentum = None if momentum is None else checks.real(momentum, "momentum", least=0)

    def parameter_defaults(self) -> dict[str, object]:
        return {"momentum": self.momentum}


class AdamOptimizer(BaseSGDOptimizer):
    @checks.helper
    def __init__(self, beta1: float = 0.9, beta2: float = 0.999, epsilon: float = 1e-8) -> None:
        super().__init__("adam", adam_beta1=beta1, adam_beta2=beta2, adam_epsilon=epsilon)


class AdamaxOptimizer(BaseSGDOptimizer):
    @checks.helper
    def __init__(self, beta1: float, beta2: float) -> None:
        super().__init__("adamax", adam_beta1=beta1, adam_beta2=beta2)


class AdaGradOptimizer(BaseSGDOptimizer):
    @checks.helper
    def __init__(self) -> None:
        super().__init__("adagrad")


class _WithRunningAverage(BaseSGDOptimizer):
    _method: str

    @checks.helper
    def __init__(self, rho: float = 0.95, epsilon: float = 1e-6) -> None:
        super().__init__(self._method, ada_rou=rho, ada_epsilon=epsilon)


class DecayedAdaGradOptimizer(_WithRunningAverage):
    _method = "decayed_adagrad"


class AdaDeltaOptimizer(_WithRunningAverage):
    _method = "adadelta"


class RMSPropOptimizer(_WithRunningAverage):
    _method = "rmsprop"


class BaseRegularization(Optimizer):
    """By itself, no regularisation."""


class L2Regularization(BaseRegularization):
    @checks.helper
    def __init__(self, rate: float) -> None:
        self.rate = checks.real(rate, "rate", least=0)

    def parameter_defaults(self) -> dict[str, object]:
        return {"decay_rate": self.rate}


class ModelAverage(Optimizer):
    """Tests and saves the mean of the parameters over the last `average_window` of all batches."""

    @checks.helper
    def __init__(
        self,
        average_window: float,
        max_average_window: int | None = None,
        do_average_in_cpu: bool = False,
    ) -> None:
        self._settings: dict[str, object] = {
            "average_window": average_window,
            "max_average_window": max_average_window,
            "do_average_in_cpu": bool(do_average_in_cpu),
        }

    def settings(self) -> dict[str, object]:
        return self._settings


@checks.helper
def settings(
    batch_size: int,
    *,
    learning_rate: float = 1e-3,
    learning_rate_decay_a: float = 0.0,
    learning_rate_decay_b: float = 0.0,
    learning_rate_schedule: str = "poly",
    learning_rate_args: str = "",
    learning_method: BaseSGDOptimizer | None = None,
    regularization: BaseRegularization | Sequence[BaseRegularization] = (),
    is_async: bool = False,
    model_average: ModelAverage | None = None,
    gradient_clipping_threshold: float | None = None,
    average_window: float | None = None,
    max_average_window: int | None = None,
    do_average_in_cpu: bool = False,
) -> None:
    """How to train. Momentum and L2 reach only the layers defined after this call.

    The last three arguments are v0.9's spelling of `model_average`.
    """
    if average_window is not None or max_average_window is not None:
        if model_average is not None:
            raise ConfigError("give either model_average or average_window, not both")
        model_average = ModelAverage(average_window or 0, max_average_window, do_average_in_cpu)
    method = MomentumOptimizer() if learning_method is None else learning_method
    parts: list[Optimizer] = [
        checks.instance(method, BaseSGDOptimizer, "learning_method", "an optimiser")
    ]
    for part in checks.listed(regularization):
        parts.append(
            checks.instance(part, BaseRegularization, "regularization", "L2Regularization(rate)")
        )
    if model_average is not None:
        parts.append(
            checks.instance(model_average, ModelAverage, "model_average", "ModelAverage(window)")
        )

    Settings(
        algorithm="async_sgd" if is_async else "sgd",
        batch_size=batch_size,
        learning_rate=learning_rate,
        learning_rate_decay_a=learning_rate_decay_a,
        learning_rate_decay_b=learning_rate_decay_b,
        learning_rate_schedule=learning_rate_schedule,
        learning_rate_args=learning_rate_args,
        gradient_clipping_threshold=gradient_clipping_threshold,
    )
    job = builder.current()
    for part in parts:
        Settings(**part.settings())
        job.parameter_defaults.update(part.parameter_defaults())
    if gradient_clipping_threshold is not None:
        job.parameter_defaults["gradient_clipping_threshold"] = gradient_clipping_threshold
    if job.parameters and any(any(part.parameter_defaults().values()) for part in parts):
        warn("the layers above settings() get none of its momentum or regularization")


export(globals())
