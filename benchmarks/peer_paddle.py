"""Today's PaddlePaddle on two_tower and wide_deep, on the CPU; see peer.py.

`paddle` is its dynamic mode. In `paddle-static` the dense layers are one static graph. Tables with
sparse gradients stay outside it.
"""

# The peers are optional, and theirs is another package named paddle.
# mypy: ignore-errors
from __future__ import annotations

from paddle.nn import functional as F
from peer import ADAGRAD_EPSILON, RATE, WARM_UP_STEPS, Answer, Peer, answer_with
from peer_data import PADDED_NUMBERS, load_arrays
from workloads import GENRES, MOVIES, TITLE_WORDS, USERS, Sizes, hidden_widths, table_rows

import paddle
from paddle import Tensor, nn

Batch = dict[str, Tensor]


def table(rows: int, width: int, std: float, sparse: bool = False) -> nn.Embedding:
    return nn.Embedding(rows, width, sparse=sparse, weight_attr=nn.initializer.Normal(std=std))


class TwoTower(nn.Layer):
    """As peer_networks.TwoTower."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        width, small = sizes["width"], sizes["small"]

        def embedder(rows: int, columns: int) -> nn.Layer:
            return nn.Sequential(table(rows, columns, rows**-0.5), nn.Linear(columns, columns))

        self.user, self.movie = embedder(USERS, width), embedder(MOVIES, width)
        self.gender, self.age, self.job = (embedder(rows, small) for rows in (2, 7, 21))
        self.words = table(TITLE_WORDS, width, TITLE_WORDS**-0.5)
        self.genres = nn.Linear(GENRES, width)
        self.title = nn.Linear(sizes["context"] * width, width)
        self.user_tower = nn.Linear(width + 3 * small, sizes["out"])
        self.movie_tower = nn.Linear(3 * width, sizes["out"])

    def optimizer(self) -> paddle.optimizer.Optimizer:
        return paddle.optimizer.Adam(RATE, parameters=self.parameters(), use_multi_tensor=True)

    def look_up(self, batch: Batch) -> Batch:
        return batch

    def forward(self, batch: Batch) -> Tensor:
        words = self.title((self.words(batch["windows"]) * batch["inside"]).flatten(1))
        title = F.embedding(batch["title_rows"], words).max(axis=1)
        user = [getattr(self, name)(batch[name]) for name in ("user", "gender", "age", "job")]
        movie = [self.movie(batch["movie"]), self.genres(batch["genres"]), title]
        score = 5 * F.cosine_similarity(
            self.user_tower(paddle.concat(user, 1).tanh()).tanh(),
            self.movie_tower(paddle.concat(movie, 1).tanh()).tanh(),
        )
        return F.mse_loss(score, batch["label"].flatten(), reduction="sum")


class WideDeep(nn.Layer):
    """As peer_networks.WideDeep."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        rows = sum(table_rows(sizes))
        self.fields = table(rows, sizes["width"], 0.01, sparse=True)
        self.wide = table(rows, 1, 0.01, sparse=True)
        layers, inputs = [], sizes["fields"] * sizes["width"] + PADDED_NUMBERS
        for outputs in hidden_widths("wide_deep", sizes)["deep"]:
            layers += [nn.Linear(inputs, outputs), nn.ReLU()]
            inputs = outputs
        self.deep = nn.Sequential(*layers, nn.Linear(inputs, 1))

    def optimizer(self) -> paddle.optimizer.Optimizer:
        return paddle.optimizer.Adagrad(
            RATE, 0.0, self.parameters(), initial_accumulator_value=ADAGRAD_EPSILON
        )

    def look_up(self, batch: Batch) -> Batch:
        ids = batch["features"]
        return batch | {"fields": self.fields(ids), "wide": self.wide(ids)}

    def forward(self, batch: Batch) -> Tensor:
        deep = self.deep(paddle.concat([batch["fields"].flatten(1), batch["numbers"]], 1))
        logits = deep + batch["wide"].sum(1)
        return F.binary_cross_entropy_with_logits(logits, batch["label"], reduction="sum")


class Training:
    def __init__(self, network: TwoTower | WideDeep, static: bool) -> None:
        self.look_up, self.optimizer = network.look_up, network.optimizer()
        self.cost = paddle.jit.to_static(network, full_graph=True) if static else network

    def run(self, batches: list[Batch]) -> None:
        for batch in batches:
            self.cost(self.look_up(batch)).backward()
            self.optimizer.step()
            self.optimizer.clear_grad(set_to_zero=False)


class PaddlePeer(Peer):
    def __init__(self, arguments: list[str]) -> None:
        super().__init__(arguments)
        paddle.set_device("cpu")
        paddle.base.core.set_num_threads(self.threads)
        self.batches = [
            {name: paddle.to_tensor(rows) for name, rows in arrays.items()}
            for arrays in load_arrays(self.folder)
        ]
        self.trainings: dict[str, Training] = {}

    def prepare(self, variant: str) -> None:
        network = {"two_tower": TwoTower, "wide_deep": WideDeep}[self.network](self.sizes)
        self.trainings[variant] = Training(network, static=variant.endswith("static"))
        self.trainings[variant].run(self.batches[:WARM_UP_STEPS])

    def measure(self, variant: str) -> Answer:
        training = self.trainings[variant]
        training.run(self.batches)
        cost = float(training.cost(training.look_up(self.batches[0]))) / self.sizes["batch"]
        return self.time_passes(lambda: training.run(self.batches), cost, paddle.__version__)


if __name__ == "__main__":
    answer_with(PaddlePeer)
