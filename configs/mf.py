"""Matrix factorization. With label=COLUMN it predicts ratings; with none it learns to rank.

    paddle_trainer --config=configs/mf.py --config_args=train=FILE,user=USER,item=ITEM

docs/recommenders.md lists the other arguments.
"""

from paddle.recipes import PairJob
from paddle.trainer_config_helpers import *

job = PairJob()
if job.has_ratings:
    job.optimize(RowwiseAdaGradOptimizer(epsilon=0.01), learning_rate=0.05, l2=20)
else:
    job.optimize(RowwiseAdaGradOptimizer(epsilon=0.01), learning_rate=0.1, l2=10, least_batch=512)

width = job.width(64)
user = embedding_layer(job.user, width, param_attr=job.table())
item = embedding_layer(job.item, width, param_attr=job.table())
job.finish(user, item)
