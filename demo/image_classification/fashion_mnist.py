"""Reads Fashion-MNIST, or any other set of grey images in MNIST's four IDX files."""

from __future__ import annotations

import gzip
import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

from demo_support import DataError

CLASSES = 10
MOST_BYTES = 2 << 30  # in one file, unpacked
UNSIGNED_BYTES = 8  # IDX's code for the type


def find_file(folder: Path, prefix: str, kind: str, rank: int) -> Path:
    """Some unpackers turn the last hyphen into a dot."""
    names = [f"{prefix}-{kind}{joint}idx{rank}-ubyte{end}" for end in (".gz", "") for joint in "-."]
    for name in names:
        if (folder / name).is_file():
            return folder / name
    raise DataError(f"{folder} holds no {names[0]}, packed or unpacked")


def read_idx(path: Path, rank: int) -> tuple[tuple[int, ...], bytes]:
    """The sizes and the values of an array."""
    with path.open("rb") as file:
        is_packed = file.read(2) == b"\x1f\x8b"
    try:
        with gzip.open(path) if is_packed else path.open("rb") as file:
            header = file.read(4 + 4 * rank)
            if len(header) < 4 + 4 * rank or header[:4] != bytes([0, 0, UNSIGNED_BYTES, rank]):
                raise DataError(f"{path} is not an IDX file of bytes in {rank} dimension(s)")
            sizes = struct.unpack(f">{rank}I", header[4:])
            count = math.prod(sizes)
            if not 0 < count <= MOST_BYTES:
                raise DataError(f"{path} declares {count} values, but must hold 1 to {MOST_BYTES}")
            values = file.read(count + 1)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise DataError(f"{path} is damaged: {error}") from None
    if len(values) != count:
        amount = "more" if len(values) > count else len(values)
        raise DataError(f"{path} declares {count} values, but holds {amount}")
    return sizes, values


class Images:
    """The labelled images of "train" or "test". To validate, the last sixth of the training
    images stands in for the test set."""

    def __init__(self, folder: Path, part: str, validate: bool) -> None:
        prefix = "train" if part == "train" or validate else "t10k"
        labels_file = find_file(folder, prefix, "labels", 1)
        sizes, self.pixels = read_idx(find_file(folder, prefix, "images", 3), 3)
        count, self.height, self.width = sizes
        _, self.labels = read_idx(labels_file, 1)
        if len(self.labels) != count:
            raise DataError(f"{labels_file} has {len(self.labels)} labels for {count} images")
        if max(self.labels) >= CLASSES:
            raise DataError(f"{labels_file} has the label {max(self.labels)}; they must be 0 to 9")
        kept = count - count // 6 if validate else count
        self.numbers = range(kept, count) if validate and part == "test" else range(kept)

    def __iter__(self) -> Iterator[tuple[bytes, int]]:
        size = self.height * self.width
        for number in self.numbers:
            yield self.pixels[number * size : (number + 1) * size], self.labels[number]
