"""Opens a source: imports the user's module, runs its hook and settles its options."""

from __future__ import annotations

import importlib
import os
import pickle
from collections.abc import Mapping
from typing import Any

from paddle.provider.batches import BatchEncoder
from paddle.provider.declaration import CacheType, Provider
from paddle.provider.encoder import Encoder
from paddle.provider.errors import ProviderError, show
from paddle.provider.input_types import InputType, whole_number
from paddle.provider.list_file import read_entries
from paddle.provider.reader import Reader


def open_source(request: dict[str, Any], place: memoryview) -> tuple[Reader, dict[str, Any]]:
    """The source's reader, and what the trainer needs to know about it."""
    provider = _import_provider(request["module"], request["object"])
    entries = read_entries(os.fsdecode(bytes.fromhex(request["files"])))
    keywords = {**_unpickle(bytes.fromhex(request["args"])), **request["keywords"]}
    keywords.update(
        file_list=list(entries), is_train=request["is_train"], input_order=request["input_order"]
    )
    settings = provider(**keywords)

    names = request["slot_names"]
    by_name = isinstance(settings.slots, Mapping)
    if by_name:
        # Samples are likely to use these very strings as keys, and then need no comparing.
        users_strings = {name: name for name in settings.slots}
        names = [users_strings.get(name, name) for name in names]
    settings.slots = _types_in_order(settings.slots, names)
    if settings.cache not in (CacheType.NO_CACHE, CacheType.CACHE_PASS_IN_MEM):
        raise ProviderError(f"cache must be a CacheType, not {show(settings.cache)}")
    if settings.calc_batch_size is not None and not callable(settings.calc_batch_size):
        raise ProviderError(f"calc_batch_size must be a function: {show(settings.calc_batch_size)}")
    encoder_type = BatchEncoder if provider.yields_batches else Encoder
    encoder = encoder_type(names, settings.slots, by_name, settings.check, settings.calc_batch_size)
    shuffle = settings.should_shuffle
    description = {
        **encoder.layout(),
        "entries": [entry.encode(errors="backslashreplace").decode() for entry in entries],
        "shuffle": request["is_train"] if shuffle is None else shuffle,
        "pool_size": whole_number(settings.pool_size, "pool_size"),
        "min_pool_size": whole_number(settings.min_pool_size, "min_pool_size"),
        "can_over_batch_size": bool(settings.can_over_batch_size),
        "cache": bool(settings.cache),
        "check": bool(settings.check),
        "check_fail_continue": bool(settings.check_fail_continue),
    }
    return Reader(settings, entries, encoder, place), description


def _import_provider(module_name: str, name: str) -> Provider:
    importlib.invalidate_caches()  # we may have started before the config wrote the module
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise  # one that the user's module imports
        raise ProviderError(
            f'there is no module "{module_name}" in the working directory or on PYTHONPATH'
        ) from None
    provider = getattr(module, name, None)
    if not isinstance(provider, Provider):
        known = [key for key, value in vars(module).items() if isinstance(value, Provider)]
        raise ProviderError(
            f'module "{module_name}" has no function "{name}" decorated with @provider(...); '
            f"it has {', '.join(known) or 'none'}"
        )
    return provider


def _unpickle(args: bytes) -> dict[str, Any]:
    try:
        keywords = pickle.loads(args, encoding="utf-8") if args else {}
    except Exception as error:
        raise ProviderError(f"cannot read the source's args as a pickled dict: {error}") from None
    if not isinstance(keywords, dict):
        raise ProviderError(f"the source's args must be a dict, not {show(keywords)}")
    return keywords


def _types_in_order(types: Any, names: list[str]) -> list[InputType]:
    if types is None:
        raise ProviderError("no input types: give input_types to @provider, or set it in the hook")
    if isinstance(types, Mapping):
        for name in names:
            if name not in types:
                known = ", ".join(map(str, types)) or "none"
                raise ProviderError(f'input_types lacks the data layer "{name}"; it has {known}')
        types = [types[name] for name in names]
    if not isinstance(types, (list, tuple)):
        raise ProviderError(f"input_types must be a list or a dict, not {show(types)}")
    if len(types) != len(names):
        raise ProviderError(
            f"input_types has {len(types)} slots, but the network takes {len(names)}: "
            + ", ".join(names)
        )
    for name, input_type in zip(names, types):
        if not isinstance(input_type, InputType):
            raise ProviderError(
                f'the input type of "{name}" is {show(input_type)}, not an InputType'
            )
    return list(types)
