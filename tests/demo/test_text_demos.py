"""The sentiment and chunking demos, on small generated data."""

import functools
import gzip
import hashlib
import http.server
import os
import random
import re
import subprocess
import threading
from pathlib import Path

import pytest

DEMOS = Path(__file__).resolve().parents[2] / "demo"


@pytest.fixture
def run(trainer, tmp_path):
    def attempt(demo, *words):
        flags = [f"--work_dir={tmp_path / 'work'}", "--use_gpu=false", "--trainer_count=1"]
        return subprocess.run(
            [DEMOS / demo / "run.sh", *words, *flags],
            env=os.environ | {"PADDLE_TRAINER": str(trainer)},
            capture_output=True,
            text=True,
        )

    return attempt


@pytest.fixture
def modules(monkeypatch):
    for folder in ("common", "quick_start", "sequence_tagging"):
        monkeypatch.syspath_prepend(DEMOS / folder)
    return __import__


@pytest.fixture
def data(tmp_path):
    """Both data sets. One word gives a review away, and the parts of speech give the chunks."""
    draw = random.Random(0)
    folder = tmp_path / "my data, 100%41"
    folder.mkdir()
    filler = ["the", "film", "is", "a", "cliché", "\N{HORIZONTAL ELLIPSIS}"]
    for kind, word in (("neg", "dull"), ("pos", "great")):
        reviews = [draw.sample([word, *draw.choices(filler, k=4)], 5) for _ in range(200)]
        text = "".join(" ".join(review) + " \n" for review in reviews)
        (folder / f"rt-polarity.{kind}").write_text(text, "cp1252")
    phrases = ["the DT B-NP\ncat NN I-NP\n", "sat VBD B-VP\n", "on IN B-PP\n", "# # O\n"]
    for part, count in (("train", 100), ("test", 20)):
        text = "".join("".join(draw.choices(phrases, k=5)) + "\n" for _ in range(count))
        (folder / f"{part}.txt.gz").write_bytes(gzip.compress(text.encode()))
    return folder


def test_each_sentiment_network_learns(run, data):
    done = run("quick_start", data, "--config_args=learning_rate=0.02,width=8,batch_size=10")
    assert done.returncode == 0, done.stderr
    assert "360 reviews to train on, 40 held out" in done.stdout
    accuracies = dict(re.findall(r"(\w+) +test accuracy ([\d.]+)%", done.stdout))
    assert list(accuracies) == ["bow", "cnn", "lstm"]
    assert min(map(float, accuracies.values())) >= 95


def test_validation_never_sees_the_test_reviews(modules, tmp_path):
    for kind in ("neg", "pos"):
        (tmp_path / f"rt-polarity.{kind}").write_text("".join(f"{kind}{n}\n" for n in range(50)))
    _, test = modules("polarity").split(tmp_path, validate=False)
    train, validation = modules("polarity").split(tmp_path, validate=True)
    assert (len(train), len(validation), len(test)) == (80, 10, 10)
    assert len({review.words[0] for review in train + validation + test}) == 100


def test_the_chunker_learns(run, data):
    done = run("sequence_tagging", data)
    assert "Test F1: 1.0000" in done.stdout, done.stderr


def test_files_are_read_as_windows_saves_them(modules, data):
    polarity, conll = modules("polarity"), modules("conll")
    clean = polarity.split(data, False), conll.split(data, False)
    (data / "train.txt").write_bytes(gzip.decompress((data / "train.txt.gz").read_bytes()))
    for path in (data / "rt-polarity.pos", data / "train.txt"):
        text = path.read_bytes().replace(b"\n", b"\r\n").replace(b" ", b"\t")
        path.write_bytes(b"\xef\xbb\xbf\r\n" + text.rstrip())
    assert (polarity.split(data, False), conll.split(data, False)) == clean


def test_a_bad_line_is_named(run, data):
    (data / "test.txt").write_text("the DT B-NP\ncat NN\n")
    done = run("sequence_tagging", data)
    assert done.returncode == 1
    assert re.fullmatch(r"run.sh: .*test.txt, line 2: expected a word.*'cat NN'\n", done.stderr)


@pytest.mark.parametrize("reader", ["polarity", "conll"])
def test_a_download_is_verified_and_kept_only_whole(modules, data, tmp_path, monkeypatch, reader):
    module = modules(reader)
    work = tmp_path / "work"
    work.mkdir()
    *good, last = module.SHA256

    def trust(name):
        monkeypatch.setitem(
            module.SHA256, name, hashlib.sha256((data / name).read_bytes()).hexdigest()
        )

    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=data)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setattr(module, "SITE", f"http://127.0.0.1:{server.server_port}")
        trust(*good)
        with pytest.raises(module.DataError, match="SHA-256"):
            module.fetch(work)
        assert not list(work.iterdir())
        trust(last)
        folder = module.fetch(work)
        server.shutdown()
    assert module.split(folder, False) == module.split(data, False)
    assert [module.fetch(work)] == list(work.iterdir())  # with no server
