"""Readers, data sets and plots. Only a server on the loopback address is ever asked for a file."""

import gzip
import hashlib
import http.server
import io
import itertools
import os
import pickle
import random
import sys
import tarfile
import threading
import zipfile
from pathlib import Path

import pytest

np = pytest.importorskip("numpy")
DEMO = Path(__file__).resolve().parents[3] / "demo/recommendation"


@pytest.fixture
def home(paddle, tmp_path, monkeypatch):
    """An empty cache, from which nothing can be downloaded."""
    monkeypatch.setattr(paddle.dataset.common, "DATA_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("urllib.request.urlopen", None)

    def save(name, contents):
        (tmp_path / "cache" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "cache" / name).write_bytes(contents)

    return save


def movielens_zip(**changes):
    ids = range(1, 31)
    files = {
        "users": [f"{n}::{'MF'[n % 2]}::25::{n % 5}::01234-567" for n in ids],
        "movies": [f"{n * 7}::Les MISÉRABLES {n} (1995)::Drama|Children's" for n in ids],
        "ratings": [f"{u}::{m * 7}::{m % 5 + 1}::0" for u in ids for m in ids],
    }
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for name, lines in (files | changes).items():
            zipped.writestr(f"ml-1m/{name}.dat", "\r\n".join([*lines, ""]).encode("latin-1"))
    return archive.getvalue()


def tar_of(members):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for name, contents in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(contents)
            tar.addfile(member, io.BytesIO(contents))
    return archive.getvalue()


def test_readers(paddle, tmp_path):
    reader = paddle.reader

    def count(n):
        return lambda: range(n)

    assert list(paddle.batch(count(5), 2)()) == [[0, 1], [2, 3], [4]]
    assert list(reader.chain(count(2), reader.firstn(itertools.count, 1))()) == [0, 1, 0]
    pairs = reader.map_readers(divmod, count(2), lambda: [1, 2])
    assert list(reader.compose(pairs, count(2))()) == [(0, 0, 0), (0, 1, 1)]
    assert len(list(reader.compose(pairs, count(3), check_alignment=False)())) == 2
    with pytest.raises(reader.ComposeNotAligned):
        list(reader.compose(pairs, count(3))())
    for size in (1, 7, 999):
        assert list(reader.buffered(count(99), size)()) == list(range(99))
        assert list(reader.xmap_readers(str, count(99), 3, size, True)()) == [*map(str, range(99))]
    assert [row.tolist() for row in reader.creator.np_array(np.eye(2))()] == [[1, 0], [0, 1]]
    (tmp_path / "text").write_bytes("\ufeffé \r\n\nb".encode())
    assert list(reader.creator.text_file(tmp_path / "text")()) == ["é ", "", "b"]

    random.seed(3)
    blocks = [list(range(10)), list(range(10, 17))]
    for block in blocks:
        random.shuffle(block)
    random.seed(3)
    assert list(reader.shuffle(count(17), 10)()) == blocks[0] + blocks[1]


def test_threaded_readers_pass_failures_on_and_end(paddle):
    failing = paddle.reader.map_readers(lambda n: 1 / n, lambda: [1, 0])
    for threaded in (
        paddle.reader.buffered(failing, 2),
        paddle.reader.xmap_readers(lambda n: 1 / n, lambda: [1, 0], 2, 2),
    ):
        with pytest.raises(ZeroDivisionError):
            list(threaded())
    before = set(threading.enumerate())
    endless = paddle.reader.buffered(itertools.count, 2)()
    next(endless)
    [producer] = set(threading.enumerate()) - before
    endless.close()
    producer.join(60)
    assert not producer.is_alive()


def test_movielens(paddle, home):
    home("movielens/ml-1m.zip", movielens_zip())
    data = paddle.dataset.movielens
    train, test = list(data.train()()), list(data.test()())
    assert [30 * (s[0] - 1) + s[4] // 7 - 1 for s in test[:5]] == [35, 40, 52, 75, 97]
    assert len(train) + len(test) == 900
    words, categories = data.get_movie_title_dict(), data.movie_categories()
    title = [words["les"], words["misÉrables"], words["1"]]
    assert train[0] == [1, 1, 2, 1, 7, [categories["Drama"], categories["Children's"]], title, [-1]]
    assert data.user_info()[1].value() + data.movie_info()[7].value() == train[0][:7]
    assert (data.max_user_id(), data.max_movie_id(), data.max_job_id()) == (30, 210, 4)
    assert str(data.user_info()[1]) == "<UserInfo id(1), gender(F), age(25), job(1)>"
    assert str(data.movie_info()[7]).startswith("<MovieInfo id(7), title(Les MISÉRABLES 1 ), cat")


def test_categories_have_python_2s_numbers(paddle):
    from paddle.v2.dataset.python2_set import in_set_order

    in_file = """Animation Children's Comedy Adventure Fantasy Romance Drama Action Crime Thriller
        Horror Sci-Fi Documentary War Musical Mystery Film-Noir Western"""
    numbered = """Mystery Drama Sci-Fi Fantasy Horror Film-Noir Crime Romance Children's Musical
        Animation Adventure Action Comedy Documentary War Thriller Western"""
    assert list(in_set_order(in_file.split())) == numbered.split()


@pytest.mark.parametrize(
    "contents, message",
    [
        (movielens_zip(ratings=["1::7::5::0", "", "1::8::5::0"]), "line 3: unknown id '8'"),
        (movielens_zip(users=["1,M,25,1,0"]), "users.dat, line 1: expected 5 fields"),
        (b"<html>", "delete it"),
    ],
    ids=["id", "separator", "page"],
)
def test_a_bad_movielens_file_is_named(paddle, home, contents, message):
    home("movielens/ml-1m.zip", contents)
    with pytest.raises(ValueError, match=message):
        list(paddle.dataset.movielens.train()())


def test_a_download_is_checked_and_made_only_once(paddle, tmp_path, monkeypatch):
    good, replies = movielens_zip(), []

    class Server(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(replies.pop(0))

    server = http.server.HTTPServer(("127.0.0.1", 0), Server)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    data, folder = paddle.dataset.movielens, tmp_path / "movielens"
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(paddle.dataset.common, "DATA_HOME", str(tmp_path))
    monkeypatch.setattr(data, "URL", f"http://127.0.0.1:{server.server_port}/ml-1m.zip")
    monkeypatch.setattr(data, "MD5", hashlib.md5(good).hexdigest())
    try:
        replies += [b"bad"] * 4 + [good]
        with pytest.raises(OSError, match="its MD5 is .* save it as"):
            data.fetch()
        assert not os.listdir(folder)
        assert data.max_user_id() == 30 and not replies
        (folder / "ml-1m.zip").write_bytes(b"mine")
        data.fetch()
        assert (folder / "ml-1m.zip").read_bytes() == b"mine"
        replies.append(good)
        paddle.dataset.common.download(data.URL, "movielens", data.MD5)
        assert (folder / "ml-1m.zip").read_bytes() == good
    finally:
        server.shutdown()
        server.server_close()


def test_numeric_data_sets(paddle, home, tmp_path, monkeypatch):
    data = paddle.dataset
    monkeypatch.chdir(tmp_path)
    home("uci_housing/housing.data", "".join(f" {n}" * 14 + "\n" for n in range(5)).encode())
    [(features, price)] = data.uci_housing.test()()
    assert (features.tolist(), price.tolist()) == ([0.5] * 13, [4])
    assert len(list(data.uci_housing.train()())) == 4 and os.listdir() == ["cache"]

    home("mnist/t10k-images-idx3-ubyte.gz", gzip.compress(bytes(16) + b"\0\xff" * 392))
    home("mnist/t10k-labels-idx1-ubyte.gz", gzip.compress(bytes(8) + b"\7"))
    [(pixels, digit)] = data.mnist.test()()
    assert (pixels.dtype, pixels.tolist(), digit) == (np.float32, [-1, 1] * 392, 7)

    batch = pickle.dumps({b"data": np.full((1, 3072), 255, np.uint8), b"labels": [3]}, 3)
    home("cifar/cifar-10-python.tar.gz", tar_of({"cifar-10-batches-py/data_batch_1": batch}))
    [(pixels, label)] = data.cifar.train10()()
    assert (pixels.dtype, pixels.tolist(), label) == (np.float32, [1] * 3072, 3)


def test_text_data_sets(paddle, home):
    data = paddle.dataset
    treebank = {"./s/data/ptb.train.txt": b" b a <unk>\n b c\n", "./s/data/ptb.valid.txt": b"a b\n"}
    home("imikolov/simple-examples.tgz", tar_of(treebank))
    words = data.imikolov.build_dict(1)
    assert list(words) == ["<e>", "<s>", "b", "a", "<unk>"]
    assert list(data.imikolov.test(words, 3)()) == [(1, 3, 2), (3, 2, 0)]
    sequences = data.imikolov.train(words, 3, data.imikolov.DataType.SEQ)
    assert list(sequences()) == [([1, 2, 4], [2, 4, 0])]

    reviews = {"neg/1.txt": b"Bad, film" + b" bad" * 150, "pos/2.txt": b"ok", "pos/3.txt": b"BAD!"}
    home("imdb/aclImdb_v1.tar.gz", tar_of({f"aclImdb/train/{k}": v for k, v in reviews.items()}))
    words = data.imdb.word_dict()
    found = [(ids[:2], label) for ids, label in data.imdb.train(words)()]
    assert (words, found) == ({"bad": 0, "<unk>": 1}, [([1], 0), ([0, 1], 1), ([0], 0)])

    marks = b"<s>\n<e>\n<unk>\n"
    pairs = b"un deux\tone\n" + b"un " * 79 + b"\tone\n"
    files = {"w/src.dict": marks + b"un\ndeux\n", "w/trg.dict": marks + b"one\n"}
    home("wmt14/wmt14.tgz", tar_of(files | {"w/test/test": pairs}))
    assert list(data.wmt14.test(4)()) == [([0, 3, 2, 1], [0, 3], [3, 1])]
    assert data.wmt14.get_dict(4)[1][3] == "one"


def test_plot(paddle, tmp_path, monkeypatch):
    pytest.importorskip("matplotlib")
    plotter = paddle.plot.Ploter("train $^$", "test")
    plotter.append("train $^$", 0, 1.5)
    plotter.plot(tmp_path / "drawn.svg")
    monkeypatch.setenv("DISABLE_PLOT", "True")
    plotter.plot(tmp_path / "not.svg")
    assert os.listdir(tmp_path) == ["drawn.svg"]


def test_the_demo_gives_the_command_lines_weights(paddle, device, run, home, tmp_path):
    """PADDLE_MOVIELENS_1M names a real ml-1m.zip, to use in place of the made-up one."""
    real = os.environ.get("PADDLE_MOVIELENS_1M")
    if device.get("gpu_backend") == "opencl" and not real:
        pytest.skip("compiling its kernels is slow; set PADDLE_MOVIELENS_1M")
    home("movielens/ml-1m.zip", Path(real).read_bytes() if real else movielens_zip())
    flags = [f"--{name}={value}" for name, value in device.items()]
    printed = run("python", DEMO / "train_v2.py", "--data_home=cache", "--save=v2.tar", *flags)
    print(printed)
    assert "test RMSE" in printed and printed.endswith(" stars\n")

    head = f"""
import random, sys
sys.path.append({str(DEMO)!r})
import paddle.v2 as v2, train_v2
from paddle.trainer_config_helpers import *
from paddle.trainer.PyDataProvider2 import provider
v2.dataset.common.DATA_HOME = "cache"
_, cost = train_v2.network()
"""
    config = """
inputs(*(v2.topology.Topology(cost).data_layers().values()))
outputs(cost)
settings(256, learning_rate=1e-4, learning_method=AdamOptimizer())
define_py_data_sources2(["all"], None, "samples", "process")
"""
    samples = """
@provider(dict(v2.topology.Topology(cost).data_type()), should_shuffle=False)
def process(settings, entry):
    random.seed(0)
    return v2.reader.shuffle(v2.dataset.movielens.train(), 8192)()
"""
    (tmp_path / "config.py").write_text(head + config)
    (tmp_path / "samples.py").write_text(head + samples)
    python = f"--python_bin={sys.executable}"
    run("paddle_trainer", "--config=config.py", "--num_passes=1", "--save_dir=out", python, *flags)
    with open(tmp_path / "v2.tar", "rb") as file:
        ours = paddle.parameters.Parameters.from_tar(file)
    assert len(ours) == 29
    for name in ours:
        theirs = np.fromfile(tmp_path / "out/pass-00000" / name, np.float32, offset=16)
        assert (ours[name].ravel() == theirs).all(), name
