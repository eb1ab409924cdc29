"""The types of data layers."""

from paddle.provider import input_types

from .renaming import adopt

_LEFT_OUT = ("dense_slot", "index_slot", "integer_sequence")
__getattr__ = adopt(globals(), input_types, lambda name: None if name in _LEFT_OUT else name)
