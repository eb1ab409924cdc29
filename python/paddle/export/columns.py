"""From a column's raw cells to ids and numbers."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from onnx import numpy_helper

from paddle.export import ExportError
from paddle.export.description import Array, Column, Feature, Keys
from paddle.export.graph import ML, Graph

_WHOLE = re.compile(rb"-?[0-9]+")
_INT64 = range(-(2**63), 2**63)
_WILDEST_MEASUREMENT = np.float64(10)
_PADDING = b"\x1f"


def as_int64(text: bytes) -> int | None:
    """The number that is written just so."""
    if len(text) > 20 or not _WHOLE.fullmatch(text):
        return None
    return int(text) if b"%d" % int(text) == text and int(text) in _INT64 else None


def _spellings(text: bytes) -> tuple[bytes, ...]:
    """Those that our readers take for this text, and that other programs are likely to write."""
    if _WHOLE.fullmatch(text):
        return text, text + b".0"
    if text in (b"true", b"false"):
        return text, text.title(), text.upper()
    return (text, b"'" + text) if text.startswith((b"=", b"+", b"-", b"@")) else (text,)


class Columns:
    def __init__(self, graph: Graph, integer_ids: Sequence[str]) -> None:
        self._graph = graph
        self._integer_ids = integer_ids
        self._found: dict[tuple[str, object], str] = {}

    def check_integer_ids(self) -> None:
        columns = sorted({column for column, _ in self._found})
        for name in self._integer_ids:
            if name not in columns:
                choices = f"those are {', '.join(columns)}" if columns else "it has none"
                raise ExportError(f'"{name}" is not one of the model\'s columns of ids; {choices}')

    def ids(self, column: str, table: object, keys_of: Callable[[], Keys]) -> str:
        """[rows]. `table` identifies the keys, so that features can share one look-up."""
        if (column, table) not in self._found:
            keys = keys_of()
            pairs = zip(keys.texts, keys.ids.tolist())
            known: dict[Any, int]
            if column in self._integer_ids:
                known = {n: id for text, id in pairs if (n := as_int64(text)) is not None}
                if any(keys.texts) and not known:
                    raise ExportError(f'no id of the column "{column}" is a whole number')
                cells = self._graph.input(column, "int64")
                known = known or {0: keys.unknown}
            else:
                known = {spelling: id for text, id in pairs for spelling in _spellings(text)}
                cells = self._graph.input(column, "string")
                known = known or {b"": keys.unknown}
            found = self._graph.look_up(cells, list(known), known.values(), keys.unknown)
            self._found[column, table] = found
        return self._found[column, table]

    def tokens(self, feature: Feature, keys: Keys) -> tuple[str, str]:
        """The ids of each cell's values, and which of them count: both [rows, tokens]."""
        graph, op = self._graph, self._graph.op
        texts = graph.input(feature.columns[0].name, "string")
        for separator in [feature.declared.separator] if feature.declared.separator else " \t\r\n":
            delimiter = separator.encode("utf-8", "surrogateescape")
            texts = op("Flatten", op("StringSplit", texts, delimiter=delimiter))
        # Without a text in each row, a batch of empty cells would lose a dimension.
        texts = graph.side_by_side([texts, graph.in_each_row([_PADDING.decode()])])
        flat = op("Reshape", texts, [-1])
        if feature.declared.lowercase:
            flat = op("StringNormalizer", flat, case_change_action="LOWER", locale="C")
        if feature.declared.separator:
            flat = op("StringSplit", flat, maxsplit=0)  # trims
        known = dict(zip(keys.texts, keys.ids.tolist())) | {b"": -1, _PADDING: -1}
        ids = graph.look_up(flat, list(known), known.values(), keys.unknown)
        ids = op("Reshape", ids, op("Shape", texts))
        return ids, op("GreaterOrEqual", ids, 0)

    def numbers(self, feature: Feature) -> str:
        """[rows, columns] of float32, worked out in float64 as the engine does."""
        op, columns = self._graph.op, feature.columns
        if not columns:
            return self._graph.in_each_row([0.0])
        cells = values = self._cells(columns)
        is_logged = np.array([column.is_logged for column in columns])
        if is_logged.any():
            logs = op("Log", op("Add", op("Abs", cells), np.float64(1)))
            values = op("Mul", logs, op("Sign", cells))
            values = values if is_logged.all() else op("Where", is_logged, values, cells)
        stand_ins = means = np.array([column.mean for column in columns])
        if feature.declared.HasField("missing"):
            logged = np.copysign(np.log1p(abs(feature.declared.missing)), feature.declared.missing)
            stand_ins = np.where(is_logged, logged, feature.declared.missing)
        values = op("Where", op("IsNaN", cells), stand_ins, values)
        if feature.declared.standardize:
            scales = np.array([column.scale for column in columns])
            values = op("Mul", op("Sub", values, means), scales)
        if feature.declared.type == "measurements":
            values = op("Clip", values, -_WILDEST_MEASUREMENT, _WILDEST_MEASUREMENT)
        return self._graph.cast(values, "float32")

    def ranges(self, columns: Sequence[Column], edges: Sequence[Array]) -> str:
        """[rows, columns]: a cell's place in a list that has, for each column in turn, one for a
        missing number, one for those below the first edge, and one for each edge.

        A search tree for each column finds all of them in one operation.
        """
        nodes: list[tuple[int, int, float, int, int]] = []  # tree, id, edge, not below, below
        leaves: list[tuple[int, int, int]] = []  # tree, id, place
        for tree, own in enumerate(edges):
            bounds, first_place = [-np.inf, *own.tolist()], len(leaves)
            for id, first, last in _search_tree(0, 0, len(bounds)):
                if first == last:
                    nodes.append((tree, id, 0.0, 0, 0))
                    leaves.append((tree, id, first_place + first))
                else:  # NaN is below every edge, even the first
                    middle = (first + last) // 2
                    nodes.append((tree, id, bounds[middle], id + 2 * (middle - first + 1), id + 1))
        trees, ids, thresholds, higher, lower = zip(*nodes)
        leaf_trees, leaf_ids, places = zip(*leaves)
        places_found = self._graph.node(
            "TreeEnsembleRegressor",
            [self._cells(columns)],
            domain=ML,
            n_targets=len(columns),
            nodes_treeids=trees,
            nodes_featureids=trees,
            nodes_nodeids=ids,
            nodes_modes=["BRANCH_GTE" if child else "LEAF" for child in lower],
            nodes_values_as_tensor=numpy_helper.from_array(np.array(thresholds)),
            nodes_truenodeids=higher,
            nodes_falsenodeids=lower,
            target_treeids=leaf_trees,
            target_ids=leaf_trees,
            target_nodeids=leaf_ids,
            target_weights_as_tensor=numpy_helper.from_array(np.array(places, np.float64)),
        )
        return self._graph.cast(places_found.output[0], "int64")

    def bucket_ids(self, columns: Sequence[Column], keys: Sequence[Keys]) -> str:
        """[rows, columns], for the numeric columns among fields."""
        graph = self._graph
        edges, ids, texts = zip(*map(_buckets, columns, keys))
        found = graph.pick(np.concatenate(ids), self.ranges(columns, edges))
        if not any(texts):
            return found
        # A column of numbers in which training also met words has a second input for them.
        no_word = graph.op("Squeeze", graph.in_each_row([-1]), [1])
        words = [
            graph.look_up(graph.input(column.name, "string"), list(known), known.values(), -1)
            if known
            else no_word
            for column, known in zip(columns, texts)
        ]
        word_ids = graph.matrix_of(words)
        return graph.op("Where", graph.op("Less", word_ids, 0), found, word_ids)

    def _cells(self, columns: Sequence[Column]) -> str:
        graph = self._graph
        return graph.matrix_of([graph.input(column.name, "float64") for column in columns])


def _search_tree(id: int, first: int, last: int) -> Iterator[tuple[int, int, int]]:
    """Each node, before its children, with the first and last leaf under it."""
    yield id, first, last
    if first < last:
        middle = (first + last) // 2
        yield from _search_tree(id + 1, first, middle)
        yield from _search_tree(id + 2 * (middle - first + 1), middle + 1, last)


def _buckets(column: Column, keys: Keys) -> tuple[Array, Array, dict[bytes, int]]:
    """The edges at which the id changes, the id of each place, and the ids of words.

    A bucket's key is "LOW..", the lowest one's "..HIGH", and that of a number with an id of its own
    is the number.
    """
    boundaries, own_keys = column.boundaries.tolist(), set(column.own_keys.tolist())
    bucket_at = {boundary: bucket + 1 for bucket, boundary in enumerate(boundaries)}
    of_bucket = np.full(len(boundaries) + 1, keys.unknown)
    of_number, of_word = dict.fromkeys(own_keys, keys.unknown), {}
    for text, id in zip(keys.texts, keys.ids.tolist()):
        if text.startswith(b"..") and [*boundaries, None][0] == _number(text[2:]):
            of_bucket[0] = id
        elif text.endswith(b"..") and (low := _number(text[:-2])) in bucket_at:
            of_bucket[bucket_at[low]] = id
        elif (number := _number(text)) in own_keys:
            of_number[number] = id
        else:
            of_word[text] = id
    missing = of_word.pop(b"", keys.unknown)
    just_above = np.nextafter(column.own_keys, np.inf) + sys.float_info.min  # and never denormal
    edges = np.unique(np.concatenate([column.boundaries, column.own_keys, just_above]))
    in_buckets = of_bucket[np.searchsorted(column.boundaries, edges, side="right")]
    ids = [of_number.get(edge, id) for edge, id in zip(edges.tolist(), in_buckets)]
    return edges, np.array([missing, of_bucket[0], *ids], np.int64), of_word


def _number(text: bytes) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
