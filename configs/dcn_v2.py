"""DCN-v2 (Wang et al., 2021): low-rank cross layers beside hidden layers, on the same embeddings.

    paddle_trainer --config=configs/dcn_v2.py --config_args=train=FILE,test=FILE,label=click

docs/recommenders.md lists the other arguments.
"""

from paddle.recipes import ClickJob
from paddle.trainer_config_helpers import *

job = ClickJob()
job.optimize(RowwiseAdaGradOptimizer(epsilon=0.01), learning_rate=0.2 * job.step_factor, l2=2)

vectors = field_embedding_layer(
    job.fields(by_field=True),
    job.width(16),
    param_attr=job.table(),
    layer_attr=ExtraAttr(drop_rate=0.3),
)
crossed = vectors
for _ in range(2):
    crossed = cross_layer(vectors, crossed, rank=32, param_attr=job.dense())
job.finish(job.linear(crossed), job.linear(job.hidden_layers(vectors, [128, 64])))
