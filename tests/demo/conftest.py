import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "demo" / name) for name in ("common", "ctr", "recommendation")]


@pytest.fixture(scope="session")
def trainer():
    program = Path(os.environ.get("PADDLE_BUILD_DIR", ROOT / "build")).resolve() / "paddle_trainer"
    if not program.exists():
        pytest.skip(f"{program} is not built")
    return program


@pytest.fixture
def like_100k(tmp_path):
    import synthetic

    synthetic.write(tmp_path / "my data, 100%41")
    return tmp_path / "my data, 100%41"


@pytest.fixture
def like_1m(tmp_path):
    """30 users, who have each rated the 15 of 30 movies whose id has their own parity."""
    ids = range(1, 31)
    files = {
        "users.dat": [f"{n}::{'FM'[n % 2]}::25::{n % 5}::01234-567" for n in ids],
        "movies.dat": [f"{n * 7}::Misérables: Part {n} (1995)::Drama|Children's" for n in ids],
        "ratings.dat": [
            f"{u}::{m * 7}::{m % 5 + 1}::0" for u in ids for m in ids if (u + m) % 2 == 0
        ],
    }
    folder = tmp_path / "ml-1m"
    folder.mkdir()
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n", "latin-1")
    return folder
