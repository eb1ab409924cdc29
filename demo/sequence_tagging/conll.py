"""CoNLL-2000: lines of a word, its part of speech and its tag. An empty one ends a sentence."""

from __future__ import annotations

import gzip
import re
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from demo_support import DataError, fetch_files

SITE = "https://raw.githubusercontent.com/yuxiang-wu/sgdsvm/e1735c8/data/conll2000"
SHA256 = {
    "train.txt.gz": "160109d8a1c31381976affcb534abbfa11e0bb5acabc60d4feb5c6b0874a8858",
    "test.txt.gz": "6864d222606f9deff739206a49f01d43651041b8deb94f0ea4e98ba0b14217ab",
}
TAG = re.compile(r"O|[BI]-\S+")


class Token(NamedTuple):
    word: str
    part_of_speech: str
    tag: str


Sentence = list[Token]


def fetch(parent: Path) -> Path:
    return fetch_files(SITE, SHA256, parent / "conll2000")


def read(folder: Path, part: str) -> list[Sentence]:
    """The file may be compressed or not."""
    plain = folder / f"{part}.txt"
    path = plain if plain.exists() else folder / f"{part}.txt.gz"
    try:
        with (open if path == plain else gzip.open)(path, "rt", encoding="utf-8-sig") as file:
            lines = [str(line) for line in file]
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise DataError(f"cannot read {path} as UTF-8 text: {error}") from None
    sentences: list[Sentence] = [[]]
    for number, line in enumerate(lines, 1):
        fields = line.split()
        if not fields:
            sentences.append([])
        elif len(fields) == 3 and TAG.fullmatch(fields[2]):
            sentences[-1].append(Token(*fields))
        else:
            raise DataError(
                f"{path}, line {number}: expected a word, its part of speech and a tag such as "
                f"B-NP, I-NP or O, but found {line.strip()[:60]!r}"
            )
    if not any(sentences):
        raise DataError(f"{path} holds no sentences")
    return [sentence for sentence in sentences if sentence]


def split(folder: Path, validate: bool) -> tuple[list[Sentence], list[Sentence]]:
    """To validate, the last tenth of the training file stands in for the test file."""
    train = read(folder, "train")
    if not validate:
        return train, read(folder, "test")
    cut = len(train) * 9 // 10
    return train[:cut], train[cut:]


def chunk_types(sentences: Iterable[Sentence]) -> list[str]:
    return sorted({token.tag[2:] for sentence in sentences for token in sentence} - {""})


def tag_id(tag: str, types: list[str]) -> int:
    """As chunk_evaluator reads the scheme IOB."""
    return 2 * len(types) if tag == "O" else 2 * types.index(tag[2:]) + "BI".index(tag[0])
