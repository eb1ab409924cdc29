"""The peers' batches. All are built and on the device before the clock starts, in one shape."""

# PyTorch is optional.
# mypy: disable-error-code="import-not-found"
from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from workloads import GENRES, NUMBERS, Array

if TYPE_CHECKING:
    from torch import Tensor

PADDED_NUMBERS = 16  # keeps the first layer's rows aligned for tensor cores

Batch = dict[str, "Tensor"]
Ids = NDArray[np.int64]


def _read_ids(path: Path) -> Ids:
    return np.fromfile(path, np.int32).astype(np.int64)


def _title_tables(words: Ids, offsets: Ids, batch: int, context: int) -> dict[str, Array]:
    """Each word's context window, and each title's rows among its batch's windows.

    A place that lies outside the title repeats the centre word and is masked, so that no one
    row of the table receives all their gradients. Short titles repeat their last row.
    """
    lengths = np.diff(offsets)
    centres = np.arange(len(words))[:, None]
    places = centres + np.arange(context) - context // 2
    inside = (places >= np.repeat(offsets[:-1], lengths)[:, None]) & (
        places < np.repeat(offsets[1:], lengths)[:, None]
    )
    windows = words[np.where(inside, places, centres)]

    firsts = offsets[:-1:batch, None]
    # A batch is padded with the windows that follow it, which none of its titles refers to.
    padded = (firsts + np.arange(np.diff(offsets[::batch]).max())) % len(words)
    rows = offsets[:-1, None] + np.minimum(np.arange(lengths.max()), lengths[:, None] - 1)
    return {
        "windows": windows[padded],
        "inside": inside[padded][..., None].astype(np.float32),
        "title_rows": rows.reshape(len(firsts), batch, -1) - firsts[..., None],
    }


def load_arrays(folder: Path) -> list[dict[str, Array]]:
    workload = json.loads((folder / "slots.json").read_text())
    samples, batch = workload["sizes"]["samples"], workload["sizes"]["batch"]
    steps = samples // batch
    columns: dict[str, Array] = {}
    for name, kind, dim in workload["slots"]:
        values, offsets = folder / f"{name}.values", folder / f"{name}.offsets"
        if name.startswith("field"):
            continue  # `features` holds the same ids, for a single look-up
        if name == "title":
            context = workload["sizes"]["context"]
            columns |= _title_tables(_read_ids(values), _read_ids(offsets), batch, context)
        elif name == "genres":
            dense = np.zeros((samples, GENRES), np.float32)
            dense[np.repeat(np.arange(samples), np.diff(_read_ids(offsets))), _read_ids(values)] = 1
            columns[name] = dense.reshape(steps, batch, GENRES)
        elif kind == "dense":
            columns[name] = np.fromfile(values, np.float32).reshape(steps, batch, dim)
        else:
            shape = (steps, batch) if kind == "index" else (steps, batch, -1)
            columns[name] = _read_ids(values).reshape(shape)
    if "numbers" in columns:
        padding = (0, 0), (0, 0), (0, PADDED_NUMBERS - NUMBERS)
        columns["numbers"] = np.pad(columns["numbers"], padding)
    return [{name: rows[step] for name, rows in columns.items()} for step in range(steps)]


def load_batches(folder: Path, device: str) -> list[Batch]:
    """For PyTorch. Copies are aligned, as compiled kernels want their inputs."""
    import torch

    return [
        {name: torch.tensor(rows, device=device) for name, rows in arrays.items()}
        for arrays in load_arrays(folder)
    ]
