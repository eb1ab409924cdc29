from paddle.trainer_config_helpers import *

define_table_data("train.csv", "test.csv", cache=False)
items = side_table("items.csv", key="item")
settings(
    batch_size=2,
    learning_rate=0.05,
    learning_method=AdamOptimizer(),
    regularization=L2Regularization(0.01),
    model_average=ModelAverage(0.5),
)
user = embedding_layer(
    category_feature("user"), 2, param_attr=ParamAttr(name="users", sparse_update=True)
)
kind = category_feature("kind", table=items)
guess = fc_layer(
    [user, embedding_layer(kind, 2, name="kind_row")], 1, SigmoidActivation(), name="guess"
)
click = label_feature("click", "real")
outputs(square_error_cost(guess, click))
exact_auc_evaluator(guess, click, name="auc")
seqtext_printer_evaluator(kind, "kinds.txt")
