"""Predicting a yes or no from all other columns."""

from __future__ import annotations

import math

from paddle.trainer_config_helpers.activations import LinearActivation, SigmoidActivation
from paddle.trainer_config_helpers.attrs import ParamAttr
from paddle.trainer_config_helpers.evaluators import (
    calibration_evaluator,
    exact_auc_evaluator,
    log_loss_evaluator,
)
from paddle.trainer_config_helpers.layer_output import LayerOutput
from paddle.trainer_config_helpers.layers import addto_layer, fc_layer
from paddle.trainer_config_helpers.recommender import logistic_cost
from paddle.trainer_config_helpers.tables import Feature, fields_feature, label_feature
from paddle.trainer_config_helpers.use import serve

from . import arguments
from .job import Job


class ClickJob(Job):
    def __init__(self) -> None:
        super().__init__(numeric=arguments.names("numeric"))
        self.label = label_feature(arguments.text("label") or "label", dense=True)

    @property
    def step_factor(self) -> float:
        """For the learning rate. With averaging a short run gains by long steps, a long one not."""
        return min(1.0, max(0.25, math.sqrt(100_000 / self.rows)))

    def fields(self, by_field: bool = False) -> Feature:
        """An id for each column. A value that occurs only once counts as unknown."""
        return fields_feature(by_field=by_field, min_count=2)

    def wide(self, fields: Feature, rate: float = 0.2) -> LayerOutput:
        """The sum of a weight for each id: logistic regression's term."""
        weights = self.table(std=0.0, rate=rate, l2=2.5)
        return fc_layer(fields, 1, LinearActivation(), param_attr=weights, bias_attr=False)

    def pair_weight(self, fields: Feature) -> float:
        """A factor for a sum over all pairs of fields, which otherwise drowns the other terms.

        It is 1 for few fields with many rows, and follows the rows that each pair can count on.
        """
        pairs = max(1, math.comb(max(fields.field_count, round(fields.mean)), 2))
        return min(1.0, min(self.rows, 50_000) / (1000 * pairs))

    def finish(self, *terms: LayerOutput) -> None:
        """Trains, judges and serves sigmoid(the sum of the terms + a bias)."""
        rate = min(max(self.label.mean, 1e-6), 1 - 1e-6)
        odds = ParamAttr(
            initial_mean=math.log(rate / (1 - rate)), initial_std=0.0, learning_rate=0.2
        )
        logit = addto_layer(list(terms), name="logit", bias_attr=odds)
        probability = addto_layer(logit, SigmoidActivation(), name="probability")
        for evaluator in (exact_auc_evaluator, log_loss_evaluator, calibration_evaluator):
            evaluator(probability, self.label, weight=self.weight)
        serve(probability)
        self._finish(logistic_cost(logit, self.label, self.weight), "logloss")
