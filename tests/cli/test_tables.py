"""Configs that declare their features, from the files to a trained model."""

import random
import re
import shutil
import subprocess
import sys
import time

import pytest

CONFIG = """
from paddle.trainer_config_helpers import *

define_table_data(
    get_config_arg("train", str, "train.csv"), get_config_arg("test", str, "test.csv"),
    user="user", item="film", pool_megabytes=get_config_arg("pool", float, 128),
    format=get_config_arg("format", str, "csv"), cache=get_config_arg("cache", bool, True),
)
films = side_table("films.csv", key="film")
settings(batch_size=100, learning_rate=0.02, learning_method=AdamOptimizer())
film = category_feature("film")
inputs_ = [
    embedding_layer(film, 4),
    embedding_layer(bucket_feature("price"), 4),
    pooling_layer(embedding_layer(tokens_feature("title", table=films), 4), SumPooling()),
    pooling_layer(embedding_layer(fields_feature(by_field=True), 4), SumPooling()),
    categories_feature("genres", table=films),
    history_feature(film, 5, form="mean"),
    item_log_share_feature(),
    measurements_feature(),
    fields_feature(),
]
click = fc_layer(inputs_, 2, SoftmaxActivation())
serve(click)
outputs(classification_cost(click, label_feature("click"), weight=weight_feature("weight")))
"""
TEXT_CONFIG = """
tables {
  train_files: "train.svm" test_files: "test.svm" format { type: "libsvm" }
  features { name: "x" type: "fields" }
  features { name: "y" type: "binary_label" }
}
opt_config { algorithm: "sgd" learning_rate: 0.1 batch_size: 10 }
model_config {
  type: "nn"
  layers { name: "x" type: "data" }
  layers { name: "y" type: "data" }
  layers { name: "p" type: "fc" size: 2 active_type: "softmax" inputs { input_layer_name: "x" } }
  layers {
    name: "cost" type: "multi-class-cross-entropy"
    inputs { input_layer_name: "p" } inputs { input_layer_name: "y" }
  }
}
"""
COLUMNS = ["user", "film", "price", "length", "place", "weight", "click"]


def rows(count, films, seed):
    """A click follows from the film's genre, unless the place is far."""
    draw = random.Random(seed)
    for _ in range(count):
        film, place = draw.choice(films), draw.choice(["near", "home", "by the sea", "far"])
        click = int(film % 2 == 0 and place != "far")
        yield [
            draw.randrange(90),
            film,
            draw.randrange(99),
            draw.randrange(999) / 8,
            place,
            1,
            click,
        ]


def write_csv(path, table):
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in [COLUMNS, *table]))


@pytest.fixture
def tables(project, monkeypatch):
    project.device_flags.append("--trainer_count=1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(project / "cache"))
    (project / "config.py").write_text(CONFIG)
    films = (f"{n},Film {n},{['Comedy|Love', 'Crime'][n % 2]}\n" for n in range(600))
    (project / "films.csv").write_text("film,title,genres\n" + "".join(films))
    write_csv(project / "train.csv", rows(3000, range(500), 1))
    write_csv(project / "test.csv", rows(200, range(500, 600), 2))
    return project


def last_test(log):
    return re.findall(r"Test samples=(\d+) cost=([\d.e-]+)", log)[-1]


def parameters(project, folder="output/pass-00001"):
    files = {name: data for name, data in project.contents(folder).items() if name[0] == "_"}
    assert files
    return files


def test_films_that_training_never_had_are_judged_by_their_side_table(tables, device_flags):
    tables.device_flags = device_flags
    samples, cost = last_test(tables.run())
    assert samples == "200"
    assert float(cost) < 0.45  # without the genres, nothing beats 3/4 ln 2 = 0.52


def test_a_text_config_needs_no_python(project):
    (project / "train.svm").write_text("+1 1:1 3:0.5\n-1 2:1 3:0.5\n" * 100)
    (project / "test.svm").write_text("+1 1:1 900:1\n-1 2:1")
    (project / "config.pbtxt").write_text(TEXT_CONFIG)
    samples, cost = last_test(project.run("--config=config.pbtxt", "--python_bin=/absent"))
    assert samples == "2" and float(cost) < 0.2


def test_cached_streamed_runs_give_the_same_bytes_and_leave_the_data_alone(tables):
    write_csv(tables / "train.csv", rows(12_000, range(500), 1))
    time.sleep(0.05)  # a file that was only just written is not cached
    before = tables.names(".")
    results = []
    for cache, is_cached in [(False, False), (True, False), (True, True)]:
        log = tables.run(f"--config_args=cache={cache},pool=0.1")
        assert ("from the cache" in log) == is_cached
        results.append(parameters(tables))
        shutil.rmtree(tables / "output")
    assert results[0] == results[1] == results[2]
    assert tables.names(".") == sorted([*before, "cache"])


def test_concurrent_jobs_share_the_cache(tables):
    write_csv(tables / "train.csv", rows(12_000, range(500), 1))
    time.sleep(0.05)
    jobs = [tables.start(f"--save_dir=job{n}", "--num_passes=1") for n in range(3)]
    assert len({last_test(job.communicate()[1]) for job in jobs}) == 1
    assert len(tables.names("cache/paddle_trainer/tables")) == 1


def test_memory_does_not_follow_a_streamed_file(tables):
    (tables / "config.pbtxt").write_text(
        TEXT_CONFIG.replace("format {", "pool_megabytes: 4 format {").replace(": 10 ", ": 1000 ")
    )
    (tables / "test.svm").write_text("1 1:1\n")
    line = "1 " + " ".join(f"{index}:0.25" for index in range(100, 130)) + "\n"
    peaks = []
    for count in (80_000, 400_000):
        (tables / "train.svm").write_text(line * count)
        log, peak = tables.measure("--config=config.pbtxt", "--num_passes=1")
        assert f"samples={count} " in log
        peaks.append(peak)
    assert peaks[1] - peaks[0] < 15_000_000  # the extra rows would take 75 MB


def test_parquet_trains_as_its_csv_does(tables, build):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    for part, table in [("train", rows(3000, range(500), 1)), ("test", rows(200, range(9), 2))]:
        table = list(table)
        table[5][3] = ""
        write_csv(tables / f"{part}.csv", table)
        table[5][3] = float("nan")
        columns = dict(zip(COLUMNS, map(arrow.array, zip(*table))))
        columns["place"] = columns["place"].dictionary_encode()
        columns["click"] = columns["click"].cast(arrow.bool_())
        parquet.write_table(arrow.table(columns), tables / f"{part}.parquet", row_group_size=700)
    tables.run()
    expected = parameters(tables)
    python = f"--python_bin={sys.executable}"
    tables.run(python, "--config_args=format=parquet,train=train.parquet,test=test.parquet")
    assert parameters(tables) == expected
    predict = [str(build / "paddle"), "predict", "--model=output/pass-00001", "--use_gpu=false"]
    scores = [
        subprocess.check_output([*predict, python, f"--input=test.{kind}"], cwd=tables.folder)
        for kind in ("parquet", "csv")
    ]
    assert scores[0] == scores[1] and len(scores[0].splitlines()) == 201
    assert "give format=parquet" in tables.fail("--config_args=train=train.parquet")
    assert "cannot read train.csv: " in tables.fail(python, "--config_args=format=parquet")


def test_parquet_without_pyarrow_says_what_to_install(tables):
    (tables / "pyarrow.py").write_text("raise ImportError")
    assert "pip install pyarrow" in tables.fail("--config_args=format=parquet")


@pytest.mark.parametrize(
    "row, message",
    [
        ("1,1,1,inf,far,1,1", 'train.csv, line 3002, column "length": "inf" is not a finite'),
        ("1,1,1,1,far,1,3", 'line 3002, column "click": "3" is not a binary label'),
        ("1,1,1,1,far,1", "line 3002: it has 6 cells"),
    ],
)
def test_a_bad_row_stops_the_job_before_it_trains(tables, row, message):
    with open(tables / "train.csv", "a") as file:
        file.write(row)
    assert message in tables.fail()
    assert not (tables / "output/pass-00000").exists()


def test_a_provider_may_yield_numpy_batches(project):
    pytest.importorskip("numpy")
    project.set_network("""
        numbers, label = data_layer("numbers", 2), data_layer("label", 3)
        outputs(classification_cost(fc_layer(numbers, 3, SoftmaxActivation()), label))
    """)
    project.run()
    expected = parameters(project)
    (project / "provider.py").write_text("""
import json, numpy
from paddle.trainer.PyDataProvider2 import *

@provider({"numbers": dense_vector(2), "label": integer_value(3)}, batches=True)
def process(settings, path):
    samples = [json.loads(line) for line in open(path)]
    for part in (samples[:4], samples[4:]):
        yield {name: numpy.array([s[name] for s in part]) for name in ("numbers", "label")}
""")
    python = f"--python_bin={sys.executable}"
    project.run(python)
    assert parameters(project) == expected
    for label in (3, 2**32 + 3):
        project.spoil("train", label=label)
        assert f'sample 7: slot "label" has id {label}' in project.fail(python)
