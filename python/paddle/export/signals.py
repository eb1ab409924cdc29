"""What a layer gives, as values of the graph. Lists of unequal length are padded."""

from __future__ import annotations

from typing import NamedTuple, Union


class Values(NamedTuple):
    values: str  # [rows, width]; of sequences, [rows, steps, width]
    steps: str | None = None  # of sequences: 1 for a step, 0 for padding; [rows or 1, steps]


class Ids(NamedTuple):
    ids: str  # [rows]; of sequences, [rows, steps]
    steps: str | None = None


class Entries(NamedTuple):
    """Sparse rows."""

    ids: str  # [rows, entries]
    weights: str | None = None  # likewise, and 0 for padding; all 1 if absent
    fields: str | None = None  # each entry's, if each field has a row; [rows or 1, entries]


Signal = Union[Values, Ids, Entries]
