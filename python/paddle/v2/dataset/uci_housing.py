"""Boston house prices (Harrison and Rubinfeld, 1978): 13 scaled features and [price]."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..reader.decorator import Reader
from . import common

URL = "http://paddlemodels.bj.bcebos.com/uci_housing/housing.data"
MD5 = "d4accdce7a25600298819f8e28e8d593"


def _reader(is_test: bool) -> Reader:
    def read() -> Iterator[tuple[Any, Any]]:
        rows = np.loadtxt(common.cached(URL, "uci_housing", MD5), encoding="utf-8-sig")
        features = (rows[:, :-1] - rows[:, :-1].mean(axis=0)) / np.ptp(rows[:, :-1], axis=0)
        cut = int(0.8 * len(rows))
        part = slice(cut, None) if is_test else slice(cut)
        return zip(features[part], rows[part, -1:])

    return read


def train() -> Reader:
    """The first 80% of the rows."""
    return _reader(is_test=False)


def test() -> Reader:
    return _reader(is_test=True)
