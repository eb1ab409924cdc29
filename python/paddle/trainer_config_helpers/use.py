"""Choosing the best model of a run, and using it."""

from __future__ import annotations

from collections.abc import Sequence

from paddle.config import builder, checks
from paddle.config.errors import ConfigError
from paddle.config.message import Message

from .layer_output import LayerOutput

__all__ = ["keep_best", "serve"]


@checks.helper
def keep_best(
    metric: str = "cost",
    patience: int = 3,
    validation_fraction: float = 0.1,
    maximize: bool | None = None,
) -> None:
    """Validates after each pass, keeps the best model as `best`, and stops when it stays the best.

    `metric` is `cost` or a figure of an evaluator. Training stops after `patience` validations
    without a better one, or never if that is 0. Unless the data source names validation data,
    `validation_fraction` of the training data is held out. `maximize` says whether more is better,
    which well-known names do not need.
    """
    builder.current().config.selection = Message(
        "SelectionConfig",
        metric=metric,
        patience=patience,
        validation_fraction=validation_fraction,
        maximize=maximize,
    )


@checks.helper
def serve(
    prediction: LayerOutput | Sequence[LayerOutput],
    user_vector: LayerOutput | None = None,
    item_vector: LayerOutput | None = None,
    ranking_depths: int | Sequence[int] = (),
) -> None:
    """Names what `paddle predict` writes and `paddle recommend` ranks by.

    If the dot product of `user_vector` and `item_vector` orders a user's items as the prediction
    does, naming them spares running the network on every pair. Tests give `recall@k` and `ndcg@k`
    over all items for each k in `ranking_depths`. Training skips the layers that only these need.
    """
    if (user_vector is None) != (item_vector is None):
        raise ConfigError("give both user_vector and item_vector, or neither")
    if user_vector is not None and item_vector is not None and user_vector.size != item_vector.size:
        raise ConfigError(
            f"user_vector has size {user_vector.size}, but item_vector has {item_vector.size}"
        )
    builder.current().config.serving = Message(
        "ServingConfig",
        prediction_layers=[_name(layer, "prediction") for layer in checks.listed(prediction)],
        user_vector=None if user_vector is None else _name(user_vector, "user_vector"),
        item_vector=None if item_vector is None else _name(item_vector, "item_vector"),
        ranking_depths=checks.listed(ranking_depths),
    )


def _name(layer: LayerOutput, argument: str) -> str:
    return checks.instance(layer, LayerOutput, argument, "a layer").full_name
