"""A stored model as the engine has read it. binding/description.cpp fills these in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paddle import _engine
from paddle.config.message import Message

Array = NDArray[Any]


@dataclass
class Column:
    name: str
    part: int  # of the feature's vocabulary
    is_numeric: bool
    boundaries: Array
    own_keys: Array  # numbers that stay out of the buckets
    is_logged: bool
    mean: float
    scale: float


@dataclass
class SideRows:
    """A feature's value for each row of its side table, and then for a key that has none."""

    table: int
    join_column: str
    count: int
    ids: Array
    values: Array
    starts: Array


@dataclass
class Feature:
    declared: Message  # its FeatureConfig
    vocabulary: int
    is_hashed: bool
    is_of_entries: bool  # of LIBSVM or libffm
    max_length: int
    field_count: int
    divisors: Array
    id_of_item: Array
    columns: list[Column]
    side_rows: SideRows | None


@dataclass
class Keys:
    """Texts, with the id or number of each."""

    texts: list[bytes]
    ids: Array
    unknown: int


@dataclass
class Interactions:
    item_rows: Array
    # User u's history is items[starts[u]:starts[u + 1]], oldest first. There may be no times.
    starts: Array
    items: Array
    times: Array


_RECORDS = {kind.__name__: kind for kind in (Column, SideRows, Feature, Keys, Interactions)}


def _make(kind: str, /, **fields: Any) -> Any:
    if kind == "Array":
        return np.frombuffer(**fields)
    if kind in _RECORDS:
        return _RECORDS[kind](**fields)
    message = Message(kind)
    message.ParseFromString(**fields)
    return message


class Description:
    def __init__(self, path: str, layers: Sequence[str]) -> None:
        self.stored = _engine.ModelDescription(path, _make)
        self.names_prediction = not layers
        # Only what the outputs depend on.
        self.config: Message = self.stored.config(list(dict.fromkeys(layers)))
        self.tables: Message | None = self.stored.tables()
