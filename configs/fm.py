"""A factorization machine (Rendle, 2010): logistic regression, plus a dot product for each pair.

    paddle_trainer --config=configs/fm.py --config_args=train=FILE,test=FILE,label=click

docs/recommenders.md lists the other arguments.
"""

from paddle.recipes import ClickJob
from paddle.trainer_config_helpers import *

job = ClickJob()
job.optimize(RowwiseAdaGradOptimizer(epsilon=0.01), learning_rate=0.4 * job.step_factor, l2=2)

fields = job.fields()
pairs = factorization_machine(fields, job.width(32), param_attr=job.table())
job.finish(job.wide(fields, rate=0.1), pairs * job.pair_weight(fields))
