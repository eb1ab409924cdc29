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
        ("detection_map_evaluator(p, label)", {}, "object detection is out of scope"),
    ],
)
def test_unfit_input_is_refused(project, call, change, complaint):
    prepare(project, CLICKS, [sample | change for sample in clicks(5)], call)
    assert complaint in project.fail()
