"""Gives the trainer a Parquet file as CSV. gserver/features/files/text_source.cpp is the other end.

Each piece follows its length. A length of 0 ends the text, and -1 comes before an error message.
"""

from __future__ import annotations

import contextlib
import importlib
import struct
import sys
from collections.abc import Iterator
from typing import Any

_REPLIES = 4  # as in gserver/data/python_process.h
_ROWS_AT_ONCE = 16384
_pack_length = struct.Struct("q").pack


def _pieces(path: str) -> Iterator[bytes]:
    arrow, compute, csv, parquet = (
        importlib.import_module(f"pyarrow{part}") for part in ("", ".compute", ".csv", ".parquet")
    )
    types = arrow.types

    def as_cells(column: Any) -> Any:
        if types.is_dictionary(column.type):
            return as_cells(column.dictionary_decode())
        if types.is_floating(column.type):  # pandas means "missing" by NaN
            return compute.if_else(compute.is_nan(column), None, column)
        if hasattr(column.type, "value_type"):
            texts = column.cast(arrow.large_list(arrow.string()))
            return compute.binary_join(texts, "|")
        return column

    with open(path, "rb") as stream:
        file = parquet.ParquetFile(stream)
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        for number, batch in enumerate(file.iter_batches(_ROWS_AT_ONCE, columns=names)):
            # An unnamed first column keeps a row of nulls from being an empty line.
            columns = [arrow.repeat(0, len(batch)), *map(as_cells, batch.columns)]
            text = arrow.BufferOutputStream()
            options = csv.WriteOptions(include_header=number == 0)
            csv.write_csv(arrow.table(columns, ["", *batch.schema.names]), text, options)
            yield text.getvalue().to_pybytes()


def main(path: str) -> None:
    with contextlib.suppress(ConnectionError), open(_REPLIES, "wb") as replies:
        try:
            for piece in filter(None, _pieces(path)):
                replies.writelines([_pack_length(len(piece)), piece])
            replies.write(_pack_length(0))
        except Exception as error:
            message = str(error)
            if isinstance(error, ImportError):
                message = f"Parquet needs pyarrow; run: {sys.executable} -m pip install pyarrow"
            replies.writelines([_pack_length(-1), message.encode(errors="backslashreplace")])


if __name__ == "__main__":
    main(sys.argv[1])
