"""DeepFM (Guo et al., 2017): a factorization machine and hidden layers, on the same embeddings.

    paddle_trainer --config=configs/deepfm.py --config_args=train=FILE,test=FILE,label=click

docs/recommenders.md lists the other arguments.
"""

from paddle.recipes import ClickJob
from paddle.trainer_config_helpers import *

job = ClickJob()
job.optimize(RowwiseAdaGradOptimizer(epsilon=0.01), learning_rate=0.2 * job.step_factor, l2=2)

row, fields = job.fields(), job.fields(by_field=True)
width, table = job.width(16), job.table(name="embeddings")
vectors = field_embedding_layer(fields, width, param_attr=table)
if fields.field_count > 1:
    pairs = fm_interaction_layer(vectors, width)
else:  # LIBSVM rows of unequal length are one field, so pair their entries
    pairs = factorization_machine(row, width, param_attr=table)
deep = job.linear(job.hidden_layers(vectors, [128, 64]))
job.finish(job.wide(row), pairs * job.pair_weight(row), deep)
