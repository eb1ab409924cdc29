"""Two towers, of which the user's also sees the user's other items.

With label=COLUMN it predicts ratings; with none it learns to rank.

    paddle_trainer --config=configs/two_tower.py --config_args=train=FILE,user=USER,item=ITEM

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


def tower(*features: LayerOutput) -> LayerOutput:
    """The sum of the features' vectors, plus whatever hidden layers make of it."""
    vector = mixed_layer(
        width,
        [
            (table_projection if feature.is_ids else full_matrix_projection)(
                feature, param_attr=job.table()
            )
            for feature in features
        ],
    )
    hidden = job.hidden_layers(vector, [])
    return vector if hidden is vector else vector + job.linear(hidden, width)


job.finish(tower(job.user, history_feature(job.item, 30, form="sqrt")), tower(job.item))
