"""The `@provider` decorator, and the `settings` object that it makes for each source."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, Union

from paddle.provider.input_types import InputType

InputTypes = Union[Sequence[InputType], Mapping[str, InputType]]
Generator = Callable[[Any, str], Iterable[Any]]

_TRUE = ("1", "t", "true", "on")
_FALSE = ("0", "f", "false", "off")


class CacheType:
    NO_CACHE = 0
    CACHE_PASS_IN_MEM = 1


class Settings(SimpleNamespace):
    """What the hook and the generator share. It takes any attribute."""

    # Users key dicts and caches by it, whatever it holds.
    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__


class Provider:
    """A generator with its options. Calling it runs the hook and returns a source's settings."""

    def __init__(
        self,
        options: dict[str, Any],
        input_types: InputTypes | None,
        init_hook: Callable[..., object] | None,
        yields_batches: bool = False,
    ) -> None:
        self.yields_batches = yields_batches
        self._options = options
        self._input_types = input_types
        self._init_hook = init_hook

    def __call__(self, /, file_list: list[str], **keywords: Any) -> Settings:
        settings = Settings(
            logger=logging.getLogger(),
            file_list=file_list,
            input_order=keywords.get("input_order"),
            input_types=None,
            **self._options,
        )
        settings.logger.setLevel(logging.INFO)
        settings.should_shuffle = _shuffle_choice(settings.should_shuffle)
        if self._init_hook is not None:
            self._init_hook(settings, file_list=file_list, **keywords)
        settings.should_shuffle = _shuffle_choice(settings.should_shuffle)
        candidates = (settings.input_types, self._input_types, getattr(settings, "slots", None))
        settings.slots = next((types for types in candidates if types is not None), None)
        return settings


def _shuffle_choice(value: object) -> bool | None:
    word = str(value).lower()
    if word in _TRUE + _FALSE:
        return word in _TRUE
    if value is not None:
        logging.warning("should_shuffle=%r is neither true nor false; using the default", value)
    return None


def provider(
    input_types: InputTypes | None = None,
    should_shuffle: bool | int | str | None = None,
    pool_size: int = -1,
    min_pool_size: int = -1,
    can_over_batch_size: bool = True,
    calc_batch_size: Callable[[Any], int] | None = None,
    cache: int = CacheType.NO_CACHE,
    check: bool = False,
    check_fail_continue: bool = False,
    init_hook: Callable[..., object] | None = None,
    batches: bool = False,
    **others: Any,
) -> Callable[[Generator], Provider]:
    """Makes a data provider of `process(settings, entry)`, which yields an entry's samples.

    With `batches`, it yields many samples at a time: an array for each slot, a row for each sample.
    Of the other keywords, `slots` is an old name for `input_types`, and the rest are ignored.
    """

    def declare(generator: Generator) -> Provider:
        options = {
            "generator": generator,
            "should_shuffle": should_shuffle,
            "pool_size": pool_size,
            "min_pool_size": min_pool_size,
            "can_over_batch_size": can_over_batch_size,
            "calc_batch_size": calc_batch_size,
            "cache": cache,
            "check": check,
            "check_fail_continue": check_fail_continue,
        }
        types = others.get("slots") if input_types is None else input_types
        return Provider(options, types, init_hook, bool(batches))

    return declare
