"""Matrix factorization. With label=COLUMN it predicts ratings; with none it learns to rank.

    paddle_trainer --config=configs/mf.py --config_args=train=FILE,user=USER,item=ITEM

docs/recommenders.md lists the other arguments.
"""

from paddle.recipes import PairJob
from paddle.trainer_config_helpers import *

job = PairJob()
method = RowwiseAdaGradOptimizer(epsilon=0.01)
if job.has_ratings:
    job.optimize(method, learning_rate=0.05, l2=17)
else:
    job.optimize(method, learning_rate=0.25, l2=6, batch_sizes=(128, 512))

width = job.width(64 if job.has_ratings else 128)
user = embedding_layer(job.user, width, param_attr=job.table())
item = embedding_layer(job.item, width, param_attr=job.table())
job.finish(user, item)
