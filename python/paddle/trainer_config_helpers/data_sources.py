"""Where samples come from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle.config import builder, checks, sources
from paddle.config.errors import ConfigError
from paddle.config.exports import export
from paddle.config.message import Message


@checks.helper
def define_py_data_sources2(
    train_list: sources.Files | None,
    test_list: sources.Files | None,
    module: str | Sequence[str],
    obj: str | Sequence[str],
    args: object = None,
    validation_list: sources.Files | None = None,
) -> None:
    """Feeds the network from the `@provider` function `obj` of `module`.

    Each list is the path of a list file, a Python list of its entries, or `None`. `args` is a dict
    for the provider's hook. `module`, `obj` and `args` may each be a pair: training, then testing.
    `validation_list` is read in the same way as `test_list`.
    """
    if train_list is None and test_list is None:
        raise ConfigError("train_list and test_list cannot both be None")

    def describe(files: sources.Files, part: int) -> Message:
        return sources.describe(
            "py2",
            files,
            load_data_module=checks.instance(_pair(module)[part], str, "module", "a name"),
            load_data_object=checks.instance(_pair(obj)[part], str, "obj", "a name"),
            load_data_args=_pickled(_pair(args)[part]),
        )

    for part, files in enumerate([train_list, test_list]):
        if files is not None:
            sources.use(describe(files, part), for_test=bool(part))
    if validation_list is not None:
        validation = describe(validation_list, 1)
        validation.for_test = True
        builder.current().config.validation_data_config = validation


def _pair(value: object) -> list[Any]:
    values = checks.listed(value)
    if len(values) not in (1, 2):
        raise ConfigError(f"expected one value, or two (training, testing), not {len(values)}")
    return [values[0], values[-1]]


def _pickled(args: object) -> str:
    if args is None or isinstance(args, str):
        return args or ""
    import pickle

    pickled = pickle.dumps(checks.instance(args, dict, "args", "a dict"), protocol=0)
    # Protocol 0 leaves Latin-1 letters raw, but reads \u escapes too, and the field must be UTF-8.
    escapes = {byte: f"\\u{byte:04x}" for byte in range(128, 256)}
    return pickled.decode("latin-1").translate(escapes)


export(globals())
