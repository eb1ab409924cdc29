"""The Penn Treebank's text, as Mikolov prepared it for language models."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..reader.decorator import Reader
from . import common

URL = "https://dataset.bj.bcebos.com/imikolov%2Fsimple-examples.tgz"
MD5 = "30177ea32e27c525793142b6bf2c8e2d"


class DataType:
    NGRAM = 1
    SEQ = 2


def _sentences(part: str) -> Iterator[list[str]]:
    lines = common.lines_of(common.cached(URL, "imikolov", MD5), rf"/data/ptb\.{part}\.txt")
    return (["<s>", *line.split(), "<e>"] for line in lines)


def build_dict(min_word_freq: int = 50) -> dict[str, int]:
    words = (word for sentence in _sentences("(train|valid)") for word in sentence)
    return common.vocabulary(words, min_word_freq)


def _reader(part: str, word_idx: dict[str, int], n: int, data_type: int) -> Reader:
    def read() -> Iterator[tuple[Any, ...]]:
        for sentence in _sentences(part):
            ids = [word_idx.get(word, word_idx["<unk>"]) for word in sentence]
            if data_type == DataType.NGRAM:
                yield from zip(*(ids[first:] for first in range(n)))
            elif not 0 < n < len(ids) - 1:
                yield ids[:-1], ids[1:]

    return read


def train(word_idx: dict[str, int], n: int, data_type: int = DataType.NGRAM) -> Reader:
    """n-grams; or with DataType.SEQ (ids, next ids), of at most n ids if n is positive."""
    return _reader("train", word_idx, n, data_type)


def test(word_idx: dict[str, int], n: int, data_type: int = DataType.NGRAM) -> Reader:
    return _reader("valid", word_idx, n, data_type)
