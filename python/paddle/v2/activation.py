"""The activations: `Tanh()`, `Relu()`, `Softmax()`..."""

from paddle.trainer_config_helpers import activations

from .renaming import adopt

__getattr__ = adopt(globals(), activations, lambda name: name.removesuffix("Activation"))
