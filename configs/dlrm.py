"""DLRM (Naumov et al., 2019): hidden layers on embeddings and the dot products of their pairs.

    paddle_trainer --config=configs/dlrm.py --config_args=train=FILE,test=FILE,label=click

docs/recommenders.md lists the other arguments.
"""

from paddle.recipes import ClickJob
from paddle.trainer_config_helpers import *

job = ClickJob()
job.optimize(RowwiseAdaGradOptimizer(epsilon=1e-4), learning_rate=0.2 * job.step_factor, l2=2)

width = job.width(16)
embedded = field_embedding_layer(
    job.fields(by_field=True), width, param_attr=job.table(), layer_attr=ExtraAttr(drop_rate=0.3)
)
# The numeric columns together make one more vector.
numbers = fc_layer(measurements_feature(), width, ReluActivation(), param_attr=job.dense())
vectors = concat_layer([embedded, numbers])
top = job.hidden_layers(concat_layer([vectors, dot_interaction_layer(vectors, width)]), [128, 64])
job.finish(job.linear(top))
