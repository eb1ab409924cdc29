"""Logistic regression: a weight for each value of each column, trained by FTRL.

    paddle_trainer --config=configs/lr.py --config_args=train=FILE,test=FILE,label=click

docs/recommenders.md lists the other arguments.
"""

from paddle.recipes import ClickJob
from paddle.trainer_config_helpers import *

job = ClickJob()
job.optimize(FtrlOptimizer(beta=5), learning_rate=0.04, l2=0, average=False)

weights = ParamAttr(initial_std=0, l2_rate=job.l2, sparse_update=True)  # FTRL counts L2 once
job.finish(fc_layer(job.fields(), 1, LinearActivation(), param_attr=weights, bias_attr=False))
