"""Where a list of names is wanted, one name is a list of one, and not of its letters."""

from paddle.config import builder
from paddle.trainer_config_helpers import LayerOutput
from paddle.trainer_config_helpers.default_decorators import wrap_param_default


def test_a_default_for_one_argument():
    assert wrap_param_default("size", lambda _: 3)(lambda size=None: size)() == 3


def test_a_layer_with_one_output():
    builder.start()
    assert LayerOutput("x", "data", size=1, outputs="state").outputs == ["state"]
