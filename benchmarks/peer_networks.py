"""The networks of config.py in PyTorch, as functions of their weights so that a whole step can be
traced."""

# PyTorch is optional.
# mypy: disable-error-code="import-not-found"
from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import torch
from peer_data import PADDED_NUMBERS, Batch
from torch import Tensor
from torch.nn import functional as F
from workloads import GENRES, MOVIES, TITLE_WORDS, USERS, Sizes, hidden_widths, table_rows

Weights = dict[str, Tensor]
LookUp = Callable[[Tensor, Tensor], Tensor]  # takes ids and a table, like F.embedding


@dataclass
class SparseTable:
    weights: Tensor
    ids: str  # the batch's column that indexes it
    summed: bool  # a sample's rows are added up


class Network:
    def __init__(self, device: str, look_up: LookUp) -> None:
        self.device, self.look_up = device, look_up
        self.random = torch.Generator(device).manual_seed(0)
        self.dense: Weights = {}
        self.tables: dict[str, SparseTable] = {}

    def normal(self, std: float, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self.random, device=self.device).mul_(std)

    def add_linear(self, name: str, inputs: int, outputs: int) -> None:
        self.dense[name] = self.normal(inputs**-0.5, outputs, inputs)
        self.dense[name + "_bias"] = torch.zeros(outputs, device=self.device)

    def add_table(self, name: str, rows: int, width: int, ids: str, summed: bool = False) -> None:
        self.tables[name] = SparseTable(self.normal(0.01, rows, width), ids, summed)

    def cost(self, dense: Weights, rows: Weights, batch: Batch) -> Tensor:
        """The batch's summed cost. `rows` holds what was looked up in each sparse table."""
        raise NotImplementedError


def linear(dense: Weights, name: str, inputs: Tensor) -> Tensor:
    return F.linear(inputs, dense[name], dense[name + "_bias"])


def click_cost(logits: Tensor, batch: Batch) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, batch["label"], reduction="sum")


class TwoTower(Network):
    def __init__(self, sizes: Sizes, device: str, look_up: LookUp) -> None:
        super().__init__(device, look_up)
        width, small = sizes["width"], sizes["small"]
        for name, rows, columns in (
            ("user", USERS, width),
            ("gender", 2, small),
            ("age", 7, small),
            ("job", 21, small),
            ("movie", MOVIES, width),
        ):
            self.dense[name + "_table"] = self.normal(rows**-0.5, rows, columns)
            self.add_linear(name, columns, columns)
        self.dense["words"] = self.normal(TITLE_WORDS**-0.5, TITLE_WORDS, width)
        self.add_linear("genres", GENRES, width)
        self.add_linear("title", sizes["context"] * width, width)
        self.add_linear("user_tower", width + 3 * small, sizes["out"])
        self.add_linear("movie_tower", 3 * width, sizes["out"])

    def cost(self, dense: Weights, rows: Weights, batch: Batch) -> Tensor:
        def embed(name: str) -> Tensor:
            return linear(dense, name, self.look_up(batch[name], dense[name + "_table"]))

        windows = self.look_up(batch["windows"], dense["words"]) * batch["inside"]
        words = linear(dense, "title", windows.flatten(1))
        # tanh rises, so it can follow the maximum and the concatenation: one kernel a tower.
        title = self.look_up(batch["title_rows"], words).max(dim=1).values
        user = torch.cat([embed("user"), embed("gender"), embed("age"), embed("job")], 1)
        movie = torch.cat([embed("movie"), linear(dense, "genres", batch["genres"]), title], 1)
        score = 5 * F.cosine_similarity(
            linear(dense, "user_tower", user.tanh()).tanh(),
            linear(dense, "movie_tower", movie.tanh()).tanh(),
        )
        return F.mse_loss(score, batch["label"][:, 0], reduction="sum")


class MatrixFactorization(Network):
    def __init__(self, sizes: Sizes, device: str, look_up: LookUp) -> None:
        super().__init__(device, look_up)
        self.add_table("user", sizes["users"], sizes["width"], "user")
        self.add_table("item", sizes["items"], sizes["width"], "item")

    def cost(self, dense: Weights, rows: Weights, batch: Batch) -> Tensor:
        score = (rows["user"] * rows["item"]).sum(1)
        return F.mse_loss(score, batch["label"][:, 0], reduction="sum")


class SparseLr(Network):
    def __init__(self, sizes: Sizes, device: str, look_up: LookUp) -> None:
        super().__init__(device, look_up)
        self.add_table("weights", sizes["features"], 1, "features", summed=True)
        self.dense["bias"] = torch.zeros(1, device=device)

    def cost(self, dense: Weights, rows: Weights, batch: Batch) -> Tensor:
        return click_cost(rows["weights"] + dense["bias"], batch)


class ClickNetwork(Network):
    """One look-up serves all fields."""

    name: str

    def __init__(self, sizes: Sizes, device: str, look_up: LookUp) -> None:
        super().__init__(device, look_up)
        self.widths = hidden_widths(self.name, sizes)
        self.rows = sum(table_rows(sizes))
        self.add_table("fields", self.rows, sizes["width"], "features")
        self.add_layers(sizes["fields"], sizes["width"])

    def add_layers(self, fields: int, width: int) -> None:
        raise NotImplementedError

    def add_stack(self, stack: str, inputs: int) -> int:
        for depth, outputs in enumerate(self.widths[stack]):
            self.add_linear(f"{stack}{depth}", inputs, outputs)
            inputs = outputs
        return inputs

    def run_stack(self, dense: Weights, stack: str, values: Tensor) -> Tensor:
        for depth in range(len(self.widths[stack])):
            values = linear(dense, f"{stack}{depth}", values).relu()
        return values


class WideDeep(ClickNetwork):
    name = "wide_deep"

    def add_layers(self, fields: int, width: int) -> None:
        self.add_table("wide", self.rows, 1, "features", summed=True)
        self.add_linear("last", self.add_stack("deep", fields * width + PADDED_NUMBERS), 1)

    def cost(self, dense: Weights, rows: Weights, batch: Batch) -> Tensor:
        deep = torch.cat([rows["fields"].flatten(1), batch["numbers"]], 1)
        deep = self.run_stack(dense, "deep", deep)
        return click_cost(linear(dense, "last", deep) + rows["wide"], batch)


class DeepFm(ClickNetwork):
    name = "deepfm"

    def add_layers(self, fields: int, width: int) -> None:
        self.add_table("wide", self.rows, 1, "features", summed=True)
        self.add_linear("last", self.add_stack("deep", fields * width), 1)

    def cost(self, dense: Weights, rows: Weights, batch: Batch) -> Tensor:
        vectors, flat = rows["fields"], rows["fields"].flatten(1)
        pairs = vectors.sum(1).square().sum(1, True) - flat.square().sum(1, True)
        deep = linear(dense, "last", self.run_stack(dense, "deep", flat))
        return click_cost(rows["wide"] + 0.5 * pairs + deep, batch)


class DcnV2(ClickNetwork):
    name = "dcn_v2"

    def add_layers(self, fields: int, width: int) -> None:
        for depth in range(2):
            self.add_linear(f"cross{depth}", fields * width, fields * width)
        self.add_linear("last", fields * width + self.add_stack("deep", fields * width), 1)

    def cost(self, dense: Weights, rows: Weights, batch: Batch) -> Tensor:
        crossed = vectors = rows["fields"].flatten(1)
        for depth in range(2):
            crossed = torch.addcmul(crossed, vectors, linear(dense, f"cross{depth}", crossed))
        both = torch.cat([crossed, self.run_stack(dense, "deep", vectors)], 1)
        return click_cost(linear(dense, "last", both), batch)


class Dlrm(ClickNetwork):
    name = "dlrm"

    def add_layers(self, fields: int, width: int) -> None:
        rows, columns = torch.tril_indices(fields + 1, fields + 1, -1, device=self.device)
        self.pairs = rows * (fields + 1) + columns
        self.add_stack("numbers", PADDED_NUMBERS)
        self.add_linear("last", self.add_stack("deep", width + len(self.pairs)), 1)

    def cost(self, dense: Weights, rows: Weights, batch: Batch) -> Tensor:
        numbers = self.run_stack(dense, "numbers", batch["numbers"])
        vectors = torch.cat([numbers[:, None], rows["fields"]], 1)
        pairs = torch.bmm(vectors, vectors.mT).flatten(1).index_select(1, self.pairs)
        deep = self.run_stack(dense, "deep", torch.cat([numbers, pairs], 1))
        return click_cost(linear(dense, "last", deep), batch)


def class_cost(dense: Weights, hidden: Tensor, batch: Batch) -> Tensor:
    return F.cross_entropy(linear(dense, "last", hidden), batch["label"], reduction="sum")


class Lstm(Network):
    """PyTorch's fused cell has no peepholes, so it does slightly less work than the trainer's."""

    def __init__(self, sizes: Sizes, device: str, look_up: LookUp) -> None:
        super().__init__(device, look_up)
        self.hidden = sizes["hidden"]
        self.dense["words"] = self.normal(sizes["words"] ** -0.5, sizes["words"], sizes["width"])
        for layer, inputs in enumerate((sizes["width"], self.hidden)):
            self.add_linear(f"input{layer}", inputs, 4 * self.hidden)
            self.add_linear(f"state{layer}", self.hidden, 4 * self.hidden)
        self.add_linear("last", self.hidden, 2)

    def cost(self, dense: Weights, rows: Weights, batch: Batch) -> Tensor:
        steps = self.look_up(batch["text"].T, dense["words"])
        parts = ("input{}", "state{}", "input{}_bias", "state{}_bias")
        weights = [dense[part.format(layer)] for layer in range(2) for part in parts]
        start = steps.new_zeros(2, steps.shape[1], self.hidden)
        states = torch.lstm(steps, (start, start), weights, True, 2, 0.0, True, False, False)[0]
        return class_cost(dense, states[-1], batch)


class Convnet(Network):
    def __init__(self, sizes: Sizes, device: str, look_up: LookUp) -> None:
        super().__init__(device, look_up)
        self.side, channels = sizes["side"], 3
        for layer, (multiple, side) in enumerate(((1, 5), (1, 5), (2, 3))):
            filters = multiple * sizes["channels"]
            weights = self.normal((channels * side**2) ** -0.5, filters, channels, side, side)
            self.dense[f"conv{layer}"] = weights.contiguous(memory_format=torch.channels_last)
            self.dense[f"conv{layer}_bias"] = torch.zeros(filters, device=device)
            channels = filters
        self.add_linear("hidden", channels * (-(-self.side // 8)) ** 2, 64)
        self.add_linear("last", 64, 10)

    def cost(self, dense: Weights, rows: Weights, batch: Batch) -> Tensor:
        images = batch["image"].view(-1, 3, self.side, self.side)
        images = images.contiguous(memory_format=torch.channels_last)
        for layer in range(3):
            weights, bias = dense[f"conv{layer}"], dense[f"conv{layer}_bias"]
            images = F.conv2d(images, weights, bias, padding=weights.shape[-1] // 2)
            images = F.max_pool2d(images, 2, ceil_mode=True).relu()
        return class_cost(dense, linear(dense, "hidden", images.flatten(1)).relu(), batch)


NETWORKS: dict[str, Callable[[Sizes, str, LookUp], Network]] = {
    "two_tower": TwoTower,
    "matrix_factorization": MatrixFactorization,
    "sparse_lr": SparseLr,
    "wide_deep": WideDeep,
    "deepfm": DeepFm,
    "dcn_v2": DcnV2,
    "dlrm": Dlrm,
    "lstm": Lstm,
    "convnet": Convnet,
}
