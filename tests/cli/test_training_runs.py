"""Choosing the best model, training from tables, and what a run records."""

import json
import random
import re
import subprocess

import pytest

# The label is mostly noise, and each user has few rows, so the model soon overfits.
CONFIG = """
from paddle.trainer_config_helpers import *

define_table_data(
    get_config_arg("train", str, "train.csv"), get_config_arg("test", str, "test.csv"), cache=False
)
settings(
    batch_size=20,
    learning_rate=get_config_arg("rate", float, 0.1),
    learning_rate_schedule="pass_manual",
    learning_rate_args=get_config_arg("schedule", str, "0:1").replace(";", ","),
    learning_method=AdaGradOptimizer(),
    model_average=ModelAverage(0.5) if get_config_arg("average", bool, False) else None,
)
width = get_config_arg("width", int, 4)
user, item = (
    embedding_layer(category_feature(name), width, param_attr=ParamAttr(name=name + "s"))
    for name in ("user", "item")
)
guess = fc_layer([user, item], 1, LinearActivation())
outputs(square_error_cost(guess, label_feature("rating", "real")))
keep_best(
    metric=get_config_arg("metric", str, "cost"),
    patience=get_config_arg("patience", int, 2),
    validation_fraction=get_config_arg("held_out", float, 0.25),
)
"""
VALIDATION = r" Validation pass=(\d+) batch=(\d+) samples=\d+ cost=(\S+)"


def write_ratings(path, rows, seed, users=100):
    draw = random.Random(seed)
    pairs = [(draw.randrange(users), draw.randrange(5)) for _ in range(rows)]
    lines = [f"u{user},i{item},{item + draw.gauss(0, 1):.3f}\n" for user, item in pairs]
    path.write_text("user,item,rating\n" + "".join(lines))


@pytest.fixture
def ratings(project):
    (project / "config.py").write_text(CONFIG)
    write_ratings(project / "train.csv", 400, seed=0)
    write_ratings(project / "test.csv", 60, seed=1)
    project.device_flags = [*project.device_flags, "--num_passes=50"]
    return project


def validations(log):
    return [(int(p), int(batch), float(cost)) for p, batch, cost in re.findall(VALIDATION, log)]


def last_test_cost(log):
    return re.findall(r" Test samples=\d+ cost=(\S+)", log)[-1]


def cost_of(project, *flags):
    return re.findall(r" Pass=\d+ samples=\d+ AvgCost=(\S+)", project.run("--job=test", *flags))


def manifest(project, folder):
    return json.loads((project / folder / "manifest.json").read_text())


def metrics(project, folder="output"):
    lines = (project / folder / "metrics.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


@pytest.mark.parametrize("arguments", ["average=0", "average=1"])
def test_the_best_model_is_kept_and_tested_last(ratings, device_flags, arguments):
    ratings.device_flags += device_flags
    log = ratings.run(f"--config_args={arguments}")
    seen = validations(log)
    best, last = min(seen, key=lambda validation: validation[2])[0], seen[-1][0]
    assert last == best + 2 < 49
    assert ratings.names() == ["best", f"pass-{last:05}"]
    assert manifest(ratings, "output/best")["pass"] == best
    assert log.count("Pass=") == last + 1 and log.count("Test samples=") == 1
    assert cost_of(ratings, "--init_model_path=output", "--config=") == [last_test_cost(log)]


def test_the_test_file_never_steers(ratings):
    ratings.run("--save_dir=first")
    write_ratings(ratings / "test.csv", 90, seed=2, users=500)
    ratings.run("--save_dir=second")
    assert ratings.contents("first/best") == ratings.contents("second/best")


def test_passes_are_kept_if_asked_for_and_share_their_vocabularies(ratings):
    ratings.run("--saving_period=1", "--num_passes=2")
    assert ratings.names() == ["best", "pass-00000", "pass-00001"]
    files = [ratings / "output" / name / "features.bin" for name in ratings.names()]
    assert files[0].samefile(files[1]) and files[0].samefile(files[2])
    files[0].write_bytes(files[0].read_bytes()[:-1])
    assert "features.bin is damaged" in ratings.fail("--job=test", "--init_model_path=output")


def test_selection_survives_resuming(ratings):
    whole = ratings.run("--save_dir=whole")
    last = validations(whole)[-1][0]
    before = ratings.run(f"--num_passes={last}")
    after = ratings.run(f"--start_pass={last}")
    assert validations(before) + validations(after) == validations(whole)
    assert last_test_cost(after) == last_test_cost(whole)
    for folder in ("best", f"pass-{last:05}"):
        assert ratings.contents(f"output/{folder}") == ratings.contents(f"whole/{folder}")
    rows, expected = metrics(ratings), metrics(ratings, "whole")
    assert [r["step"] for r in rows if r["kind"] == "train"] == [
        r["step"] for r in expected if r["kind"] == "train"
    ]


def test_going_on_from_given_values_never_loses_the_best(ratings):
    last = validations(ratings.run())[-1][0]
    best = ratings.contents("output/best")
    flags = [f"--init_model_path=output/pass-{last:05}", "--start_pass=60", "--num_passes=1"]
    ratings.run(*flags, "--config_args=rate=3")
    assert ratings.contents("output/best") == best
    write_ratings(ratings / "train.csv", 400, seed=3, users=200)
    ratings.run(*flags)
    assert ratings.contents("output/earlier-run-1/best") == best
    assert manifest(ratings, "output/best")["pass"] == 60


def test_validation_within_a_pass_can_stop_it(ratings):
    log = ratings.run("--validation_period=5")
    seen = validations(log)
    assert len({moment[:2] for moment in seen}) == len(seen)
    assert [batch for _, batch, _ in seen[:3]] == [5, 10, 15]
    best = manifest(ratings, "output/best")
    assert (best["pass"], best["batches"]) == seen[-3][:2]
    assert re.findall(r" Pass=(\d+) Batch=(\d+)", log)[-1] == tuple(map(str, seen[-1][:2]))


def test_long_passes_after_the_first_are_validated_in_parts(ratings):
    (ratings / "train.csv").write_text("user,item,rating\n" + "u,i,1\nv,j,2\n" * 510_000)
    ratings.edit("config.py", "batch_size=20", "batch_size=10000")
    log = ratings.run("--num_passes=2", "--config_args=held_out=0.01")
    assert [seen[:2] for seen in validations(log)] == [(0, 101), (1, 51), (1, 101)]


def test_a_diverging_pass_does_not_lose_the_best(ratings):
    ratings.run("--num_passes=1", "--save_dir=calm")
    done = ratings.attempt("--config_args=schedule=0:1;1:1e30")
    assert done.returncode == 1 and "diverged" in done.stderr and "whole, in" in done.stderr
    assert ratings.contents("output/best")["users"] == ratings.contents("calm/best")["users"]


def test_without_validation_the_last_model_is_the_best(ratings):
    log = ratings.run("--config_args=held_out=0", "--num_passes=3")
    assert not validations(log) and " Pass=2 Batch=20 samples=400 " in log
    assert (
        ratings.contents("output/best")["users"] == ratings.contents("output/pass-00002")["users"]
    )


@pytest.mark.parametrize(
    "arguments, expected, saved",
    [
        ("metric=auc", "only cost", ["pass-00000"]),
        ("metric=calibration", "maximize", []),
        ("patience=-1", "patience", []),
    ],
)
def test_unsound_selection(ratings, arguments, expected, saved):
    assert expected in ratings.fail(f"--config_args={arguments}")
    assert ratings.names() == saved


def test_a_providers_config_can_keep_the_best_by_an_evaluator(project):
    with open(project / "config.py", "a") as config:
        config.write('keep_best("classification_error_evaluator", 0, validation_fraction=0.3)\n')
    project.set_data("train", project.samples(200))
    project.run("--num_passes=4", "--config_args=rate=0.003")
    rows = [row for row in metrics(project) if row["kind"] == "validation"]
    best = min(rows, key=lambda row: (row["classification_error_evaluator"], row["cost"]))
    assert len(rows) == 4 and manifest(project, "output/best")["pass"] == best["pass"]


def test_a_warm_start_grows_the_tables(ratings):
    ratings.run("--num_passes=2")
    old, old_cost = (
        ratings.read_parameter("output/best/users"),
        cost_of(ratings, "--init_model_path=output"),
    )
    write_ratings(ratings / "later.csv", 400, seed=3, users=200)
    warm = ["--init_model_path=output/best", "--num_passes=1"]
    assert "x8" in ratings.fail(*warm, "--config_args=train=later.csv,width=8")
    ratings.run(*warm, "--config_args=train=later.csv,rate=0")
    new = ratings.read_parameter("output/best/users")
    assert new[: len(old)] == old and len(set(new[len(old) :])) == len(new) - len(old) > 100
    assert ratings.names("output/earlier-run-1") == ["best", "pass-00001"]

    (ratings / "models").write_text("output/best\noutput/earlier-run-1/best\n")
    (ratings / "train.csv").unlink()
    for config in ("--config=", "--config=config.py"):
        assert cost_of(ratings, "--model_list=models", config)[1:] == old_cost


def test_a_merged_model_holds_the_vocabularies(ratings, build):
    cost = last_test_cost(ratings.run("--num_passes=2"))

    def paddle(*words):
        return subprocess.run(
            [build / "paddle", *words, "--use_gpu=false"],
            cwd=ratings.folder,
            check=True,
            capture_output=True,
        ).stdout

    paddle("merge_model", "--model_dir=output", "--model_file=one")
    paddle("merge_model", "--model_dir=output", "--model_file=two", "--config_file=config.py")
    expected = paddle("predict", "--model=output", "--input=test.csv")
    for merged in ("one", "two"):
        assert cost_of(ratings, f"--init_model_path={merged}", "--config=") == [cost]
        assert paddle("predict", f"--model={merged}", "--input=test.csv") == expected


def test_a_users_own_best_folder_stays(project):
    project.run()
    (project / "output/pass-00000").rename(project / "output/best")
    project.run()
    assert project.names() == ["best", "earlier-run-1", "pass-00000", "pass-00001"]


def test_metrics_follow_the_log_and_belong_to_one_run(project):
    project.run("--num_passes=3")
    log = project.run("--log_period=5")
    rows = metrics(project)
    assert [(row["kind"], row["pass"], row["step"]) for row in rows] == [
        ("progress", 0, 5),
        ("train", 0, 8),
        ("test", 0, 8),
        ("progress", 1, 13),
        ("train", 1, 16),
        ("test", 1, 16),
    ]
    assert (
        "cost={cost:g} Eval: classification_error_evaluator={:g}".format(
            rows[-1]["classification_error_evaluator"], **rows[-1]
        )
        in log
    )
    assert len(metrics(project, "output/earlier-run-1")) == 6
    assert len(list((project / "output").glob("events.*"))) == 1


def test_tensorboard_reads_the_events(ratings):
    reader = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    ratings.run("--num_passes=3")
    events = reader.EventAccumulator(str(ratings / "output")).Reload()
    for kind in ("train", "validation", "test"):
        rows = [row for row in metrics(ratings) if row["kind"] == kind]
        assert rows and [(e.step, e.value) for e in events.Scalars(f"{kind}/cost")] == [
            (row["step"], pytest.approx(row["cost"])) for row in rows
        ]


def test_a_run_starts_with_an_overview(project):
    head = project.run().partition("Pass=")[0]
    assert "user (id, 50), words (id sequence, 20), tags (sparse binary, 6)" in head
    assert re.search(r"Network: \d+ layers, 603 weights", head)
    assert re.search(r"hidden +fc +size 5, 105 weights", head)
