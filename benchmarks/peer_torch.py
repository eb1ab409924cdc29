"""PyTorch's variants of one case; see peer.py."""

# PyTorch is optional.
# mypy: disable-error-code="import-not-found"
from __future__ import annotations

from collections.abc import Callable

import torch
from peer import WARM_UP_STEPS, Answer, Peer, answer_with
from peer_data import load_batches
from peer_steps import CompiledTraining, EagerTraining, PlainTraining, Training

MakeTraining = Callable[[str, dict[str, int], str, bool], Training]


class TorchPeer(Peer):
    kinds: dict[str, MakeTraining] = {
        "plain": PlainTraining,
        "eager": EagerTraining,
        "graph": EagerTraining,
        "compile": CompiledTraining,
        "compile+graph": CompiledTraining,
    }

    def __init__(self, arguments: list[str]) -> None:
        super().__init__(arguments)
        torch.set_num_threads(self.threads)
        torch.set_flush_denormal(True)
        torch.set_float32_matmul_precision("high" if self.precision == "tf32" else "highest")
        if self.device == "cuda":
            # Capture needs a stream of its own, on which cuBLAS has already been used.
            torch.cuda.set_stream(torch.cuda.Stream())  # type: ignore[no-untyped-call, unused-ignore]
        self.batches = load_batches(self.folder, self.device)
        self.trainings: dict[MakeTraining, Training] = {}

    def wait(self) -> None:
        if self.device == "cuda":
            torch.cuda.synchronize()

    def prepare(self, variant: str) -> None:
        kind = self.kinds[variant]
        if kind in self.trainings:
            return
        training = kind(self.network, self.sizes, self.device, self.precision == "bf16")
        for batch in self.batches[:WARM_UP_STEPS]:
            training.step(batch)
        self.wait()
        self.trainings[kind] = training

    def measure(self, variant: str) -> Answer:
        training = self.trainings[self.kinds[variant]]

        def run_steps() -> None:
            for batch in self.batches:
                training.step(batch)

        enqueue_pass: Callable[[], None] = run_steps
        if variant.endswith("graph"):
            # One graph holds the whole pass, so no step pays for a launch or a copy of its inputs.
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
                run_steps()
            enqueue_pass = graph.replay

        def run_pass() -> None:
            enqueue_pass()
            self.wait()

        # Variants that compute the same updates come to the same cost here.
        training.reset()
        run_pass()
        cost = training.average_cost(self.batches[0])
        device = torch.cuda.get_device_name() if self.device == "cuda" else "CPU"
        return self.time_passes(run_pass, cost, torch.__version__) | {"device": device}


if __name__ == "__main__":
    answer_with(TorchPeer)
