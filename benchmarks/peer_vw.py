"""Vowpal Wabbit on sparse_lr, from its own cache of the data; see peer.py.

It has one learning thread and one that reads, and updates after every sample.
"""

# The peers are optional.
# mypy: disable-error-code="import-not-found, import-untyped"
from __future__ import annotations

import tempfile
from pathlib import Path

import vowpalwabbit
from peer import RATE, Answer, Peer, answer_with
from peer_data import load_arrays

PASSES_AT_ONCE = 4  # so that its start counts for little


class VowpalWabbitPeer(Peer):
    def prepare(self, variant: str) -> None:
        self.cache = self.folder / "vw.cache"
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            text, cache = Path(scratch, "rows.vw"), Path(scratch, "cache")
            with text.open("w") as file:
                for batch in load_arrays(self.folder):
                    for ids, (label,) in zip(batch["features"].tolist(), batch["label"].tolist()):
                        print(1 if label else -1, "|", " ".join(map(str, ids)), file=file)
            self.cost = self.train(f"--data={text}", f"--cache_file={cache}")
            cache.replace(self.cache)

    def train(self, *flags: str) -> float:
        bits = (self.sizes["features"] - 1).bit_length()
        common = f"--quiet --adaptive --loss_function=logistic --holdout_off -b {bits}".split()
        workspace = vowpalwabbit.Workspace(arg_list=[*common, f"--learning_rate={RATE}", *flags])
        cost = float(workspace.get_sum_loss() / workspace.get_weighted_examples())
        workspace.finish()
        return cost

    def measure(self, variant: str) -> Answer:
        flags = f"--cache_file={self.cache}", f"--passes={PASSES_AT_ONCE}"
        result = self.time_passes(lambda: self.train(*flags), self.cost, vowpalwabbit.__version__)
        if "pass_seconds" in result:
            result["pass_seconds"] /= PASSES_AT_ONCE
        return result


if __name__ == "__main__":
    answer_with(VowpalWabbitPeer)
