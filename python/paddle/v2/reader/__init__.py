"""A reader is a function without arguments that returns an iterable of samples."""

from . import creator
from .decorator import (
    ComposeNotAligned,
    batch,
    buffered,
    chain,
    compose,
    firstn,
    map_readers,
    shuffle,
    xmap_readers,
)

__all__ = [
    "ComposeNotAligned", "batch", "buffered", "chain", "compose", "creator", "firstn",
    "map_readers", "shuffle", "xmap_readers",
]  # fmt: skip
