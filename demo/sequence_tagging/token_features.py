"""What the CRF knows of a word: its spelling, and the words and parts of speech around it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from conll import Sentence

REACH = 2
# Runs of neighbours, as their first offset and their length.
WORD_RUNS = [(-2, 1), (-1, 1), (0, 1), (1, 1), (2, 1), (-1, 2), (0, 2)]
SPEECH_RUNS = [(first, n) for n in (1, 2, 3) for first in range(-REACH, REACH + 2 - n)]


def shape(word: str) -> str:
    """Both "Mr." and "Corp." give "Aa."."""
    return re.sub(r"\d+", "0", re.sub("[a-z]+", "a", re.sub("[A-Z]+", "A", word)))


def features(sentence: Sentence) -> list[list[str]]:
    """The names of each word's features."""
    edge = [""] * REACH
    words = edge + [token.word.lower() for token in sentence] + edge
    speech = edge + [token.part_of_speech for token in sentence] + edge
    rows = []
    for i, token in enumerate(sentence, REACH):
        row = [f"w{at} {' '.join(words[i + at : i + at + n])}" for at, n in WORD_RUNS]
        row += [f"p{at} {' '.join(speech[i + at : i + at + n])}" for at, n in SPEECH_RUNS]
        row += [f"wp{at} {words[i]} {speech[i + at]}" for at in (-1, 0, 1)]
        row += [f"pw{at} {speech[i]} {words[i + at]}" for at in (-1, 1)]
        rows.append(
            [*row, f"end2 {words[i][-2:]}", f"end3 {words[i][-3:]}", f"shape {shape(token.word)}"]
        )
    return rows


def number_features(sentences: Iterable[list[list[str]]]) -> dict[str, int]:
    """Those that occur more than once."""
    counts = Counter(name for rows in sentences for row in rows for name in row)
    return {name: i for i, name in enumerate(name for name, n in counts.items() if n > 1)}
