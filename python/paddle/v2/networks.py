"""Ready-made groups of layers."""

from paddle.trainer_config_helpers import networks

from .renaming import adopt

_ENDS = ("inputs", "outputs")  # a Topology has its own
__getattr__ = adopt(globals(), networks, lambda name: None if name in _ENDS else name)
