import gzip
import io
import json
import os
import pickle
import re
import tarfile
from pathlib import Path

import pytest

np = pytest.importorskip("numpy")
SPECIMEN = Path(__file__).parents[2] / "cli/specimens/v2"


@pytest.fixture
def specimen(paddle):
    """Its output layer, samples and the original's predictions."""
    names = {}
    exec((SPECIMEN / "network.py").read_text(), names)
    samples = [json.loads(line) for line in (SPECIMEN / "input.jsonl").read_text().splitlines()]
    predicted = np.array((SPECIMEN / "prediction/rank-00000").read_text().replace(";", "").split())
    return names["probability"], samples, predicted.astype(float).reshape(3, 2)


def stored(paddle):
    with open(SPECIMEN / "parameters.tar", "rb") as file:
        return paddle.parameters.Parameters.from_tar(file)


def test_the_specimen_predicts_as_the_original_did(paddle, device, specimen):
    output, samples, expected = specimen
    found = paddle.infer(output, stored(paddle), samples)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_the_specimens_files_are_written_again(paddle, specimen, tmp_path):
    from paddle.utils.merge_model import merge_v2_model

    text = paddle.topology.Topology(specimen[0]).proto().text(digits=12)
    assert text == (SPECIMEN / "topology.pbtxt").read_text()
    written = io.BytesIO()
    stored(paddle).to_tar(written)
    original = (SPECIMEN / "parameters.tar").read_bytes()
    assert written.getvalue()[len(original) :][:1024] == bytes(1024)  # the end marker

    def members(contents):
        tar = tarfile.open(fileobj=io.BytesIO(contents))
        return [(m.name, m.mode, m.mtime, m.uid, m.offset, tar.extractfile(m).read()) for m in tar]

    assert members(written.getvalue()) == members(original)
    (tmp_path / "in.gz").write_bytes(gzip.compress(original))
    merge_v2_model(specimen[0], tmp_path / "in.gz", tmp_path / "merged")
    assert (tmp_path / "merged").read_bytes() == (SPECIMEN / "merged.paddle").read_bytes()


def test_a_damaged_archive_is_refused(paddle):
    whole = (SPECIMEN / "parameters.tar").read_bytes()
    random = np.random.default_rng(0)
    for damaged in (b"", b"text" * 999, whole[:530], gzip.compress(whole)[:-99]):
        with pytest.raises(ValueError, match="not a sound parameter archive"):
            paddle.parameters.Parameters.from_tar(io.BytesIO(damaged))
    refusals = 0
    for place in random.integers(1536, 1600, size=100):  # in a ParameterConfig
        damaged = bytearray(whole)
        damaged[place] = random.integers(256)
        try:
            paddle.parameters.Parameters.from_tar(io.BytesIO(damaged))
        except ValueError:
            refusals += 1
    assert refusals


def test_a_serialised_topology_holds_only_plain_data(paddle, specimen, tmp_path):
    output, samples, expected = specimen
    topology, ours = paddle.topology.Topology(output), io.BytesIO()
    topology.serialize_for_inference(ours)

    def string(data):
        return b"T" + len(data).to_bytes(4, "little") + data

    def entry(name, dim, kind):
        slots = string(b"dim") + bytes([75, dim]) + string(b"seq_type") + b"K\0"
        slots += string(b"type") + bytes([75, kind])
        new = b"cpaddle.trainer.PyDataProvider2\nInputType\n)\x81"
        return string(name) + new + b"N}(" + slots + b"u\x86b\x86"

    of_python2 = b"\x80\x02}(" + string(b"protobin") + string(topology.proto().SerializeToString())
    of_python2 += string(b"data_type") + b"](" + entry(b"numbers", 3, 0) + entry(b"tags", 6, 1)
    for contents in (ours.getvalue(), of_python2 + b"eu."):
        inference = paddle.inference.Inference(stored(paddle), fileobj=io.BytesIO(contents))
        np.testing.assert_allclose(inference.infer(samples), expected, atol=1e-6)

    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(ValueError, match="only plain data"):
        paddle.inference.Inference(stored(paddle), fileobj=io.BytesIO(pickle.dumps(MakesFolder())))
    assert not (tmp_path / "made").exists()


def test_a_topology_keeps_what_its_layers_need(paddle):
    layer, types = paddle.layer, paddle.data_type
    label = layer.data("label", types.integer_value(3))
    layer.fc(layer.data("unused", types.dense_vector(2)), 2)
    words = layer.data("words", types.integer_value_sequence(9))

    def step(x):
        before = layer.memory("state", 4, boot_bias=paddle.attr.Param(name="boot"))
        return layer.fc([x, before], 4, name="state", bias_attr=False)

    states = layer.recurrent_group(step, layer.embedding(words, 4), name="group")
    scores = layer.fc(layer.last_seq(states), 3, act=paddle.activation.Softmax())
    cost, best = layer.classification_cost(scores, label), layer.max_id(scores)
    paddle.evaluator.sum(best, name="total")
    layer.printer(scores, name="shown")

    whole = paddle.topology.Topology(cost, extra_layers=best)
    assert [(name, t.dim) for name, t in whole.data_type()] == [("label", 3), ("words", 9)]
    assert whole.proto().output_layer_names == [cost.name]
    assert [e.name for e in whole.proto().evaluators] == ["classification_error_evaluator", "total"]
    assert whole.get_layer(scores.name) is scores and whole.get_layer_proto("shown").type == "print"
    part = layer.parse_network(states)
    assert (part.input_layer_names, part.evaluators) == (["words"], [])
    names = ["___embedding_0__.w0", "boot", "_state@group.w0", "_state@group.w1"]
    assert paddle.parameters.create(states).names() == names
    assert layer.data("label", types.integer_value(3)) is label
    with pytest.raises(ValueError, match="already a data layer"):
        layer.data("label", types.integer_value(4))


def test_the_modules_have_the_originals_names(paddle):
    for module, names in {
        paddle.layer: "fc img_conv mse_cost cross_entropy_cost max_id StaticInput lstmemory print",
        paddle.activation: "Tanh Linear SequenceSoftmax",
        paddle.pooling: "Max SquareRootN CudnnMax",
        paddle.attr: "Param Extra Hook ParamAttr ParameterAttribute ExtraLayerAttribute",
        paddle.networks: "simple_lstm sequence_conv_pool",
        paddle.evaluator: "classification_error auc sum chunk",
        paddle.data_type: "InputType dense_array sparse_float_vector_sequence",
    }.items():
        assert set(names.split()) <= set(module.__all__)
    assert not hasattr(paddle.networks, "outputs") and not hasattr(paddle.data_type, "index_slot")
    with pytest.raises(AttributeError, match='did you mean "embedding"'):
        paddle.layer.embeding  # noqa: B018


def test_arithmetic_on_layers(paddle):
    x = paddle.layer.data("x", paddle.data_type.dense_vector(2))
    outputs = [x - 3, -x, 1 - x, paddle.op.softmax(x)]
    found = paddle.infer(outputs, paddle.parameters.create(outputs), [[[1, 1]]])
    assert found.tolist() == [[-2, -2], [-1, -1], [0, 0], [0.5, 0.5]]


def test_parameters_before_a_trainer(paddle):
    x = paddle.layer.data("x", paddle.data_type.dense_vector(300))
    counting = paddle.attr.Param(name="b", initializer=lambda name: np.arange(40.0))
    y = paddle.layer.fc(x, 40, param_attr=paddle.attr.Param("w", initial_std=2), bias_attr=counting)
    values = paddle.parameters.create(y)
    assert list(values) == ["w", "b"] and values.has_key("w") and values.get_shape("b") == (1, 40)
    assert values["w"].std() == pytest.approx(2, rel=0.05) and values["b"][0, 39] == 39
    for wrong in (np.ones((40, 300)), [0.0] * 12000, np.full(12000, np.nan)):
        with pytest.raises(ValueError, match='"w"'):
            values["w"] = wrong
    with pytest.raises(ValueError, match="no parameter"):
        values.get_shape("nothing")

    file, archive, other = io.BytesIO(), io.BytesIO(), paddle.parameters.create(y)
    values["w"] = np.arange(12000).reshape(40, 300).T
    values.serialize("w", file)
    other.deserialize("w", io.BytesIO(file.getvalue()))
    assert (other["w"] == values["w"]).all()
    values.to_tar(archive)
    larger = paddle.parameters.create(paddle.layer.fc(y, 2))
    larger.init_from_tar(io.BytesIO(archive.getvalue()))
    assert larger["w"][1, 0] == 1 and len(larger) == 4


@pytest.mark.parametrize("results", [1, 2])
def test_beam_search(paddle, results):
    """The word after w is w + 1 with probability 0.6, and the end, 3, with 0.3 more."""
    layer = paddle.layer
    source = layer.data("source", paddle.data_type.dense_vector(4))
    table = np.full((4, 4), 0.025) + 0.6 * np.eye(4, k=1) + 0.3 * (np.arange(4) == 3)
    ids = layer.beam_search(
        lambda extra, word: layer.addto([extra, word]),
        [layer.StaticInput(source), layer.GeneratedInput(4, "next", 4)],
        bos_id=0,
        eos_id=3,
        beam_size=2,
        max_length=5,
        num_results_per_sample=results,
    )
    values = paddle.parameters.create(ids)
    values["next"] = table
    samples = [[[0, 0, 0, 0]], [[0, 0, 0, 0.5]]]
    if results == 1:
        assert paddle.infer(ids, values, samples, field="id").tolist() == [3, 1, 2, 3, -1, 1, 3, -1]
        return
    prob, found = paddle.infer(ids, values, samples, field=["prob", "id"])
    paths = np.split(found, np.flatnonzero(found == -1) + 1)[:-1]
    assert prob.shape == (2, 2) and len(paths) == 4 and paths[0].tolist() == [3, 1, 2, 3, -1]
    for number, (length, *words, _) in enumerate(paths):
        chances = (table + samples[number // 2])[[0, *words[:-1]], words]
        assert length == len(words) and prob.flat[number] == pytest.approx(
            np.log(chances).sum(), 1e-4
        )


def test_fields_of_outputs(paddle):
    steps = paddle.layer.data("steps", paddle.data_type.dense_vector_sequence(2))
    best, none = paddle.layer.max_id(steps), paddle.parameters.Parameters()
    samples = [[[[1, 0], [0, 1]]], [np.eye(2)[:1]]]
    assert paddle.infer(best, none, samples, field="id").tolist() == [0, 1, 0]
    inference = paddle.inference.Inference(none, [steps * 2, paddle.layer.last_seq(steps)])
    assert [a.shape for a in inference.infer(samples, flatten_result=False)] == [(3, 2), (2, 2)]
    with pytest.raises(ValueError, match='no field "value", only "id"'):
        paddle.infer(best, none, samples)


def test_py_paddle_predicts_from_a_config_and_a_folder(paddle, tmp_path):
    from paddle.trainer.config_parser import parse_config
    from py_paddle import DataProviderConverter, swig_paddle

    (tmp_path / "config.py").write_text(
        "from paddle.trainer_config_helpers import *\n"
        'hidden = fc_layer([data_layer("numbers", 3), data_layer("tags", 6)], 4)\n'
        "outputs(fc_layer(hidden, 2, act=SoftmaxActivation()))\n"
    )
    for name, values in ((name, stored(paddle)) for name in stored(paddle)):
        with open(tmp_path / name, "wb") as file:
            values.serialize(name, file)
    swig_paddle.initPaddle("--use_gpu=0", "--trainer_count=1")
    model = parse_config(tmp_path / "config.py", "is_predict=1").model_config
    machine = swig_paddle.GradientMachine.createFromConfigProto(model)
    assert isinstance(machine, swig_paddle.GradientMachine)
    machine.loadParameters(tmp_path)
    types = [paddle.data_type.dense_vector(3), paddle.data_type.sparse_binary_vector(6)]
    arguments = DataProviderConverter(types)([[[0.5, -1.25, 0.25], [0, 4]]])
    [output] = machine.forwardTest(arguments)
    assert output["value"][0] == pytest.approx([0.914333, 0.0856666], abs=1e-6)
    assert machine.getLayerOutputs("__fc_layer_0__")["__fc_layer_0__"]["value"].shape == (1, 4)
    outputs = swig_paddle.Arguments.createArguments(0)
    machine.randParameters()
    machine.forward(arguments, outputs, swig_paddle.PASS_TEST)
    drawn = outputs.getSlotValue(0).copyToNumpyMat()
    assert drawn.sum() == pytest.approx(1) and (drawn != output["value"]).all()


@pytest.mark.parametrize(
    "flags, message",
    [
        ({"use_gpus": True}, 'no flag "use_gpus"'),
        ({"trainer_count": "many"}, "not a valid int32"),
        ({"trainer_count": 0}, "at least 1"),
        ({"parallel_nn": True}, "parallel_nn is only for the command line"),
        ({"save_dir": "out"}, "save_dir is only for the command line"),
        ({"use_gpu": True, "trainer_count": 2}, "one GPU"),
        ({"use_gpu": True, "gpu_id": 99}, "GPU"),
    ],
)
def test_init_refuses(paddle, flags, message):
    with pytest.raises((ValueError, RuntimeError), match=re.escape(message)):
        paddle.init(**flags)


def test_the_environment_supplies_flags(paddle, monkeypatch):
    y = paddle.layer.fc(paddle.layer.data("x", paddle.data_type.dense_vector(2)), 2)

    def drawn(**flags):
        paddle.init(use_gpu=False, trainer_count=1, num_gradient_servers=1, **flags)
        return paddle.parameters.create(y)["___fc_layer_0__.w0"].tolist()

    usual = drawn()
    monkeypatch.setenv("PADDLE_INIT_SEED", "7")
    assert drawn() == drawn(seed=7) != usual == drawn(seed=1)
