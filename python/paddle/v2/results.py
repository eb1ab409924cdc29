"""The engine's figures and rows, as scripts get them."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from paddle._engine import Figures, LayerRows

_FIGURE = re.compile(r"(\S+)=(\S+)")
_EDIT_RATES = ("error", "deletion_error", "insertion_error", "substitution_error", "sequence_error")

Fields = dict[str, Any]


def metrics_of(figures: Figures) -> dict[str, float]:
    """From the evaluators' texts, so as precise as a log line is."""
    metrics = {}
    for name, type, text in figures[2]:
        found = _FIGURE.findall(text.removeprefix(name) if type == "chunk" else text)
        if type == "chunk":
            labelled, predicted, correct = (float(value) for _, value in found[-3:])
            metrics[f"{name}.precision"] = correct / (predicted or 1)
            metrics[f"{name}.recall"] = correct / (labelled or 1)
            metrics[f"{name}.F1-score"] = 2 * correct / (labelled + predicted or 1)
        elif type == "precision_recall":
            metrics.update({f"{name}.{k}": float(v) for k, v in found if k != "positive_label"})
        elif type == "ctc_edit_distance":
            rates = re.findall(r" = (\S+)", text)[-len(_EDIT_RATES) :]
            metrics.update({f"{name}.{key}": float(rate) for key, rate in zip(_EDIT_RATES, rates)})
        elif not type.endswith("_printer"):
            metrics[name] = float(text.rpartition("=")[2])
    return metrics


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
