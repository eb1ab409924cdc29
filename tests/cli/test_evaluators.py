"""Evaluators against plain references, on predictions that are given as data."""

import itertools
import math
import random
import re
from collections import defaultdict

import pytest

HEAD = """
    def data(name):
        return data_layer(name, SIZES[name])
    layers = {name: data(name) for name in SIZES}
    globals().update(layers)
    inputs(*layers.values())
    outputs(sum_cost(fc_layer(input=list(layers.values())[0], size=1)))
"""
CLICKS = {
    "p": ["dense_vector", 1],
    "label": ["integer_value", 2],
    "rating": ["dense_vector", 1],
    "user": ["integer_value", 100000],
    "w": ["dense_vector", 1],
}


def prepare(project, slots, samples, *evaluators):
    """Each slot becomes a data layer of its name. The first must hold vectors."""
    sizes = {name: size for name, (_, size) in slots.items()}
    project.set_slots(**slots)
    project.set_network("\n    ".join(["", f"SIZES = {sizes}", HEAD, *evaluators, ""]))
    for part in ("train", "test"):
        project.set_data(part, samples)


def figures(log, line="Test samples="):
    """Those of the last such line."""
    text = [text for text in log.splitlines() if line in text][-1].partition("Eval:")[2]
    return {name: float(value) for name, value in re.findall(r"([\w/-]+)=([-\w.+]+)", text)}


def clicks(count, users=7, levels=16):
    draw = random.Random(count)
    samples = []
    for _ in range(count):
        p = draw.randint(1, levels - 1) / levels
        sample = {"p": [p], "label": int(draw.random() < p), "rating": [draw.uniform(-1, 2)]}
        samples.append(sample | {"user": draw.randrange(users), "w": [draw.randint(0, 3)]})
    return samples


def auc(samples, weight):
    below = ordered = positives = 0
    for _, tied in itertools.groupby(sorted(samples, key=lambda s: s["p"]), lambda s: s["p"]):
        sums = [0, 0]
        for sample in tied:
            sums[sample["label"]] += weight(sample)
        ordered += sums[1] * (below + sums[0] / 2)
        below, positives = below + sums[0], positives + sums[1]
    return ordered / (below * positives) if below * positives else None


def grouped_auc(samples, weight):
    groups = defaultdict(list)
    for sample in samples:
        groups[sample["user"]].append(sample)
    areas = [(auc(rows, weight), sum(map(weight, rows))) for rows in groups.values()]
    areas = [(area, total) for area, total in areas if area is not None]
    return sum(area * total for area, total in areas) / sum(total for _, total in areas)


@pytest.mark.parametrize("weighted", [False, True])
def test_recommender_metrics_match_their_definitions(anywhere, weighted):
    samples = clicks(300, users=60)
    more = ", weight=w)" if weighted else ")"
    calls = ["exact_auc_evaluator(p, label", "grouped_auc_evaluator(p, label, user"]
    calls += ["log_loss_evaluator(p, label", "calibration_evaluator(p, label"]
    calls += ["rmse_evaluator(p, rating", "mae_evaluator(p, rating"]
    prepare(anywhere, CLICKS, samples, *(call + more for call in calls))

    def weight(sample):
        return sample["w"][0] if weighted else 1

    def mean(term):
        return sum(weight(s) * term(s["p"][0], s) for s in samples) / sum(map(weight, samples))

    wanted = {
        "auc": auc(samples, weight),
        "gauc": grouped_auc(samples, weight),
        "logloss": mean(lambda p, s: -math.log(p if s["label"] else 1 - p)),
        "calibration": mean(lambda p, s: p) / mean(lambda p, s: s["label"]),
        "rmse": math.sqrt(mean(lambda p, s: (p - s["rating"][0]) ** 2)),
        "mae": mean(lambda p, s: abs(p - s["rating"][0])),
    }
    log = anywhere.run("--num_passes=1", "--log_period=7")
    assert figures(log) == pytest.approx(wanted, rel=1e-5)
    assert figures(log, "Pass=0") == pytest.approx(wanted, rel=1e-5)
    log = anywhere.run("--job=test", "--init_model_path=output/pass-00000", "--log_period=7")
    assert figures(log, "Pass=0") == pytest.approx(wanted, rel=1e-5)


def test_exact_auc_tells_apart_any_two_floats(project):
    scores = [-3e30, -1.0, -0.0, 0.0, 1e-30, 1.1e-30, 1 + 2**-23, 1 + 2**-22]
    base = clicks(1)[0]
    samples = [base | {"p": [p], "label": row % 2} for row, p in enumerate(scores)]
    prepare(project, CLICKS, samples, "exact_auc_evaluator(p, label)")
    assert figures(project.run("--num_passes=1")) == {"auc": 9.5 / 16}


def test_a_long_training_pass_is_estimated_and_a_test_stays_exact(project):
    samples = clicks(50000, users=2000, levels=2**20)
    calls = "exact_auc_evaluator(p, label)", "grouped_auc_evaluator(p, label, user)"
    prepare(project, CLICKS, samples, *calls)
    log = project.run("--num_passes=1", "--config_args=batch=500,rate=0.00001", "--log_period=9")
    wanted = {"auc": auc(samples, lambda _: 1), "gauc": grouped_auc(samples, lambda _: 1)}
    assert figures(log) == pytest.approx(wanted, rel=1e-5)
    assert figures(log, "Pass=0")["auc"] == pytest.approx(wanted["auc"], abs=1e-5)
    assert figures(log, "Pass=0")["gauc"] == pytest.approx(wanted["gauc"], abs=0.01)


@pytest.mark.parametrize(
    ("call", "change", "complaint"),
    [
        ("log_loss_evaluator(p, label)", {"p": [1.5]}, '"logloss": "p" must give probabilities'),
        ("auc_evaluator(p, label)", {"p": [1.5]}, "the score 1.5, outside 0 to 1"),
        ("exact_auc_evaluator(p, label, weight=w)", {"w": [-1]}, "the weight -1"),
        ("grouped_auc_evaluator(p, label, rating)", {}, '"rating" must hold ids'),
        ("rmse_evaluator(user, rating)", {}, '"user" must hold vectors'),
        ("detection_map_evaluator(p, label)", {}, "out of scope"),
    ],
)
def test_unfit_input_is_refused(project, call, change, complaint):
    prepare(project, CLICKS, [sample | change for sample in clicks(5)], call)
    assert complaint in project.fail()


STEPS = {
    "x": ["dense_vector_sequence", 1],
    "scores": ["dense_vector_sequence", 3],
    "tag": ["integer_value_sequence", 3],
    "ids": ["integer_value_sequence", 2],
}
TWO = [
    {
        "x": [[0.5], [2], [1]],
        "scores": [[1, 3, 2], [0, 0, 1], [4, 0, 0]],
        "tag": [1, 1, 0],
        "ids": [1],
    },
    {"x": [], "scores": [], "tag": [], "ids": []},
]


def test_precision_averages_stand_alone_and_sets_work_on_every_device(anywhere):
    slots = {
        "p": ["dense_vector", 2],
        "label": ["integer_value", 2],
        "tags": ["sparse_binary_vector", 2],
    }
    rows = [([0.5, 0.25], 0, [0, 1]), ([0.75, 0.5], 1, [1]), ([0, 0.25], 1, [])]
    samples = [dict(zip(slots, row)) for row in rows]
    prepare(
        anywhere,
        slots,
        samples,
        "precision_recall_evaluator(p, label)",
        "precision_recall_evaluator(p, tags)",
    )
    assert (
        "Eval: macro-average-precision=0.75 macro-average-recall=0.75 macro-average-F1-score=0.75 "
        "micro-average-precision=0.666667 macro-average-precision=0.75 macro-average-recall=0.75 "
        "macro-average-F1-score=0.75 micro-average-precision=0.666667 "
        "micro-average-recall=0.666667 micro-average-F1-score=0.666667 \n"
    ) in anywhere.run("--num_passes=1")


def test_evaluators_of_one_name_keep_their_own_figures_beside_a_group(project):
    group = "recurrent_group(lambda step: fc_layer(step, 1), x)"
    prepare(project, STEPS, TWO, group, "sum_evaluator(x, 'same')", "sum_evaluator(tag, 'same')")
    assert "Eval: same=1.16667 same=0.666667 " in project.run("--num_passes=1")


def test_a_data_layer_that_only_an_evaluator_reads_is_named(project):
    prepare(project, STEPS, TWO, "sum_evaluator(data_layer('unfed', 1))")
    assert 'data layer "unfed"' in project.fail()


def test_pnpair_counts_every_pair_and_shows_the_pass_so_far(project):
    samples = [s | {"label": n * 7 % 5} for n, s in enumerate(clicks(120, users=3, levels=8))]
    prepare(
        project,
        CLICKS | {"label": ["integer_value", 5]},
        samples,
        "pnpair_evaluator(p, label, user, w)",
    )
    pairs = {1: 0, -1: 0, 0: 0}
    for a, b in itertools.combinations(samples, 2):
        if a["user"] == b["user"] and a["label"] != b["label"]:
            agreement = (a["p"][0] - b["p"][0]) * (a["label"] - b["label"])
            pairs[(agreement > 0) - (agreement < 0)] += (a["w"][0] + b["w"][0]) / 2
    log = project.run("--num_passes=1", "--log_period=3")
    assert (
        f"pos pair: {pairs[1]:g} calc total neg pair: {pairs[-1]:g} "
        f"calc total special pair: {pairs[0]:g}" in log
    )
    assert f"Eval:  pos/neg={pairs[1] / pairs[-1]:g}  CurrentEval:" in log


def test_rankauc_counts_tied_rows_once(anywhere):
    slots = {name: ["dense_vector_sequence", 1] for name in ("x", "clicked", "views")}
    sample = {"x": [[1], [1], [-5]], "clicked": [[1], [0], [1]], "views": [[2], [3], [2]]}
    prepare(anywhere, slots, [sample], "evaluator_base(x, 'rankauc', clicked, views, 'rank')")
    assert figures(anywhere.run("--num_passes=1")) == {"rank": (2 + 1 + 0.5) / 10}


def test_sequence_figures_take_empty_sequences(anywhere):
    prepare(
        anywhere,
        STEPS,
        TWO,
        "ctc_error_evaluator(scores, ids, 'edit')",
        "chunk_evaluator(maxid_layer(scores), tag, 'IOB', 1, 'f1')",
    )
    assert (
        "edit error = 0.25 deletions error = 0 insertions error = 0.25 substitution error = 0 "
        "sequence error = 0.5 f1=0.5 true_chunks=2 result_chunks=2 correct_chunks=1 "
    ) in anywhere.run("--num_passes=1")


def test_a_tag_beyond_the_scheme_is_refused(project):
    prepare(project, STEPS, TWO, "chunk_evaluator(maxid_layer(scores), tag, 'plain', 1, 'f1')")
    assert 'evaluator "f1": it got the id 2, but its tags are 0 to 1' in project.fail()


def test_printers_print_each_batch_once_and_gradients_only_in_training(anywhere):
    prepare(
        anywhere,
        STEPS,
        TWO[:1],
        "twice = slope_intercept_layer(mixed_layer(1, dotmul_projection(x)), 'twice')",
        "outputs(sum_cost(twice * 2.0))",
        "value_printer_evaluator([x, tag], 'values')",
        "gradient_printer_evaluator(twice, 'gradients')",
        "maxid_printer_evaluator(scores, 2, 'columns')",
        "maxframe_printer_evaluator(x, 2, 'frames')",
        "classification_error_printer_evaluator(scores, tag, name='errors')",
    )
    log = anywhere.run("--num_passes=1")
    for text in [
        "layer=x value:\n0.5 \n2 \n1 \n",
        "layer=x sequence pos:\n[0 3 ]\n",
        "layer=tag ids:\n[1 1 0 ]\n",
        "layer=scores row max id vector:\n1 : 3, 2 : 2, \n2 : 1, 0 : 0, \n0 : 4, 1 : 0, \n",
        "layer=x sequence max frames:\n1 : 2, 2 : 1, total 3 frames\n",
        "Printer=errors Classification Error:\n0 \n1 \n0 \n",
        "Printer=errors sequence pos vector:\n[0 3 ]\n",
        "Eval: values=0 gradients=0 columns=0 frames=0 errors=0 ",
    ]:
        assert log.count(text) == 2, text  # in training and in the test
    assert log.count("grad matrix") == log.count("layer=twice grad matrix:\n2 \n2 \n2 \n") == 1


def test_a_large_matrix_is_printed_whole(project):
    prepare(
        project,
        {"x": ["dense_vector", 9000]},
        [{"x": [0.125] * 9000}],
        "value_printer_evaluator(x)",
    )
    assert project.run("--num_passes=1").count("0.125 ") == 2 * 9000


@pytest.mark.parametrize("words", [b"ash\n\nelm\n", b"\xef\xbb\xbfash\r\n\r\nelm", b"ash\r\relm\r"])
def test_text_is_appended_once_for_each_batch(project, words):
    call = "seqtext_printer_evaluator(maxid_layer(scores), 'text', dict_file='words')"
    prepare(project, STEPS, TWO[:1], call)
    project.set_data("test", TWO)
    (project / "words").write_bytes(words)
    (project / "text").write_text("stale")
    project.run("--num_passes=2")
    assert (project / "text").read_text() == 2 * "0\t  elm ash\n0\t  elm ash\n1\t\n"


@pytest.mark.parametrize(
    ("files", "words", "complaint"),
    [
        ("'text', dict_file='words'", b"ash\n", "the id 1, but dict_file has only 1 lines"),
        ("'text', dict_file='words'", "ash\n".encode("utf-16"), "not text in UTF-8"),
        ("'text', dict_file='absent'", b"", "cannot read dict_file absent"),
        ("'./words', dict_file='words'", b"ash\n", "would overwrite dict_file"),
        ("'absent/text'", b"", "cannot write result_file"),
    ],
)
def test_unfit_files_are_refused(project, files, words, complaint):
    prepare(project, STEPS, TWO, f"seqtext_printer_evaluator(tag, {files})")
    (project / "words").write_bytes(words)
    assert complaint in project.fail()
    assert (project / "words").read_bytes() == words


def test_the_padding_of_a_narrower_output_is_no_score(anywhere):
    slots = {"x": ["dense_vector", 1], "chosen": ["sparse_binary_vector", 5]}
    slots["label"] = ["integer_value", 4]
    samples = [{"x": [1.0], "chosen": [1, 3], "label": 0}] * 4
    scores = (
        "y = selective_fc_layer(x, 5, chosen, act=LinearActivation(), bias_attr=False, "
        "param_attr=ParamAttr(initial_mean=-1.0, initial_std=0.0, is_static=True))"
    )
    prepare(anywhere, slots, samples, scores, "classification_error_evaluator(y, label, name='e')")
    assert figures(anywhere.run()) == {"e": 0}
    prepare(anywhere, slots, samples, scores, "precision_recall_evaluator(y, label)")
    assert "varies with the batch" in anywhere.fail()
