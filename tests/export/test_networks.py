"""Fully connected networks that a provider trained, and the command itself."""

import sys

import pytest

from paddle.export import to_onnx

np = pytest.importorskip("numpy")

PROVIDER = """
import random
from paddle.trainer.PyDataProvider2 import *

def samples():
    draw = random.Random(1)
    for _ in range(64):
        tags = [(tag, draw.random()) for tag in draw.sample(range(6), draw.randrange(3))]
        numbers = [draw.gauss(0, 1) for _ in range(4)]
        yield {"numbers": numbers, "user": draw.randrange(-1, 5), "tags": tags, "label": 1}

slots = {
    "numbers": dense_vector(4),
    "user": integer_value(5),
    "tags": sparse_float_vector(6),
    "label": integer_value(3),
}

@provider(input_types=slots, should_shuffle=False)
def process(settings, name):
    yield from samples()
"""
DATA = """
define_py_data_sources2("files.list", "files.list", "provider", "process")
numbers, user, tags = data_layer("numbers", 4), data_layer("user", 5), data_layer("tags", 6)
label = data_layer("label", 3)
first = fc_layer([numbers, tags, embedding_layer(user, 4)], 4, SigmoidActivation(), name="first")
"""
EVERY_LAYER = """
activations = [
    TanhActivation, STanhActivation, SoftSignActivation, ReluActivation, BReluActivation,
    SoftReluActivation, AbsActivation, SquareActivation, ExpActivation, LogActivation,
    SqrtActivation, ReciprocalActivation, SoftmaxActivation,
]
one = fc_layer(first, 1)
parts = [addto_layer(first, act=each()) for each in activations] + [
    dropout_layer(first, 0.25),
    batch_norm_layer(fc_layer(numbers, 3)),
    cos_sim(first, numbers, scale=2),
    cos_sim(first, numbers * 0.0),
    one * numbers - 1.5,
    factorization_machine(numbers, 3),
    factorization_machine(tags, 3),
    concat_layer([identity_projection(first), full_matrix_projection(tags, 2)]),
    mixed_layer(2, [identity_projection(first, 1), trans_full_matrix_projection(numbers)]),
    mixed_layer(4, [
        dotmul_projection(first), scaling_projection(numbers), dotmul_operator(first, numbers, 3)
    ], bias_attr=True),
]
everything = concat_layer(parts, name="everything")
classes = fc_layer(everything, 3, SoftmaxActivation(), param_attr=ParamAttr(learning_rate=0.01))
cost = cross_entropy(classes, label)
inputs(numbers, user, tags, label)
outputs(everything, maxid_layer(first, name="best"))
"""


def train(shop, layers):
    (shop.folder / "provider.py").write_text(PROVIDER)
    (shop.folder / "files.list").write_text("none\n")
    shop.train_network(DATA + layers)


def test_every_layer(shop):
    train(shop, EVERY_LAYER)
    test = ["--job=test", "--config=config.py", "--init_model_path=model/pass-00001"]
    shop.run("train", *test, "--predict_output_dir=out", "--use_gpu=false", "--trainer_count=1")
    ours = [
        line.replace(";", " ").split()
        for line in (shop.folder / "out/rank-00000").read_text().splitlines()
    ]
    provider = {}
    exec(PROVIDER, provider)
    samples = list(provider["samples"]())
    entries = np.array([s["tags"] + [(0, 0)] * (2 - len(s["tags"])) for s in samples], np.float32)
    indices, values = entries[..., 0].astype(np.int64), entries[..., 1]
    common = {
        "numbers": np.array([sample["numbers"] for sample in samples], np.float32),
        "user": np.array([sample["user"] for sample in samples]),
    }
    dense = (np.eye(6, dtype=np.float32)[indices] * values[..., None]).sum(axis=1)
    for sparse, tags in [
        (["tags"], {"tags:indices": indices, "tags:values": values}),
        ([], {"tags": dense}),
    ]:
        session = shop.export(sparse_inputs=sparse)
        theirs = np.hstack(session.run(["everything", "best"], common | tags))
        np.testing.assert_allclose(
            theirs, np.array(ours, float), 1e-5, 1e-5
        )  # 6 digits in the file
    for outside in (-2, 5):
        with pytest.raises(Exception, match="out of data bounds"):
            session.run(None, common | tags | {"user": np.full(len(samples), outside)})


def test_the_command(shop):
    train(shop, 'outputs(cross_entropy(row_l2_norm_layer(first, name="unit"), label))')
    (shop.folder / "numpy.py").write_text("raise SystemExit('a file beside the model was run')")
    listing = shop.run("export", "--onnx", "--model=model", "--layers=first", "--output=kept.onnx")
    assert "input  float32 [rows, 4]  numbers\n" in listing
    assert listing.endswith("output float32 [rows, 4]  first\n")
    kept = (shop.folder / "kept.onnx").read_bytes()
    for flags, message in [
        (["--onnx=kept.onnx", "--model=model"], 'layer "unit" has the type row_l2_norm'),
        (["--onnx", "--model=absent"], "absent"),
        (["--onnx=absent/a.onnx", "--model=model", "--layers=first"], "cannot write absent/a.onnx"),
        (["--model=model"], "name the format: --onnx"),
    ]:
        done = shop.attempt("export", *flags)
        assert done.returncode == 1
        assert done.stderr.startswith("paddle export: error: ")
        assert message in done.stderr
    assert [path.read_bytes() for path in shop.folder.glob("*.onnx*")] == [kept]


def test_without_onnx(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match="pip install onnx"):
        to_onnx("model", "model.onnx")
