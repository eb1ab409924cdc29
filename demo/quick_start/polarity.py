"""Pang and Lee's sentence polarity data: a file of good reviews and one of bad, one to a line."""

from __future__ import annotations

import codecs
import random
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from demo_support import DataError, fetch_files

SITE = (
    "https://raw.githubusercontent.com/dennybritz/cnn-text-classification-tf/5a4610c"
    "/data/rt-polaritydata"
)
SHA256 = {  # in the order of the labels
    "rt-polarity.neg": "4af43bf489620b498a0852c5a8c6a535155dec7985fdfea782b8f7756b957ccc",
    "rt-polarity.pos": "d79ef14009bbf87cd6be21f91c3ea1a3cbcb73b34dfb4231aef7bbcd7677abc4",
}
UNKNOWN = 0


class Review(NamedTuple):
    words: list[bytes]  # bytes, since words are only compared and the files are not UTF-8
    label: int

    def terms(self, with_pairs: bool) -> list[bytes]:
        pairs = zip(self.words, self.words[1:]) if with_pairs else ()
        return self.words + [b" ".join(pair) for pair in pairs]


def fetch(parent: Path) -> Path:
    return fetch_files(SITE, SHA256, parent / "rt-polarity")


def read(path: Path, label: int) -> list[Review]:
    text = path.read_bytes().removeprefix(codecs.BOM_UTF8).lower()
    if b"\0" in text:
        raise DataError(f"{path} is not plain text; save it as UTF-8")
    reviews = [Review(line.split(), label) for line in text.splitlines() if line.strip()]
    if len(reviews) < 20:
        raise DataError(f"{path} has {len(reviews)} reviews, one to a line; it needs 20 or more")
    return reviews


def split(folder: Path, validate: bool) -> tuple[list[Review], list[Review]]:
    """A fixed tenth of each class is the test set. To validate, another takes its place."""
    train: list[Review] = []
    held_out: list[Review] = []
    for label, name in enumerate(SHA256):
        reviews = read(folder / name, label)
        random.Random(0).shuffle(reviews)
        tenth = len(reviews) // 10
        first = tenth if validate else 0
        held_out += reviews[first : first + tenth]
        train += reviews[first + tenth :]
    return train, held_out


def vocabulary(reviews: Iterable[Review], with_pairs: bool) -> dict[bytes, int]:
    """Ids from 1. A term that is seen only once stays unknown, which trains the unknown id."""
    counts = Counter(term for review in reviews for term in review.terms(with_pairs))
    known = [term for term, count in counts.items() if count > 1]
    return {term: number for number, term in enumerate(known, UNKNOWN + 1)}
