"""Two towers, of which the user's also sees the user's other items.

With label=COLUMN it predicts ratings; with none it learns to rank.

    paddle_trainer --config=configs/two_tower.py --config_args=train=FILE,user=USER,item=ITEM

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
items = job.table(name="items")
item = embedding_layer(job.item, width, param_attr=items)
length, own_share, history_share = (30, 1.0, 0.4) if job.has_ratings else (100, 0.5, 0.7)
history = history_feature(job.item, length, form="sqrt")
taste = fc_layer(history, width, LinearActivation(), param_attr=items, bias_attr=False)
user = own_share * embedding_layer(job.user, width, param_attr=job.table()) + history_share * taste


def tower(vector: LayerOutput) -> LayerOutput:
    """The vector, plus whatever hidden layers make of it. By default there are none."""
    hidden = job.hidden_layers(vector, [])
    return vector if hidden is vector else vector + job.linear(hidden, width)


job.finish(tower(user), tower(item))
