"""The timed workloads: their sizes and their generated data. The networks are in config.py."""

from __future__ import annotations

import hashlib
import json
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Sizes = dict[str, int]
Array = NDArray[np.generic]

# The network and the sizes of each workload.
WITH_PEERS: dict[str, tuple[str, Sizes]] = {
    # MovieLens-1M's shape, and the same towers with every width at 256.
    "two_tower": (
        "two_tower",
        dict(samples=102400, batch=256, width=32, small=16, out=200, context=3),
    ),
    "two_tower_wide": (
        "two_tower",
        dict(samples=32000, batch=1600, width=256, small=256, out=256, context=5),
    ),
    "matrix_factorization": (
        "matrix_factorization",
        dict(samples=409600, batch=1024, users=1000000, items=100000, width=64),
    ),
    "sparse_lr": ("sparse_lr", dict(samples=204800, batch=256, features=1 << 22, fields=39)),
    "wide_deep": (
        "wide_deep",
        dict(samples=51200, batch=1024, rows=1000000, fields=26, width=16, hidden=256),
    ),
    # Criteo's 39 columns, with the layers of each model's paper or reference code.
    "deepfm": (
        "deepfm",
        dict(samples=20480, batch=1024, rows=300000, fields=39, width=10, hidden=400),
    ),
    "dcn_v2": (
        "dcn_v2",
        dict(samples=10240, batch=1024, rows=300000, fields=39, width=16, hidden=768),
    ),
    "dlrm": (
        "dlrm",
        dict(samples=20480, batch=1024, rows=1000000, fields=26, width=16, hidden=512),
    ),
    "lstm": ("lstm", dict(samples=512, batch=64, words=30000, width=128, hidden=256, length=100)),
    "convnet": ("convnet", dict(samples=2048, batch=64, side=32, channels=32)),
}
# A step should cost the same with either first layer. These two have no peer.
TABLE_SIZES: dict[str, tuple[str, Sizes]] = {
    f"sparse_layer_{rows // 1000}k": (
        "sparse_layer",
        dict(samples=102400, batch=256, features=rows, fields=20, width=128),
    )
    for rows in (10000, 400000)
}
WORKLOADS = WITH_PEERS | TABLE_SIZES
SWITCHES = {"uniform": 0}  # every workload has these; with uniform=1 no id is popular
WITH_SPARSE_TABLES = ("matrix_factorization", "sparse_lr", "wide_deep", "deepfm", "dcn_v2", "dlrm")
# These take too long at a GPU's large batch to be run unasked.
ONLY_IF_NAMED_ON_GPU = ("deepfm", "dcn_v2", "dlrm", "lstm", "convnet")
USERS, MOVIES, GENRES, TITLE_WORDS = 6040, 3952, 18, 5175
NUMBERS = 13  # Criteo's numeric columns


@dataclass(frozen=True)
class Case:
    """A workload at one batch size."""

    workload: str
    multiple: int
    network: str
    sizes: Sizes

    @property
    def name(self) -> str:
        return f"{self.workload}-x{self.multiple}"


def make_case(workload: str, multiple: int, least_steps: int, changes: Sizes) -> Case:
    network, sizes = WORKLOADS[workload]
    sizes = {key: changes.get(key, size) for key, size in (sizes | SWITCHES).items()}
    batch = sizes["batch"] * multiple
    steps = max(least_steps, -(-sizes["samples"] // batch))
    return Case(workload, multiple, network, sizes | dict(batch=batch, samples=steps * batch))


def table_rows(sizes: Sizes) -> list[int]:
    """Vocabulary sizes from 4 up to `rows`, spread as in click logs."""
    last = sizes["fields"] - 1
    return [int(4 * (sizes["rows"] / 4) ** (field / last)) for field in range(last + 1)]


def hidden_widths(network: str, sizes: Sizes) -> dict[str, list[int]]:
    """The stacks of ReLU layers in a click model."""
    if network not in ("wide_deep", "deepfm", "dcn_v2", "dlrm"):
        return {}
    hidden = sizes["hidden"]
    deep = {"deepfm": 3 * [hidden], "dcn_v2": 2 * [hidden]}.get(network, [hidden, hidden // 2])
    if network != "dlrm":
        return {"deep": deep}
    return {"deep": deep, "numbers": [*deep, max(1, hidden // 8), sizes["width"]]}


class _Generator:
    """Writes slots.json and, for each slot, NAME.values and NAME.offsets as raw 32-bit arrays."""

    def __init__(self, case: Case, folder: Path) -> None:
        self.rng = np.random.default_rng(0)
        self.sizes, self.count, self.folder = case.sizes, case.sizes["samples"], folder
        self.slots: list[tuple[str, str, int]] = []
        getattr(self, case.network)()
        description = {"network": case.network, "sizes": case.sizes, "slots": self.slots}
        description["hidden_widths"] = hidden_widths(case.network, case.sizes)
        (folder / "slots.json").write_text(json.dumps(description))
        (folder / "train.list").write_text("slots.json\n")

    def popular(self, vocabulary: int, count: int, head: int = 10) -> NDArray[np.int64]:
        if self.sizes["uniform"]:
            return self.rng.integers(vocabulary, size=count)
        weight = 1 / (np.arange(vocabulary) + head)
        ids = self.rng.permutation(vocabulary)
        return ids[self.rng.choice(vocabulary, count, p=weight / weight.sum())]

    def add(self, name: str, kind: str, dim: int, rows: Array | list[NDArray[np.int64]]) -> None:
        values: Array
        if isinstance(rows, list):
            lengths, values = [len(row) for row in rows], np.concatenate(rows)
        else:
            lengths, values = [rows.size // self.count] * self.count, rows
        values = values.astype(np.float32 if kind == "dense" else np.int32)
        values.tofile(self.folder / f"{name}.values")
        np.cumsum([0, *lengths]).astype(np.int32).tofile(self.folder / f"{name}.offsets")
        self.slots.append((name, kind, dim))

    def two_tower(self) -> None:
        rng = self.rng
        user, movie = self.popular(USERS, self.count, 300), self.popular(MOVIES, self.count, 100)
        genres = [rng.choice(GENRES, int(rng.integers(1, 4)), replace=False) for _ in range(MOVIES)]
        words = self.popular(TITLE_WORDS, MOVIES * 5).reshape(MOVIES, 5)
        titles = [row[: rng.integers(1, 6)] for row in words]
        self.add("user", "index", USERS, user)
        for name, dim in (("gender", 2), ("age", 7), ("job", 21)):
            self.add(name, "index", dim, rng.integers(dim, size=USERS)[user])
        self.add("movie", "index", MOVIES, movie)
        self.add("genres", "sparse", GENRES, [genres[m] for m in movie])
        self.add("title", "sequence", TITLE_WORDS, [titles[m] for m in movie])
        self.add("label", "dense", 1, rng.normal(size=USERS)[user] + rng.normal(size=MOVIES)[movie])

    def matrix_factorization(self) -> None:
        users, items = self.sizes["users"], self.sizes["items"]
        item = self.popular(items, self.count, 100)
        self.add("user", "index", users, self.popular(users, self.count, 10000))
        self.add("item", "index", items, item)
        self.add("label", "dense", 1, self.rng.normal(size=items)[item])

    def sparse_lr(self) -> None:
        features, fields = self.sizes["features"], self.sizes["fields"]
        span = features // fields
        ids = np.stack([f * span + self.popular(span, self.count, 1) for f in range(fields)], 1)
        self.add("features", "sparse", features, ids)
        self.add("label", "dense", 1, self.rng.normal(size=features)[ids].sum(axis=1) > 0)

    sparse_layer = sparse_lr

    def clicks(self, kind: str, with_numbers: bool) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Returns the ids by their field's own numbering, and by that of `features`."""
        rows = table_rows(self.sizes)
        ids = np.stack([self.popular(vocabulary, self.count, 1) for vocabulary in rows], 1)
        joined = ids + np.cumsum([0, *rows[:-1]])
        numbers = self.rng.normal(size=(self.count, NUMBERS))
        if with_numbers:
            self.add("numbers", "dense", NUMBERS, numbers)
        self.add("features", kind, sum(rows), joined)
        score = numbers[:, 0] + ids[:, 0] % 2 + self.rng.normal(size=self.count)
        self.add("label", "dense", 1, score > 1)
        return ids, joined

    def wide_deep(self) -> None:
        ids, _ = self.clicks("sparse", with_numbers=True)
        for field, vocabulary in enumerate(table_rows(self.sizes)):
            self.add(f"field{field}", "index", vocabulary, ids[:, field])

    def deepfm(self) -> None:
        _, joined = self.clicks("sparse", with_numbers=False)
        self.add("fields", "sequence", sum(table_rows(self.sizes)), joined)

    def dcn_v2(self) -> None:
        self.clicks("sequence", with_numbers=False)

    def dlrm(self) -> None:
        self.clicks("sequence", with_numbers=True)

    def lstm(self) -> None:
        words = self.sizes["words"]
        text = self.popular(words, self.count * self.sizes["length"]).reshape(self.count, -1)
        self.add("text", "sequence", words, text)
        self.add("label", "index", 2, text[:, -1] % 2)

    def convnet(self) -> None:
        pixels = self.rng.normal(size=(self.count, 3 * self.sizes["side"] ** 2))
        self.add("image", "dense", pixels.shape[1], pixels)
        self.add("label", "index", 10, pixels[:, :10].argmax(axis=1))


def generate(case: Case, store: Path) -> Path:
    """Returns the folder in `store` that holds the case's data, and makes it if it is missing."""
    recipe = Path(__file__).read_bytes() + repr(case.sizes).encode()
    folder = store / f"{case.workload}-{hashlib.sha256(recipe).hexdigest()[:10]}"
    if not folder.exists():
        unfinished = Path(tempfile.mkdtemp(dir=store))
        try:
            _Generator(case, unfinished)
            unfinished.rename(folder)
        finally:
            shutil.rmtree(unfinished, ignore_errors=True)
    return folder
