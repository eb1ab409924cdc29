"""PyTorch with FBGEMM's fused tables, the engine of TorchRec; see peer.py.

A look-up's backward pass merges repeated ids and applies AdaGrad to their rows.
"""

# The peers are optional.
# mypy: disable-error-code="import-not-found, import-untyped"
from __future__ import annotations

import torch
from fbgemm_gpu.split_embedding_configs import EmbOptimType
from fbgemm_gpu.split_table_batched_embeddings_ops_common import ComputeDevice, EmbeddingLocation
from fbgemm_gpu.split_table_batched_embeddings_ops_training import (
    SplitTableBatchedEmbeddingBagsCodegen,
)
from peer import ADAGRAD_EPSILON, RATE, answer_with
from peer_data import Batch
from peer_networks import SparseTable
from peer_steps import Training
from peer_torch import TorchPeer
from torch import Tensor
from workloads import Sizes

WIDTH_UNIT = 4  # FBGEMM's tables have multiples of it


class FusedTable:
    def __init__(self, table: SparseTable, sizes: Sizes, device: str) -> None:
        rows, self.width = table.weights.shape
        self.table = table
        place = (EmbeddingLocation.HOST, ComputeDevice.CPU)
        if device == "cuda":
            place = (EmbeddingLocation.DEVICE, ComputeDevice.CUDA)
        self.bags = SplitTableBatchedEmbeddingBagsCodegen(
            [(rows, self.width + -self.width % WIDTH_UNIT, *place)],
            optimizer=EmbOptimType.EXACT_ADAGRAD,
            learning_rate=RATE,
            eps=0,
            stochastic_rounding=False,
        )
        table.weights = self.bags.split_embedding_weights()[0][:, : self.width].copy_(table.weights)
        self.squares: Tensor = self.bags.split_optimizer_states()[0][0].fill_(ADAGRAD_EPSILON)
        fields = sizes.get("fields", 1)
        bag = fields if table.summed else 1
        self.offsets = torch.arange(0, sizes["batch"] * fields + 1, bag, device=device)

    def look_up(self, batch: Batch) -> Tensor:
        ids = batch[self.table.ids]
        rows: Tensor = self.bags(ids.view(-1), self.offsets)
        if rows.shape[1] != self.width:
            rows = rows[:, : self.width]
        return rows if self.table.summed else torch.unflatten(rows, 0, ids.shape)


class FusedTraining(Training):
    def __init__(self, network: str, sizes: Sizes, device: str, bf16: bool) -> None:
        super().__init__(network, sizes, device, bf16)
        self.fused = {name: FusedTable(t, sizes, device) for name, t in self.network.tables.items()}
        self.weights = self.dense + [table.weights for table in self.network.tables.values()]
        self.state = [(table.squares, ADAGRAD_EPSILON) for table in self.fused.values()]
        for weights in self.dense:
            weights.requires_grad_()
        if self.dense:
            self.add_adagrad(self.dense, fused=device == "cpu")

    def step(self, batch: Batch) -> None:
        self.descend({name: table.look_up(batch) for name, table in self.fused.items()}, batch)


class FbgemmPeer(TorchPeer):
    kinds = {"fbgemm": FusedTraining}


if __name__ == "__main__":
    answer_with(FbgemmPeer)
