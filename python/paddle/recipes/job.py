"""The part of a ready-made config that is not its network."""

from __future__ import annotations

from typing import Any

from paddle.config.builtins import get_config_arg, refuse_unread_config_args
from paddle.config.errors import ConfigError
from paddle.trainer_config_helpers.activations import LinearActivation, ReluActivation
from paddle.trainer_config_helpers.attrs import ParamAttr
from paddle.trainer_config_helpers.layer_output import LayerOutput
from paddle.trainer_config_helpers.layers import fc_layer
from paddle.trainer_config_helpers.networks import outputs
from paddle.trainer_config_helpers.optimizers import BaseSGDOptimizer, ModelAverage, settings
from paddle.trainer_config_helpers.tables import define_table_data, weight_feature
from paddle.trainer_config_helpers.use import keep_best

from . import arguments


class Job:
    """Opens the files that the arguments name. Each method's values are defaults for arguments."""

    def __init__(self, **roles: Any) -> None:
        refuse_unread_config_args()
        train, test = arguments.text("train"), arguments.text("test")
        if train is None and test is None:
            raise ConfigError("this config needs --config_args=train=FILE")
        facts = define_table_data(
            train,
            test,
            arguments.text("validation"),
            format=arguments.text("format") or "csv",
            columns=arguments.names("columns"),
            separator=arguments.mark("separator"),
            quoting=get_config_arg("quoting", bool, None),
            decimal_mark=arguments.mark("decimal_mark"),
            missing_values=arguments.names("missing_values"),
            time=arguments.text("time"),
            ignore=arguments.names("ignore"),
            **roles,
        )
        self.rows = max(1, facts.training_rows)
        weight = arguments.text("weight")
        self.weight = None if weight is None else weight_feature(weight)
        self.l2 = self._share_of_pass = 0.0

    def optimize(
        self,
        method: BaseSGDOptimizer,
        learning_rate: float,
        l2: float,
        batch_sizes: tuple[int, int] = (32, 1024),
        average: bool = True,
    ) -> None:
        """Call it before making layers. With `average`, the model is a mean over recent batches."""
        # A pass of small data still has some hundred steps.
        least, most = batch_sizes
        batch_size = arguments.size("batch_size", max(least, min(most, self.rows // 400)))
        settings(
            batch_size,
            learning_rate=arguments.amount("learning_rate", learning_rate),
            learning_method=method,
            model_average=ModelAverage(0.5) if average else None,
        )
        self.l2 = arguments.amount("l2", l2)
        self._share_of_pass = min(1.0, batch_size / self.rows)

    def width(self, default: int) -> int:
        return arguments.size("width", default)

    def table(
        self, std: float = 0.01, rate: float = 1.0, l2: float = 1.0, name: str | None = None
    ) -> ParamAttr:
        """For a table that is updated by rows. `rate` and `l2` multiply the job's.

        L2 is paid in every batch, so it is shared out: a pass pays it once, whatever its length.
        """
        return ParamAttr(
            name,
            initial_std=std,
            learning_rate=rate,
            l2_rate=l2 * self.l2 * self._share_of_pass,
            sparse_update=True,
        )

    def dense(self) -> ParamAttr:
        """For any other weight, which every row of the data moves, and so needs smaller steps."""
        return ParamAttr(learning_rate=0.2)

    def linear(self, input: LayerOutput, size: int = 1) -> LayerOutput:
        return fc_layer(input, size, LinearActivation(), param_attr=self.dense(), bias_attr=False)

    def hidden_layers(self, input: LayerOutput, default: list[int]) -> LayerOutput:
        for size in arguments.sizes("hidden", default):
            input = fc_layer(input, size, ReluActivation(), param_attr=self.dense())
        return input

    def _finish(self, cost: LayerOutput, metric: str, **selection: Any) -> None:
        outputs(cost)
        keep_best(metric, **selection)
