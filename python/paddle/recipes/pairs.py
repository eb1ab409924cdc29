"""Scoring a user and an item by the dot product of their vectors."""

from __future__ import annotations

from paddle.trainer_config_helpers.attrs import ParamAttr
from paddle.trainer_config_helpers.evaluators import mae_evaluator, rmse_evaluator
from paddle.trainer_config_helpers.layer_output import LayerOutput
from paddle.trainer_config_helpers.layers import (
    addto_layer,
    concat_layer,
    dot_prod_layer,
    embedding_layer,
    slope_intercept_layer,
    square_error_cost,
)
from paddle.trainer_config_helpers.recommender import in_batch_softmax_cost
from paddle.trainer_config_helpers.tables import (
    category_feature,
    item_log_share_feature,
    label_feature,
)
from paddle.trainer_config_helpers.use import serve

from . import arguments
from .job import Job

_DEPTH = 20
# Every row is precious to a user who has few. Patience makes up for the noisier figures.
_SELECTION = {"validation_fraction": 0.025, "patience": 5}


class PairJob(Job):
    """With a label it predicts ratings, and with none it ranks from the pairs alone."""

    def __init__(self) -> None:
        user, item = arguments.required("user", "COLUMN"), arguments.required("item", "COLUMN")
        super().__init__(user=user, item=item)
        label = arguments.text("label")
        self.label = None if label is None else label_feature(label, "real")
        self.has_ratings = self.label is not None
        self.user = category_feature(user)
        # Hiding an item from the softmax spoils a whole batch's scores of it, so do it seldom.
        self.item = category_feature(item, unknown_rate=None if self.has_ratings else 0.001)
        self._item_column = item

    def finish(self, user_vector: LayerOutput, item_vector: LayerOutput) -> None:
        """Trains, judges and serves the dot product. A rating also gets a bias from each side."""
        if self.label is None:
            score = dot_prod_layer(user_vector, item_vector, name="score")
            serve(score, user_vector, item_vector, _DEPTH)
            ids = category_feature(self._item_column, vocabulary=self.item, unknown_rate=0.0)
            share = item_log_share_feature()
            cost = in_batch_softmax_cost(user_vector, item_vector, ids, share, self.weight)
            return self._finish(cost, f"ndcg@{_DEPTH}", **_SELECTION)

        bias = self.table(std=0.0, l2=0.2)
        user_bias = embedding_layer(self.user, 1, "user_bias", bias)
        item_bias = embedding_layer(self.item, 1, "item_bias", bias)
        terms = [dot_prod_layer(user_vector, item_vector), user_bias, item_bias]
        score = addto_layer(terms, bias_attr=ParamAttr(initial_std=0.0, learning_rate=0.2))
        # The network works in standard deviations, so that one setting suits any scale of ratings.
        spread = self.label.std or 1.0
        rating = slope_intercept_layer(score, "prediction", spread, self.label.mean)
        for evaluator in (rmse_evaluator, mae_evaluator):
            evaluator(rating, self.label, weight=self.weight)
        one = slope_intercept_layer(user_bias, slope=0.0, intercept=1.0)
        serve(rating, concat_layer([user_vector, one]), concat_layer([item_vector, item_bias]))
        cost = square_error_cost(rating, self.label, self.weight, coeff=spread**-2)
        self._finish(cost, "rmse", **_SELECTION)
