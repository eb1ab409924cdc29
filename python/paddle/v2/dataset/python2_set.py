"""The order in which a Python 2 `set` held strings."""

from __future__ import annotations

from collections.abc import Iterable

_MASK = 2**64 - 1


def _hash(word: str) -> int:
    data = word.encode("latin-1")
    value = data[0] << 7 if data else 0
    for byte in data:
        value = (1000003 * value ^ byte) & _MASK
    return value ^ len(data)


def _insert(cells: list[str | None], word: str) -> None:
    place = perturbation = _hash(word)
    while cells[place % len(cells)] is not None:
        place = (5 * place + perturbation + 1) & _MASK
        perturbation >>= 5
    cells[place % len(cells)] = word


def in_set_order(words: Iterable[str]) -> dict[str, int]:
    """Numbers the distinct words, as a set to which they were added in turn would list them."""
    cells: list[str | None] = [None] * 8
    for count, word in enumerate(dict.fromkeys(words), 1):
        _insert(cells, word)
        if 3 * count >= 2 * len(cells):
            held = [each for each in cells if each is not None]
            cells = [None] * 2 ** (4 * count).bit_length()
            for each in held:
                _insert(cells, each)
    return {word: id for id, word in enumerate(each for each in cells if each is not None)}
