"""Fetches MovieLens from its publisher, GroupLens Research."""

from __future__ import annotations

import io
import tempfile
import zipfile
from pathlib import Path

from demo_support import download

SITE = "https://files.grouplens.org/datasets/movielens"
# As TensorFlow Datasets 4.9.10 lists them, in url_checksums/movielens.txt.
SHA256 = {
    "100k": "50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229",
    "1m": "a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20",
}


def fetch(edition: str, parent: Path) -> Path:
    """The data set's folder under `parent`. It appears only once it is verified and whole."""
    folder = parent / f"ml-{edition}"
    if folder.is_dir():
        return folder
    url = f"{SITE}/{folder.name}.zip"
    print(f"Downloading {url}. Its terms of use will be in {folder}/README.", flush=True)
    archive = download(url, SHA256[edition])
    with tempfile.TemporaryDirectory(dir=parent) as aside:
        zipfile.ZipFile(io.BytesIO(archive)).extractall(aside)
        Path(aside, folder.name).rename(folder)
    return folder
