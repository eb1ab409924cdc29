"""Three ways to write a training step in PyTorch. All compute the same updates.

Networks with sparse tables use AdaGrad, in the trainer's form g / sqrt(A + epsilon), and the
others use Adam.
"""

# PyTorch is optional.
# mypy: disable-error-code="import-not-found"
from __future__ import annotations

import torch
from peer import ADAGRAD_EPSILON, RATE
from peer_data import Batch
from peer_networks import NETWORKS, LookUp, Weights
from torch import Tensor
from torch.nn import functional as F
from workloads import Sizes

BETA1, BETA2, ADAM_EPSILON = 0.9, 0.999, 1e-8


def select_rows(ids: Tensor, table: Tensor) -> Tensor:
    """F.embedding, but with a gradient of one kernel and no sort."""
    return table.index_select(0, ids.flatten()).view(*ids.shape, -1)


class Training:
    def __init__(
        self, network: str, sizes: Sizes, device: str, bf16: bool, look_up: LookUp = select_rows
    ) -> None:
        self.device, self.bf16 = device, bf16
        self.network = NETWORKS[network](sizes, device, look_up)
        self.dense = list(self.network.dense.values())
        self.weights = self.dense + [table.weights for table in self.network.tables.values()]
        self.initial = [weights.clone() for weights in self.weights]
        self.optimizers: list[torch.optim.Optimizer] = []
        self.state: list[tuple[Tensor, float]] = []

    def step(self, batch: Batch) -> None:
        raise NotImplementedError

    def new_state(self, like: Tensor, value: float) -> Tensor:
        self.state.append((torch.full_like(like, value), value))
        return self.state[-1][0]

    def add_adagrad(self, group: list[Tensor], fused: bool) -> None:
        self.optimizers.append(
            torch.optim.Adagrad(
                group, RATE, initial_accumulator_value=ADAGRAD_EPSILON, eps=0, fused=fused or None
            )
        )

    def descend(self, pooled_rows: Weights, batch: Batch) -> None:
        torch.autograd.backward(self.pooled_cost(self.network.dense, pooled_rows, batch))
        for optimizer in self.optimizers:
            optimizer.step()
            optimizer.zero_grad()

    def reset(self) -> None:
        """Starts afresh in the same memory, which a captured graph refers to."""
        with torch.no_grad():
            for weights, initial in zip(self.weights, self.initial):
                weights.copy_(initial)
            for tensor, value in self.state:
                tensor.fill_(value)
            for optimizer in self.optimizers:
                for state in optimizer.state.values():
                    for name, tensor in state.items():
                        tensor.fill_(ADAGRAD_EPSILON if name == "sum" else 0)

    def look_up(self, batch: Batch) -> Weights:
        tables = self.network.tables
        return {name: select_rows(batch[t.ids], t.weights) for name, t in tables.items()}

    def pooled_cost(self, dense: Weights, rows: Weights, batch: Batch) -> Tensor:
        if not self.bf16:
            return self.network.cost(dense, rows, batch)
        with torch.autocast(self.device, torch.bfloat16, cache_enabled=False):
            return self.network.cost(dense, rows, batch)

    def cost(self, dense: Weights, rows: Weights, batch: Batch) -> Tensor:
        tables = self.network.tables
        pooled = {name: r.sum(1) if tables[name].summed else r for name, r in rows.items()}
        return self.pooled_cost(dense, pooled, batch)

    def average_cost(self, batch: Batch) -> float:
        with torch.no_grad():
            total = self.cost(self.network.dense, self.look_up(batch), batch)
        return float(total) / len(batch["label"])


class PlainTraining(Training):
    """As the manual has it: sparse gradients and torch.optim. It waits for the device."""

    def __init__(self, network: str, sizes: Sizes, device: str, bf16: bool) -> None:
        super().__init__(network, sizes, device, bf16, F.embedding)
        for weights in self.weights:
            weights.requires_grad_()
        tables = self.weights[len(self.dense) :]
        if not tables:
            self.optimizers = [torch.optim.Adam(self.dense, RATE, fused=True)]
            return
        self.add_adagrad(tables, fused=False)
        if self.dense:
            self.add_adagrad(self.dense, fused=device == "cpu")

    def step(self, batch: Batch) -> None:
        rows = {
            name: F.embedding_bag(batch[table.ids], table.weights, mode="sum", sparse=True)
            if table.summed
            else F.embedding(batch[table.ids], table.weights, sparse=True)
            for name, table in self.network.tables.items()
        }
        self.descend(rows, batch)


class StaticTraining(Training):
    """The updates of the steps that have fixed shapes and never wait, and so can be captured."""

    def __init__(self, network: str, sizes: Sizes, device: str, bf16: bool) -> None:
        super().__init__(network, sizes, device, bf16)
        tables = self.network.tables
        self.squares = {n: self.new_state(t.weights, ADAGRAD_EPSILON) for n, t in tables.items()}
        self.dense_squares = [self.new_state(w, ADAGRAD_EPSILON) for w in self.dense if tables]
        self.owners = {
            table.ids: torch.zeros(len(table.weights), dtype=torch.int64, device=device)
            for table in tables.values()
        }
        self.places = torch.arange(sizes["batch"] * sizes.get("fields", 1), device=device)

    def update_rows(self, batch: Batch, gradients: Weights) -> None:
        """Row-sparse AdaGrad. It merges repeated ids without sorting: each place in the batch
        writes its number at its id, and the one that stays collects that id's gradients."""
        targets = {}
        for column, owners in self.owners.items():
            ids = batch[column].flatten()
            targets[column] = owners.index_put_((ids,), self.places).index_select(0, ids)
        for name, table in self.network.tables.items():
            ids = batch[table.ids].flatten()
            gradient = gradients[name].reshape(len(ids), -1)
            merged = gradient.new_zeros(gradient.shape).index_add_(0, targets[table.ids], gradient)
            squares = self.squares[name].index_add_(0, ids, merged * merged).index_select(0, ids)
            table.weights.index_add_(0, ids, squares.rsqrt_().mul_(merged), alpha=-RATE)

    def update_dense_by_adagrad(self, gradients: list[Tensor]) -> None:
        if gradients:
            torch._foreach_addcmul_(self.dense_squares, gradients, gradients)
            roots = torch._foreach_sqrt(self.dense_squares)
            torch._foreach_addcdiv_(self.dense, gradients, roots, -RATE)


class EagerTraining(StaticTraining):
    def __init__(self, network: str, sizes: Sizes, device: str, bf16: bool) -> None:
        super().__init__(network, sizes, device, bf16)
        for weights in self.dense:
            weights.requires_grad_()
        if not self.network.tables:
            adam = torch.optim.Adam(self.dense, RATE, fused=True, capturable=device == "cuda")
            self.optimizers = [adam]

    def step(self, batch: Batch) -> None:
        rows = {name: r.requires_grad_() for name, r in self.look_up(batch).items()}
        cost = self.cost(self.network.dense, rows, batch)
        if self.optimizers:
            torch.autograd.backward(cost)
            self.optimizers[0].step()
            self.optimizers[0].zero_grad()
            return
        gradients = torch.autograd.grad(cost, [*self.dense, *rows.values()])
        with torch.no_grad():
            self.update_dense_by_adagrad(list(gradients[: len(self.dense)]))
            self.update_rows(batch, dict(zip(rows, gradients[len(self.dense) :])))


class CompiledTraining(StaticTraining):
    """Look-up, forward, backward and update are compiled as one graph."""

    def __init__(
        self, network: str, sizes: Sizes, device: str, bf16: bool, backend: str = "inductor"
    ) -> None:
        super().__init__(network, sizes, device, bf16)
        self.means = [self.new_state(w, 0) for w in self.dense if not self.network.tables]
        self.variances = [self.new_state(w, 0) for w in self.means]
        self.steps = self.new_state(torch.zeros((), device=device), 0)
        self.compiled = torch.compile(self.trace, fullgraph=True, dynamic=False, backend=backend)

    def step(self, batch: Batch) -> None:
        self.compiled(batch)

    def trace(self, batch: Batch) -> None:
        def cost(weights: tuple[Weights, Weights]) -> Tensor:
            return self.cost(weights[0], weights[1], batch)

        dense, rows = torch.func.grad(cost)((self.network.dense, self.look_up(batch)))
        if self.network.tables:
            self.update_dense_by_adagrad(list(dense.values()))
            self.update_rows(batch, rows)
        else:
            self.update_dense_by_adam(list(dense.values()))

    def update_dense_by_adam(self, gradients: list[Tensor]) -> None:
        self.steps += 1
        torch._foreach_lerp_(self.means, gradients, 1 - BETA1)
        torch._foreach_mul_(self.variances, BETA2)
        torch._foreach_addcmul_(self.variances, gradients, gradients, 1 - BETA2)
        divisors = torch._foreach_sqrt(self.variances)
        torch._foreach_div_(divisors, (1 - BETA2**self.steps).sqrt())
        torch._foreach_add_(divisors, ADAM_EPSILON)
        torch._foreach_mul_(divisors, (1 - BETA1**self.steps) / -RATE)
        torch._foreach_addcdiv_(self.dense, self.means, divisors)
