"""MNIST (LeCun, Cortes and Burges): 784 pixels from -1 to 1, and the digit."""

from __future__ import annotations

import gzip
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..reader.decorator import Reader
from . import common

URL_PREFIX = "https://dataset.bj.bcebos.com/mnist/"
MD5 = {
    "train-images-idx3-ubyte.gz": "f68b3c2dcbeaaa9fbdd348bbdeb94873",
    "train-labels-idx1-ubyte.gz": "d53e105ee54ea40749a09fcbcd1e9432",
    "t10k-images-idx3-ubyte.gz": "9fb629c4189551a2d022fa330f9573f3",
    "t10k-labels-idx1-ubyte.gz": "ec29112dd5afa0611ce80d1b7f02629c",
}


def _bytes_of(name: str, header: int) -> Any:
    with gzip.open(common.cached(URL_PREFIX + name, "mnist", MD5[name])) as file:
        return np.frombuffer(file.read(), np.uint8, offset=header)


def _reader(part: str) -> Reader:
    def read() -> Iterator[tuple[Any, int]]:
        labels = _bytes_of(f"{part}-labels-idx1-ubyte.gz", 8)
        pixels = _bytes_of(f"{part}-images-idx3-ubyte.gz", 16).reshape(len(labels), 784)
        return zip(pixels.astype(np.float32) / 255 * 2 - 1, labels.tolist())

    return read


def train() -> Reader:
    return _reader("train")


def test() -> Reader:
    return _reader("t10k")
