"""Takes columns apart into flat arrays for binding/columns.cpp, with no Python for each cell.

pandas, pyarrow and SciPy are never imported here: their objects can exist only if they have been.
"""

from __future__ import annotations

import importlib
import sys
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

_DEEPEST_LISTS = 3


class Parts(NamedTuple):
    """The members of gserver/features/given_column.h. All offsets are int64."""

    values: Any
    text_starts: Any = None  # if set, the values are the bytes of texts
    picks: Any = None
    starts: tuple[Any, ...] = ()
    indices: Any = None
    is_repeated: bool = False


def _is(value: object, module: str, *classes: str) -> bool:
    loaded = sys.modules.get(module)
    for name in classes if loaded else ():
        if isinstance(value, getattr(loaded, name)):
            return True
    return False


class _FrameArrays:
    """A DataFrame's columns as they are stored. A Series for each would outlast a small request."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        names = np.asarray(frame.columns).tolist()
        self._positions = dict(zip(names, range(len(names))))
        # pandas has no public way to them, so the usual one remains.
        self.is_usable = len(self._positions) == len(names) and hasattr(frame, "_get_column_array")

    def __iter__(self) -> Iterator[Any]:
        return iter(self._positions)

    def __getitem__(self, name: Any) -> Any:
        return self._frame._get_column_array(self._positions[name])


def as_table(data: Any) -> Any:
    """Something that yields its columns' names, and gives a column for each."""
    if isinstance(data, Mapping):
        return data
    if _is(data, "pandas", "DataFrame"):
        arrays = _FrameArrays(data)
        return arrays if arrays.is_usable else data
    if _is(data, "pandas", "Series"):  # one row, in which a list is a cell
        return {name: [cell] for name, cell in data.items()}
    if isinstance(data, np.ndarray) and data.dtype.names:
        return {name: data[name] for name in data.dtype.names}
    if not is_table(data):
        raise TypeError(
            f"expected a dict of columns, a DataFrame or an Arrow table, not {type(data).__name__}"
        )
    table = importlib.import_module("pyarrow").table(data)
    columns = dict(zip(table.column_names, table.columns))
    if len(columns) < table.num_columns:
        raise ValueError("the table has several columns of one name")
    return columns


def is_table(data: Any) -> bool:
    is_arrow = hasattr(data, "__arrow_c_stream__") or _is(data, "pyarrow", "Table", "RecordBatch")
    is_column = _is(data, "pyarrow", "ChunkedArray") or getattr(data, "ndim", 2) == 1
    return (
        isinstance(data, Mapping)
        or _is(data, "pandas", "DataFrame")
        or (is_arrow and not is_column)
    )


def _offsets(numbers: Any) -> Any:
    """A copy, which no other thread can change once it is checked."""
    return np.array(numbers, np.int64)


def _starts(lengths: Any) -> Any:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def _with_gaps(parts: Parts, is_missing: Any) -> Parts:
    picks = np.arange(len(is_missing)) if parts.picks is None else parts.picks
    return parts._replace(picks=np.where(is_missing, -1, picks))


def _of_array(array: Any) -> Parts:
    if np.ma.isMaskedArray(array):
        return _with_gaps(_of_array(array.data), np.ma.getmaskarray(array).ravel())
    shape, flat, kind = array.shape, np.asarray(array).ravel(), array.dtype.kind
    parts = Parts(
        flat,
        starts=tuple(
            np.arange(np.prod(shape[:level]) + 1) * shape[level] for level in range(1, len(shape))
        ),
        is_repeated=not shape,
    )
    if kind == "b":
        return parts._replace(values=["false", "true"], picks=_offsets(flat))
    if kind == "M":
        return _with_gaps(parts._replace(values=np.datetime_as_string(flat)), np.isnat(flat))
    wide = {"i": "i8", "u": "u8", "f": "f4" if flat.itemsize <= 4 else "f8"}.get(kind, "O")
    return parts._replace(values=flat.astype(wide, copy=not flat.flags.aligned))


def _of_pandas(array: Any) -> Parts:
    """For a Series, an Index or an ExtensionArray."""
    dtype = array.dtype
    if isinstance(dtype, np.dtype) and dtype.kind not in "Mm":
        return _of_array(np.asarray(array))
    array = getattr(array, "array", array)
    if str(getattr(dtype, "storage", "")).startswith("pyarrow"):
        return _of_arrow(array.__arrow_array__())
    if dtype.name == "category":
        if len(dtype.categories) > len(array):
            array = array.remove_unused_categories()
        return _picked(_of_pandas(array.categories), array.codes)
    if dtype.kind in "Mm":
        texts = sys.modules["pandas"].Series(array).astype(str).to_numpy(object)
        return _with_gaps(_of_array(texts), array.isna())
    if hasattr(dtype, "numpy_dtype") and dtype.kind != "O":
        return _with_gaps(_of_array(array.to_numpy(dtype.numpy_dtype, na_value=0)), array.isna())
    return _of_array(np.asarray(array))


def _picked(dictionary: Parts, codes: Any) -> Parts:
    picks = _offsets(codes)
    if dictionary.picks is not None:
        picks = np.append(dictionary.picks, -1)[picks]
    return dictionary._replace(picks=picks)


def _of_arrow(column: Any) -> Parts:
    arrow, kind = sys.modules["pyarrow"], column.type
    types = arrow.types
    if isinstance(column, arrow.ChunkedArray):
        if column.num_chunks > 1 and types.is_string(kind):
            return _of_arrow(column.cast(arrow.large_string()))  # joined, they may pass 2 GiB
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if types.is_large_string(kind):
        return _of_arrow_texts(column, np.int64)
    if types.is_string(kind):
        return _of_arrow_texts(column, np.int32)
    if types.is_dictionary(kind):
        if len(column.dictionary) > len(column) or types.is_nested(kind.value_type):
            return _of_arrow(column.dictionary_decode())
        codes = column.indices.cast(arrow.int64()).fill_null(-1).to_numpy()
        return _picked(_of_arrow(column.dictionary), codes)
    if hasattr(column, "value_lengths"):
        members = _of_arrow(column.flatten())
        lengths = column.value_lengths().fill_null(0).to_numpy()
        return members._replace(starts=(_starts(lengths), *members.starts))
    if types.is_integer(kind) and column.null_count:
        filled = _of_array(column.fill_null(0).to_numpy())
        return _with_gaps(filled, column.is_null().to_numpy(zero_copy_only=False))
    if types.is_integer(kind) or types.is_floating(kind):
        return _of_array(column.to_numpy(zero_copy_only=False))
    wide = arrow.large_binary() if "binary" in str(kind) else arrow.large_string()
    return _of_arrow_texts(column.cast(wide), np.int64)


def _of_arrow_texts(texts: Any, offset_type: Any) -> Parts:
    if not len(texts):
        return Parts([])
    if texts.null_count:
        texts = texts.fill_null("")
    _, offsets, data = texts.buffers()
    starts = np.frombuffer(offsets, offset_type, texts.offset + len(texts) + 1)[texts.offset :]
    return Parts(data or b"", starts.astype(np.int64, copy=False))


def _sparse_rows(values: Any, starts: tuple[Any, ...], indices: Any) -> Parts:
    values = values.astype(np.float32) if values.dtype.kind == "b" else values
    are_ones = np.all(values == 1)
    return _of_array(values[:0] if are_ones else values)._replace(
        starts=starts, indices=_offsets(indices)
    )


def take_apart(name: str, column: Any) -> Parts:
    """For a column of a table."""
    if isinstance(column, np.ndarray):
        return _of_array(column)
    is_extension = _is(column, "pandas.api.extensions", "ExtensionArray")
    if is_extension or _is(column, "pandas", "Series", "Index"):
        return _of_pandas(column)
    if _is(column, "pandas", "DataFrame"):
        raise ValueError(f'the table has several columns named "{name}"')
    if _is(column, "pyarrow", "Array", "ChunkedArray"):
        return _of_arrow(column)
    if hasattr(column, "tocsr"):
        rows = column.tocsr()
        return _sparse_rows(rows.data, (_offsets(rows.indptr),), rows.indices)
    if hasattr(column, "__array__"):
        return _of_array(np.asarray(column))
    if isinstance(column, (Mapping, set, frozenset)):
        raise TypeError(
            f'column "{name}" must have rows in order, unlike a {type(column).__name__}'
        )
    return Parts(list(column))


def _of_lists(name: str, members: list[Any], starts: tuple[Any, ...]) -> Parts:
    kinds = set(map(type, members))
    are_lists = [issubclass(kind, (list, tuple, range, np.ndarray)) for kind in kinds]
    are_dicts = all(issubclass(kind, dict) for kind in kinds)
    are_sparse = are_dicts or all(issubclass(kind, (set, frozenset)) for kind in kinds)
    if not members or not (any(are_lists) or are_sparse):
        numbers = np.array(members) if members else np.zeros(0, np.int64)
        if numbers.dtype.kind not in "iuf":
            raise TypeError(f'column "{name}" must have numbers, or lists, sets or dicts of them')
        return _of_array(numbers)._replace(starts=starts)
    if len(starts) == _DEEPEST_LISTS or not (all(are_lists) or are_sparse):
        raise ValueError(f'column "{name}" has lists of uneven or too great depth')
    starts = (*starts, _starts(list(map(len, members))))
    if are_sparse:
        indices = np.array(list(chain.from_iterable(members)))
        if len(indices) and indices.dtype.kind not in "iu":
            raise TypeError(f'column "{name}" has sparse rows whose indices are not integers')
        values = chain.from_iterable(map(dict.values, members)) if are_dicts else ()
        return _sparse_rows(np.fromiter(values, np.float32), starts, indices)
    if kinds == {np.ndarray} and starts[-1][-1]:
        inner = _of_input(name, np.concatenate(list(filter(len, members))))
        return inner._replace(starts=(*starts, *inner.starts))
    return _of_lists(name, list(chain.from_iterable(members)), starts)


def _of_input(name: str, column: Any) -> Parts:
    parts = Parts(column) if isinstance(column, list) else take_apart(name, column)
    has_objects = isinstance(parts.values, list) or getattr(parts.values, "dtype", None) == "O"
    if has_objects and parts.picks is None:
        return _of_lists(name, list(parts.values), parts.starts)
    return parts


def take_input_apart(name: str, column: Any) -> Parts:
    """For the input layer of a model that was trained through a provider."""
    if np.isscalar(column) or column is None:
        return _of_lists(name, [column], ())._replace(is_repeated=True)
    return _of_input(name, column)
