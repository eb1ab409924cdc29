"""Data files that the trainer reads itself, and the features made of their columns.

Sizes follow from the data, so a config is evaluated twice: with placeholders, and again once the
training data has been read. It must declare the same features both times.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, NamedTuple, Union

from paddle.config import builder, checks
from paddle.config.errors import ConfigError
from paddle.config.message import Message

from .layer_output import LayerOutput
from .layers import data_layer

__all__ = [
    "bucket_feature",
    "categories_feature",
    "category_feature",
    "define_table_data",
    "fields_feature",
    "history_feature",
    "item_log_share_feature",
    "label_feature",
    "measurements_feature",
    "number_feature",
    "side_table",
    "tokens_feature",
    "weight_feature",
]

_Path = Union[str, "os.PathLike[str]"]
_Files = Union[_Path, Sequence[_Path]]
_Names = Union[str, Sequence[str]]

_FACTS_KEY = "table_facts"  # gserver/features/feature_set.cpp writes its value
_FORMATS = ("csv", "tsv", "criteo", "libsvm", "libfm", "libffm", "parquet")
_FORMS = ("sequence", "sum", "mean", "sqrt")


class Feature(LayerOutput):
    """A data layer, with what the training data says of it."""

    field_count: int  # of fields_feature and measurements_feature; else 1
    is_ids: bool  # it suits embedding_layer; other features suit fc_layer
    mean: float  # of a binary or real label; of fields_feature, the entries in a row
    std: float
    vocabulary: str


class TableFacts(NamedTuple):
    known: bool  # False while sizes are placeholders
    training_rows: int  # on a warm start, no fewer than the loaded model had


class SideTable(NamedTuple):
    name: str


@checks.helper
def define_table_data(
    train: _Files | None,
    test: _Files | None = None,
    validation: _Files | None = None,
    *,
    format: str = "csv",
    columns: _Names = (),
    separator: str | None = None,
    quoting: bool | None = None,
    decimal_mark: str | None = None,
    missing_values: _Names = (),
    user: str | None = None,
    item: str | None = None,
    time: str | None = None,
    numeric: _Names = (),
    ignore: _Names = (),
    pool_megabytes: float | None = None,
    shuffle: bool | None = None,
    cache: bool | None = None,
    cache_megabytes: float | None = None,
) -> TableFacts:
    """Feeds the network from files. Call it before declaring side tables and features.

    Each part is a file, a folder, a glob, a `.list` file, or a Python list of those. `columns`
    names the columns of files with no header. The first lines decide the `separator` unless it is
    given. `user` and `item` name the columns that histories and recommendations go by. `time`
    orders histories and makes the latest rows the held-out ones. `numeric` and `ignore` steer
    `fields_feature` and `measurements_feature`.
    """
    config = builder.current().config
    if config.HasField("tables"):
        raise ConfigError("define_table_data may be called only once")
    if not train and not test:
        raise ConfigError("train and test cannot both be empty")
    config.tables = Message(
        "TablesConfig",
        train_files=checks.listed(train or ()),
        validation_files=checks.listed(validation or ()),
        test_files=checks.listed(test or ()),
        format=_format(format, columns, separator, quoting, decimal_mark, missing_values),
        user_column=user or None,
        item_column=item or None,
        time_column=time or None,
        numeric_columns=checks.listed(numeric),
        ignored_columns=checks.listed(ignore),
        pool_megabytes=pool_megabytes,
        shuffle=shuffle,
        cache=cache,
        cache_megabytes=cache_megabytes,
    )
    facts = _facts()
    return TableFacts(bool(facts), int(facts[""][0]) if facts else 1)


@checks.helper
def side_table(
    files: _Files,
    key: str,
    *,
    on: str | None = None,
    name: str | None = None,
    format: str = "csv",
    columns: _Names = (),
    separator: str | None = None,
    quoting: bool | None = None,
    decimal_mark: str | None = None,
    missing_values: _Names = (),
) -> SideTable:
    """A table with a row for each `key`, joined to the main files' column `on` (default: `key`).

    Pass the result as a feature's `table`. A key with no row counts as a row of empty cells.
    """
    tables = _tables()
    name = name or _unused(on or key, [table.name for table in tables.side_tables])
    tables.side_tables.append(
        Message(
            "SideTableConfig",
            name=name,
            files=checks.listed(files),
            format=_format(format, columns, separator, quoting, decimal_mark, missing_values),
            key_column=key,
            join_column=on,
        )
    )
    return SideTable(name)


@checks.helper
def category_feature(
    column: str,
    *,
    table: SideTable | None = None,
    name: str | None = None,
    min_count: int | None = None,
    hash_size: int | None = None,
    vocabulary: Feature | str | None = None,
    unknown_rate: float | None = None,
) -> Feature:
    """One id for the cell's text.

    Id 0 stands for values that training has fewer than `min_count` (1) times. Training also puts it
    in place of `unknown_rate` (0.01) of all ids, so that it is always learnt. With `hash_size`, ids
    are hashes instead. `vocabulary` is a feature, or a name, whose ids this one shares.
    """
    ids = _id_fields(min_count, hash_size, vocabulary, unknown_rate)
    return _declare("category", column, table, name, is_ids=True, **ids)


@checks.helper
def categories_feature(
    column: str,
    separator: str = "|",
    *,
    form: str = "sum",
    max_length: int | None = None,
    lowercase: bool | None = None,
    table: SideTable | None = None,
    name: str | None = None,
    min_count: int | None = None,
    hash_size: int | None = None,
    vocabulary: Feature | str | None = None,
    unknown_rate: float | None = None,
) -> Feature:
    """The ids of a cell's several values, or of its first `max_length`.

    `form` is `sequence` for a sequence of ids, or else they make a sparse row whose values are 1
    (`sum`), 1/n (`mean`) or 1/sqrt(n) (`sqrt`). An empty `separator` means white space.
    """
    return _declare(
        "categories",
        column,
        table,
        name,
        is_ids=form == "sequence",
        separator=separator,
        form=checks.choice(form, "form", _FORMS),
        max_length=max_length,
        lowercase=lowercase,
        **_id_fields(min_count, hash_size, vocabulary, unknown_rate),
    )


def tokens_feature(column: str, **options: Any) -> Feature:
    """A sequence of the cell's words, in lower case. Options are those of `categories_feature`."""
    usual: dict[str, Any] = {"separator": "", "form": "sequence", "lowercase": True}
    return categories_feature(column, **{**usual, **options})


@checks.helper
def number_feature(
    column: _Names,
    *,
    log: bool | None = None,
    standardize: bool | None = None,
    missing: float | None = None,
    table: SideTable | None = None,
    name: str | None = None,
) -> Feature:
    """A dense row with a number for each column, standardised unless `standardize=False`.

    `log` first takes sign(x) log(1 + |x|). A missing number counts as `missing`, or as the mean.
    """
    return _declare(
        "numbers",
        column,
        table,
        name,
        placeholder=len(checks.listed(column)),
        log=log,
        standardize=standardize,
        missing=missing,
    )


@checks.helper
def bucket_feature(
    column: str,
    buckets: int | None = None,
    *,
    boundaries: Sequence[float] = (),
    table: SideTable | None = None,
    name: str | None = None,
) -> Feature:
    """The id of the range that holds a number. Missing numbers have an id too.

    Ranges begin at `boundaries`, or else are at most `buckets` quantiles of the training data.
    """
    return _declare(
        "buckets", column, table, name, is_ids=True, buckets=buckets, boundaries=boundaries
    )


@checks.helper
def label_feature(
    column: str = "label",
    kind: str = "binary",
    *,
    dense: bool | None = None,
    classes: int | None = None,
    table: SideTable | None = None,
    name: str | None = None,
) -> Feature:
    """What is to be predicted. Its `mean` is that of the training rows.

    `binary` takes 0/1, -1/+1, false/true or no/yes, and gives an id of size 2, or with `dense` the
    number 0 or 1. `real` gives a number. `class` gives an id: the cell's own number if `classes`
    says how many there are, or else its place among the sorted labels.
    """
    checks.choice(kind, "kind", ("binary", "real", "class"))
    is_ids = kind != "real" and not dense
    return _declare(
        f"{kind}_label",
        column,
        table,
        name,
        is_ids=is_ids,
        placeholder=classes or (2 if is_ids else 1),
        dense=dense or None,
        size=classes,
    )


@checks.helper
def weight_feature(
    column: str, *, table: SideTable | None = None, name: str | None = None
) -> Feature:
    """A number from 0 up, for the `weight` of a cost or an evaluator."""
    return _declare("weight", column, table, name, placeholder=1)


@checks.helper
def history_feature(
    items: Feature, max_length: int = 50, *, form: str = "sequence", name: str | None = None
) -> Feature:
    """Other items that the user has in the training rows, with the ids of the category `items`.

    With a time column they are the latest before the row's own time, oldest first. The row's own
    item is never among them. `form` is that of `categories_feature`; `max_length=0` takes all.
    """
    return _declare(
        "history",
        (),
        None,
        name,
        is_ids=form == "sequence",
        vocabulary=checks.instance(items, Feature, "items", "a category_feature").vocabulary,
        max_length=max_length,
        form=checks.choice(form, "form", _FORMS),
    )


@checks.helper
def item_log_share_feature(name: str | None = None) -> Feature:
    """The logarithm of the share of training rows that have this row's item."""
    return _declare("item_log_share", (), None, name, placeholder=1)


@checks.helper
def fields_feature(
    columns: _Names = (),
    *,
    by_field: bool = False,
    buckets: int | None = None,
    standardize: bool | None = None,
    table: SideTable | None = None,
    name: str | None = None,
    min_count: int | None = None,
    hash_size: int | None = None,
    vocabulary: Feature | str | None = None,
    unknown_rate: float | None = None,
) -> Feature:
    """An id for each column that is not ignored, the time, a row id or another feature's.

    Numeric columns are bucketed, and each field has its own unknown id. LIBSVM and libffm lines
    give their entries, with values that are scaled into [-1, 1] unless `standardize=False`.
    The result is one sparse row or, `by_field`, a sequence of exactly `field_count` steps: ids if
    `is_ids`, else sparse rows. Both forms have the same ids.
    """
    vocabulary = vocabulary or ("fields" if table is None else f"{_table_name(table)}.fields")
    return _declare(
        "fields",
        columns,
        table,
        name,
        is_ids=by_field,
        form="sequence" if by_field else "sum",
        buckets=buckets,
        standardize=standardize,
        **_id_fields(min_count, hash_size, vocabulary, unknown_rate),
    )


@checks.helper
def measurements_feature(*, table: SideTable | None = None, name: str | None = None) -> Feature:
    """The numeric ones among the columns of `fields_feature`, as a dense standardised row.

    Long-tailed columns are logged first. If there are none, `field_count` is 0 and the row is [0].
    """
    return _declare("measurements", (), table, name)


def _tables() -> Message:
    config = builder.current().config
    if not config.HasField("tables"):
        raise ConfigError("call define_table_data before declaring side tables and features")
    tables: Message = config.tables
    return tables


def _format(
    type: str,
    columns: _Names,
    separator: str | None,
    quoting: bool | None,
    decimal_mark: str | None,
    missing_values: _Names,
) -> Message:
    return Message(
        "FileFormat",
        type=checks.choice(str(type).lower(), "format", _FORMATS),
        columns=checks.listed(columns),
        separator=separator or None,
        quoting=quoting,
        decimal_mark=decimal_mark,
        missing_values=checks.listed(missing_values),
    )


def _id_fields(
    min_count: int | None,
    hash_size: int | None,
    vocabulary: Feature | str | None,
    unknown_rate: float | None,
) -> dict[str, Any]:
    return {
        "min_count": min_count,
        "size": None if hash_size is None else checks.size(hash_size, "hash_size"),
        "vocabulary": vocabulary.vocabulary if isinstance(vocabulary, Feature) else vocabulary,
        "unknown_rate": unknown_rate,
    }


def _table_name(table: SideTable) -> str:
    return checks.instance(table, SideTable, "table", "the result of side_table").name


def _unused(name: str, taken: Sequence[str]) -> str:
    candidates = [name, *(f"{name}_{n}" for n in range(2, len(taken) + 2))]
    return next(candidate for candidate in candidates if candidate not in taken)


def _facts() -> dict[str, list[str]]:
    """By feature: its size, field count, whether it is ids, mean and std. Under "": the rows."""
    text = builder.current().arguments.text(_FACTS_KEY) or ""
    entries = (entry.split(":") for entry in text.split(";") if entry)
    return {os.fsdecode(bytes.fromhex(name)): facts for name, *facts in entries}


def _declare(
    type: str,
    columns: _Names,
    table: SideTable | None,
    name: str | None,
    /,
    is_ids: bool = False,
    placeholder: int = 2,
    **fields: object,
) -> Feature:
    tables = _tables()
    config = Message("FeatureConfig", type=type, columns=checks.listed(columns), **fields)
    config.table = None if table is None else _table_name(table)
    if name is None:
        own = config.columns[0] if len(config.columns) == 1 else type
        usual = f"{config.table}.{own}" if config.table else own
        name = _unused(usual.replace("@", "_"), [feature.name for feature in tables.features])
    config.name = name
    tables.features.append(config)

    facts = _facts()
    if facts and name not in facts:
        raise ConfigError(
            f'feature "{name}" was not declared when the data was read; a config must declare the '
            "same features whatever their sizes"
        )
    size, field_count, ids, mean, std = facts.get(name, (placeholder, 2, is_ids, 0.5, 1))
    feature = data_layer(name, int(size))
    feature.__class__ = Feature
    assert isinstance(feature, Feature)
    feature.field_count = int(field_count) if facts or type in ("fields", "measurements") else 1
    feature.is_ids = bool(int(ids))
    feature.mean = float(mean)
    feature.std = float(std)
    feature.vocabulary = config.vocabulary or name
    return feature
