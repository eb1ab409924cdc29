"""Yields the generated samples once; later passes come from the trainer's own cache."""

from __future__ import annotations

import array
import fcntl
import json
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from paddle.trainer.PyDataProvider2 import (
    CacheType,
    dense_vector,
    integer_value,
    integer_value_sequence,
    provider,
    sparse_binary_vector,
)

KINDS: dict[str, Callable[[int], Any]] = {
    "dense": dense_vector,
    "index": integer_value,
    "sequence": integer_value_sequence,
    "sparse": sparse_binary_vector,
}


def declare_slots(settings: Any, **_: Any) -> None:
    settings.columns = json.loads(Path("slots.json").read_text())["slots"]
    settings.input_types = {name: KINDS[kind](dim) for name, kind, dim in settings.columns}


def read_column(name: str, kind: str) -> Iterable[Any]:
    values = array.array("f" if kind == "dense" else "i", Path(f"{name}.values").read_bytes())
    if kind == "index":
        return values
    offsets = array.array("i", Path(f"{name}.offsets").read_bytes())
    return (values[start:end].tolist() for start, end in zip(offsets, offsets[1:]))


def wait_for_turn() -> None:
    """Lets run.py load many trainers at once and yet time them one at a time."""
    gate = os.environ.get("PADDLE_BENCHMARK_GATE")
    if gate:
        Path(f"{gate}.reached").touch()
        with open(gate) as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)


@provider(init_hook=declare_slots, cache=CacheType.CACHE_PASS_IN_MEM)
def process(settings: Any, filename: str) -> Iterator[dict[str, Any]]:
    names = [name for name, _, _ in settings.columns]
    for sample in zip(*(read_column(name, kind) for name, kind, _ in settings.columns)):
        yield dict(zip(names, sample))
    wait_for_turn()
