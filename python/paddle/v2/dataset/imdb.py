"""IMDB's film reviews (Maas and others, 2011): word ids, and 0 for positive or 1 for negative."""

from __future__ import annotations

import itertools
import string
from collections.abc import Iterator

from ..reader.decorator import Reader
from . import common

URL = "https://dataset.bj.bcebos.com/imdb%2FaclImdb_v1.tar.gz"
MD5 = "7c2ac02c03563afcf9b574c7e56c153a"


def _reviews(part: str) -> Iterator[tuple[list[str], int]]:
    path = common.cached(URL, "imdb", MD5)
    for name, text in common.members(path, rf"aclImdb/{part}/(pos|neg)/.*\.txt"):
        words = text.translate(None, string.punctuation.encode()).lower().split()
        yield [word.decode() for word in words], int("/neg/" in name)


def word_dict() -> dict[str, int]:
    return common.vocabulary((w for words, _ in _reviews("(train|test)") for w in words), 150)


def _reader(part: str, word_idx: dict[str, int]) -> Reader:
    def read() -> Iterator[tuple[list[int], int]]:
        by_label: list[list[tuple[list[int], int]]] = [[], []]
        for words, label in _reviews(part):
            by_label[label].append(([word_idx.get(w, word_idx["<unk>"]) for w in words], label))
        return filter(None, itertools.chain.from_iterable(itertools.zip_longest(*by_label)))

    return read


def train(word_idx: dict[str, int]) -> Reader:
    """The labels alternate."""
    return _reader("train", word_idx)


def test(word_idx: dict[str, int]) -> Reader:
    return _reader("test", word_idx)
