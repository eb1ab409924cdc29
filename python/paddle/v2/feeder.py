"""Turns a script's batches into columns for the engine."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any, Optional, Union

from paddle.provider.batches import BatchEncoder
from paddle.provider.encoder import Encoder
from paddle.provider.errors import ProviderError, show
from paddle.provider.input_types import DataType, SequenceType

from .topology import Inputs

Feeding = Optional[Union[Mapping[str, int], Sequence[str]]]
ImageShapes = dict[str, tuple[int, ...]]


def is_columns(batch: Any) -> bool:
    """Whether it is a dict or a data frame, and not a list of samples."""
    return hasattr(batch, "keys")


class Feeder:
    def __init__(self, inputs: Inputs, feeding: Feeding) -> None:
        self.names = [name for name, _ in inputs]
        self._types = [type for _, type in inputs]
        self._positions = _positions(self.names, feeding)
        self._of_samples = Encoder(self.names, self._types, True, False, None, self._positions)
        self._of_columns: BatchEncoder | None = None
        self._place = memoryview(bytearray(16)).cast("q")

    def layout(self) -> str:
        return json.dumps(self._of_samples.layout())

    @property
    def latest_sample(self) -> int:
        """After a BadSample, its place in the batch."""
        return int(self._place[1]) - 1

    def encode(self, batch: Any) -> tuple[list[bytes], int]:
        """Its columns, and how many samples it has."""
        encoder = self._of_samples
        try:
            if is_columns(batch):
                if self._of_columns is None:
                    self._of_columns = BatchEncoder(self.names, self._types, True, False, None)
                encoder = self._of_columns
                columns = {name: _plain(batch[name]) for name in self.names if name in batch}
                encoder.fill(encoder.number([columns]), 2**62, self._place)
            else:
                encoder.add(enumerate(batch, 1), self._place)
        finally:
            count, parts = len(encoder), encoder.take()
        return parts, count

    def image_shapes(self, batch: Any) -> ImageShapes:
        """Of the dense inputs whose values have two or three axes."""
        shapes = {}
        for name, type, position in zip(self.names, self._types, self._positions):
            if (type.type, type.seq_type) != (DataType.Dense, SequenceType.NO_SEQUENCE):
                continue
            try:
                if is_columns(batch):
                    values = batch[name]
                else:
                    values = [s[name if isinstance(s, Mapping) else position] for s in batch]
                found = {getattr(value, "shape", ()) for value in values}
            except (LookupError, TypeError):
                continue  # `encode` says what is wrong
            images = sorted(shape for shape in found if len(shape) in (2, 3))
            if len({shape[-2:] for shape in images}) > 1:
                raise ProviderError(
                    f'the images of "{name}" must have one height and width within a batch, but '
                    f"their shapes include {images[0]} and {images[-1]}"
                )
            if images:
                shapes[name] = images[0]
        return shapes


def _plain(column: Any) -> Any:
    """A pandas column is indexed by its labels."""
    return column.to_numpy() if hasattr(column, "to_numpy") else column


def _positions(names: list[str], feeding: Feeding) -> list[int]:
    if feeding is None:
        return list(range(len(names)))
    if not isinstance(feeding, Mapping):
        if not isinstance(feeding, (list, tuple)):
            raise TypeError(f"feeding must be a dict or a list of names, not {show(feeding)}")
        feeding = {name: position for position, name in enumerate(feeding)}
    for name in names:
        if name not in feeding:
            known = ", ".join(map(str, feeding))
            raise KeyError(f'feeding lacks the input "{name}"; it has {known}')
        if not hasattr(feeding[name], "__index__") or feeding[name] < 0:
            raise ValueError(f'feeding gives "{name}" the column {show(feeding[name])}')
    return [int(feeding[name]) for name in names]
