"""`paddle.utils.run_check()`."""

from __future__ import annotations

import numpy as np

from paddle.config import builder

from . import activation, data_type, layer, optimizer, parameters, runtime, trainer

_RATE, _STEPS = 0.01, 3


def run() -> None:
    random = np.random.default_rng(0)
    inputs = [random.normal(size=(16, 5)), random.integers(2, size=(16, 7))]
    targets = random.normal(size=(16, 3))
    batch = [(x, np.flatnonzero(tags), y) for x, tags, y in zip(*inputs, targets)]
    with builder.aside():
        dense = layer.data("dense", data_type.dense_vector(5))
        sparse = layer.data("sparse", data_type.sparse_binary_vector(7))
        guess = layer.fc([dense, sparse], 3, act=activation.Linear(), bias_attr=False)
        cost = layer.square_error_cost(guess, layer.data("target", data_type.dense_vector(3)))
        values = parameters.create(cost)
        expected = np.vstack([values[name] for name in values]).astype(np.float64)
        sgd = trainer.SGD(cost, values, optimizer.Momentum(learning_rate=_RATE))
    sgd.train(lambda: [batch] * _STEPS)

    x = np.hstack(inputs)
    for _ in range(_STEPS):
        expected -= _RATE * 2 * x.T @ (x @ expected - targets)
    error = np.abs(np.vstack([values[name] for name in values]) - expected).max()
    device = runtime.current().description()
    if not error < 0.01:  # which admits tf32 and bf16
        raise RuntimeError(f"training on {device} is wrong by {error:.3g}; run `paddle check`")
    print(f"paddle works on {device}. `paddle check` tests every device and kernel.")
