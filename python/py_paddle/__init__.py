"""The part of the original's low-level binding that prediction scripts use."""

from . import swig_paddle
from .dataprovider_converter import DataProviderConverter

__all__ = ["DataProviderConverter", "swig_paddle"]
