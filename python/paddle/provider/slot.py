"""Turns one slot's value, in any accepted form, into 32-bit words, or says what is wrong with it.

gserver/data/sample_layout.h describes the words. Ranges and finiteness are checked there, in bulk.
"""

from __future__ import annotations

import operator
import struct
from collections.abc import Callable, Sequence
from itertools import starmap
from typing import Any

from paddle.provider.errors import BadSample, HugeId, SampleFailure, explain, show
from paddle.provider.input_types import DataType, InputType, SequenceType

_MOST_PACKERS = 4096


class _Packers(dict[int, Callable[..., bytes]]):
    """`packers[n](*values)` packs n values: the quickest conversion in the standard library."""

    def __init__(self, code: str) -> None:
        self._code = code

    def __missing__(self, count: int) -> Callable[..., bytes]:
        if len(self) >= _MOST_PACKERS:
            self.clear()
        pack = self[count] = struct.Struct(f"{count}{self._code}").pack
        return pack


pack_ints = _Packers("i")
pack_floats = _Packers("f")
_pack_int = pack_ints[1]
_pack_pair = struct.Struct("if").pack


def has_masked(value: Any) -> bool:
    """As a plain array, a NumPy masked array would show what it hides."""
    return hasattr(value, "filled") and bool(value.mask.any())


class Slot:
    def __init__(self, number: int, input_type: InputType) -> None:
        self.number = number
        self.dim = input_type.dim
        self.kind = input_type.type
        self.level = input_type.seq_type
        self._is_sparse = self.kind in (DataType.SparseNonValue, DataType.SparseValue)
        self._step = (self._dense, self._indices, self._pairs, self._id)[self.kind]
        self.encode: Callable[[Any], bytes] = (self._step, self._sequence, self._nested)[self.level]

    @property
    def width(self) -> int | None:
        """The number of words, if it is the same for every sample."""
        if self.level != SequenceType.NO_SEQUENCE or self._is_sparse:
            return None
        return self.dim if self.kind == DataType.Dense else 1

    @property
    def is_list_of_ids(self) -> bool:
        return (self.kind, self.level) in (
            (DataType.SparseNonValue, SequenceType.NO_SEQUENCE),
            (DataType.Index, SequenceType.SEQUENCE),
        )

    def numbers(self, value: Any) -> Sequence[Any]:
        """A dense step as `dim` items."""
        if hasattr(value, "toarray"):
            value = value.toarray()
        if not hasattr(value, "__array__"):
            items = self._items(value, f"a list of {self.dim} numbers")
            self._check_width(len(items))
            return items
        return list(self._array(value).ravel().tolist())

    def _nested(self, value: Any) -> bytes:
        parts = [
            self._items(part, "a list of steps") for part in self._items(value, "a list of lists")
        ]
        return b"".join([_pack_int(len(part)) + self._sequence(part) for part in parts])

    def _sequence(self, value: Any) -> bytes:
        if self.kind == DataType.Index:
            return self._ids(value, "a list of ids")
        steps = map(self._step, self._items(value, "a list of steps"))
        if not self._is_sparse:
            return b"".join(steps)
        entry_bytes = 8 if self.kind == DataType.SparseValue else 4
        return b"".join([_pack_int(len(step) // entry_bytes) + step for step in steps])

    def _dense(self, value: Any) -> bytes:
        if hasattr(value, "toarray"):
            value = value.toarray()
        if hasattr(value, "__array__"):
            return bytes(self._array(value).astype("=f4", copy=False).tobytes())
        numbers = self.numbers(value)
        try:
            return pack_floats[self.dim](*numbers)
        except Exception:
            return b"".join(map(self._number, numbers))

    def _indices(self, value: Any) -> bytes:
        if hasattr(value, "tocsr"):
            row = self._sparse_row(value)
            if not (row.data == 1).all():
                raise BadSample("is binary, unlike its matrix", self.number)
            value = row.indices
        return self._ids(list(value) if isinstance(value, set) else value, "a list of indices")

    def _pairs(self, value: Any) -> bytes:
        if hasattr(value, "tocsr"):
            row = self._sparse_row(value)
            value = list(zip(row.indices.tolist(), row.data.tolist()))
        pairs = self._items(value, "a list of (index, value) pairs")
        try:
            return b"".join(starmap(_pack_pair, pairs))
        except Exception:
            return b"".join(map(self._pair, pairs))

    def _pair(self, value: Any) -> bytes:
        pair = self._items(value, "an (index, value) pair")
        if len(pair) != 2:
            raise self._wrong(value, "an (index, value) pair")
        return self._id(pair[0]) + self._number(pair[1])

    def _ids(self, value: Any, wanted: str) -> bytes:
        ids = self._items(value.tolist() if hasattr(value, "tolist") else value, wanted)
        try:
            return pack_ints[len(ids)](*ids)
        except Exception:
            return b"".join(map(self._id, ids))

    def _id(self, value: Any) -> bytes:
        try:
            number = operator.index(value.tolist() if hasattr(value, "tolist") else value)
        except TypeError:
            raise self._wrong(value, "an integer") from None
        if not -(2**31) <= number < 2**31:
            raise HugeId(str(number) if abs(number) < 10**40 else "of over 40 digits", self.number)
        return _pack_int(number)

    def _number(self, value: Any) -> bytes:
        try:
            return pack_floats[1](value)
        except Exception:
            raise self._wrong(value, "a number that fits float32") from None

    def _sparse_row(self, value: Any) -> Any:
        if value.shape[:-1] not in ((), (1,)):
            raise BadSample(f"has a matrix of {value.shape[0]} rows where one belongs", self.number)
        self._check_width(value.shape[-1])
        return value.tocsr()

    def _array(self, value: Any) -> Any:
        if has_masked(value):
            raise BadSample("has masked values; fill them in", self.number)
        array = value.__array__()
        self._check_width(array.size)
        if array.dtype.kind not in "biuf":
            raise BadSample(f"has an array of {array.dtype} where numbers belong", self.number)
        return array

    def _items(self, value: Any, wanted: str) -> Sequence[Any]:
        if isinstance(value, (list, tuple)):
            return value
        # These can be iterated, but not to what their author means.
        if isinstance(value, (str, bytes, dict, set, frozenset)):
            raise self._wrong(value, wanted)
        try:
            items = iter(value)
        except TypeError:
            raise self._wrong(value, wanted) from None
        try:
            return list(items)
        except Exception as error:
            raise SampleFailure(explain(error)) from None

    def _check_width(self, width: int) -> None:
        if width != self.dim:
            raise BadSample(f"has {width} numbers, but its width is {self.dim}", self.number)

    def _wrong(self, value: object, wanted: str) -> BadSample:
        return BadSample(f"has {show(value)} where {wanted} belongs", self.number)
