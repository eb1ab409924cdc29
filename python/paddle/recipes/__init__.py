"""What the ready-made configs share: their arguments, data, training settings and reports."""

from .clicks import ClickJob
from .pairs import PairJob

__all__ = ["ClickJob", "PairJob"]
