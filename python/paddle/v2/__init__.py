"""Training that a script drives: `import paddle.v2 as paddle`. See docs/python-api.md."""

from paddle import utils

from . import (
    activation,
    attr,
    data_type,
    dataset,
    evaluator,
    event,
    inference,
    layer,
    networks,
    op,
    optimizer,
    parameters,
    plot,
    pooling,
    reader,
    topology,
    trainer,
)
from .inference import infer
from .reader import batch
from .runtime import init

__all__ = [
    "activation", "attr", "batch", "data_type", "dataset", "evaluator", "event", "infer",
    "inference", "init", "layer", "networks", "op", "optimizer", "parameters", "plot", "pooling",
    "reader", "topology", "trainer", "utils",
]  # fmt: skip
