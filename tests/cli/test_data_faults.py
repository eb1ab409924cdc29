"""Bad and unusual data."""

import math
import re

import pytest


def mentions(message, *words):
    return all(re.search(rf"(?<![\w.]){re.escape(str(w))}(?!\w)", message) for w in words)


@pytest.mark.parametrize("value", [3, -5, -1, 2**32 + 3])
def test_label_out_of_range(project, value):
    project.spoil("train", label=value)
    message = project.fail()
    assert mentions(message, "label", value, "train.jsonl", 7), message
    assert mentions(message, 2) or mentions(message, 3), message
    assert project.names() == []


@pytest.mark.parametrize(
    "slot, sample_value, value",
    [
        ("user", 50, 50),
        ("user", -5, -5),
        ("words", [1, 20], 20),
        ("tags", [6], 6),
        ("tags", [-1], -1),
    ],
)
def test_id_or_index_out_of_range(anywhere, slot, sample_value, value):
    anywhere.spoil("train", **{slot: sample_value})
    message = anywhere.fail()
    assert mentions(message, slot, value, "train.jsonl", 7), message


def test_an_id_slot_may_declare_more_than_its_layer_holds(project):
    project.change_slot("user", "integer_value", 1000)
    project.run()
    project.spoil("train", user=70)
    assert mentions(project.fail(), "user", 70, "train.jsonl", 7)


def test_an_embedding_takes_minus_one_as_none(anywhere):
    anywhere.set_network("""
        outputs(embedding_layer(input=data_layer("user", 2), size=2, param_attr=ParamAttr("w")))
    """)
    anywhere.set_slots(user=["integer_value", 2])
    rows = anywhere.predict([{"user": 1}, {"user": -1}], w=[1, 2, 3, 4])
    assert rows == [[3, 4], [0, 0]]


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf, 1e39])
def test_input_that_is_not_finite(project, value):
    project.spoil("train", numbers=[0.5, value])
    message = project.fail()
    assert mentions(message, "numbers", "train.jsonl", 7), message


def test_a_huge_input_saturates_tanh(anywhere):
    anywhere.set_network("""
        outputs(fc_layer(data_layer("x", 1), 1, param_attr=ParamAttr("w"), bias_attr=False))
    """)
    anywhere.set_slots(x=["dense_vector", 1])
    assert anywhere.predict([{"x": [1e30]}, {"x": [-1e30]}], w=[1]) == [[1], [-1]]


@pytest.mark.parametrize("width", [1, 3])
def test_dense_row_of_another_width(project, width):
    project.spoil("train", numbers=[0.5] * width)
    message = project.fail()
    assert mentions(message, "numbers", width, 2), message


@pytest.mark.parametrize(
    "slot, kind, layer_width", [("numbers", "dense_vector", 2), ("tags", "sparse_binary_vector", 6)]
)
def test_provider_and_layer_widths_differ(project, slot, kind, layer_width):
    project.change_slot(slot, kind, 9)
    message = project.fail()
    assert mentions(message, slot, 9, layer_width), message


POOLED_WORDS = """
    words = embedding_layer(input=data_layer("words", 4), size=1, param_attr=ParamAttr("w"))
    pooled = pooling_layer(input=words, pooling_type={}())
"""


@pytest.mark.parametrize(
    "pooling, first, third",
    [("MaxPooling", 2, 8), ("AvgPooling", 1.5, 16 / 3), ("SumPooling", 3, 16)],
)
def test_empty_sequences_pool_to_zeros(anywhere, pooling, first, third):
    anywhere.set_network(POOLED_WORDS.format(pooling) + "    outputs(pooled)")
    anywhere.set_slots(words=["integer_value_sequence", 4])
    sequences = [[0, 1], [], [2, 2, 3], [], [], []]  # the second batch is all empty
    rows = anywhere.predict([{"words": words} for words in sequences], w=[1, 2, 4, 8])
    assert sum(rows, []) == pytest.approx([first, 0, third, 0, 0, 0], rel=1e-5)


@pytest.mark.parametrize("pooling", ["MaxPooling", "AvgPooling"])
def test_empty_sequences_give_no_gradient(anywhere, pooling):
    cost = '    outputs(square_error_cost(input=pooled, label=data_layer("target", 1)))'
    anywhere.set_network(POOLED_WORDS.format(pooling) + cost)
    anywhere.set_slots(words=["integer_value_sequence", 4], target=["dense_vector", 1])
    trained = []
    for target in (0.0, 100.0):
        empty = {"words": [], "target": [target]}
        full = [{"words": words, "target": [1.0]} for words in ([0, 1], [2, 2, 3])]
        for part in ("train", "test"):
            anywhere.set_data(part, [full[0], empty, full[1], empty])
        anywhere.run()
        trained.append(anywhere.read_parameter("output/pass-00001/w"))
    assert trained[0] == trained[1] != anywhere.read_parameter("output/pass-00000/w")


def test_sparse_rows_into_fc(anywhere):
    anywhere.set_network("""
        outputs(fc_layer(data_layer("tags", 6), 1, LinearActivation(),
                         param_attr=ParamAttr("w"), bias_attr=ParamAttr("b")))
    """)
    anywhere.set_slots(tags=["sparse_binary_vector", 6])
    rows = [[0, 5], [], [2], [], [], []]  # the second batch has no entries
    got = anywhere.predict([{"tags": row} for row in rows], w=[1, 2, 4, 8, 16, 32], b=[0.5])
    assert got == [[33.5], [0.5], [4.5], [0.5], [0.5], [0.5]]


def test_sparse_input_to_a_dense_layer_works_or_is_refused_at_the_start(anywhere):
    anywhere.set_network("""
        tags = data_layer("tags", 6)
        doubled = addto_layer(input=[tags, tags], name="doubled")
        guess = fc_layer(doubled, 3, SoftmaxActivation())
        outputs(classification_cost(input=guess, label=data_layer("label", 3)))
    """)
    done = anywhere.attempt("--log_period=1")
    refused = done.returncode == 1 and "doubled" in done.stderr and "Batch=" not in done.stderr
    assert refused or (done.returncode == 0 and "Pass=1" in done.stderr), done.stderr


def test_provider_raises(project):
    project.spoil("train", python="raise KeyError('no such film')")
    message = project.fail()
    assert mentions(message, "provider.py", "KeyError", "no such film", "train.jsonl", 7), message


@pytest.mark.parametrize(
    "mistake", ["sample['words'] = 3", "sample['words'] = [[1]]", "del sample['words']"]
)
def test_provider_yields_the_wrong_shape(project, mistake):
    project.spoil("train", python=mistake)
    message = project.fail()
    assert mentions(message, "words", "train.jsonl", 7), message


@pytest.mark.parametrize("death", ["os._exit(0)", "os.kill(os.getpid(), 9)"])
def test_provider_dies(project, death):
    project.spoil("train", python=f"import os; {death}")
    done = project.attempt()
    assert done.returncode in (1, 2)
    assert "train.jsonl" in done.stderr.partition("paddle_trainer: error: ")[2], done.stderr
    assert project.names() == []


@pytest.mark.parametrize("text", ["train.jsonl\r\n", "\ntrain.jsonl\n\n", "\ufefftrain.jsonl"])
def test_untidy_file_list(project, text):
    project.run("--save_dir=clean")
    (project / "train.list").write_bytes(text.encode())
    project.run()
    assert project.contents("output/pass-00001") == project.contents("clean/pass-00001")


def test_no_training_samples(anywhere):
    anywhere.set_data("train", [])
    assert "no training samples" in anywhere.fail()
    assert anywhere.names() == []


def test_empty_test_set_still_saves_the_pass(anywhere):
    anywhere.set_data("test", [])
    assert "test set is empty" in anywhere.fail("--saving_period=0")
    assert anywhere.names() == ["pass-00000"]
    assert "test set is empty" in anywhere.fail("--job=test", "--test_pass=0")


def test_bad_test_data_costs_no_training(anywhere):
    anywhere.run("--save_dir=clean", "--num_passes=1")
    anywhere.spoil("test", label=3)
    assert mentions(anywhere.fail("--saving_period=0"), "label", "test.jsonl", 7)
    saved, clean = (anywhere.contents(f"{run}/pass-00000") for run in ("output", "clean"))
    assert b'"next": "test_pass"' in saved.pop("manifest.json")
    del clean["manifest.json"]
    assert saved == clean


def test_batch_smaller_than_the_thread_count(project):
    for threads in (1, 5):
        log = project.run(
            "--config_args=batch=2", f"--trainer_count={threads}", f"--save_dir={threads}"
        )
        assert " Pass=1 Batch=15 samples=30 " in log
    for name in ("users", "words", "_hidden.w2", "_probability.wbias"):
        assert project.read_parameter(f"5/pass-00001/{name}") == pytest.approx(
            project.read_parameter(f"1/pass-00001/{name}"), abs=1e-5
        )


def test_a_bounded_pool_bounds_memory(project):
    rows, width = 60_000, 1000
    (project / "provider.py").write_text(f"""
from paddle.trainer.PyDataProvider2 import *

@provider(input_types={{"x": dense_vector({width})}}, pool_size=500)
def process(settings, filename):
    for _ in range({rows} if filename == "train.jsonl" else 1):
        yield {{"x": [0.0] * {width}}}
""")
    project.set_network(f'outputs(sum_cost(fc_layer(data_layer("x", {width}), 1)))')
    log, peak = project.measure("--num_passes=1", "--config_args=batch=100")
    assert f" samples={rows} " in log, log
    assert peak < rows * width * 4 * 0.6
