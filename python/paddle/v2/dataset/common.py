"""The cache of downloads."""

from __future__ import annotations

import collections
import hashlib
import os
import re
import sys
import tarfile
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

DATA_HOME = os.path.expanduser("~/.cache/paddle/dataset")

_TRIES = 3
_TIMEOUT_SECONDS = 60


def md5file(path: str) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    with open(path, "rb") as file:
        while piece := file.read(1 << 20):
            digest.update(piece)
    return digest.hexdigest()


def _path_of(url: str, module_name: str) -> str:
    return os.path.join(DATA_HOME, module_name, unquote(url).rpartition("/")[2])


def download(url: str, module_name: str, md5sum: str) -> str:
    """The file's path in the cache. It is fetched if it is missing or its MD5 differs."""
    import http.client
    import shutil
    import tempfile
    import urllib.request

    path = _path_of(url, module_name)
    if os.path.exists(path) and md5file(path) == md5sum:
        return path
    os.makedirs(os.path.dirname(path), exist_ok=True)
    print(f"Downloading {url}", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=os.path.dirname(path)) as folder:
        aside = os.path.join(folder, "download")
        for _ in range(_TRIES):
            try:
                with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as reply:
                    with open(aside, "wb") as file:
                        shutil.copyfileobj(reply, file)
            except (OSError, http.client.HTTPException) as error:
                trouble = str(error)
                continue
            if (found := md5file(aside)) == md5sum:
                os.replace(aside, path)
                return path
            trouble = f"its MD5 is {found}, not {md5sum}"
    raise OSError(f"cannot download {url}: {trouble}. If you have a copy, save it as {path}")


def cached(url: str, module_name: str, md5sum: str) -> str:
    """As `download`, but a file that is already in the cache is taken as it is."""
    path = _path_of(url, module_name)
    return path if os.path.exists(path) else download(url, module_name, md5sum)


def members(path: str, pattern: str) -> Iterator[tuple[str, bytes]]:
    """The names and contents of a tar file's members whose names end in the pattern."""
    found = False
    with tarfile.open(path, "r|*", bufsize=1 << 20) as tar:
        for member in tar:
            if re.search(f"{pattern}$", member.name) and (file := tar.extractfile(member)):
                found = True
                yield member.name, file.read()
    if not found:
        raise ValueError(f"{path} has no member like {pattern}; delete it to download it afresh")


def lines_of(path: str, pattern: str) -> Iterator[str]:
    """Of such members."""
    for _, contents in members(path, pattern):
        yield from (line.decode() for line in contents.splitlines())


def vocabulary(words: Iterable[str], cutoff: int) -> dict[str, int]:
    """Words more frequent than `cutoff`, by falling frequency and then spelling, and <unk>."""
    counts = collections.Counter(words)
    kept = sorted((-n, word) for word, n in counts.items() if n > cutoff and word != "<unk>")
    return {word: id for id, (_, word) in enumerate([*kept, (0, "<unk>")])}
