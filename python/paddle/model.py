"""A trained model, for predicting and recommending with raw ids. See docs/using-a-model.md."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from paddle import _columns, _engine


class Embeddings(NamedTuple):
    ids: NDArray[Any]
    vectors: NDArray[np.float32]  # a row for each id


def _as_ids(keys: list[str]) -> NDArray[Any]:
    """Integers if all are such, and lose nothing by it."""
    with contextlib.suppress(ValueError, OverflowError):
        numbers = list(map(int, keys))
        if list(map(str, numbers)) == keys:
            return np.array(numbers, np.int64)
    return np.array(keys, object)


def _split(rows: Any, starts: NDArray[Any]) -> list[Any]:
    bounds = starts.tolist()
    return list(map(rows.__getitem__, map(slice, bounds, bounds[1:])))


def _rows_of(output: _engine.Output) -> NDArray[Any]:
    rows, width, values, ids = output[:4]
    flat = np.frombuffer(values, np.float32) if ids is None else np.frombuffer(ids, np.int32)
    return flat if width == 1 else flat.reshape(rows, width)


def _prediction_of(output: _engine.Output) -> Any:
    sequences, sub_sequences = output[4:]
    if sequences is None:
        return _rows_of(output)
    starts = np.frombuffer(sequences, np.int32)
    if sub_sequences is None:
        return _split(_rows_of(output), starts)
    inner = np.frombuffer(sub_sequences, np.int32)
    firsts = np.append(np.searchsorted(inner, starts[:-1]), len(inner) - 1)
    return _split(_split(_rows_of(output), inner), firsts)


class Model:
    """Loads a model folder, a run's save_dir or a merged model. Nothing in it is executed.

    `device` is "cpu", "gpu", "cuda" or "opencl". `threads` is how many one large call may use on
    the CPU; by default, all allowed cores. Any number of threads may call one model at once, and on
    the CPU it stays usable in the child of a fork.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        device: str = "cpu",
        gpu_id: int = 0,
        threads: int = 0,
    ) -> None:
        self._served = _engine.ServedModel(os.fsencode(path), device, gpu_id, threads)
        self._layers = tuple(self._served.prediction_layers())
        self._scorers: dict[tuple[str, ...], _engine.Scorer] = {}
        self._items: NDArray[Any] | None = None

    def _scorer(self, layers: tuple[str, ...]) -> _engine.Scorer:
        if layers not in self._scorers:
            has_cells = self._served.has_features()
            take_apart = _columns.take_apart if has_cells else _columns.take_input_apart
            self._scorers[layers] = _engine.Scorer(self._served, layers, take_apart)
        return self._scorers[layers]

    @property
    def columns(self) -> list[str]:
        """Those that a prediction reads. Others are ignored, and letter case does not matter."""
        return self._scorer(self._layers).columns()

    def predict(self, data: Any, layers: str | Sequence[str] | None = None) -> Any:
        """Predicts each row of a dict of columns, a DataFrame or an Arrow table.

        A scalar stands for every row. The result has the shape (rows,), or (rows, width) for
        several values, and is a list of such arrays for sequences. With a list of `layers`, or if
        the model has several predictions, it is a dict of them by layer.
        """
        names = self._layers if layers is None else (layers,) if isinstance(layers, str) else layers
        names = tuple(names)
        table = data if type(data) is dict else _columns.as_table(data)
        outputs = self._scorer(names).predict(table)
        if isinstance(layers, str) or (layers is None and len(names) == 1):
            return _prediction_of(outputs[0])
        return dict(zip(names, map(_prediction_of, outputs)))

    def _ids_in(self, given: Any, column: str) -> Any:
        """A table stands for its column."""
        if not _columns.is_table(given):
            return list(given) if isinstance(given, (set, frozenset)) else given
        table = _columns.as_table(given)
        names = [name for name in table if str(name).strip().lower() == column.lower()]
        if not names:
            raise _engine.Error(f'the input has no column "{column}"')
        return table[column if column in names else names[0]]

    def recommend(
        self, users: Any = None, top_k: int = 10, *, include_seen: bool = False
    ) -> dict[str, NDArray[Any]]:
        """Returns the columns of `paddle recommend`: the user, the item, "rank" and "score".

        `users` is an id, a column of ids, or a table with the user's column; by default, all. An
        unknown user gets a new user's items.
        """
        user, item = self._served.column(True), self._served.column(False)
        users = self._ids_in(users, user)
        keys, lists, scores = self._served.recommend(
            users, _columns.take_apart, top_k, include_seen
        )
        lengths, items = (np.frombuffer(part, np.int32) for part in lists)
        if self._items is None:
            self._items = _as_ids(self._served.keys(False))
        firsts = np.cumsum(lengths) - lengths
        return {
            user: np.repeat(_as_ids(self._served.keys(True) if keys is None else keys), lengths),
            item: self._items[items],
            "rank": np.arange(1, len(items) + 1) - np.repeat(firsts, lengths),
            "score": np.frombuffer(scores, np.float32),
        }

    def embeddings(
        self, feature: str | None = None, ids: Any = None, *, parameter: str | None = None
    ) -> Embeddings:
        """Returns the ids and vectors of `paddle embeddings`: by default, all the items'.

        `feature` may be "user", or any feature that has a table, of which `parameter` names one.
        `ids` is an id, a column of ids, or a table with the feature's column.
        """
        if _columns.is_table(ids):
            is_entity = feature in (None, "user", "item") and self._served.has_features()
            named = self._served.column(feature == "user") if is_entity else ""
            ids = self._ids_in(ids, named or feature or "item")
        keys, output = self._served.embeddings(
            feature or "", parameter or "", ids, _columns.take_apart
        )
        return Embeddings(_as_ids(keys), _rows_of(output).reshape(output[:2]))
