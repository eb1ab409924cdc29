"""The data provider that config.py names. It reads the files that chunking.py prepares."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from paddle.trainer.PyDataProvider2 import (
    CacheType,
    integer_value_sequence,
    provider,
    sparse_binary_vector_sequence,
)


def declare(settings: Any, folder: str, features: int, tags: int, **kwargs: object) -> None:
    settings.folder = Path(folder)
    settings.input_types = {
        "features": sparse_binary_vector_sequence(features),
        "tags": integer_value_sequence(tags),
    }


@provider(init_hook=declare, cache=CacheType.CACHE_PASS_IN_MEM)
def sentences(settings: Any, part: str) -> Iterator[dict[str, object]]:
    with open(settings.folder / f"{part}.jsonl") as file:
        yield from map(json.loads, file)
