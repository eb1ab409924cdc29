"""The networks of the timed workloads. It is run in a folder that workloads.py filled."""

import json
from typing import Any

from paddle.trainer_config_helpers import *

with open("slots.json") as file:
    workload = json.load(file)
size, widths = workload["sizes"], workload["hidden_widths"]
data = {name: data_layer(name, dim) for name, _, dim in workload["slots"]}
linear = LinearActivation()

CostAndOptimizer = tuple[Any, Any]


def sparse_rows() -> Any:
    return ParamAttr(sparse_update=True, initial_std=0.01)


def sparse_embedding(name: str) -> Any:
    return embedding_layer(data[name], size["width"], param_attr=sparse_rows())


def field_vectors(name: str) -> Any:
    return field_embedding_layer(
        data[name], size["width"], size["fields"], param_attr=sparse_rows()
    )


def wide_term() -> Any:
    return fc_layer(data["features"], 1, act=linear, bias_attr=False, param_attr=sparse_rows())


def hidden_layers(rows: Any, stack: str) -> Any:
    for width in widths[stack]:
        rows = fc_layer(rows, width, act=ReluActivation())
    return rows


def two_tower() -> CostAndOptimizer:
    def embed(name: str, width: int) -> Any:
        return fc_layer(embedding_layer(data[name], width), width)

    width = size["width"]
    user = [embed("user", width)] + [embed(n, size["small"]) for n in ("gender", "age", "job")]
    title = sequence_conv_pool(
        embedding_layer(data["title"], width), context_len=size["context"], hidden_size=width
    )
    movie = [embed("movie", width), fc_layer(data["genres"], width), title]
    score = cos_sim(fc_layer(user, size["out"]), fc_layer(movie, size["out"]), scale=5)
    return square_error_cost(score, data["label"]), AdamOptimizer()


def matrix_factorization() -> CostAndOptimizer:
    score = dot_prod_layer(sparse_embedding("user"), sparse_embedding("item"))
    return square_error_cost(score, data["label"]), AdaGradOptimizer()


def sparse_lr() -> CostAndOptimizer:
    click = fc_layer(data["features"], 1, act=SigmoidActivation(), param_attr=sparse_rows())
    return multi_binary_label_cross_entropy(click, data["label"]), AdaGradOptimizer()


def sparse_layer() -> CostAndOptimizer:
    hidden = fc_layer(data["features"], size["width"], param_attr=sparse_rows())
    click = fc_layer(hidden, 1, act=SigmoidActivation())
    return multi_binary_label_cross_entropy(click, data["label"]), AdaGradOptimizer()


def wide_deep() -> CostAndOptimizer:
    fields = [sparse_embedding(f"field{field}") for field in range(size["fields"])]
    deep = concat_layer(fields + [data["numbers"]])
    deep = hidden_layers(deep, "deep")
    click = addto_layer([wide_term(), fc_layer(deep, 1, act=linear)], act=SigmoidActivation())
    return multi_binary_label_cross_entropy(click, data["label"]), AdaGradOptimizer()


def deepfm() -> CostAndOptimizer:
    vectors = field_vectors("fields")
    deep = fc_layer(hidden_layers(vectors, "deep"), 1, act=linear)
    logit = addto_layer([wide_term(), fm_interaction_layer(vectors, size["width"]), deep])
    return logistic_cost(logit, data["label"]), AdaGradOptimizer()


def dcn_v2() -> CostAndOptimizer:
    vectors = field_vectors("features")
    crossed = cross_layer(vectors, cross_layer(vectors))
    logit = fc_layer([crossed, hidden_layers(vectors, "deep")], 1, act=linear)
    return logistic_cost(logit, data["label"]), AdaGradOptimizer()


def dlrm() -> CostAndOptimizer:
    numbers = hidden_layers(data["numbers"], "numbers")
    pairs = dot_interaction_layer(concat_layer([numbers, field_vectors("features")]), size["width"])
    logit = fc_layer(hidden_layers(concat_layer([numbers, pairs]), "deep"), 1, act=linear)
    return logistic_cost(logit, data["label"]), AdaGradOptimizer()


def classify(hidden: Any, classes: int) -> CostAndOptimizer:
    scores = fc_layer(hidden, classes, act=SoftmaxActivation())
    return classification_cost(scores, data["label"]), AdamOptimizer()


def lstm() -> CostAndOptimizer:
    hidden = embedding_layer(data["text"], size["width"])
    for _ in range(2):
        hidden = simple_lstm(hidden, size["hidden"])
    return classify(last_seq(hidden), 2)


def convnet() -> CostAndOptimizer:
    hidden, channels = data["image"], 3
    for multiple, side in ((1, 5), (1, 5), (2, 3)):
        filters = multiple * size["channels"]
        hidden = img_conv_layer(hidden, side, filters, num_channels=channels, padding=side // 2)
        hidden, channels = img_pool_layer(hidden, 2, stride=2), filters
    return classify(fc_layer(hidden, 64, act=ReluActivation()), 10)


cost, method = globals()[workload["network"]]()
define_py_data_sources2("train.list", None, module="provider", obj="process")
settings(batch_size=size["batch"], learning_rate=1e-3, learning_method=method)
outputs(cost)
