"""Fetches MovieLens from its publisher, GroupLens Research."""

from __future__ import annotations

import hashlib
import http.client
import io
import tempfile
import urllib.request
import zipfile
from pathlib import Path

from movielens import DataError

SITE = "https://files.grouplens.org/datasets/movielens"
# As TensorFlow Datasets 4.9.10 lists them, in url_checksums/movielens.txt.
SHA256 = {
    "100k": "50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229",
    "1m": "a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20",
}
MOST_BYTES = 50 << 20  # the larger archive has 6 MB


def fetch(edition: str, parent: Path) -> Path:
    """The data set's folder under `parent`. It appears only once it is verified and whole."""
    folder = parent / f"ml-{edition}"
    if folder.is_dir():
        return folder
    url = f"{SITE}/{folder.name}.zip"
    print(f"Downloading {url}. Its terms of use will be in {folder}/README.", flush=True)
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            archive = response.read(MOST_BYTES)
    except (OSError, http.client.HTTPException) as error:
        raise DataError(
            f"cannot download {url}: {error}. Unpack a copy yourself and name its folder"
        ) from None
    found = hashlib.sha256(archive).hexdigest()
    if found != SHA256[edition]:
        raise DataError(
            f"{url} arrived with the SHA-256 {found}, not {SHA256[edition]}; nothing was kept"
        )
    with tempfile.TemporaryDirectory(dir=parent) as aside:
        zipfile.ZipFile(io.BytesIO(archive)).extractall(aside)
        Path(aside, folder.name).rename(folder)
    return folder
