"""Reading and downloading the demo's data."""

import functools
import gzip
import hashlib
import http.server
import shutil
import threading

import download
import pytest
from demo_support import DataError
from movielens import Movie, MovieLens, User


def contents(folder):
    data = MovieLens(folder)
    return data.users, data.movies, data.split(validate=False)


def test_1m_is_read_as_shipped(like_1m):
    users, movies, (train, test) = contents(like_1m)
    assert users[3] == User(3, "M", 25, "3")
    assert movies[14] == Movie(14, "Misérables: Part 2 (1995)", ["drama", "children's"])
    assert len(set(train + test)) == 450 and 25 < len(test) < 65


def test_a_compressed_copy_of_the_ratings_is_found(like_1m):
    expected = contents(like_1m)
    shipped = like_1m / "ratings.dat"
    (like_1m / "ratings-part.dat.gz").write_bytes(gzip.compress(shipped.read_bytes()))
    shipped.unlink()
    assert contents(like_1m) == expected


@pytest.mark.parametrize("edition", ["like_100k", "like_1m"])
def test_validation_uses_only_training_ratings(request, edition):
    data = MovieLens(request.getfixturevalue(edition))
    train, validation = data.split(validate=True)
    assert validation and sorted(train + validation) == sorted(data.split(validate=False)[0])


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r", b"\n\n"])
def test_line_ends_and_blank_lines_change_nothing(like_100k, line_end):
    expected = contents(like_100k)
    for path in like_100k.iterdir():
        path.write_bytes(path.read_bytes().rstrip().replace(b"\n", line_end))
    assert contents(like_100k) == expected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1,7,3,0", "expected 4 fields"),
        ("99::7::3::0", "user 99 is not in the list"),
        ("1::8::3::0", "movie 8 is not in the list"),
        ("1::7::nan::0", "from 1 to 5 stars"),
    ],
)
def test_a_bad_line_is_named(like_1m, line, cause):
    with open(like_1m / "ratings.dat", "a") as file:
        file.write(line)
    with pytest.raises(DataError, match=f"ratings.dat:451: .*{cause}"):
        contents(like_1m)


@pytest.fixture
def site(like_1m, tmp_path, monkeypatch):
    """Stands in for the publisher, on the loopback interface. Gives the archive that it serves."""
    archive = tmp_path / "site/ml-1m.zip"
    shutil.make_archive(archive.with_suffix(""), "zip", tmp_path, "ml-1m")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=archive.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setattr(download, "SITE", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setitem(download.SHA256, "1m", hashlib.sha256(archive.read_bytes()).hexdigest())
        (tmp_path / "work").mkdir()
        yield archive
        server.shutdown()


def test_a_download_is_unpacked_and_fetched_only_once(site, like_1m, tmp_path):
    folder = download.fetch("1m", tmp_path / "work")
    assert contents(folder) == contents(like_1m)
    site.unlink()
    assert [download.fetch("1m", tmp_path / "work")] == list((tmp_path / "work").iterdir())


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-1]), "SHA-256"),
        (lambda p: p.unlink(), "404"),
    ],
)
def test_a_failed_download_leaves_nothing(site, tmp_path, spoil, cause):
    spoil(site)
    with pytest.raises(DataError, match=cause):
        download.fetch("1m", tmp_path / "work")
    assert not list((tmp_path / "work").iterdir())
