"""DeepFM (Guo et al., 2017): a factorization machine and hidden layers, on the same embeddings.

    paddle_trainer --config=configs/deepfm.py --config_args=train=FILE,test=FILE,label=click

docs/recommenders.md lists the other arguments.
"""

from paddle.recipes import ClickJob
from paddle.trainer_config_helpers import *

job = ClickJob()
job.optimize(RowwiseAdaGradOptimizer(epsilon=0.01), learning_rate=0.2, l2=2)

fields, width = job.fields(by_field=True), job.width(16)
vectors = field_embedding_layer(fields, width, param_attr=job.table())
pairs = fm_interaction_layer(vectors, width) * job.pair_weight(fields)
deep = job.linear(job.hidden_layers(vectors, [128, 64]))
job.finish(job.wide(job.fields()), pairs, deep)
