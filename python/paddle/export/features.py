"""Makes each feature from the graph's raw inputs, as gserver/features does from a file's rows."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from paddle.config.message import Message
from paddle.export import ExportError
from paddle.export.columns import Columns, as_int64
from paddle.export.description import Array, Column, Description, Feature, Keys, SideRows
from paddle.export.graph import Graph
from paddle.export.signals import Entries, Ids, Signal, Values


class Features:
    def __init__(self, graph: Graph, model: Description, tables: Message, columns: Columns) -> None:
        self._graph, self._stored, self._tables = graph, model.stored, tables
        self._columns = columns
        self._fields: dict[object, str] = {}
        self._entries_made: dict[object, Entries] = {}

    def signal(self, name: str) -> Signal:
        feature: Feature = self._stored.feature(name)
        makers = {
            "category": self._category,
            "categories": self._categories,
            "numbers": self._numbers,
            "measurements": self._numbers,
            "buckets": self._buckets,
            "fields": self._entries if feature.is_of_entries else self._named_fields,
            "history": self._history,
            "item_log_share": self._item_log_share,
        }
        if feature.declared.type not in makers:
            raise ExportError(
                f'the feature "{name}" is a {feature.declared.type}, which only trains'
            )
        if feature.side_rows is not None:
            return self._joined(feature, feature.side_rows)
        if feature.is_hashed and feature.declared.type != "history":
            raise ExportError(
                f'the feature "{name}" is hashed, and ONNX has no operator for that; '
                "train it with min_count in place of hash_size"
            )
        return makers[feature.declared.type](feature)

    def _keys(self, feature: Feature, column: Column) -> Keys:
        keys: Keys = self._stored.vocabulary(feature.vocabulary, column.part)
        return keys

    def _ids(self, feature: Feature, column: Column) -> str:
        keys = functools.partial(self._keys, feature, column)
        return self._columns.ids(column.name, (feature.vocabulary, column.part), keys)

    def _category(self, feature: Feature) -> Signal:
        return Ids(self._ids(feature, feature.columns[0]))

    def _categories(self, feature: Feature) -> Signal:
        ids, counts = self._columns.tokens(feature, self._keys(feature, feature.columns[0]))
        return self._list(feature, ids, self._first(feature.max_length, counts))

    def _numbers(self, feature: Feature) -> Signal:
        return Values(self._columns.numbers(feature))

    def _buckets(self, feature: Feature) -> Signal:
        places = self._columns.ranges(feature.columns, [feature.columns[0].boundaries])
        return Ids(self._graph.op("Squeeze", places, [1]))

    def _named_fields(self, feature: Feature) -> Signal:
        graph, columns = self._graph, feature.columns
        # A row and a sequence of the same fields share all the work.
        key = (feature.vocabulary, repr(columns))
        if key not in self._fields:
            is_later = [column.is_numeric != columns[0].is_numeric for column in columns]
            blocks = []
            for later in sorted(set(is_later)):
                alike = [column for column, flag in zip(columns, is_later) if flag == later]
                if alike[0].is_numeric:
                    keys = [self._keys(feature, column) for column in alike]
                    blocks.append(self._columns.bucket_ids(alike, keys))
                else:
                    blocks.append(graph.matrix_of([self._ids(feature, each) for each in alike]))
            ids = graph.side_by_side(blocks)
            if is_later != sorted(is_later):
                ids = graph.op(
                    "Gather", ids, np.argsort(np.argsort(is_later, kind="stable")), axis=1
                )
            self._fields[key] = ids
        return self._all_fields(feature, self._fields[key])

    def _all_fields(self, feature: Feature, ids: str) -> Signal:
        if feature.declared.form != "sequence":
            return Entries(ids)
        return Ids(ids, self._graph.constant([[1.0] * len(feature.columns)]))

    def _entries(self, feature: Feature) -> Signal:
        key = (feature.vocabulary, feature.declared.standardize, feature.divisors.tobytes())
        if key not in self._entries_made:
            self._entries_made[key] = self._read_entries(feature)
        entries = self._entries_made[key]
        return entries if feature.declared.form == "sequence" else entries._replace(fields=None)

    def _read_entries(self, feature: Feature) -> Entries:
        graph, op = self._graph, self._graph.op
        indices = graph.input("indices", "int64", "entries")
        values = graph.input("values", "float32", "entries")
        parts = [self._keys(feature, column) for column in feature.columns]
        numbers = [as_int64(text) for keys in parts for text in keys.texts]
        if None in numbers:
            raise ExportError(
                f'the feature "{feature.declared.name}" has an index that is not an int64'
            )
        known, known_ids = np.array(numbers, np.int64), np.concatenate([keys.ids for keys in parts])

        def find(keys: str, known: Array, ids: Array) -> str:
            return graph.look_up(keys, [-1, *known.tolist()], [-1, *ids.tolist()], -1)

        if self._tables.format.type.lower() == "libffm":
            names = np.array([int(column.name) for column in feature.columns])
            fields = find(graph.input("fields", "int64", "entries"), names, np.arange(len(parts)))
            values = op("Where", op("Less", fields, 0), 0.0, values)
            # One key for the pair, which cannot overflow once the indices are numbered.
            distinct, numbered = np.unique(known, return_inverse=True)
            indices = op("Mul", find(indices, distinct, np.arange(len(distinct))), len(parts))
            owners = np.repeat(np.arange(len(parts)), [len(keys.texts) for keys in parts])
            ids = find(op("Add", indices, fields), numbered * len(parts) + owners, known_ids)
            unknown = graph.pick(np.array([keys.unknown for keys in parts]), fields)
        else:
            places = op("Range", 0, op("Gather", op("Shape", indices), 1), 1)
            fields = op("Unsqueeze", op("Min", places, feature.field_count - 1), [0])
            ids, unknown = find(indices, known, known_ids), graph.constant(parts[0].unknown)
        is_unknown = op("Less", ids, 0)
        ids = op("Where", is_unknown, unknown, ids)
        if feature.declared.standardize:
            scaled = values
            if len(feature.divisors):
                divisors = np.append(feature.divisors, np.float32(1))
                scaled = op("Div", values, graph.pick(divisors, op("Min", ids, len(divisors) - 1)))
            values = op("Where", is_unknown, op("Clip", values, -1.0, 1.0), scaled)
        return Entries(ids, values, fields)

    def _joined(self, feature: Feature, side: SideRows) -> Signal:
        op = self._graph.op
        keys = functools.partial(self._stored.side_keys, side.table)
        row = self._columns.ids(side.join_column, f"side table {side.table}", keys)
        ids = side.ids.astype(np.int64)
        if feature.declared.type in ("numbers", "measurements"):
            return Values(op("Gather", side.values.reshape(side.count, -1), row))
        if feature.declared.type == "fields":
            return self._all_fields(feature, op("Gather", ids.reshape(side.count, -1), row))
        if feature.declared.type != "categories":
            return Ids(op("Gather", ids, row))
        starts, ends = self._span(side.starts, row)
        places, counts = self._latest(starts, ends, int(np.diff(side.starts).max()))
        return self._list(
            feature,
            self._graph.pick(np.append(ids, 0), places),
            self._graph.cast(counts, "float32"),
        )

    def _number_of(self, entity: str) -> tuple[str, int]:
        """The user's or item's number, and how many there are, which is that of an unknown one."""
        keys: Keys = self._stored.entity_keys(entity == "user")
        column = getattr(self._tables, f"{entity}_column")
        return self._columns.ids(column, entity, lambda: keys), keys.unknown

    def _item_log_share(self, feature: Feature) -> Signal:
        rows = np.append(self._stored.interactions().item_rows, 0)
        shares = np.log(np.maximum(rows, 1) / max(1, rows.sum())).astype(np.float32)
        return Values(self._graph.op("Gather", shares[:, None], self._number_of("item")[0]))

    def _history(self, feature: Feature) -> Signal:
        op, lists = self._graph.op, self._stored.interactions()
        (user, users), (item, items) = self._number_of("user"), self._number_of("item")
        lengths = np.diff(lists.starts)
        longest = int(lengths.max(initial=0))
        padded = np.pad(lists.starts, (0, users + 2 - len(lists.starts)), mode="edge")
        starts, ends = self._span(padded, user)
        repeats = 1  # the most times that the row's own item can be in a list
        if len(lists.times):
            ends = self._ends_before(lists.times, starts, ends, longest)
            owners = np.repeat(np.arange(len(lengths)), lengths)
            repeats = int(np.unique(owners * items + lists.items, return_counts=True)[1].max())
        places, counts = self._latest(starts, ends, min(longest, feature.max_length + repeats))
        met = self._graph.pick(np.append(lists.items, np.int32(0)), places)
        is_own = op("Equal", met, self._graph.cast(op("Unsqueeze", item, [1]), "int32"))
        counts = self._first(feature.max_length, op("And", counts, op("Not", is_own)))
        return self._list(feature, self._graph.pick(feature.id_of_item, met), counts)

    def _ends_before(self, times: Array, starts: str, ends: str, longest: int) -> str:
        """A binary search for the row's time. NaN comes after all."""
        op, found = self._graph.op, starts
        time = self._graph.input(self._tables.time_column, "float64")
        time_before = np.concatenate([[-np.inf], times])
        for power in reversed(range(longest.bit_length())):
            probe = op("Min", op("Add", found, 1 << power), ends)
            is_late = op("GreaterOrEqual", op("Gather", time_before, probe), time)
            found = op("Where", is_late, found, probe)
        return found

    def _span(self, starts: Array, row: str) -> Sequence[str]:
        starts = starts.astype(np.int64)
        return [self._graph.op("Gather", starts, at) for at in (row, self._graph.op("Add", row, 1))]

    def _latest(self, starts: str, ends: str, most: int) -> tuple[str, str]:
        """The places of each span's last entries, latest first, and which of them are within it.

        No supported layer depends on the order of steps. A place below 0 counts from the end.
        """
        op = self._graph.op
        places = op("Sub", op("Unsqueeze", ends, [1]), np.arange(1, max(most, 1) + 1))
        return places, op("GreaterOrEqual", places, op("Unsqueeze", starts, [1]))

    def _first(self, most: int, counts: str) -> str:
        """1 for the first few in each row that count, and else 0."""
        op, ones = self._graph.op, self._graph.cast(counts, "float32")
        return op("Where", op("Greater", op("CumSum", ones, 1), float(most)), 0.0, ones)

    def _list(self, feature: Feature, ids: str, ones: str) -> Signal:
        if feature.declared.form == "sequence":
            return Ids(ids, ones)
        return Entries(ids, self._graph.shares(ones, feature.declared.form))
