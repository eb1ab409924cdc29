"""The kinds of pooling: `Max()`, `Avg()`, `Sum()`..."""

from paddle.trainer_config_helpers import poolings

from .renaming import adopt

__getattr__ = adopt(globals(), poolings, lambda name: name.removesuffix("Pooling"))
