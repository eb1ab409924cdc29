"""Reads lines of a written date, a tab and its ISO form."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from dates import END, SOURCE_SIGNS, START, TARGET_SIGNS

from paddle.trainer.PyDataProvider2 import CacheType, integer_value_sequence, provider

SOURCE = {"source": integer_value_sequence(len(SOURCE_SIGNS))}
TARGET = dict.fromkeys(("previous", "next"), integer_value_sequence(len(TARGET_SIGNS)))


def read(path: str) -> Iterator[tuple[list[int], list[int]]]:
    with open(path, encoding="utf-8") as lines:
        for line in lines:
            source, target = line.rstrip("\n").split("\t")
            yield list(map(SOURCE_SIGNS.index, source)), list(map(TARGET_SIGNS.index, target))


@provider(input_types={**SOURCE, **TARGET}, cache=CacheType.CACHE_PASS_IN_MEM)
def with_targets(settings: Any, path: str) -> Iterator[dict[str, list[int]]]:
    for source, target in read(path):
        yield {"source": source, "previous": [START, *target], "next": [*target, END]}


@provider(input_types=SOURCE, should_shuffle=False)
def sources(settings: Any, path: str) -> Iterator[dict[str, list[int]]]:
    for source, _ in read(path):
        yield {"source": source}
