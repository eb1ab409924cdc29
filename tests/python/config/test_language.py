"""What the recorded configs don't show."""

import json
import pickle
import random
from pathlib import Path

import pytest

from paddle.trainer.config_parser import parse_config
from paddle.trainer_config_helpers import (
    addto_layer,
    data_layer,
    outputs,
    parse_network_config,
    parse_optimizer_config,
    settings,
)


def layers(config):
    return config.model_config.layers[1:]


def test_a_whole_number_float_is_a_size(parse):
    config = parse("settings(64 / 2); fc_layer(x, 6 / 2)")
    assert "size: 3\n" in str(layers(config)[0])
    assert "batch_size: 32\n" in str(config)


def test_a_table_may_have_more_than_two_billion_elements(parse):
    config = parse("embedding_layer(data_layer('id', 100_000_000), 128)")
    assert config.model_config.parameters[0].size == 12_800_000_000


def test_none_means_the_default(parse):
    config = parse("settings(4, learning_rate=None); slope_intercept_layer(x, slope=None)")
    assert (config.opt_config.learning_rate, layers(config)[0].slope) == (1e-3, 1)


@pytest.mark.parametrize(
    ("expression", "steps"),
    [
        ("x - 2", [(1, -2)]),
        ("2 - x", [(-1, 0), (1, 2)]),
        ("2 + x", [(1, 2)]),
        ("x * 0.5", [(0.5, 0)]),
    ],
)
def test_arithmetic_with_a_number(parse, expression, steps):
    assert [(layer.slope, layer.intercept) for layer in layers(parse(expression))] == steps


def test_arithmetic_between_layers(parse):
    made = layers(parse("w = fc_layer(x, 1, name='w'); layer_math.exp(x * w - x)"))[1:]
    assert [(layer.name, [i.input_layer_name for i in layer.inputs]) for layer in made] == [
        ("__scaling_layer_0__", ["w", "x"]),
        ("__slope_intercept_layer_0__", ["x"]),
        ("__mixed_0__", ["__scaling_layer_0__", "__slope_intercept_layer_0__"]),
        ("__exp_0__", ["__mixed_0__"]),
    ]
    assert (made[1].slope, made[3].active_type) == (-1, "exponential")


def test_a_uniform_range_of_integers_is_halved_exactly(parse):
    config = parse("fc_layer(x, 2, param_attr=ParamAttr(initial_min=0, initial_max=1))")
    weight = config.model_config.parameters[0]
    assert (weight.initial_mean, weight.initial_std, weight.initial_strategy) == (0.5, 0.5, 1)


@pytest.mark.parametrize(("options", "size"), [("offset=1", 3), ("offset=1, size=2", 2)])
def test_an_offset_projection_can_fix_the_size(parse, options, size):
    (layer,) = layers(parse(f"mixed_layer(input=identity_projection(x, {options}))"))
    assert (layer.size, layer.inputs[0].proj_conf.offset) == (size, 1)


@pytest.mark.parametrize(
    ("option", "learned"), [("", False), ("context_proj_param_attr=None", True)]
)
def test_conv_pool_padding_is_learned_for_none_but_not_by_default(parse, option, learned):
    window = layers(parse(f"sequence_conv_pool(x, 3, 2, {option})"))[0].inputs[0]
    assert window.HasField("input_parameter_name") == window.proj_conf.trainable_padding == learned


def test_spellings_of_older_releases(parse):
    config = parse("""
        settings(4, average_window=0.5, max_average_window=9)
        mse_cost(x, x)
        classification_cost(fc_layer(x, 4, SoftmaxActivation()), x, top_k=2)
    """)
    assert (config.opt_config.average_window, config.opt_config.max_average_window) == (0.5, 9)
    assert layers(config)[0].type == "square_error"
    assert config.model_config.evaluators[0].top_k == 2


def test_defaults_reach_later_parameters(parse):
    config = parse("""
        fc_layer(x, 2, bias_attr=False)
        default_device(1); default_initial_mean(3); default_update_hooks(HookAttr("pruning", 0.5))
        fc_layer(x, 2, param_attr=ParamAttr(initial_std=2), bias_attr=False)
    """)
    early, late = config.model_config.parameters
    assert (early.device, early.update_hooks) == (-1, [])
    assert (late.device, late.initial_mean, late.update_hooks[0].sparsity_ratio) == (1, 3, 0.5)


def test_inputs_and_outputs_may_be_named_before_their_layers(parse):
    model = parse("Inputs('y', 'x'); Outputs('h'); fc_layer([x, data_layer('y', 2)], 2, name='h')")
    for part in (model.model_config, model.model_config.sub_models[0]):
        assert (part.input_layer_names, part.output_layer_names) == (["y", "x"], ["h"])


@pytest.mark.parametrize("seed", range(10))
def test_inputs_are_found_depth_first(seed):
    rng = random.Random(seed)
    expected = []

    def network():
        made = [(data_layer(f"d{i}", 2), [f"d{i}"]) for i in range(8)]
        for _ in range(8):
            parts = rng.choices(made, k=3)
            leaves = [name for _, names in parts for name in names]
            made.append((addto_layer([layer for layer, _ in parts]), leaves))
        ends = rng.sample(made[8:], 8)
        expected.extend(dict.fromkeys(name for _, names in ends for name in names))
        outputs([layer for layer, _ in ends])

    assert parse_network_config(network).input_layer_names == expected


def test_a_network_may_be_deeper_than_pythons_stack(parse):
    config = parse("for _ in range(1500): x = x + 1\noutputs(x)")
    assert config.model_config.input_layer_names == ["x"]


def test_nothing_survives_from_one_parse_to_the_next(parse):
    plain = str(parse("fc_layer(x, 2)"))
    parse("Settings(ada_rou=0.5, save_dir='d'); default_momentum(0.9); fc_layer(x, 2)")
    assert parse_optimizer_config(lambda: settings(7)).batch_size == 7
    assert str(parse("fc_layer(x, 2)")) == plain


def test_config_args(parse):
    config = parse(
        """
        assert get_config_arg("on", bool) is True and get_config_arg("blank", bool, 7) == 7
        assert get_config_arg("absent", float, 2) == 2.0
        Settings(save_dir=get_config_arg("to", str), batch_size=get_config_arg("n", int))
        """,
        "n=1,on=true,blank=,to=a=b c,n=5",
    )
    assert (config.save_dir, config.opt_config.batch_size) == ("a=b c", 5)


def test_an_extension_module_adds_names(parse):
    Path("extension.py").write_text("def get_config_funcs(config): return {'WIDTH': 9}")
    assert layers(parse("fc_layer(x, WIDTH)", "extension_module_name=extension"))[0].size == 9


def test_import_starts_at_the_importing_file(parse):
    Path("parts").mkdir()
    Path("parts/a.py").write_text("Import('b.py', {'size': size + 1})")
    Path("parts/b.py").write_text("assert 'x' not in globals(); Settings(batch_size=size)")
    config = parse("Import('parts/a.py', {'size': 6})")
    assert (config.opt_config.batch_size, config.config_files) == (7, ["parts/a.py", "parts/b.py"])


def test_a_python_list_of_files_overwrites_nothing(parse):
    Path("train.list").write_text("mine")
    config = parse("define_py_data_sources2(['a b', 'é,\"'], 'test.list', ['m', 'n'], 'f')")
    assert json.loads(config.data_config.files.removeprefix("inline:")) == ["a b", 'é,"']
    assert (config.test_data_config.files, config.test_data_config.load_data_module) == (
        "test.list",
        "n",
    )
    assert Path("train.list").read_text() == "mine" and not Path("test.list").exists()


def test_provider_args_survive_as_ascii(parse):
    args = {"words": {"café": 1, "电影": 2, "a\\é\n\\u0041": 3}, "raw": bytes(range(256))}
    config = parse(f"define_py_data_sources2('t', None, 'm', 'f', args={args!r})")
    assert pickle.loads(config.data_config.load_data_args.encode("ascii")) == args


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: ("# coding: latin-1\n" + text).encode("latin-1"),
    ],
)
def test_a_config_reads_the_same_however_it_was_saved(parse, resave):
    clean = str(parse("fc_layer(x, 2, name='café')\n"))
    Path("resaved.py").write_bytes(resave(Path("config.py").read_text("utf-8")))
    assert str(parse_config("resaved.py")) == clean
    assert 'name: "caf\\303\\251"' in clean
