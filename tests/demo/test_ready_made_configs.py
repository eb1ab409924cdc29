"""configs/*.py and demo/ctr, from their command lines."""

import csv
import io
import os
import random
import re
import subprocess
from pathlib import Path

import click_log
import pytest

ROOT = Path(__file__).resolve().parents[2]
ONE_CORE = ["--use_gpu=false", "--trainer_count=1"]
CLICK_MODELS = ["lr", "fm", "wide_deep", "deepfm", "dcn_v2", "dlrm"]
CLICKS = "train=clicks.csv,test=more_clicks.csv,label=click"
PAIRS = "train=pairs.csv,test=more_pairs.csv,user=user,item=item"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    click_log.write(folder / "clicks.csv", 8000, seed=1)
    click_log.write(folder / "more_clicks.csv", 2000, seed=2)

    # Users take items of their own group, and rate those that share their parity higher.
    draw = random.Random(0)
    rows = [
        f"u{user},i{item},{1 + 3 * ((user + item) % 2 == 0) + draw.gauss(0, 0.3):.2f},"
        f"{draw.random():.2f}\n"
        for user in range(200)
        for item in draw.sample(range(user % 5, 200, 5), 30)
    ]
    draw.shuffle(rows)
    for name, part in (("pairs", rows[1000:]), ("more_pairs", rows[:1000])):
        (folder / f"{name}.csv").write_text("user,item,stars,trust\n" + "".join(part))

    # Rows of any length, whose label is whether they hold just one of the indices 1 and 2.
    with open(folder / "rows.svm", "w") as svm, open(folder / "rows.ffm", "w") as ffm:
        for _ in range(3000):
            telling = [index for index in (1, 2) if draw.random() < 0.5]
            indices = telling + sorted(draw.sample(range(3, 30), draw.randrange(1, 4)))
            print(len(telling) % 2, *(f"{index}:1" for index in indices), file=svm)
            print(len(telling) % 2, *(f"{min(index, 3)}:{index}:1" for index in indices), file=ffm)
    return folder


@pytest.fixture
def run(trainer, data, tmp_path):
    def run_trainer(*flags):
        environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path)}
        command = [trainer, *flags, *ONE_CORE]
        return subprocess.run(command, cwd=data, env=environment, capture_output=True, text=True)

    return run_trainer


@pytest.fixture
def train(run, tmp_path):
    def test_figures(model, arguments, *flags):
        config = f"--config={ROOT}/configs/{model}.py"
        done = run(config, f"--config_args={arguments}", f"--save_dir={tmp_path}/model", *flags)
        assert done.returncode == 0, done.stderr
        line = re.findall("Test samples=.*", done.stderr)[-1]
        return {name: float(value) for name, value in re.findall(r"(\S+)=(\S+)", line)}

    return test_figures


@pytest.fixture
def serve(run, tmp_path):
    def rows(job, *flags):
        done = run(f"--job={job}", f"--model={tmp_path}/model", *flags)
        assert done.returncode == 0, done.stderr
        return list(csv.DictReader(io.StringIO(done.stdout)))

    return rows


@pytest.mark.parametrize("model", CLICK_MODELS)
def test_click_models_learn_what_they_can_and_predict(train, serve, model):
    figures = train(model, CLICKS)
    assert 0.58 < figures["auc"] < 0.68 if model == "lr" else figures["auc"] > 0.72
    predictions = [float(row["prediction"]) for row in serve("predict", "--input=more_clicks.csv")]
    assert len(predictions) == 2000 and all(0 < p < 1 for p in predictions)
    assert figures["logloss"] < 0.62 and 0.9 < figures["calibration"] < 1.1


@pytest.mark.parametrize("model", CLICK_MODELS[1:])
@pytest.mark.parametrize(("format", "file"), [("libsvm", "rows.svm"), ("libffm", "rows.ffm")])
def test_pairs_are_learnt_from_sparse_formats(train, model, format, file):
    assert train(model, f"format={format},train={file},test={file}", "--num_passes=8")["auc"] > 0.95


@pytest.mark.parametrize("model", ["mf", "two_tower"])
def test_ratings_are_learnt_and_recommended_by(train, serve, model):
    assert train(model, f"{PAIRS},label=stars,weight=trust,l2=3")["rmse"] < 0.6
    best = serve("recommend", "--users=u0", "--top_k=3", "--include_seen")
    assert [int(row["item"][1:]) % 10 for row in best] == [0, 0, 0]


@pytest.mark.parametrize(
    ("model", "more"),
    [("mf", ",ignore=stars"), ("two_tower", ""), ("two_tower", ",hidden=16,weight=trust")],
)
def test_pairs_alone_are_ranked(train, serve, model, more):
    assert train(model, f"{PAIRS},width=16{more}")["recall@20"] > 0.95
    assert {int(row["item"][1:]) % 5 for row in serve("recommend", "--users=u3", "--top_k=5")} == {
        3
    }


def test_ratings_may_have_any_scale(train, data):
    for name in ("pairs", "more_pairs"):
        rows = list(csv.DictReader((data / f"{name}.csv").read_text().splitlines()))
        lines = [f"{row['user']},{row['item']},{float(row['stars']) * 100 + 7}\n" for row in rows]
        (data / f"large_{name}.csv").write_text("user,item,stars\n" + "".join(lines))
    large = "train=large_pairs.csv,test=large_more_pairs.csv,user=user,item=item,label=stars"
    small = train("mf", f"{PAIRS},label=stars", "--num_passes=5")["rmse"]
    assert train("mf", large, "--num_passes=5")["rmse"] == pytest.approx(100 * small, rel=0.03)


def test_a_warm_start_on_a_few_new_users_keeps_the_old_ones(train, data, tmp_path):
    arguments = "test=more_pairs.csv,user=user,item=item,label=stars,l2=3"
    before = train("mf", f"train=pairs.csv,{arguments}")["rmse"]
    (tmp_path / "model").rename(tmp_path / "earlier")
    header, *lines = (data / "pairs.csv").read_text().splitlines(keepends=True)
    new = [f"new{line}" for line in lines if re.match(r"u\d,", line)]
    (data / "new_users.csv").write_text(header + "".join(new))
    flags = [f"--init_model_path={tmp_path}/earlier/best", "--num_passes=10"]
    assert train("mf", f"train=new_users.csv,{arguments}", *flags)["rmse"] < before + 0.15


def test_a_files_punctuation_can_be_named(train, data):
    odd = (data / "pairs.csv").read_text().replace(",", "~").replace(".", ",").replace("u", '"u')
    (data / "odd.csv").write_text(odd.replace('"user', "user").replace('tr"ust', "trust"))
    roles, marks = "user=user,item=item,label=stars", "separator=~,decimal_mark=comma,quoting=false"
    plain = train("mf", f"train=pairs.csv,test=pairs.csv,{roles}", "--num_passes=2")
    other = train("mf", f"train=odd.csv,test=odd.csv,{roles},{marks}", "--num_passes=2")
    assert other["rmse"] == pytest.approx(plain["rmse"], rel=0.02)


def test_every_argument_takes_effect(train):
    changes = "learning_rate=0.1 batch_size=50 width=4 hidden=8 hidden= l2=100 "
    changes += "weight=visits ignore=ad time=visits validation=more_clicks.csv"
    costs = [
        train("deepfm", f"{CLICKS},{change}", "--num_passes=1")["cost"]
        for change in ["", *changes.split()]
    ]
    assert len(set(costs)) == len(costs)


@pytest.mark.parametrize(
    ("model", "arguments", "cause"),
    [
        ("lr", f"{CLICKS},width=8", '"width"'),
        ("fm", f"{CLICKS},hidden=8", '"hidden"'),
        ("deepfm", f"{CLICKS},learningrate=1", 'did you mean "learning_rate"'),
        ("deepfm", f"{CLICKS},hidden=8x4", "sizes such as 256:128"),
        ("deepfm", f"{CLICKS},width=0", "width must be at least 1"),
        ("dlrm", f"{CLICKS},l2=-1", "l2 must be at least 0"),
        ("lr", "label=click", "train=FILE"),
        ("lr", "train=clicks.csv,label=clicked", "clicked"),
        ("mf", "train=pairs.csv,user=user", "item=COLUMN"),
        ("mf", f"{PAIRS},numeric=trust", '"numeric"'),
    ],
)
def test_mistakes(run, tmp_path, model, arguments, cause):
    done = run(
        f"--config={ROOT}/configs/{model}.py",
        f"--config_args={arguments}",
        f"--save_dir={tmp_path}/model",
    )
    assert 1 <= done.returncode <= 125
    assert cause in done.stderr and "Traceback" not in done.stderr


def test_the_click_demo_prefers_pairs_and_predicts(trainer, tmp_path):
    command = [
        ROOT / "demo/ctr/run.sh",
        "--models",
        "lr",
        "fm",
        f"--work_dir={tmp_path}",
        *ONE_CORE,
    ]
    environment = {**os.environ, "PADDLE_TRAINER": str(trainer), "XDG_CACHE_HOME": str(tmp_path)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "SYNTHETIC" in done.stdout and f"is {tmp_path}/fm/best" in done.stdout
    assert len((tmp_path / "predictions.csv").read_text().splitlines()) == 1 + 10_000
