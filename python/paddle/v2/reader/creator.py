"""Readers of arrays and files."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from .decorator import Reader

__all__ = ["np_array", "text_file"]


def np_array(x: Any) -> Reader:
    """Its rows, or itself if it is one number."""
    return lambda: iter(x if x.ndim else [x])


def text_file(path: str | os.PathLike[str]) -> Reader:
    """The lines of a UTF-8 file, without their ends."""

    def read() -> Iterator[str]:
        with open(path, encoding="utf-8-sig") as file:
            for line in file:
                yield line.removesuffix("\n")

    return read
