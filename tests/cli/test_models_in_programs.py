"""paddle.Model and the C++ library give what the commands give for the same rows in a file."""

import csv
import io
import os
import random
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import paddle

np = pytest.importorskip("numpy")
pytest.importorskip("paddle._engine", exc_type=ImportError)

CONFIG = """
from paddle.trainer_config_helpers import *

define_table_data("train.csv", user="user", item="item", time="when")
settings(batch_size=64, learning_rate=0.05, learning_method=AdamOptimizer())
items = side_table("items.csv", key="item")
item_id = category_feature("item")
item = fc_layer(
    [embedding_layer(item_id, 4), categories_feature("genres", table=items)], 4, name="item_vector"
)
history = history_feature(item_id, 5, form="mean")
user = fc_layer([embedding_layer(category_feature("user"), 4), history], 4)
score = dot_prod_layer(user, item)
if get_config_arg("context", bool, True):
    shop = embedding_layer(category_feature("shop"), 2)
    score = fc_layer([score, shop, categories_feature("tags", ";"), number_feature("price")], 1)
outputs(square_error_cost(score, label_feature("stars", "real")))
serve(score, user, item)
"""
HUGE = 2**62 + 1  # float64 cannot hold it
USERS = [*range(20), HUGE]
SHOPS = ["north", "Zoë's corner shop", "=x", "true", "", "1.5"]
KINDS = {"user": int, "item": int, "shop": str, "tags": list, "price": float, "when": int}


def draw_rows(count, seed, gaps=0.15):
    """Some ids are new to the model, and any cell may be missing."""
    draw = random.Random(seed)
    makers = {
        "user": lambda: draw.choice([*USERS, 77]),
        "item": lambda: draw.randrange(45),
        "shop": lambda: draw.choice([*SHOPS, "elsewhere"]),
        "tags": lambda: draw.sample("abcz", draw.randint(0, 3)),
        "price": lambda: round(draw.uniform(-5, 50), draw.randint(0, 4)),
        "when": lambda: draw.randrange(1000),
    }
    return {
        name: [None if draw.random() < gaps else make() for _ in range(count)]
        for name, make in makers.items()
    }


def write_csv(path, columns):
    cells = [[";".join(c) if isinstance(c, list) else c for c in v] for v in columns.values()]
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(columns), *zip(*cells)])


class Models:
    def __init__(self, folder, build):
        self.folder, self.build = folder, build
        rows = draw_rows(600, seed=0, gaps=0)
        rows["user"] = [0 if user == 77 else user for user in rows["user"]]
        rows["item"] = [item % 40 for item in rows["item"]]
        rows["shop"] = [SHOPS[0] if shop == "elsewhere" else shop for shop in rows["shop"]]
        write_csv(folder / "train.csv", rows | {"stars": [n % 5 / 5 for n in rows["item"]]})
        genres = [f"g{item % 3}|h{item % 5}" for item in range(42)]
        write_csv(folder / "items.csv", {"item": range(42), "genres": genres})
        (folder / "config.py").write_text(CONFIG)
        self.clicks = self.train("clicks", "config.py", "context=1")
        self.pairs = self.train("pairs", "config.py", "context=0")

    def run(self, *words):
        command = [self.build / "paddle", *words, "--use_gpu=false", "--trainer_count=1"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return list(csv.reader(io.StringIO(done.stdout)))

    def train(self, name, config, arguments):
        flags = [f"--config={config}", f"--config_args={arguments}", f"--save_dir={name}"]
        self.run("train", *flags, "--num_passes=1")
        return paddle.Model(self.folder / name, threads=2)

    def expected(self, columns, model="clicks"):
        write_csv(self.folder / "input.csv", columns)
        return self.predicted("input.csv", model)

    def predicted(self, file, model):
        rows = self.run("predict", f"--model={model}", f"--input={file}")[1:]
        return pytest.approx([float(row[0]) for row in rows], abs=2e-6)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    build = os.environ.get("PADDLE_BUILD_DIR", Path(__file__).parents[2] / "build")
    return Models(tmp_path_factory.mktemp("models"), Path(build).resolve())


def as_objects(values):
    array = np.empty(len(values), object)
    array[:] = values
    return array


def as_masked(values, kind):
    if kind is list:
        return as_objects([np.array(cell, "U") if cell else cell for cell in values])
    filled = np.array([kind() if cell is None else cell for cell in values])
    return np.ma.array(np.repeat(filled, 2)[::2], mask=[cell is None for cell in values])


def as_pandas(columns, form):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(columns, dtype=object, index=range(len(columns["user"]), 0, -1))
    nullable = {"user": "UInt64", "item": "Int8", "shop": "string", "price": "Float64"}
    if form == "nullable":
        return frame.astype(nullable)
    if form == "categories":
        return frame.astype(nullable).astype(dict.fromkeys(nullable, "category"))
    if form == "objects":
        return frame.where(frame.notna(), pd.NA)
    if form == "arrow":
        return as_arrow(columns, "plain").to_pandas(types_mapper=pd.ArrowDtype)
    return frame.astype({"item": float, "price": float, "when": "float32"}).infer_objects()


def as_arrow(columns, form):
    pa = pytest.importorskip("pyarrow")
    table = pa.table(columns)
    if form == "dictionaries":
        halves = [table.slice(0, 30), table.slice(30)]
        table = pa.concat_tables(
            pa.table({n: half[n] if n == "tags" else half[n].dictionary_encode() for n in columns})
            for half in halves
        )
    if form == "sliced":
        return pa.concat_tables([table.slice(0, 5), table]).combine_chunks().slice(5)
    if form == "chunked":
        return pa.concat_tables([table.slice(0, 7), table.slice(7, 0), table.slice(7)])
    return table.combine_chunks().to_batches()[0] if form == "batch" else table


FORMS = {
    "lists": lambda columns: columns,
    "tuples and NaN": lambda columns: {
        f" {name.upper()}": tuple(float("nan") if cell is None else cell for cell in values)
        for name, values in columns.items()
    },
    "texts": lambda columns: {
        name: [";".join(c) if isinstance(c, list) else "" if c is None else str(c) for c in values]
        for name, values in columns.items()
    },
    "object arrays": lambda columns: {name: as_objects(v) for name, v in columns.items()},
    "masked arrays": lambda columns: {n: as_masked(v, KINDS[n]) for n, v in columns.items()},
    "extra columns": lambda columns: {0: object(), "stars": "?", **columns, "other": [1]},
    "pandas arrays": lambda columns: {n: v.array for n, v in as_pandas(columns, "objects").items()},
    **{
        f"pandas {form}": lambda columns, form=form: as_pandas(columns, form)
        for form in ("floats", "nullable", "categories", "objects", "arrow")
    },
    **{
        f"arrow {form}": lambda columns, form=form: as_arrow(columns, form)
        for form in ("plain", "dictionaries", "sliced", "chunked", "batch")
    },
}


@pytest.fixture(scope="module")
def request_and_answer(models):
    columns = draw_rows(300, seed=1)
    return columns, models.expected(columns)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_table_gives_the_commands_predictions(models, request_and_answer, form):
    columns, expected = request_and_answer
    table = FORMS[form](columns)
    if form == "pandas floats":
        table["user"] = as_objects(columns["user"])
    assert models.clicks.predict(table).tolist() == expected


def test_scalars_stand_for_every_row(models, request_and_answer):
    columns, expected = request_and_answer
    rows = [
        {name: [v[i]] if name == "tags" else v[i] for name, v in columns.items()}
        for i in range(300)
    ]
    assert [models.clicks.predict(row).item() for row in rows] == expected
    one = {"user": np.int16(3), "shop": True, "tags": "a;c", "price": np.float32(0.1)}
    spread = {"user": [3] * 9, "shop": ["true"] * 9, "tags": ["a;c"] * 9, "price": [0.1] * 9}
    expected = models.expected(spread | {"item": range(9)})
    for items in (range(9), np.arange(9, dtype=">i2"), np.arange(9, dtype="i4"), np.arange(9.0)):
        assert models.clicks.predict(one | {"item": items}).tolist() == expected


def test_a_pandas_row_is_one_row(models):
    table = pytest.importorskip("pandas").DataFrame(draw_rows(1, seed=1, gaps=0))
    table["tags"] = [["a", "b"]]
    assert models.clicks.predict(table.iloc[0]).tolist() == models.clicks.predict(table).tolist()


def test_a_frames_columns_are_read_however_it_stores_them(models):
    pd = pytest.importorskip("pandas")
    columns = {"user": [1, 2, 3], "item": [4, 5, 6], "shop": [0] * 3, "tags": [0] * 3}
    columns["price"] = [7, 8, 9]
    expected = models.expected(columns)
    backwards = models.expected({name: cells[::-2] for name, cells in columns.items()})
    frame = pd.DataFrame(np.array(list(columns.values())).T.copy(), columns=list(columns))
    unread = pd.DataFrame([[0, 0]] * 3, columns=["other", "other"])
    for table in (frame, pd.concat([frame, unread], axis=1), frame.astype("Sparse[int]")):
        assert models.clicks.predict(table).tolist() == expected
        assert models.clicks.predict(table[::-2]).tolist() == backwards
    assert list(models.clicks.predict(frame, iter(["item_vector"]))) == ["item_vector"]


def test_large_requests_and_empty_ones(models):
    columns = draw_rows(20_000, seed=2)
    assert models.clicks.predict(columns).tolist() == models.expected(columns)
    empty = dict.fromkeys(KINDS, [])
    assert models.clicks.predict(empty).shape == (0,)
    assert models.clicks.predict(empty, "item_vector").shape == (0, 4)
    assert models.pairs.recommend([])["score"].shape == (0,)
    assert models.pairs.embeddings(ids=[]).vectors.shape == (0, 4)


def test_dates_order_a_history(models):
    dates = np.array(["1970-01-01T00:05:00", "NaT", "1970-01-01T00:00:01"], "datetime64[s]")
    pair = {"user": [3] * 3, "item": [5] * 3}
    expected = models.expected(pair | {"when": [300, None, 1]}, "pairs")
    assert models.pairs.predict(pair | {"when": dates}).tolist() == expected
    frame = pytest.importorskip("pandas").DataFrame(pair | {"when": dates})
    assert models.pairs.predict(frame).tolist() == expected
    assert models.pairs.predict(pytest.importorskip("pyarrow").table(frame)).tolist() == expected


@pytest.mark.parametrize(
    "change, message",
    [
        ({"price": [1, "dear"]}, 'row 1, column "price": "dear" is not a number'),
        ({"price": [np.inf, 1]}, 'row 0, column "price": "inf" is not a finite'),
        ({"price": [1, 2, 3]}, 'column "price" has 3 rows, but column "user" has 2'),
        ({"user": np.array([HUGE, np.nan])}, "too large to be an exact id"),
        ({"tags": [[["a"]], []]}, "plain list"),
        ({"Shop": ["a", "b"], "SHOP": ["a", "b"], "shop": None}, 'several columns named "shop"'),
        ({"item": None}, 'no column "item"'),
    ],
)
def test_bad_input_is_named_and_harms_nothing(models, change, message):
    good = draw_rows(2, seed=3)
    before = models.clicks.predict(good)
    with pytest.raises(ValueError, match=message):
        models.clicks.predict({n: v for n, v in (good | change).items() if v is not None})
    assert np.array_equal(models.clicks.predict(good), before)


def test_other_mistakes(models):
    assert sorted(models.clicks.columns) == ["item", "price", "shop", "tags", "user", "when"]
    with pytest.raises(TypeError, match="dict of columns"):
        models.clicks.predict([1, 2])
    for call, message in [
        (lambda: models.clicks.predict({}, "nothing"), 'no layer "nothing"'),
        (lambda: models.clicks.recommend(3), "needs more of a row"),
        (lambda: models.pairs.recommend(3, 0), "at least 1"),
        (lambda: paddle.Model(models.folder / "absent"), "absent"),
        (lambda: paddle.Model(models.folder / "pairs", device="tpu"), "cpu, gpu"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_recommendations_and_embeddings_are_the_commands(models):
    header, *rows = models.run("recommend", "--model=pairs", "--top_k=3")
    found = models.pairs.recommend(top_k=3)
    assert list(found) == header
    for name, cells in zip(header, zip(*rows)):
        assert found[name].tolist() == pytest.approx(list(map(float, cells)), abs=2e-6)
    assert HUGE in found["user"].tolist()
    _, *rows = models.run("recommend", "--model=pairs", "--users=3,999", "--include_seen")
    for users in ([3, 999], ["3.0", b"999"], {"USER": np.array([3.0, 999])}):
        found = models.pairs.recommend(users, include_seen=True)
        assert found["item"].tolist() == [int(row[1]) for row in rows]

    for model, feature in [("pairs", "item"), ("pairs", "user"), ("clicks", "shop")]:
        _, *rows = models.run("embeddings", f"--model={model}", f"--feature={feature}")
        ids, vectors = getattr(models, model).embeddings(feature)
        assert list(map(str, ids)) == [row[0].removeprefix("'") for row in rows]
        np.testing.assert_allclose(vectors, np.array([row[1:] for row in rows], "f4"), atol=2e-6)
        _, some = getattr(models, model).embeddings(feature, {feature: ids[[3, 1]]})
        np.testing.assert_allclose(some, vectors[[3, 1]], atol=2e-6)


def test_entries_are_sparse_rows_or_lines(models):
    draw = random.Random(4)
    rows = [{i: draw.choice([1, 0.5]) for i in draw.sample(range(9), n % 4)} for n in range(200)]
    lines = [" ".join(f"{i}:{value}" for i, value in row.items()) for row in rows]
    (models.folder / "x.svm").write_text("".join(f"{n % 2} {x}\n" for n, x in enumerate(lines)))
    config = Path(__file__).parents[2] / "configs/fm.py"
    model = models.train("entries", config, "train=x.svm,format=libsvm")
    expected = models.predicted("x.svm", "entries")
    assert model.predict({"entries": lines}).tolist() == expected
    with pytest.raises(ValueError, match='row 1: "3:x" is not index:value'):
        model.predict({"entries": ["", "3:x"]})
    dense = [[row.get(i, 0) for i in range(9)] for row in rows]
    matrix = pytest.importorskip("scipy.sparse").coo_matrix(dense)
    assert model.predict({"entries": matrix}).tolist() == expected
    flags, ones = ({"entries": matrix.astype(bool).astype(kind)} for kind in (bool, float))
    assert model.predict(flags).tolist() == model.predict(ones).tolist()


def test_a_providers_model_takes_its_input_layers(project):
    project.run("--num_passes=1")
    flags = ["--job=test", "--init_model_path=output/pass-00000", "--config_args=predict=1"]
    project.run(*flags, "--predict_output_dir=out")
    lines = (project / "out/rank-00000").read_text().splitlines()
    expected = np.array([line.split(";")[0].split() for line in lines], float)
    samples = project.samples(10, seed=1)
    lists = {name: [sample[name] for sample in samples] for name in samples[0]}
    given = lists | {"tags": list(map(set, lists["tags"]))}
    arrays = {
        "user": np.array(lists["user"], "u1"),
        "words": list(map(np.array, lists["words"])),
        "tags": np.array([[float(i in tags) for i in range(6)] for tags in lists["tags"]]),
        "numbers": np.array(lists["numbers"], order="F"),
    }
    model = paddle.Model(project / "output")
    for table in (given, arrays, given | {"tags": [dict.fromkeys(t, 1) for t in lists["tags"]]}):
        np.testing.assert_allclose(model.predict(table), expected, atol=1e-5)
    assert model.predict(dict.fromkeys(given, [])).shape == (0, 3)

    table = model.embeddings("words").vectors
    assert table.ravel().tolist() == project.read_parameter("output/pass-00000/words")
    many = lists["words"] * 70 + [[]]
    steps = model.predict({"words": many}, "__embedding_1__")
    assert [step.tolist() for step in steps] == [table[words].tolist() for words in many]
    nested = model.predict({"words": [[[1, 2], [3]], [[4]]]}, "__embedding_1__")
    assert [[len(part) for part in sample] for sample in nested] == [[2, 1], [1]]

    for change, message in [
        ({"user": [2**32 + 3] * 10}, 'row 0: column "user" has id 4294967299, but the valid'),
        ({"user": 50}, "valid range is 0 to 49"),
        ({"tags": [{6}] * 10}, "has index 6"),
        ({"numbers": np.ones((10, 3))}, "has 3 values, but the layer's size is 2"),
        ({"numbers": np.full((10, 2), np.nan)}, "must be finite"),
        ({"tags": lists["tags"]}, "taken for ids"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(given | change)


@pytest.mark.parametrize("device_flags", ["opencl", "cuda"], indirect=True)
def test_a_gpu_agrees(models, request_and_answer, device_flags):
    columns, expected = request_and_answer
    device = device_flags[1].partition("=")[2]
    pairs = paddle.Model(models.folder / "pairs", device=device)
    for top_k in (2, 5):
        found, wanted = (model.recommend([3, 4], top_k) for model in (pairs, models.pairs))
        assert found["item"].tolist() == wanted["item"].tolist()
    with pytest.raises(KeyboardInterrupt):  # a driver may have taken the signal for itself
        signal.raise_signal(signal.SIGINT)
    model = paddle.Model(models.folder / "clicks", device=device)
    with ThreadPoolExecutor(2) as pool:
        assert [found.tolist() for found in pool.map(model.predict, [columns] * 2)] == [
            expected
        ] * 2


def test_threads_share_a_model(models):
    model = paddle.Model(models.folder / "pairs", threads=2)
    tables = [draw_rows(count, seed=count) for count in (1, 5, 300, 9000)] * 3

    def use(table):
        return model.predict(table).tolist(), model.recommend(table["user"][:500])["item"].tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(use, tables)) == list(map(use, tables))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_model_survives_a_fork_in_the_midst_of_calls(models):
    model, columns = paddle.Model(models.folder / "clicks", threads=2), draw_rows(3000, seed=5)
    expected = model.predict(columns)
    with ThreadPoolExecutor(1) as pool:
        busy = pool.map(model.predict, [columns] * 30)
        child = os.fork()
        if child == 0:
            try:
                signal.alarm(60)
                agrees = np.array_equal(model.predict(columns), expected)
                del model
                os._exit(0 if agrees else 1)
            finally:
                os._exit(2)
        assert all(np.array_equal(found, expected) for found in busy)
    assert os.waitpid(child, 0)[1] == 0


def test_a_long_call_frees_the_gil_and_obeys_ctrl_c(models):
    """The call would take minutes, and only another Python thread can end it."""
    row = {"user": 3, "item": 0, "shop": "", "price": 0, "tags": "a;" * 500}
    interrupter = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        interrupter.start()
        models.clicks.predict(row | {"item": np.zeros(10**8, np.int64)})
    assert models.clicks.predict(row).shape == (1,)


def test_configs_do_not_pay_for_it():
    code = "import sys, paddle; sys.exit(bool({'numpy', 'paddle.model'} & set(sys.modules)))"
    folder = Path(paddle.__file__).parents[1]
    assert subprocess.run([sys.executable, "-c", code], cwd=folder).returncode == 0


def test_the_cpp_library(models, project):
    project.run("--num_passes=1")
    folders = [models.folder / "clicks", models.folder / "pairs", project / "output"]
    done = subprocess.run([models.build / "api_user", *folders], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    agrees, scores, lacking, unsound, items, vector, classes = (
        line.split()[1:] for line in done.stdout.splitlines()
    )
    assert agrees == ["1"]
    same = {"user": 3, "item": [0, 1, 2], "tags": "a;c", "price": 2.5, "shop": "north"}
    inputs = {"user": [4, 9], "words": [[1], [2, 3]], "tags": [set(), {0, 5}]}
    for printed, values in [
        (scores, models.clicks.predict(same)),
        (items, models.pairs.recommend(3, 4)["item"]),
        (vector, models.pairs.embeddings("user", 3).vectors),
        (classes, paddle.Model(folders[2]).predict(inputs | {"numbers": [[0.5, 1], [-2, 0]]})),
    ]:
        assert list(map(float, printed)) == pytest.approx(values.ravel().tolist(), abs=1e-6)
    assert "no column" in " ".join(lacking)
    assert "starts" in unsound

    library = models.build / "lib/libpaddle_model.so"
    symbols = subprocess.check_output(["nm", "-DC", "--defined-only", library], text=True)
    names = [line.split(" ", 2)[2].rpartition(" for ")[2] for line in symbols.splitlines()]
    assert all(
        name.startswith(("paddle::Model::", "paddle::Error", "paddle::Machine")) for name in names
    )
    assert b"trainer_count" not in subprocess.check_output(["nm", library])


def test_a_date_that_a_spreadsheet_counts_in_days_is_refused(models):
    days = [f"2024-01-{1 + row % 28:02}" for row in range(200)]
    rows = {"u": [row % 7 for row in range(200)], "i": [row % 31 for row in range(200)], "t": days}
    write_csv(models.folder / "dated.csv", rows)
    model = models.train("dated", "two_tower", "train=dated.csv,user=u,item=i,time=t")
    times = ["2024-01-20", "1705708800", "2001-01-01", "0"]
    as_date, in_seconds, early, at_zero = model.predict({"u": [1] * 4, "i": [2] * 4, "t": times})
    assert as_date == in_seconds != early == at_zero
    with pytest.raises(ValueError, match="45311.*count of days"):
        model.predict({"u": [1], "i": [2], "t": [45311]})
