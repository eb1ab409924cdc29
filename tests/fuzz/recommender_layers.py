"""A first input for the config fuzzer, with the layers that the conformance cases lack."""

from paddle.trainer_config_helpers import *

settings(batch_size=4, learning_rate=0.01, learning_method=RowwiseAdaGradOptimizer())
numbers, item, seen, label = (
    data_layer(*slot) for slot in (("x", 6), ("item", 7), ("seen", 7), ("y", 2))
)
inputs(numbers, item, seen, label)
table = ParamAttr(name="items", sparse_update=True)
vector = embedding_layer(item, 6, param_attr=table)
query = history_attention_layer(fc_layer(numbers, 6), embedding_layer(seen, 6, param_attr=table))
crossed = cross_layer(query, vector, rank=2)
logit = fc_layer(
    [fm_interaction_layer(crossed, 2), dot_interaction_layer(crossed, 3)], 1, LinearActivation()
)
click = addto_layer(logit, SigmoidActivation())
for evaluator in (exact_auc_evaluator, log_loss_evaluator, calibration_evaluator):
    evaluator(click, label)
outputs(
    logistic_cost(logit, label),
    in_batch_softmax_cost(query, vector, item),
    sampled_softmax_cost(query, item, 3, param_attr=table),
)
