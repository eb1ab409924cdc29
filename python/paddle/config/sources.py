"""What every kind of data source shares."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Union

from paddle.config import builder, checks
from paddle.config.errors import ConfigError
from paddle.config.message import Message

_Path = Union[str, "os.PathLike[str]"]
Files = Union[_Path, Sequence[_Path]]  # a list file, or its entries

_INLINE = "inline:"  # begins a `files` that holds the entries themselves, as a JSON array


def describe(type: str, files: Files, **fields: object) -> Message:
    """A DataConfig that does not yet serve for training or testing."""
    return Message(
        "DataConfig",
        type=type,
        files=_files_field(files),
        async_load_data=False,
        data_ratio=1,
        is_main_data=True,
        **fields,
    )


def use(source: object, for_test: bool) -> None:
    config = builder.current().config
    field, role = ("test_data_config", "test") if for_test else ("data_config", "training")
    if config.HasField(field):
        raise ConfigError(f"the {role} data may be set only once")
    given = checks.instance(source, Message, "source", "a data source, such as SimpleData(...)")
    used = given.copy()  # one source may serve both roles
    used.for_test = for_test
    setattr(config, field, used)


def _files_field(files: Files) -> str:
    if isinstance(files, (str, os.PathLike)):
        path = os.fspath(files)
        return f"./{path}" if path.startswith(_INLINE) else path
    import json

    return _INLINE + json.dumps([os.fspath(entry) for entry in files])
