"""A mistake in a config gives one short message with the user's file and line."""

from pathlib import Path

import pytest

import paddle.trainer_config_helpers as helpers
from paddle.config.exports import EXPORTS, LOW_LEVEL, Unavailable
from paddle.config.exports import OUT_OF_SCOPE as OUT_OF_SCOPE_NAMES
from paddle.trainer import config_parser, low_level

MISTAKES = {
    "fc_layer(input=x, sise=3)": 'fc_layer() has no argument "sise"; did you mean "size"?',
    "ParamAttr(l2rate=1)": 'did you mean "l2_rate"?',
    "RMSPropOptimizer(decay=1)": 'RMSPropOptimizer() has no argument "decay"; it has rho, epsilon',
    "settings(4, learning_rat=1)": 'did you mean "learning_rate"?',
    "Settings(batchsize=1)": 'did you mean "batch_size"?',
    "fc_layr(x, 3)": 'did you mean "fc_layer"?',
    "fc_layer(x)": "fc_layer() missing 1 required positional argument: 'size'",
    "settings(4, learning_rate=-0.1)": "learning_rate must be at least 0, not -0.1",
    "ParamAttr(learning_rate=-1)": "learning_rate must be at least 0",
    "settings(4, learning_rate=float('nan'))": "learning_rate must be a finite number",
    "settings(0)": "batch_size must be at least 1",
    "settings(2**31)": "batch_size must be at most 2147483647",
    "settings(4, learning_method='adam')": "learning_method must be an optimiser",
    "default_momentum('0.9')": "momentum must be a finite number",
    "fc_layer(x, 2.5)": "size must be a whole number, not 2.5",
    "fc_layer(x, 0)": "size must be at least 1",
    "fc_layer('x', 3)": "input must be a layer",
    "fc_layer([], 3)": "at least one layer",
    "fc_layer(x, 3, act=ReluActivation)": "write ReluActivation()",
    "fc_layer(x, 3, name='x')": 'already a layer named "x"',
    "fc_layer([x, x], 3, param_attr=[ParamAttr()])": "1 entries for 2 inputs",
    "fc_layer([x, x], 3, param_attr=ParamAttr('w'))": "cannot serve several inputs",
    "[fc_layer(x, n, param_attr=ParamAttr('w')) for n in (2, 3)]": "[4, 2] at first and [4, 3]",
    "fc_layer(x, 3, bias_attr=ParamAttr(sparse_update=True))": "a bias cannot have sparse_update",
    "fc_layer(x, 3, param_attr=ParamAttr(l1_rate=1, momentum=0.5))": "both l1_rate and momentum",
    "ParamAttr(is_static=True, sparse_update=True)": "both is_static and sparse_update",
    "ParamAttr(initial_max=1)": "must be given together",
    "ExtraAttr(drop_rate=1.5)": "drop_rate must be at most 1",
    "fc_layer(x, 3, SoftmaxActivation(), layer_attr=ExtraAttr(drop_rate=0.5))": "softmax",
    "cos_sim(x, x, layer_attr=ExtraAttr(drop_rate=0.5))": "type cos cannot have drop_rate",
    "addto_layer([x, fc_layer(x, 3, name='h')])": 'layer "x" has 4 and layer "h" has 3',
    "concat_layer([x, x], bias_attr=True)": "cannot have a bias",
    "x * x": "needs a layer of size 1",
    "mixed_layer(input=full_matrix_projection(x))": "needs a size",
    "mixed_layer(3, identity_projection(x))": "has size 4, but the mixed layer has 3",
    "mixed_layer(3, identity_projection(x, offset=2))": "has 4 columns, not 3 from 2 on",
    "mixed_layer(4, x)": "must be a projection",
    "with mixed_layer(3): pass": "has no inputs",
    "fc_layer(mixed_layer(3), 2)": "before its definition is complete",
    "m = mixed_layer(4, identity_projection(x)); m += identity_projection(x)": "is complete",
    "classification_cost(fc_layer(x, 4), x)": "act=SoftmaxActivation()",
    "lstmemory(x, size=2)": "size is 2, but input.size / 4 makes it 1",
    "grumemory(x)": "input.size / 3 must be a whole number",
    "lstmemory(x, act=SoftmaxActivation())": "act must be one of sigmoid, tanh, relu, linear",
    "bidirectional_lstm(x, 2, fwd_gate_atc=None)": 'did you mean "fwd_gate_act"?',
    "fc_layer(x, 2, SequenceSoftmaxActivation())": "must have size 1, not 2",
    "last_seq(x, stride=2, agg_level='seq')": "a stride cannot be combined",
    "ctc_layer(x, x)": "must have size 5",
    "nce_layer(x, x, neg_distribution=[0.5] * 4)": "4 numbers that sum to 1",
    "concat_layer([x, identity_projection(x)])": "must be a projection, as the others are",
    "img_conv_layer(x, 1, 2)": 'the channels of layer "x" are unknown',
    "img_conv_layer(data_layer('y', 14), 1, 2, num_channels=1)": "14 pixels, not 4 x 3",
    "img_conv_layer(x, 3, 2, num_channels=1)": "leaves nothing of 2 x 2",
    "img_conv_layer(x, 1, 3, num_channels=4, groups=2)": "num_filters / groups must be a whole",
    "img_pool_layer(x, 1, num_channels=1, pool_type=SumPooling())": "by this SumPooling",
    "crop_layer(data_layer('y', 4, 2, 2), [1], shape=[0, 1, 2, 1])": "2 rows, not 2 from 1 on",
    "memory('h', 4)": "only inside the step",
    "recurrent_group(lambda row: row + data_layer('y', 4) + outputs(row), x)": "inside a recurrent",
    "recurrent_group(lambda row: row + x, x, name='g')": 'layer "x" is outside the group "g"',
    "recurrent_group(lambda row: row + memory('h', 4), x)": "the step has no such layer",
    "recurrent_group(lambda row: fc_layer(memory('h', 4), 3, name='h'), x)": 'layer "h" has 3',
    "recurrent_group(lambda row: row + memory(None, 4), x)": "needs a name, or set_input",
    "recurrent_group(lambda row: row + 1, StaticInput(x))": "an input that is not static",
    "beam_search(abs, GeneratedInput(4, 'e', 2), 0, 1, 5)": "beam_size must be at most 4",
    "beam_search(abs, [x, GeneratedInput(4, 'e', 2)], 0, 1, 2)": "any number of StaticInputs",
    "beam_search(lambda w: w, GeneratedInput(4, 'e', 4), 0, 1, 2)": "needs a StaticInput or a boot",
    "Layer('y', 'fcc')": 'did you mean "fc"?',
    "Layer('y', 'fc', size=2, inputs='x', actve_type='relu')": 'did you mean "active_type"?',
    "Layer('y', 'cos', inputs='x')": "takes the inputs (a, b), but has 1",
    "Layer('y', 'addto', size=3, inputs='x')": "size is 3, but the rest of the layer makes it 4",
    "Layer('y', 'addto', inputs=Input('x', 'w'))": "has no weight to describe",
    "Layer('y', 'conv', num_filters=1, inputs=Input('x', conv=Conv(1, 1, output_x=3)))": "it 2",
    "FCLayer('y', 2, Input('x', format='csr', nnz=9))": "cannot have 9 values",
    "Input('x', inital_std=1)": 'did you mean "initial_std"?',
    "Outputs('xx')": 'no layer is named "xx"; did you mean "x"?',
    "inputs(fc_layer(x, 3, name='h'))": 'input "h" is not a data layer',
    "sum_evaluator(data_layer('y', 1)); outputs(x)": 'data layer "y" is read here but is not an',
    "define_py_data_sources2(None, None, 'm', 'f')": "cannot both be None",
    "SimpleData('list', feat_dim=0)": "feat_dim must be at least 1",
    "SimpleData('list', 4, context_len=-1)": "context_len must be at least 0",
    "SimpleData('list', feat_dims=4)": 'did you mean "feat_dim"?',
    "TrainData('list')": "source must be a data source",
    "[TestData(SimpleData('list', 4)) for _ in 'ab']": "the test data may be set only once",
    "get_config_arg('width', int)": "needs --config_args=width=<int>",
    "Import('config.py')": "config.py imports itself",
    "open('vocabulary.txt')": "No such file or directory: 'vocabulary.txt'",
    "import json; json.loads('{')": "JSONDecodeError",
    "raise SystemExit(0)": "the config called exit(0)",
}
OUT_OF_SCOPE = [
    "img_conv3d_layer(x, 3, 2)",
    "img_pool3d_layer(x, 3)",
    "priorbox_layer(x, x, [2], [0.1], [8])",
    "multibox_loss_layer(x, x, x, x, 3)",
    "detection_output_layer(x, x, x, 3)",
    "roi_pool_layer(x, x, 2, 2, 1.0)",
    "cross_entropy_over_beam([])",
    "Layer('grid', 'mdlstmemory', inputs='x')",
    "Layer('volume', 'conv3d', inputs='x')",
    "BeamInput(x, x, x)",
    "SubModelBegin('m')",
    "ProtoData(files='list')",
]
PYTHON_2 = [
    'print "hello"',
    "mode = 0755",
    "size = 10L",
    "raise ValueError, 'no'",
    "xrange(3)",
    "import cPickle",
    "{}.iteritems()",
    "len(map(int, '12'))",
    "{}.keys().sort()",
    "f = lambda (a, b): a",
]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        *MISTAKES.items(),
        *((line, "is out of scope") for line in OUT_OF_SCOPE),
        *((line, "paddle upgrade") for line in PYTHON_2),
    ],
)
def test_message_has_the_place_the_cause_and_the_line(mistake, line, expected):
    cause, source, *callers = mistake(line).splitlines()
    assert cause.startswith("config.py:2: ")
    assert expected in cause
    assert source.strip() == line
    assert len(callers) <= 1  # a comprehension has a frame of its own before Python 3.12


def test_other_syntax_errors_are_not_blamed_on_python_2(mistake):
    message = mistake("\ny = 1\nfc_layer(x, 3))")
    assert message.startswith("config.py:3: SyntaxError") and "Python 2" not in message


def test_a_mistake_in_an_imported_module_shows_how_it_was_reached(mistake):
    Path("towers.py").write_text(
        "from paddle.trainer_config_helpers import *\ndef tower(x):\n    return fc_layer(x, -1)\n"
    )
    cause, _, caller = mistake("import towers\ntowers.tower(x)").splitlines()
    assert cause.endswith("towers.py:3: size must be at least 1, not -1")
    assert caller == "  called from config.py:3"


def test_endless_recursion_gives_a_short_message(mistake):
    assert len(mistake("def f(): f()\nf()").splitlines()) == 4


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [("n=two", 'n="two" is not a valid int'), ("b=maybe", "not a valid bool"), ("n", "key=value")],
)
def test_bad_config_args(mistake, arguments, expected):
    assert expected in mistake("get_config_arg('n', int, 1), get_config_arg('b', bool)", arguments)


def test_a_config_can_refuse_arguments_that_it_never_reads(mistake):
    body = "refuse_unread_config_args(); get_config_arg('width', int, 1)"
    assert mistake(body, "use_gpu=0,widht=2").endswith('reads "widht"; did you mean "width"?')


def test_every_listed_name_is_exported_and_no_helper_is_left_off_the_list():
    listed = {name for module, names in EXPORTS.items() if module != "builtins" for name in names}
    assert listed <= set(vars(helpers))
    left_out = {name for functions, _ in OUT_OF_SCOPE_NAMES.values() for name in functions}
    names = {**vars(helpers), **vars(config_parser)}
    assert {name for name, value in names.items() if isinstance(value, Unavailable)} <= left_out
    assert all(callable(getattr(low_level, name)) for name in LOW_LEVEL)
    assert {name for name, f in vars(helpers.layers).items() if hasattr(f, "__wrapped__")} <= listed
