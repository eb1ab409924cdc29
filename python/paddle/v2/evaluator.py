"""The evaluators: `classification_error`, `auc`, `chunk`..."""

from paddle.trainer_config_helpers import evaluators

from .renaming import adopt

__getattr__ = adopt(globals(), evaluators, lambda name: name.removesuffix("_evaluator"))
