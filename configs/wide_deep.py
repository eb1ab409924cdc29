"""Wide & Deep (Cheng et al., 2016): logistic regression, plus hidden layers on embeddings.

    paddle_trainer --config=configs/wide_deep.py --config_args=train=FILE,test=FILE,label=click

docs/recommenders.md lists the other arguments.
"""

from paddle.recipes import ClickJob
from paddle.trainer_config_helpers import *

job = ClickJob()
job.optimize(RowwiseAdaGradOptimizer(epsilon=0.01), learning_rate=0.2 * job.step_factor, l2=2)

vectors = field_embedding_layer(job.fields(by_field=True), job.width(16), param_attr=job.table())
deep = job.linear(job.hidden_layers(vectors, [128, 64]))
job.finish(job.wide(job.fields()), deep)
