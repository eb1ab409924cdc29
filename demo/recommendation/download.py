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
MD5 = {"100k": "0e33842e24a9c977be4e0107933c0723", "1m": "c4d9eecfca2ab87c1945afe126590906"}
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
    found = hashlib.md5(archive, usedforsecurity=False).hexdigest()
    if found != MD5[edition]:
        raise DataError(f"{url} arrived with the MD5 {found}, not {MD5[edition]}; nothing was kept")
    with tempfile.TemporaryDirectory(dir=parent) as aside:
        zipfile.ZipFile(io.BytesIO(archive)).extractall(aside)
        Path(aside, folder.name).rename(folder)
    return folder
