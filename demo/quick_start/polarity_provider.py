"""The data provider that config.py names."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polarity

from paddle.trainer.PyDataProvider2 import (
    CacheType,
    integer_value,
    integer_value_sequence,
    provider,
    sparse_binary_vector,
)


def load(settings: Any, folder: str, validate: bool, as_bag: bool, **kwargs: object) -> None:
    train, test = polarity.split(Path(folder), validate)
    settings.parts = {"train": train, "test": test}
    settings.as_bag = as_bag
    settings.ids = polarity.vocabulary(train, with_pairs=as_bag)
    text = sparse_binary_vector if as_bag else integer_value_sequence
    settings.input_types = {"text": text(len(settings.ids) + 1), "label": integer_value(2)}


@provider(init_hook=load, cache=CacheType.CACHE_PASS_IN_MEM)
def reviews(settings: Any, part: str) -> Iterator[dict[str, object]]:
    for review in settings.parts[part]:
        ids = [settings.ids.get(term, polarity.UNKNOWN) for term in review.terms(settings.as_bag)]
        yield {"text": sorted(set(ids)) if settings.as_bag else ids, "label": review.label}
