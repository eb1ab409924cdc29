"""Whole batches of NumPy arrays, which become columns with no loop over their samples.

A batch that has other values, or any that are amiss, is taken apart into ordinary samples, so that
it gets the same results and the same messages.
"""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from paddle.provider.encoder import Encoder
from paddle.provider.errors import BadSample, ProviderError, show
from paddle.provider.input_types import DataType, SequenceType
from paddle.provider.slot import Slot, has_masked


class _Packed(NamedTuple):
    last: int  # the number of its last sample
    samples: int
    parts: list[bytes]  # as `Encoder.take` returns them


class BatchEncoder(Encoder):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._numpy = importlib.import_module("numpy")
        self._packed: list[list[bytes]] = []
        self._packed_samples = 0

    def __len__(self) -> int:
        return self._packed_samples + super().__len__()

    def number(self, items: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        """A packed batch has the number of its last sample."""
        latest = 0
        for batch in items:
            values = self._values_of(batch)
            count = _length(values[0])
            packed = self._pack(values, count) if count else None
            if packed:
                yield latest + count, _Packed(latest + count, count, packed)
            elif count:
                samples = zip(*map(_samples_of, self._slots, values))
                if len(values) == 1:
                    samples = (sample[0] for sample in samples)  # type: ignore[assignment]
                yield from enumerate(samples, latest + 1)
            latest += count

    def fill(self, samples: Iterator[tuple[int, Any]], count: int, place: memoryview) -> None:
        while len(self) < count:
            ends: list[_Packed] = []
            self.add(islice(_until_packed(samples, ends), count - len(self)), place)
            if not ends:
                return
            place[1], samples_in_it, parts = ends[0]
            self._packed_samples += super().__len__() + samples_in_it
            self._packed += [super().take(), parts]

    def take(self) -> list[bytes]:
        parts = [part for same in zip(*self._packed, super().take()) for part in same]
        self._packed.clear()
        self._packed_samples = 0
        return parts

    def _values_of(self, batch: Any) -> list[Any]:
        try:
            values = self._split(batch)
        except BadSample as error:
            slot = f'slot "{self._names[error.slot]}" ' if error.slot >= 0 else ""
            raise ProviderError(slot + str(error).replace("the sample", "the batch")) from None
        for name, value in zip(self._names, values):
            if _length(value) < 0:
                raise ProviderError(f'slot "{name}" of a batch is {show(value)}, not an array')
            if _length(value) != _length(values[0]):
                raise ProviderError(
                    f'a batch has {_length(values[0])} samples of "{self._names[0]}", but '
                    f'{_length(value)} of "{name}"'
                )
        return [
            value.toarray() if slot.width == slot.dim and hasattr(value, "toarray") else value
            for slot, value in zip(self._slots, values)
        ]

    def _pack(self, values: list[Any], count: int) -> list[bytes] | None:
        runs = [self._runs(slot, value, count) for slot, value in zip(self._slots, values)]
        if self._calc_batch_size or any(run is None for run in runs):
            return None
        shared = [runs[slot.number][0].reshape(count, -1) for slot in self._shared]
        parts = [self._numpy.concatenate(shared, axis=1).tobytes() if shared else b""]
        for slot in self._alone:
            words, lengths = runs[slot.number]
            if slot.width is None:
                parts.append((4 * lengths).astype("=i4").tobytes())
            parts.append(words.tobytes())
        return parts

    def _runs(self, slot: Slot, value: Any, count: int) -> Any:
        """The words of all samples and how many each has, or None."""
        numpy = self._numpy
        if hasattr(value, "tocsr"):
            return self._sparse_runs(slot, value.tocsr())
        if not hasattr(value, "__array__") or has_masked(value):
            return None
        array = numpy.asarray(value)
        if slot.kind == DataType.Dense:
            fits = array.size == count * slot.dim and slot.level == SequenceType.NO_SEQUENCE
            fits |= array.shape[2:] == (slot.dim,) and slot.level == SequenceType.SEQUENCE
            words = self._floats(array) if fits else None
        else:
            fits = array.ndim == 2 if slot.is_list_of_ids else (array.ndim, slot.width) == (1, 1)
            words = self._ids(array) if fits else None
        return None if words is None else (words, numpy.full(count, array.size // count))

    def _sparse_runs(self, slot: Slot, matrix: Any) -> Any:
        numpy = self._numpy
        is_sparse = slot.kind in (DataType.SparseNonValue, DataType.SparseValue)
        if not is_sparse or slot.level != SequenceType.NO_SEQUENCE:
            raise ProviderError(f'slot "{self._names[slot.number]}" cannot take a sparse matrix')
        if slot.kind == DataType.SparseNonValue and not (matrix.data == 1).all():
            raise ProviderError(f'slot "{self._names[slot.number]}" is binary, unlike its matrix')
        ids, values = self._ids(matrix.indices), self._floats(matrix.data)
        if ids is None or values is None:
            return None
        if slot.kind == DataType.SparseNonValue:
            return ids, numpy.diff(matrix.indptr)
        return numpy.stack([ids, values], axis=1), 2 * numpy.diff(matrix.indptr)

    def _floats(self, array: Any) -> Any:
        if array.dtype.kind not in "biuf":
            return None
        with self._numpy.errstate(over="ignore"):  # the trainer reports the infinity
            return self._numpy.ascontiguousarray(array, "=f4").view("=i4")

    def _ids(self, array: Any) -> Any:
        if array.dtype.kind not in "biu":
            return None
        ids = array.astype("=i4", copy=False)
        return ids if ids is array or (ids == array).all() else None


def _until_packed(
    samples: Iterator[tuple[int, Any]], ends: list[_Packed]
) -> Iterator[tuple[int, Any]]:
    """The samples before the next packed batch, which goes to `ends`."""
    for numbered in samples:
        if type(numbered[1]) is _Packed:
            ends.append(numbered[1])
            return
        yield numbered


def _length(value: Any) -> int:
    shape = getattr(value, "shape", None)
    if shape:
        return int(shape[0])
    return len(value) if isinstance(value, (list, tuple)) else -1


def _samples_of(slot: Slot, value: Any) -> Any:
    if not hasattr(value, "tocsr"):
        return value.__array__() if hasattr(value, "__array__") and not has_masked(value) else value
    rows = value.tolil()
    return rows.rows if slot.is_list_of_ids else map(list, map(zip, rows.rows, rows.data))
