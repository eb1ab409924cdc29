"""The language against the TrainerConfigs that PaddlePaddle v0.11 made of the same files."""

import shutil
import subprocess
from pathlib import Path

import pytest

from paddle.trainer import config_parser as low
from paddle.trainer.config_parser import parse_config, parse_config_and_serialize
from paddle.trainer.low_level.layer_types import RECIPES

ROOT = Path(__file__).resolve().parents[3]
CASES = ROOT / "tests/conformance/cases"
CONFIGS = sorted(CASES.rglob("*.py"))

each_config = pytest.mark.parametrize(
    "config", CONFIGS, ids=lambda path: f"{path.parent.name}/{path.stem}"
)


def test_there_are_cases():
    assert len(CONFIGS) >= 236


@each_config
def test_message_equals_the_recorded_one(config):
    assert parse_config(config).text(digits=12) == config.with_suffix(".pbtxt").read_text()


@pytest.mark.skipif(not shutil.which("protoc"), reason="needs protoc")
def test_text_and_bytes_are_what_protobuf_makes_of_them():
    config = CASES / "recommender/two_tower_movielens.py"
    encoded = subprocess.run(
        ["protoc", "--encode=paddle.TrainerConfig", "proto/TrainerConfig.proto"],
        input=str(parse_config(config)).encode(),
        cwd=ROOT,
        capture_output=True,
        check=True,
    )
    assert parse_config_and_serialize(config) == encoded.stdout


def present(message, *left_out):
    return {
        key: value for key, value in message._values.items() if value != [] and key not in left_out
    }


def short(name):
    return name.partition("@")[0]


def geometry(source):
    """The keyword of `Input` that says what a stored input's image fields do."""
    if source.HasField("conv_conf"):
        return {"conv": low.Conv(**present(source.conv_conf, "output_y", "img_size_y"))}
    if source.HasField("pool_conf"):
        derived = ("output_x", "output_y", "img_size", "img_size_y", "exclude_mode")
        return {"pool": low.Pool(**present(source.pool_conf, *derived))}
    if source.HasField("norm_conf"):
        fields = present(source.norm_conf, "output_y", "img_size_y")
        return {"norm": low.Norm(**{**fields, "scale": fields["scale"] * fields["size"]})}
    if source.HasField("block_expand_conf"):
        derived = ("output_x", "output_y", "img_size_x", "img_size_y")
        return {"block_expand": low.BlockExpand(**present(source.block_expand_conf, *derived))}
    if source.HasField("image_conf"):
        return {"image": low.Image(source.image_conf.channels)}
    records = {
        "bilinear_interp": low.BilinearInterp,
        "spp": low.SpatialPyramidPool,
        "pad": low.Pad,
        "maxout": low.MaxOut,
    }
    for key, record in records.items():
        if source.HasField(f"{key}_conf"):
            conf = getattr(source, f"{key}_conf")
            return {key: record(channels=conf.image_conf.channels, **present(conf, "image_conf"))}
    return {}


def term(layer, index, layers):
    source = layer.inputs[index]
    conf, name = source.proj_conf, short(source.input_layer_name)
    weight = {"parameter_name": source.input_parameter_name}
    for operator in layer.operator_confs:
        if operator.input_indices[0] == index:
            names = [short(layer.inputs[i].input_layer_name) for i in operator.input_indices]
            return low.DotMulOperator(names, operator.dotmul_scale)
    if conf.type == "slice":
        plane = conf.input_size // layers[source.input_layer_name].num_filters
        return low.SliceProjection(name, [(s.start // plane, s.end // plane) for s in conf.slices])
    return {
        "fc": lambda: low.FullMatrixProjection(name, conf.output_size, **weight),
        "trans_fc": lambda: low.TransposedFullMatrixProjection(name, conf.output_size, **weight),
        "table": lambda: low.TableProjection(name, size=conf.output_size, **weight),
        "dot_mul": lambda: low.DotMulProjection(name, **weight),
        "scaling": lambda: low.ScalingProjection(name, **weight),
        "identity": lambda: low.IdentityProjection(name),
        "identity_offset": lambda: low.IdentityOffsetProjection(
            name, conf.offset, size=conf.output_size
        ),
        "context": lambda: low.ContextProjection(
            name, conf.context_start, conf.context_length, conf.trainable_padding, **weight
        ),
    }[conf.type]()


def restate_layer(layer, layers):
    derived = ["name", "inputs", "bias_parameter_name", "bias_size", "operator_confs", "depth"]
    fields = present(
        layer, *derived, *([] if layer.type in ("data", "rotate") else ["height", "width"])
    )
    first = layer.inputs[0] if layer.inputs else None
    inputs = [
        low.Input(
            short(source.input_layer_name),
            source.input_parameter_name or None,
            input_layer_argument=source.input_layer_argument or None,
            **geometry(source),
        )
        for source in layer.inputs
    ]
    if layer.type in ("mixed", "concat2"):
        inputs = [term(layer, i, layers) for i in range(len(inputs) - len(layer.operator_confs))]
    elif layer.type == "batch_norm":
        fields["mean_var_names"], inputs = [source.name for source in inputs[1:]], inputs[:1]
    elif layer.type == "pool":
        conf = first.pool_conf
        fields["ceil_mode"] = any(
            (count - 1) * stride + size > extent + 2 * padding
            for count, stride, size, extent, padding in [
                (conf.output_x, conf.stride, conf.size_x, conf.img_size, conf.padding),
                (conf.output_y, conf.stride_y, conf.size_y, conf.img_size_y, conf.padding_y),
            ]
        )
        fields["exclude_mode"] = present(conf).get("exclude_mode")
    elif first:
        for kind in ("clip_conf", "row_conv_conf", "scale_sub_region_conf"):
            fields.update(present(getattr(first, kind), "image_conf"))
    bias = layer.HasField("bias_parameter_name") and low.Bias(layer.bias_parameter_name)
    low.Layer(short(layer.name), inputs=inputs, bias=bias, **fields)


def restate(model, network):
    """Defines a stored network again, by the lower-level calls alone."""
    layers = {layer.name: layer for layer in model.layers}
    groups = {group.name: group for group in model.sub_models}
    outputs = {link.link_name for group in model.sub_models for link in group.out_links}
    memories = {memory.link_name: memory for memory in network.memories}
    for name in network.layer_names:
        if name in groups:
            group, generator = groups[name], None
            if group.HasField("generator"):
                eos = short(group.generator.eos_layer_name)
                generator = low.Generator(**{**present(group.generator), "eos_layer_name": eos})
            ins, outs = (
                [short(link.link_name) for link in links]
                for links in (group.in_links, group.out_links)
            )
            low.RecurrentLayerGroupBegin(
                short(name), ins, outs, generator, seq_reversed=group.reversed
            )
            restate(model, group)
            low.RecurrentLayerGroupEnd(short(name))
        elif name in memories:
            memory = memories[name]
            low.Memory(
                short(memory.layer_name),
                layers[name].size,
                boot_layer=short(memory.boot_layer_name) or None,
                boot_bias=memory.HasField("boot_bias_parameter_name"),
                boot_bias_active_type=memory.boot_bias_active_type,
                boot_with_const_id=present(memory).get("boot_with_const_id"),
                memory_name=short(name),
            )
        elif name not in outputs and layers[name].type != "scatter_agent":
            restate_layer(layers[name], layers)


def structure(model):
    links = [
        (g.name, g.layer_names, *map(str, g.memories + g.in_links + g.out_links), str(g.generator))
        for g in model.sub_models
    ]
    return [*map(str, model.layers), *links, *((p.name, p.size, p.dims) for p in model.parameters)]


@each_config
def test_the_lower_level_calls_make_the_same_network(config):
    model = parse_config(config).model_config
    again = parse_config(lambda: restate(model, model.sub_models[0])).model_config
    assert structure(again) == structure(model)


def test_every_layer_class_has_a_recipe():
    from paddle.config.exports import LAYER_CLASSES

    assert set(LAYER_CLASSES.values()) - set(RECIPES) == {"mdlstmemory"}
