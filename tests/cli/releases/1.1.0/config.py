from paddle.trainer_config_helpers import *

define_table_data("train.csv", "test.csv", cache=False)
settings(
    batch_size=10,
    learning_rate=0.05,
    learning_method=AdamOptimizer(),
    regularization=L2Regularization(0.01),
    model_average=ModelAverage(0.5),
)
user, item = (
    embedding_layer(
        category_feature(name), 2, param_attr=ParamAttr(name=name + "s", sparse_update=True)
    )
    for name in ("user", "item")
)
guess = fc_layer([user, item], 1, LinearActivation(), name="guess")
outputs(square_error_cost(guess, label_feature("rating", "real")))
keep_best(patience=2, validation_fraction=0.2)
