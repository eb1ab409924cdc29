"""A sample of WMT-14's French and English: (<s> source <e>, <s> target, target <e>)."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from ..reader.decorator import Reader
from . import common

URL = "http://paddlemodels.bj.bcebos.com/wmt/wmt14.tgz"
MD5 = "0791583d57d5beb693b9414c5b36798c"

_START, _END, _UNKNOWN = range(3)
_MOST_IDS = 80


def _lines(member: str) -> Iterator[str]:
    return common.lines_of(common.cached(URL, "wmt14", MD5), member)


def get_dict(dict_size: int, reverse: bool = True) -> tuple[dict[Any, Any], ...]:
    """The source's and the target's: from id to word, or without `reverse` from word to id."""
    lists = (itertools.islice(_lines(rf"{side}\.dict"), dict_size) for side in ("src", "trg"))
    words = [dict(enumerate(map(str.strip, lines))) for lines in lists]
    return tuple(each if reverse else {word: id for id, word in each.items()} for each in words)


def _reader(part: str, dict_size: int) -> Reader:
    def read() -> Iterator[tuple[list[int], ...]]:
        dicts = get_dict(dict_size, reverse=False)
        for sides in (line.strip().split("\t") for line in _lines(f"{part}/{part}")):
            if len(sides) == 2:
                source, target = (
                    [ids.get(word, _UNKNOWN) for word in side.split()]
                    for ids, side in zip(dicts, sides)
                )
                if max(len(source) + 2, len(target)) <= _MOST_IDS:
                    yield [_START, *source, _END], [_START, *target], [*target, _END]

    return read


def train(dict_size: int) -> Reader:
    return _reader("train", dict_size)


def test(dict_size: int) -> Reader:
    return _reader("test", dict_size)


def gen(dict_size: int) -> Reader:
    return _reader("gen", dict_size)
