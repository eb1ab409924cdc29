"""CIFAR-10 and CIFAR-100 (Krizhevsky, 2009): 3072 values from 0 to 1 by channel, and the label."""

from __future__ import annotations

import io
import pickle
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..reader.decorator import Reader
from . import common

URL_PREFIX = "https://dataset.bj.bcebos.com/cifar/"
MD5 = {10: "c58f30108f718f92721af3b95e74349a", 100: "eb9058c3a382ffc7106e4002c42a8d85"}


class _StoredArray:
    """Stands for NumPy's classes, so that reading a pickle runs none of their code."""

    def __init__(self, *_: object) -> None: ...

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.data = state[-1]


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] != "numpy":
            raise pickle.UnpicklingError(f"a batch of images refers to {module}.{name}")
        return _StoredArray


def _reader(classes: int, members: str) -> Reader:
    def read() -> Iterator[tuple[Any, int]]:
        path = common.cached(f"{URL_PREFIX}cifar-{classes}-python.tar.gz", "cifar", MD5[classes])
        for _, contents in common.members(path, members):
            batch = _Unpickler(io.BytesIO(contents), encoding="bytes").load()
            labels = batch[b"labels" if classes == 10 else b"fine_labels"]
            pixels = np.frombuffer(batch[b"data"].data, np.uint8).reshape(len(labels), 3072)
            yield from ((image / np.float32(255), label) for image, label in zip(pixels, labels))

    return read


def train10() -> Reader:
    return _reader(10, r"/data_batch_\d")


def test10() -> Reader:
    return _reader(10, "/test_batch")


def train100() -> Reader:
    return _reader(100, "/train")


def test100() -> Reader:
    return _reader(100, "/test")
