"""The engine's rows, as scripts get them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from paddle._engine import LayerRows

Fields = dict[str, Any]


def fields_of(layer: LayerRows, is_generated: bool = False) -> Fields:
    """`value`, `id` and `prob`, each None if the layer has none."""
    rows, width, holds_ids, values, *others = layer
    if not holds_ids and not is_generated:
        value = np.frombuffer(values, np.float32).reshape(rows, width)
        return {"value": value, "id": None, "prob": None}
    ids, samples, results = (np.frombuffer(part, np.int32) for part in others[:3])
    if not is_generated:
        return {"value": None, "id": ids, "prob": None}

    if not results.size:
        results = samples
    # Each result is its length, its ids and -1.
    edges = np.stack([results[:-1], results[1:]], axis=1).ravel()
    marks = np.stack([np.diff(results), np.full(results.size - 1, -1)], axis=1).ravel()
    fields: Fields = {"value": None, "id": np.insert(ids, edges, marks), "prob": None}
    if others[3]:
        counts = np.diff(np.searchsorted(results, samples))
        fields["prob"] = np.full((counts.size, counts.max()), -np.inf, np.float32)
        is_result = np.arange(counts.max()) < counts[:, None]
        fields["prob"][is_result] = np.frombuffer(others[3], np.float32)
    return fields
