"""Helpers that no recorded config uses, and PaddlePaddle's faults put right."""

import random

import pytest

from paddle.config.errors import ConfigError
from paddle.trainer.config_parser import parse_config
from paddle.trainer_config_helpers import data_layer, img_conv_layer, img_pool_layer

IMAGE = "image = data_layer('image', 2 * 6 * 8, height=6, width=8)\n"


@pytest.fixture
def last(parse):
    """The last layer of a config that also has an `image` of 2 x 6 x 8."""
    return lambda body, arguments="": parse(IMAGE + body, arguments).model_config.layers[-1]


@pytest.mark.parametrize(
    ("line", "shape"),
    [
        ("crop_layer(image, [1], shape=[-1, 9, 3, 4])", (2 * 3 * 4, 3, 4)),
        (
            "crop_layer([image, data_layer('r', 20, height=4, width=5)], [1, 0, 2], axis=1)",
            (20, 4, 5),
        ),
        ("crop_layer([image, data_layer('r', 20, height=4, width=5)], [1], axis=3)", (60, 6, 5)),
        ("img_pool_layer(image, 3, stride=2, ceil_mode=False)", (2 * 2 * 3, 2, 3)),
        ("img_pool_layer(image, 2, stride=2, pool_type=CudnnAvgInclPadPooling())", (24, 3, 4)),
        ("img_pool_layer(data_layer('flat', 16), 1, num_channels=1, img_width=8)", (16, 2, 8)),
        ("spp_layer(image, pyramid_height=3)", (2 * 21, 1, 21)),
        ("maxout_layer(img_conv_layer(image, 1, 4), 2)", (96, 6, 8)),
        ("bilinear_interp_layer(concat_layer([image, image]), 3, 2)", (4 * 6, 2, 3)),
        ("concat_layer([image, x])", (100, 0, 0)),
        ("cross_channel_norm_layer(image)", (96, 6, 8)),
        ("block_expand_layer(pad_layer(image, [1, 0]), 2, 2, 1, 1)", (12, 0, 0)),
        ("switch_order_layer(image, reshape_axis=1)", (96, 0, 0)),
        ("switch_order_layer(image, reshape_axis=2)", (16, 0, 0)),
        ("switch_order_layer(image, reshape_axis=3)", (2, 0, 0)),
        ("img_pool_layer(mixed_layer(input=conv_projection(image, (7, 1), 3)), 1)", (36, 6, 2)),
        (
            "mixed_layer(input=conv_operator(image, data_layer('f', 24), 2, 3, trans=True))",
            (189, 7, 9),
        ),
        ("data_layer('v0.10', 12, 2, 3)", (12, 2, 3)),
        ("data_layer('v0.11', 12, 2, 3, 1)", (12, 3, 1)),
        ("fc_layer(x, resize_layer(x, 2).size)", (2, 0, 0)),
        ("prelu_layer(x)", (4, 0, 0)),
        ("fc_layer(x, 1) + x", (4, 0, 0)),
    ],
)
def test_size_height_and_width(last, line, shape):
    layer = last(line)
    assert (layer.size, layer.height, layer.width) == shape


@pytest.mark.parametrize("seed", range(30))
def test_a_window_has_as_many_positions_as_counting_gives(seed):
    rng = random.Random(seed)
    width, size, stride, dilation = (rng.randint(1, most) for most in (9, 5, 3, 2))
    padding = rng.randint(0, 2)
    window = dict(stride=stride, padding=padding, stride_y=1, padding_y=0)

    def made(helper, **options):
        try:
            config = parse_config(
                lambda: helper(
                    data_layer("x", width, height=1, width=width), size, **window, **options
                )
            )
        except ConfigError as error:
            assert "leaves nothing" in str(error)
            return 0
        return config.model_config.layers[-1].width

    starts = range(-padding, width + padding + stride, stride)
    fitting = [start for start in starts if start + (size - 1) * dilation < width + padding]
    assert made(img_conv_layer, num_filters=1, filter_size_y=1, dilation=dilation) == len(fitting)
    needed = [start for start in starts if start - stride + size < width + padding]
    assert made(img_pool_layer, pool_size_y=1) == len(needed)


@pytest.mark.parametrize(
    "before", ["concat_layer([image, image])", "maxout_layer(img_conv_layer(image, 1, 8), 2)"]
)
def test_batch_norm_finds_the_channels_from_the_shape(last, before):
    assert last(f"batch_norm_layer({before})").inputs[0].image_conf.channels == 4


def test_batch_norm_of_a_volume(last):
    conf = last("batch_norm_layer(data_layer('v', 48, 2, 3, 4), img3D=True)").inputs[0].image_conf
    assert (conf.channels, conf.img_size_z, conf.img_size_y, conf.img_size) == (2, 2, 3, 4)


def test_concatenated_convolutions_have_a_bias_for_each_filter(parse):
    model = parse(
        IMAGE
        + "concat_layer([conv_projection(image, 1, n) for n in (3, 4)], bias_attr=ParamAttr())"
    ).model_config
    assert (model.layers[-1].shared_biases, model.layers[-1].bias_size) == (True, 7)
    assert [(p.size, p.dims) for p in model.parameters] == [(6, []), (8, []), (7, [1, 7])]
    assert model.parameters[0].initial_std == 1


def test_a_gpu_gets_the_names_that_paddlepaddle_stored(last):
    assert last("img_conv_layer(image, 1, 2, trans=True)", "use_gpu=1").type == "cudnn_convt"
    assert last("img_conv_layer(image, 1, 2, layer_type='exconv')", "use_gpu=1").type == "exconv"
    assert last("batch_norm_layer(image)", "use_gpu=1").type == "cudnn_batch_norm"
    assert last("batch_norm_layer(image, batch_norm_type='cudnn_batch_norm')").type == "batch_norm"


def test_vgg_networks(parse):
    small = parse("small_vgg(data_layer('i', 3 * 32 * 32), 3, 10)").model_config
    assert [layer.name for layer in small.layers[-5:]] == [
        "__pool_4__",
        "__dropout_0__",
        "__fc_layer_0__",
        "__batch_norm_10__",
        "__fc_layer_1__",
    ]
    rates = [layer.drop_rate for layer in small.layers if layer.type == "batch_norm"]
    assert rates == [0.3, 0, 0.4, 0, 0.4, 0.4, 0, 0.4, 0.4, 0, 0]
    large = parse("vgg_16_network(data_layer('i', 3 * 224 * 224), 3)").model_config
    assert sum(parameter.size for parameter in large.parameters) == 138_357_544  # as published


@pytest.mark.parametrize("options", ["", ", select=x, has_selected_colums=False"])
def test_selective_fc_can_compute_all_columns(last, options):
    layer = last(f"selective_fc_layer(x, 4{options})")
    assert (len(layer.inputs), layer.has_selected_colums) == (1, False)


def test_recurrent_cells_take_dropout_the_identity_and_no_bias(last):
    options = "act=LinearActivation(), bias_attr=False, layer_attr=ExtraAttr(drop_rate=0.5)"
    for helper in ("lstmemory", "grumemory"):
        layer = last(f"{helper}(image, {options})")
        assert (layer.active_type, layer.bias_parameter_name, layer.drop_rate) == ("", "", 0.5)


def test_warp_ctc(last):
    layer = last("warp_ctc_layer(x, data_layer('text', 3), blank=2)")
    assert (layer.type, layer.size, layer.blank) == ("warp_ctc", 4, 2)


@pytest.mark.parametrize(
    "selection", ["seq_slice_layer(x, None, at)", "sub_nested_seq_layer(x, at)"]
)
def test_index_inputs_follow_those_that_paddlepaddle_found(parse, selection):
    config = parse(f"at = data_layer('at', 1); outputs(mse_cost({selection}, data_layer('y', 4)))")
    assert config.model_config.input_layer_names == ["x", "y", "at"]


def test_names_and_arguments_of_older_releases(last):
    assert last("mse_cost(x, x)").name == "__mse_cost_0__"
    huber = last("huber_cost(fc_layer(x, 1), x)")
    assert (huber.name, huber.type) == ("__huber_cost_0__", "huber_classification")
    assert last("selective_fc_layer(image, x, 4)").inputs[1].input_layer_name == "x"
    assert last("nce_layer(image, x, act=SigmoidActivation())").active_type == "sigmoid"
    assert last("recurrent_group(lambda row: row + 1, x, is_generating=False)").size == 4
    assert last("assert math.exp(0) == 1 and math.pi > 3; math.exp(x)").name == "__exp_0__"
    assert (
        last("from paddle.trainer_config_helpers import math; math.relu(x)").active_type == "relu"
    )


def test_an_lstm_group_takes_its_older_arguments(parse):
    old, new = (
        str(parse(f"lstmemory_group(x, {word}_bias_attr=True)")) for word in ("mixed", "input_proj")
    )
    assert old == new != str(parse("lstmemory_group(x)"))


def test_a_configs_own_helper_can_fill_in_defaults(last):
    layer = last("""
@default_decorators.wrap_name_default()
@default_decorators.wrap_act_default(act=ReluActivation())
@default_decorators.wrap_param_attr_default()
@default_decorators.wrap_bias_attr_default(has_bias=False)
@layer_support("drop_rate")
def block(input, name=None, act=None, param_attr=None, bias_attr=None, layer_attr=None):
    return fc_layer(input, 3, act, name, param_attr, bias_attr or False, layer_attr)
block(block(x, "given"), layer_attr=ExtraAttr(drop_rate=0.5))""")
    assert (layer.name, layer.active_type, layer.bias_parameter_name) == ("__block_0__", "relu", "")


def test_lower_level_defaults(parse):
    model = parse("""
        DataLayer("y", 3)
        FCLayer("h", 2, ["x", Input("y", "w", initial_std=2, format="csr", nnz=5)], device=1)
        Layer("n", "data_norm", inputs="y")
        Layer("cost", "soft_binary_class_cross_entropy", inputs=["n", "y"], coeff=0.5)
        Evaluator("total", "sum", "h")
    """).model_config
    hidden, norm, cost = model.layers[2:]
    assert (hidden.active_type, norm.data_norm_strategy, cost.coeff) == ("", "z-score", 0.5)
    assert [(p.name, p.size, p.dims, p.initial_std, p.device) for p in model.parameters] == [
        ("_h.w0", 8, [4, 2], 0.01, 1),
        ("w", 5, [3, 2], 2, 1),
        ("_h.wbias", 2, [1, 2], 0.01, 1),
        ("_n.w0", 15, [5, 3], 0.01, -1),
    ]
    assert model.parameters[1].is_sparse and model.parameters[3].is_static
    assert model.evaluators[0].input_layers == ["h"]


def test_a_parameter_may_be_defined_before_its_layer(parse):
    (weight,) = parse("""
        Parameter("w", 8, dims=[4, 2], learning_rate=3)
        fc_layer(x, 2, param_attr=ParamAttr("w"), bias_attr=False)
    """).model_config.parameters
    assert weight.learning_rate == 3


def test_lower_level_convolution_terms_equal_the_helpers(last):
    filters = "f = data_layer('f', 24)\n"
    by_name = "ConvOperator(['image', 'f'], 3, Conv(2, 2)), ConvProjection('image', 3, Conv(2, 2))"
    by_helper = "conv_operator(image, f, 2, 3), conv_projection(image, 2, 3)"
    assert str(last(f"{filters}MixedLayer('m', inputs=[{by_name}], bias=False)")) == str(
        last(f"{filters}mixed_layer(name='m', input=[{by_helper}])")
    )
