"""Recurrent layers, groups and generation, each against another way to the same result."""

import math
import random
import re
import shutil
import textwrap

import pytest

HEAD = """
from paddle.trainer_config_helpers import *

define_py_data_sources2("train.list", "test.list", "provider", "process",
                        args={"slots": "slots.json"})
settings(batch_size=get_config_arg("batch", int, 16),
         learning_rate=get_config_arg("rate", float, 0.01))

def w(name, **more):
    return ParamAttr(name=name, initial_std=0.4, **more)

def fc(inputs, size, name, act=None):
    inputs = inputs if isinstance(inputs, list) else [inputs]
    weights = [w(f"{name}{i}") for i in range(len(inputs))]
    bias = w(name + "_bias")
    return fc_layer(inputs, size, act=act, name=name, param_attr=weights, bias_attr=bias)

def finish(y):
    outputs(sum_cost(fc(y, 2, "last")))

x = data_layer("x", 3)
"""
PLAIN, SEQUENCE, NESTED = "dense_vector", "dense_vector_sequence", "dense_vector_sub_sequence"


def rows(draw, count):
    return [[draw.uniform(-1, 1) for _ in range(3)] for _ in range(count)]


def sequences(lengths):
    draw = random.Random(1)
    return [{"x": rows(draw, length)} for length in lengths]


def nested(count):
    draw = random.Random(2)
    return [
        {"x": [rows(draw, draw.randint(0, 3)) for _ in range(draw.randint(0, 4))]}
        for _ in range(count)
    ]


UNEVEN = sequences([5, 0, 1, 9, 2, 2, 0, 30, 3, 1] * 4)


def prepare(project, network, samples, kind=SEQUENCE, **more_slots):
    (project / "config.py").write_text(HEAD + textwrap.dedent(network))
    project.set_slots(x=[kind, 3], **more_slots)
    project.set_data("train", samples)
    project.set_data("test", samples)
    shutil.rmtree(project / "output", ignore_errors=True)


def cost_in(log):
    return float(re.findall(r"(?:AvgCost|Test samples=\d+ cost)=(\S+)", log)[-1])


def parameters(project, folder):
    names = (name for name in project.names(folder) if re.fullmatch(r"[a-z]+(\d|_bias)", name))
    return {name: project.read_parameter(f"{folder}/{name}") for name in names}


def train(project, *setup, flags=(), **slots):
    """The final test cost and the parameters that `w` named."""
    prepare(project, *setup, **slots)
    return {"cost": [cost_in(project.run(*flags))]} | parameters(project, "output/pass-00001")


def assert_same(got, wanted):
    assert got.keys() == wanted.keys() and len(got) > 2
    for name, values in wanted.items():
        assert got[name] == pytest.approx(values, rel=2e-3, abs=2e-4), name


def predict(project, *flags):
    """With the parameters in given/, and for the rest those that the seed and their names give."""
    (project / "given").mkdir(exist_ok=True)
    project.run(
        "--job=test",
        "--init_model_path=given",
        "--load_missing_parameter_strategy=rand",
        "--predict_output_dir=out",
        *flags,
    )
    lines = (project / "out/rank-00000").read_text().splitlines()
    shutil.rmtree(project / "out")
    return [[float(word) for word in line.replace(";", " ").split()] for line in lines]


def flat(table):
    return [value for row in table for value in row]


CELLS = {
    "lstm": (
        'lstmemory(fc(x, 80, "z"), reverse={0}, param_attr=w("cell0"), bias_attr=False)',
        'lstmemory_group(fc(x, 80, "z"), reverse={0}, param_attr=w("cell0"), lstm_bias_attr=False)',
    ),
    "gru": (
        'grumemory(fc(x, 57, "z"), reverse={0}, param_attr=w("cell0"), bias_attr=False)',
        'gru_group(fc(x, 57, "z"), reverse={0}, gru_param_attr=w("cell0"), gru_bias_attr=False)',
    ),
    "simple": (
        'recurrent_layer(fc(x, 5, "z"), reverse={0}, param_attr=w("cell0"), bias_attr=False)',
        'recurrent_group(lambda z: mixed_layer(name="h", act=TanhActivation(), input=['
        'identity_projection(z), full_matrix_projection(memory("h", 5), param_attr=w("cell0"))]),'
        'fc(x, 5, "z"), reverse={0})',
    ),
}


@pytest.mark.parametrize(("cell", "reverse"), [("lstm", False), ("gru", True), ("simple", True)])
def test_a_layer_trains_as_its_group_does_with_empty_sequences_and_no_bias(anywhere, cell, reverse):
    layer, group = (f"finish({text.format(reverse)})" for text in CELLS[cell])
    flags = ["--config_args=rate=0.001"]
    assert_same(
        train(anywhere, group, UNEVEN, flags=flags), train(anywhere, layer, UNEVEN, flags=flags)
    )


@pytest.mark.parametrize("batch", [2, 16])
def test_threads_change_only_the_rounding(project, batch):
    network = 'finish(lstmemory(fc(x, 256, "z"), param_attr=w("cell0"), bias_attr=w("cell_bias")))'
    one, three = (
        train(
            project,
            network,
            UNEVEN,
            flags=[f"--trainer_count={n}", f"--config_args=batch={batch},rate=1e-5"],
        )
        for n in (1, 3)
    )
    assert_same(three, one)


def test_thousands_of_steps_and_a_batch_without_any(anywhere):
    network = """
        def step(row):
            return addto_layer([row, memory("sum", 3)], name="sum")
        outputs(last_seq(recurrent_group(step, x)))
    """
    samples = sequences([0, 0, 3, 3000, 0, 1])
    prepare(anywhere, network, samples)
    wanted = [sum(row[column] for row in s["x"]) for s in samples for column in range(3)]
    assert flat(predict(anywhere, "--config_args=batch=2")) == pytest.approx(wanted, abs=1e-3)


def test_a_reversed_group_takes_sub_sequences_from_the_last(anywhere):
    network = """
        def step(part):
            later = memory("seen", 3)
            addto_layer([later, pooling_layer(part, pooling_type=SumPooling())], name="seen")
            return addto_layer([part, expand_layer(later, part)])
        outputs(recurrent_group(step, x, reverse=True))
    """
    samples = nested(9)
    prepare(anywhere, network, samples, NESTED)
    wanted = [
        value + sum(later[column] for later in flat(sample["x"][i + 1 :]))
        for sample in samples
        for i, part in enumerate(sample["x"])
        for row in part
        for column, value in enumerate(row)
    ]
    assert flat(predict(anywhere)) == pytest.approx(wanted, abs=1e-4)


def test_sparse_rows_and_ids_reach_a_step_and_train_their_tables(anywhere):
    network = """
        def step(row, tags, word):
            terms = [full_matrix_projection(tags, param_attr=w("tags0")),
                     full_matrix_projection(memory("h", 4), param_attr=w("h0")),
                     full_matrix_projection(row, param_attr=w("row0")),
                     {}(word, param_attr=w("words0"))]
            return mixed_layer(4, terms, name="h", act=TanhActivation())
        finish(recurrent_group(step, [x, data_layer("tags", 6), data_layer("word", 6)]))
    """
    draw = random.Random(3)
    sparse = [
        s
        | {
            "tags": [draw.sample(range(6), draw.randint(0, 3)) for _ in s["x"]],
            "word": draw.choices(range(6), k=len(s["x"])),
        }
        for s in UNEVEN
    ]

    def spread(sets):
        return [[float(k in members) for k in range(6)] for members in sets]

    dense = [
        s | {"tags": spread(s["tags"]), "word": spread([k] for k in s["word"])} for s in sparse
    ]
    flags = ["--config_args=rate=0.001"]
    assert_same(
        train(
            anywhere,
            network.format("table_projection"),
            sparse,
            flags=flags,
            tags=["sparse_binary_vector_sequence", 6],
            word=["integer_value_sequence", 6],
        ),
        train(
            anywhere,
            network.format("full_matrix_projection"),
            dense,
            flags=flags,
            tags=[SEQUENCE, 6],
            word=[SEQUENCE, 6],
        ),
    )


GROUPS = {
    "the cell of an lstm_step has several readers": """
        def step(row):
            before = memory("cell", 2)
            z = fc([row, memory("h", 2)], 8, "z")
            h = lstm_step_layer(z, before, name="h", bias_attr=w("peep0"))
            cell = get_output_layer(h, "state", name="cell")
            return concat_layer([h, cell, fc(before, 2, "side")])
        finish(recurrent_group(step, fc(first_seq(x, agg_level="seq"), 3, "in")))
    """,
    "a nested static input": """
        def step(whole, row):
            parts = pooling_layer(whole, pooling_type=AvgPooling(), agg_level="seq")
            return fc([last_seq(fc(parts, 2, "part")), row, memory("h", 4)], 4, "h")
        hidden = fc(x, 3, "in")
        finish(recurrent_group(step, [StaticInput(hidden), last_seq(hidden, agg_level="seq")]))
    """,
    "a memory that is a growing sequence": """
        def step(part):
            seen = seq_concat_layer(memory("seen", 3, boot_layer=start), part)
            return pooling_layer(fc(seen, 3, "seen"), pooling_type=AvgPooling())
        hidden = fc(x, 3, "in")
        start = last_seq(hidden, agg_level="seq")
        finish(recurrent_group(step, hidden))
    """,
    "one layer is stepped, static and the boot": """
        def step(row, whole):
            before = memory("h", 3, boot_layer=hidden)
            return fc([whole, before, expand_layer(row, whole)], 3, "h")
        hidden = fc(first_seq(x, agg_level="seq"), 3, "in")
        finish(recurrent_group(step, [hidden, StaticInput(hidden)], reverse=True))
    """,
    "products that leave the loop on both sides": """
        def step(row):
            before = memory("h", 4)
            h = fc([before, fc(row, 4, "early"), row], 4, "h")
            head = fc(h, 5, "head", SoftmaxActivation())
            return concat_layer([head, fc([h, before], 2, "late")])
        finish(recurrent_group(step, fc(first_seq(x, agg_level="seq"), 3, "in")))
    """,
    "sequence layers within a step": """
        def step(part):
            carried = expand_layer(memory("h", 3), part)
            mixed = fc([part, carried], 3, "mix")
            window = mixed_layer(input=context_projection(mixed, 2, padding_attr=w("pad0")))
            states = lstmemory(fc(window, 8, "z"), param_attr=w("cell0"), bias_attr=w("cell_bias"))
            fc(last_seq(states), 3, "h")
            return states
        finish(recurrent_group(step, fc(x, 3, "in")))
    """,
}


@pytest.mark.parametrize("name", GROUPS)
def test_a_groups_gradient_matches_finite_differences(anywhere, name):
    samples = nested(7)
    prepare(anywhere, GROUPS[name], samples, NESTED)
    anywhere.run("--num_passes=1", "--config_args=rate=1e-30", "--save_dir=start")
    anywhere.run("--num_passes=1", "--config_args=rate=1")
    start, stepped = (
        parameters(anywhere, "start/pass-00000"),
        parameters(anywhere, "output/pass-00000"),
    )
    gradient = {key: [a - b for a, b in zip(start[key], stepped[key])] for key in start}
    # Each parameter adds the same to the slope, so that a small one cannot hide.
    norms = {key: math.hypot(*values) for key, values in gradient.items()}
    assert min(norms.values()) > 1e-3, norms

    def cost_at(distance):
        (anywhere / "given").mkdir(exist_ok=True)
        for key, values in start.items():
            moved = [a + distance * g / norms[key] ** 2 for a, g in zip(values, gradient[key])]
            anywhere.write_parameter(f"given/{key}", moved)
        return len(samples) * cost_in(anywhere.run("--job=test", "--init_model_path=given"))

    step = 0.02 * min(norms.values())
    assert (cost_at(step) - cost_at(-step)) / (2 * step) == pytest.approx(len(start), abs=0.05)


def test_batch_norm_in_a_step_sees_the_samples_of_that_step(anywhere):
    network = """
        def step(row):
            return batch_norm_layer(row, act=LinearActivation(), bias_attr=False,
                                    param_attr=ParamAttr(initial_mean=1, initial_std=0))
        outputs(square_error_cost(recurrent_group(step, x), x))
    """
    samples = sequences([2, 2])
    prepare(anywhere, network, samples)
    wanted = 0
    for a, b in zip(flat(samples[0]["x"]), flat(samples[1]["x"])):
        normal = (a - b) / 2 / math.sqrt((a - b) ** 2 / 4 + 1e-5)
        wanted += (normal - a) ** 2 + (-normal - b) ** 2
    log = anywhere.run("--num_passes=1")
    assert float(re.search(r"Pass=0 .*AvgCost=(\S+)", log)[1]) == pytest.approx(
        wanted / 2, rel=1e-3
    )


def test_dropout_draws_anew_at_each_step_and_again_the_same_for_the_gradient(anywhere):
    network = """
        def step(row):
            return fc_layer(row, 1, act=LinearActivation(), bias_attr=False,
                            layer_attr=ExtraAttr(drop_rate=0.5),
                            param_attr=ParamAttr(name="kept0", initial_mean=1, initial_std=0))
        outputs(sum_cost(recurrent_group(step, x)))
    """
    prepare(anywhere, network, [{"x": [[1, 0, 0]] * 400}])
    log = anywhere.run("--num_passes=1", "--config_args=rate=1")
    kept = float(re.search(r"Pass=0 .*AvgCost=(\S+)", log)[1])
    assert 150 < kept < 250
    assert anywhere.read_parameter("output/pass-00000/kept0") == [1 - kept, 1, 1]


def give_one_parameter(project, width):
    """A model folder must hold at least one."""
    (project / "given").mkdir()
    project.write_parameter("given/z_bias", [0.1] * width)


@pytest.mark.parametrize(("cell", "width"), [("lstm", 80), ("gru", 57)])
def test_a_carried_state_continues_each_place_of_the_batch(anywhere, cell, width):
    give_one_parameter(anywhere, width)
    network = f"outputs({CELLS[cell][0].format(False)})"
    a, b, c, d, e = (sample["x"] for sample in sequences([2, 3, 0, 40, 1]))
    prepare(anywhere, network, [{"x": rows} for rows in (a, b, c, d, e)])
    carried = predict(anywhere, "--config_args=batch=2", "--prev_batch_state")
    prepare(anywhere, network, [{"x": a + c + e}, {"x": b + d}])
    whole = predict(anywhere)
    assert flat(carried) == pytest.approx(flat(whole[:2] + whole[3:] + whole[2:3]), abs=1e-5)


def test_the_simple_layer_hands_one_state_from_sequence_to_sequence(anywhere):
    give_one_parameter(anywhere, 5)
    network = f"outputs({CELLS['simple'][0].format(False)})"
    samples = sequences([2, 0, 3, 1, 4])
    prepare(anywhere, network, samples)
    carried = predict(anywhere, "--config_args=batch=2", "--prev_batch_state")
    prepare(anywhere, network, [{"x": flat(sample["x"] for sample in samples)}])
    assert flat(carried) == pytest.approx(flat(predict(anywhere)), abs=1e-5)


def test_a_handed_on_state_teaches_the_weight_nothing(project):
    network = f"finish({CELLS['simple'][0].format(False)})"
    moved, still = (
        train(
            project,
            network,
            sequences([1] * 5),
            flags=["--prev_batch_state", f"--config_args=rate={rate}"],
        )
        for rate in (0.1, 1e-30)
    )
    assert moved["cell0"] == still["cell0"] and moved["z0"] != still["z0"]


def test_a_gradient_printer_in_a_step_shows_all_steps(anywhere):
    network = """
        def step(row):
            total = addto_layer([row, memory("sum", 1)], name="sum")
            gradient_printer_evaluator(total)
            return total
        outputs(sum_cost(recurrent_group(step, fc(x, 1, "in"))))
    """
    prepare(anywhere, network, sequences([3]))
    shown = anywhere.run("--num_passes=1").partition("grad matrix")[2]
    assert [float(line) for line in shown.splitlines()[1:4]] == [3, 2, 1]


def test_a_resumed_group_ends_with_the_same_bytes(anywhere):
    prepare(anywhere, GROUPS["sequence layers within a step"], nested(40), NESTED)
    anywhere.run("--save_dir=straight")
    anywhere.run("--num_passes=1")
    anywhere.run("--start_pass=1")
    assert parameters(anywhere, "output/pass-00001") == parameters(anywhere, "straight/pass-00001")


def test_the_time_job_covers_a_loop(anywhere):
    prepare(anywhere, f"finish({CELLS['lstm'][0].format(False)})", UNEVEN)
    done = anywhere.attempt("--job=time", "--test_period=3")
    assert done.returncode == 0 and "__lstmemory_0__" in done.stdout + done.stderr, done.stderr


GENERATOR = """
    def step(whole, word):
        lean = full_matrix_projection(last_seq(whole), param_attr=w("lean0"))
        scores = mixed_layer(4, [identity_projection(word), lean], act=SoftmaxActivation())
        return scores, word, whole
    word = GeneratedInput(4, "words0", 4)
    found = beam_search(step, [StaticInput(x), word], 0, 1, {beam}, max_length=12,
                        num_results_per_sample={results})
    outputs(found[get_config_arg("shown", int, 0)])
"""


@pytest.mark.parametrize(("beam", "results"), [(1, 1), (3, 1), (3, 2)])
def test_further_outputs_of_a_search_follow_each_results_path(anywhere, beam, results):
    samples = sequences([1, 3, 2, 2, 1])
    prepare(anywhere, GENERATOR.format(beam=beam, results=results), samples)
    # Words tend to run 2, 3, 2, 3..., until a sample's own leaning to the end word wins.
    table = [[-2, 0, 1.5, 0.1], [0, 0, 0, 0], [-2, 0.3, 0.2, 1.2], [-2, 1, 0.9, 0.1]]
    (anywhere / "given").mkdir()
    anywhere.write_parameter("given/words0", flat(table))
    anywhere.write_parameter("given/lean0", flat([[0, 2, 0, 0]] * 3))
    words, embeddings, wholes = (
        predict(anywhere, f"--config_args=shown={k},batch=3") for k in range(3)
    )

    found = [[]]
    for (word,) in words:
        found[-1].append(int(word))
        if word == 1 or len(found[-1]) == 12:
            found.append([])
    assert found.pop() == [] and len(found) == results * len(samples)
    assert len({len(result) for result in found}) > 1
    wanted = [table[word] for result in found for word in [0, *result[:-1]]]
    assert flat(embeddings) == pytest.approx(flat(wanted), abs=1e-5)
    wanted = [flat(samples[i // results]["x"]) * len(result) for i, result in enumerate(found)]
    assert flat(wholes) == pytest.approx(flat(wanted), abs=1e-5)


@pytest.mark.parametrize(
    ("network", "kind", "flags", "words"),
    [
        (GENERATOR.format(beam=5, results=1), SEQUENCE, [], "beam_size"),
        ('finish(lstmemory(fc(x, 8, "z")))', PLAIN, [], "needs sequences"),
        (
            'finish(grumemory(fc(x, 6, "z"), reverse=True))',
            SEQUENCE,
            ["--prev_batch_state"],
            "reversed",
        ),
        (
            "finish(recurrent_group(lambda a, b: dot_prod_layer(a, b), "
            "[x, seq_concat_layer(x, x)]))",
            SEQUENCE,
            [],
            "steps, but",
        ),
        (
            "finish(recurrent_group(lambda part: "
            'fc([part, expand_layer(memory("h", 3), part)], 3, "h"), x))',
            NESTED,
            [],
            "boot layer",
        ),
    ],
)
def test_a_mistake_gets_one_message(project, network, kind, flags, words):
    samples = {PLAIN: [{"x": [1, 2, 3]}], SEQUENCE: UNEVEN, NESTED: nested(5)}[kind]
    prepare(project, network, samples, kind)
    assert words in project.fail(*flags)


@pytest.mark.parametrize(
    "kind", ["conv3d", "multibox_loss", "mdlstmemory", "cross_entropy_over_beam"]
)
def test_a_layer_that_is_out_of_scope_says_so(project, kind):
    (project / "config.pbtxt").write_text(f"""
        model_config {{ layers {{ name: "y" type: "{kind}" }}
                       layers {{ name: "x" type: "data" }} }}
        data_config {{ type: "py2" files: "train.list" load_data_module: "provider"
                      load_data_object: "process" }}
        opt_config {{ batch_size: 2 learning_rate: 0.1 }}
    """)
    project.set_slots(x=[PLAIN, 3])
    project.set_data("train", [{"x": [1, 2, 3]}])
    project.edit("provider.py", "slots, **kwargs", 'slots="slots.json", **kwargs')
    assert "out of this trainer's scope" in project.fail("--config=config.pbtxt")
