"""Sequence layers: empty sequences, indices from data and from layers, and bad ones."""

import itertools
import math
import random
import re

import pytest

X = {"x": ["dense_vector_sequence", 1]}
NESTED = {"x": ["dense_vector_sub_sequence", 1]}
# A layer hides its input from the host.
SOURCES = {"data": "{}", "computed": "addto_layer({})"}


def column(*values):
    return [[value] for value in values]


def prepare(project, slots, samples, *lines):
    project.set_slots(**slots)
    layers = [f"{name} = data_layer('{name}', {size})" for name, (_, size) in slots.items()]
    project.set_network("\n".join([*layers, f"inputs({', '.join(slots)})", *lines, ""]))
    for part in ("train", "test"):
        project.set_data(part, samples)


def printed(project, slots, samples, layer, **parameters):
    """A layer's values, and its structure as lists of starts."""
    cost = "outputs(sum_cost(fc_layer(x, 1)))"
    prepare(project, slots, samples, f"value_printer_evaluator({layer})", cost)
    (project / "given").mkdir(exist_ok=True)
    given = {"___fc_layer_0__.w0": [0] * slots["x"][1], "___fc_layer_0__.wbias": [0], **parameters}
    for name, values in given.items():
        project.write_parameter(f"given/{name}", values)
    log = project.run("--job=test", "--init_model_path=given", "--config_args=batch=9")
    sections = re.findall(r"layer=\S+ [\w -]+:\n([-\d\s.e\[\]]*)", log)
    return [[float(word) for word in re.findall(r"[-\d.e]+", text)] for text in sections]


@pytest.mark.parametrize(
    ("layer", "wanted", "wanted_of_none"),
    [
        ("pooling_layer(x, MaxPooling(output_max_index=True))", [[1, -1, 2, -1]], [[-1, -1]]),
        ("last_seq(x, stride=2)", [[2, 4, 3], [0, 1, 1, 3, 3]], None),
        ("first_seq(x, stride=2)", [[1, 5, 4], [0, 1, 1, 3, 3]], None),
        ("pooling_layer(x, AvgPooling(), stride=2)", [[1.5, 4.5, 3], [0, 1, 1, 3, 3]], None),
        ("expand_layer(last_seq(x), x)", [[2, 2, 3, 3, 3], [0, 2, 2, 5, 5]], None),
        (
            "seq_concat_layer(x, last_seq(x, stride=9))",
            [[1, 2, 2, 5, 4, 3, 3], [0, 3, 3, 7, 7]],
            None,
        ),
        (
            "seq_reshape_layer(concat_layer([x, x]), 1)",
            [[1, 1, 2, 2, 5, 5, 4, 4, 3, 3], [0, 4, 4, 10, 10]],
            None,
        ),
        ("kmax_seq_score_layer(x, beam_size=2)", [[1, 0, -1, -1, 0, 1, -1, -1]], [[-1] * 4]),
        (
            "addto_layer(x * 0.0, act=SequenceSoftmaxActivation())",
            [[0.5] * 2 + [0.333333] * 3, [0, 2, 2, 5, 5]],
            None,
        ),
        (
            "row_conv_layer(x, 2, param_attr=ParamAttr('w'))",
            [[21, 2, 45, 34, 3], [0, 2, 2, 5, 5]],
            None,
        ),
    ],
)
def test_empty_sequences_leave_their_neighbours_alone(project, layer, wanted, wanted_of_none):
    samples = [{"x": column(*values)} for values in ([1, 2], [], [5, 4, 3], [])]
    assert printed(project, X, samples, layer, w=[1, 10]) == wanted
    assert printed(project, X, [{"x": []}] * 2, layer, w=[1, 10]) == (
        wanted_of_none or [[], [0] * 3]
    )


def test_a_stride_leaves_its_input_alone(project):
    layers = "[last_seq(x, stride=2), x]"
    assert printed(project, X, [{"x": column(1, 2, 3)}], layers)[2:] == [[1, 2, 3], [0, 3]]


def test_everything_trains_on_batches_without_rows(anywhere):
    slots = X | {"tag": ["integer_value_sequence", 3], "ids": ["integer_value_sequence", 2]}
    prepare(
        anywhere,
        slots,
        [{"x": [], "tag": [], "ids": []}] * 5,
        "h = row_conv_layer(fc_layer(x, 3), 2)",
        "best = kmax_seq_score_layer(fc_layer(h, 1), beam_size=2)",
        "pooled = pooling_layer(seq_slice_layer(h, best, None), stride=2)",
        "rows = pooling_layer(h, MaxPooling(output_max_index=True))",
        "outputs(crf_layer(h, tag), warp_ctc_layer(h, ids, blank=2))",
        "outputs(sum_cost(pooled), sum_cost(rows))",
    )
    assert "Test samples=5 cost=-3 " in anywhere.run()  # three indices of -1 for each sample


@pytest.mark.parametrize("source", SOURCES)
def test_random_slices_of_sub_sequences(anywhere, source):
    draw = random.Random(1)
    samples, slices, counts = [], [], []
    for _ in range(9):
        parts = [draw.sample(range(99), draw.randint(0, 4)) for _ in range(draw.randint(0, 3))]
        spans = [
            [
                sorted(draw.choices(range(len(part)), k=2))
                for _ in range(draw.randint(0, 2) if part else 0)
            ]
            for part in parts
        ]
        own = [part[a : b + 1] for part, listed in zip(parts, spans) for a, b in listed]
        slices += own
        counts.append(sum(map(len, own)))
        firsts, lasts = (
            [([s[i] for s in listed] + [-1, -1])[:2] for listed in spans] for i in (0, 1)
        )
        samples.append({"x": [column(*part) for part in parts], "a": firsts, "b": lasts})
    slots = NESTED | {name: ["dense_vector_sequence", 2] for name in "ab"}
    assert printed(
        anywhere, slots, samples, f"seq_slice_layer(x, {SOURCES[source].format('a')}, b)"
    ) == [
        list(itertools.chain(*slices)),
        [0, *itertools.accumulate(counts)],
        [0, *itertools.accumulate(map(len, slices))],
    ]


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("layer", "index", "complaint"),
    [
        (
            "seq_slice_layer(last_seq(x, agg_level='seq'), None, {})",
            2,
            "from row 0 to row 2, but it has 2 row",
        ),
        ("seq_slice_layer(last_seq(x, agg_level='seq'), {}, None)", 0.5, "from row 0.5 to row 1"),
        ("sub_nested_seq_layer(x, {})", -2, "sub-sequence -2 is selected, but it has 2"),
        ("sub_nested_seq_layer(x, {})", 1e30, "sub-sequence 1e+30 is selected"),
        ("seq_reshape_layer(sub_nested_seq_layer(x, {}), 2)", 1, "1 row(s) of width 1 do not make"),
        ("seq_slice_layer(x, {}, None)", 0, "must have as many rows as there are sequences"),
    ],
)
def test_a_bad_index_is_refused(project, source, layer, index, complaint):
    samples = [{"x": [column(1, 2), column(3)], "i": [i]} for i in (0, index)]
    cost = f"outputs(sum_cost(fc_layer({layer.format(SOURCES[source].format('i'))}, 1)))"
    prepare(project, NESTED | {"i": ["dense_vector", 1]}, samples, cost)
    assert complaint in project.fail()


def test_sub_seq_takes_plain_ids_and_trains_its_bias_alone(project):
    slots = X | {"offset": ["integer_value", 9], "size": ["integer_value", 9]}
    sample = {"x": column(1, 2, 3), "offset": 1, "size": 2}
    prepare(
        project,
        slots,
        [sample],
        "b = ParamAttr('b', initial_std=0)",
        "outputs(sum_cost(sub_seq_layer(x, offset, size, bias_attr=b)))",
    )
    assert "AvgCost=5 " in project.run("--num_passes=1")
    assert project.read_parameter("output/pass-00000/b")[0] < 0
    project.set_data("train", [sample | {"size": 3}, sample])
    assert "the offset is 1 and the size 3, but it has 3 row(s)" in project.fail()


def test_a_data_layer_of_indices_is_found_as_an_input(project):
    project.set_slots(**X, i=["dense_vector", 1])
    project.set_network(
        "outputs(sum_cost(seq_slice_layer(data_layer('x', 1), data_layer('i', 1), None)))"
    )
    for part in ("train", "test"):
        project.set_data(part, [{"x": column(1, 2, 3), "i": [1]}])
    assert "Test samples=1 cost=5 " in project.run()


def test_crf_matches_all_paths_enumerated_even_with_large_scores(anywhere):
    draw = random.Random(2)
    w = [draw.randint(-30, 30) + 200 for _ in range(15)]
    rows = [[[draw.randint(-300, 300) for _ in range(3)] for _ in range(n)] for n in (4, 0, 1, 5)]
    samples = [{"x": x, "tag": draw.choices(range(3), k=len(x))} for x in rows]

    def score(x, path):
        links = sum(w[6 + 3 * i + j] for i, j in zip(path, path[1:]))
        return w[path[0]] + w[3 + path[-1]] + links + sum(row[j] for row, j in zip(x, path))

    costs, best = [], []
    for x, tag in (sample.values() for sample in samples):
        paths = sorted(itertools.product(range(3), repeat=len(x)), key=lambda p: p and -score(x, p))
        best += paths[0]
        costs.append(
            math.log(sum(math.exp(score(x, p) - score(x, paths[0])) for p in paths))
            + score(x, paths[0])
            - score(x, tag)
            if x
            else 0
        )
    slots = {"x": ["dense_vector_sequence", 3], "tag": ["integer_value_sequence", 3]}
    layers = (
        "[crf_layer(x, tag, param_attr=ParamAttr('w')), "
        "crf_decoding_layer(x, 3, tag, ParamAttr('w'))]"
    )
    cost, errors, path, starts = printed(anywhere, slots, samples, layers, w=w)
    assert cost == pytest.approx(costs, rel=1e-5, abs=1e-3)
    tags = [tag for sample in samples for tag in sample["tag"]]
    assert (path, errors, starts) == (best, [a != b for a, b in zip(best, tags)], [0, 4, 4, 5, 10])


@pytest.mark.parametrize(
    "cost",
    ["ctc_layer(addto_layer(z, act=SoftmaxActivation()), ids)", "warp_ctc_layer(z, ids, blank=2)"],
)
def test_ctc_is_exact_for_a_long_sequence(anywhere, cost):
    steps, length = 2000, 300
    slots = {"x": ["dense_vector_sequence", 3], "ids": ["integer_value_sequence", 2]}
    sample = {"x": [[0, 0, 0]] * steps, "ids": [0, 1] * (length // 2)}
    bias = "z = addto_layer(x, bias_attr=ParamAttr('b', initial_std=0))"
    prepare(
        anywhere,
        slots,
        [sample],
        "settings(batch_size=1, learning_rate=1e-4)",
        bias,
        f"outputs({cost})",
    )
    log = anywhere.run("--num_passes=1")
    # All paths are equally likely. A label's run is one step longer than a blank's, on average.
    wanted = steps * math.log(3) - math.log(math.comb(steps + length, 2 * length))
    assert float(re.search(r"AvgCost=(\S+)", log)[1]) == pytest.approx(wanted, rel=2e-5)
    blanks = (length + 1) * (steps - length) / (2 * length + 1)
    assert anywhere.read_parameter("output/pass-00000/b")[2] == pytest.approx(
        1e-4 * (blanks - steps / 3), rel=1e-3
    )


def test_a_label_cannot_hold_the_blank(project):
    slots = {"x": ["dense_vector_sequence", 3], "ids": ["integer_value_sequence", 2]}
    prepare(project, slots, [{"x": [[0, 0, 0]], "ids": [0]}], "outputs(warp_ctc_layer(x, ids))")
    assert 'the label "ids" holds the blank, 0' in project.fail()


def test_a_context_window_carries_rows_from_batch_to_batch(anywhere):
    window = "mixed_layer(3, context_projection(x, 3, -2, ParamAttr('w')))"
    prepare(
        anywhere,
        X,
        [{"x": column(*values)} for values in ([1], [2, 3, 4], [5])],
        f"outputs({window})",
    )
    (anywhere / "given").mkdir()
    anywhere.write_parameter("given/w", [8, 9])
    flags = [
        "--job=test",
        "--init_model_path=given",
        "--predict_output_dir=out",
        "--prev_batch_state",
    ]
    assert "batches of one sequence" in anywhere.fail(*flags)
    anywhere.run(*flags, "--config_args=batch=1")
    assert re.findall(r"\d", (anywhere / "out/rank-00000").read_text()) == list("891912123234345")


def test_slices_that_are_read_together_must_be_equally_long(project):
    tail = "seq_slice_layer(x, addto_layer({}), None)"
    cost = f"outputs(sum_cost(fc_layer([{tail.format('i')}, {tail.format('j')}], 1)))"
    sample = {"x": column(1, 2, 3), "i": [1], "j": [1]}
    prepare(project, X | {name: ["dense_vector", 1] for name in "ij"}, [sample], cost)
    project.run()
    project.set_data("train", [sample | {"j": [0]}])
    assert "gives a batch 3 rows or sequences, but it is read beside" in project.fail()
