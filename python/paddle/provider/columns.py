"""The loop over samples, in two forms that give the same words.

Both handle dicts, lists and numbers themselves, and leave other forms, and all mistakes, to `Slot`
and to the encoder's `split`.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from paddle import extension
from paddle.provider.input_types import DataType
from paddle.provider.slot import Slot, pack_floats, pack_ints

_MOST_QUICK_IDS = 512  # a longer list hardly notices the detour through `Slot`

Numbered = Iterable[tuple[int, Any]]


class Recipe(NamedTuple):
    shared: list[Slot]  # in column 0
    alone: list[Slot]  # a column each
    names: list[str] | None  # by slot number, if a sample may be a dict
    positions: list[int] | None  # in a list, by slot number; None if it is the only slot's value
    lengths: range  # of such a list
    split: Callable[[Any], list[Any]]
    weigh: Callable[[list[Any]], bytes] | None  # for a last column


class CompiledColumns:
    """binding/encoder.cpp does the work."""

    def __init__(self, recipe: Recipe) -> None:
        self._encode = extension.load("paddle._encoder").encode
        parts = {slot.number: 0 for slot in recipe.shared}
        last = 0
        for slot in recipe.alone:
            last = parts[slot.number] = last + (2 if slot.width is None else 1)
        slots = tuple(
            (s.kind, s.dim, s.level, s.number, parts[s.number], s.width is None)
            + (recipe.names and recipe.names[s.number],)
            + (recipe.positions[s.number] if recipe.positions else 0, s.encode)
            for s in recipe.shared + recipe.alone
        )
        form = recipe.names is not None, recipe.positions is None
        lengths = recipe.lengths.start, recipe.lengths.stop - 1
        self._recipe = (slots, *form, *lengths, recipe.split, recipe.weigh)
        self._parts: tuple[list[bytes], ...] = tuple(
            [] for _ in range(last + (2 if recipe.weigh else 1))
        )
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, samples: Numbered, place: memoryview) -> None:
        added, failure = self._encode(self._recipe, samples, place, self._parts)
        self._count += added
        if failure is not None:
            raise failure

    def take(self) -> list[bytes]:
        taken = [b"".join(part) for part in self._parts]
        for part in self._parts:
            part.clear()
        self._count = 0
        return taken


class PlainColumns:
    """For an interpreter that the extension was not built for.

    A loop over the slots would cost several times what most generators do. So the loop over samples
    is written out for these very slots and compiled, as `dataclasses` does for methods.
    """

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._slots = sorted(recipe.shared + recipe.alone, key=lambda slot: slot.number)
        self._varies = [False, *(slot.width is None for slot in recipe.alone)]
        self._varies += [False] if recipe.weigh else []
        self._columns: list[list[bytes]] = [[] for _ in self._varies]
        self.add = self._compile()

    def __len__(self) -> int:
        return len(self._columns[0])

    def take(self) -> list[bytes]:
        parts = []
        for varies, column in zip(self._varies, self._columns):
            if varies:
                parts.append(pack_ints[len(column)](*map(len, column)))
            parts.append(b"".join(column))
            column.clear()
        return parts

    def _compile(self) -> Callable[[Numbered, memoryview], None]:
        # Names come in as variables, so no text of the user's is ever part of the code.
        codes = [f"{s.dim}f" if s.kind == DataType.Dense else "i" for s in self._recipe.shared]
        scope: dict[str, Any] = {
            "split": self._recipe.split,
            "weigh": self._recipe.weigh,
            "pack_shared": struct.Struct("".join(codes)).pack,
            "pack_ints": [pack_ints[count] for count in range(_MOST_QUICK_IDS + 1)],
            "pack_floats": pack_floats,
            "slots": self._slots,
            **{f"name{number}": name for number, name in enumerate(self._recipe.names or ())},
            **{f"column{number}": column for number, column in enumerate(self._columns)},
        }
        body = self._split_code() + self._shared_code()
        for column, slot in enumerate(self._recipe.alone, 1):
            body += self._column_code(column, slot)
        if self._recipe.weigh:
            body.append(f"words{len(self._columns) - 1} = weigh([{self._values_code()}])")
        body += [f"column{column}.append(words{column})" for column in range(len(self._columns))]
        head = "def loop(samples, place):\n  for place[1], sample in samples:"
        exec(compile("\n    ".join([head, *body]), "<paddle encoder>", "exec"), scope)
        loop: Callable[[Numbered, memoryview], None] = scope["loop"]
        return loop

    def _values_code(self) -> str:
        return "".join(f"value{slot.number}, " for slot in self._slots)

    def _split_code(self) -> list[str]:
        values, count = self._values_code(), len(self._slots)
        lines = ["form = type(sample)"]
        if self._recipe.names:
            lines += ["if form is dict:", "  try:"]
            lines += [f"    value{number} = sample[name{number}]" for number in range(count)]
            lines += [f"  except KeyError: {values} = split(sample)"]
        keyword = "elif" if self._recipe.names else "if"
        if self._recipe.positions is None:
            lines += [f"{keyword} form is list: value0 = sample"]
        else:
            is_list = "(form is list or form is tuple)"
            is_in_order = self._recipe.positions == list(range(count))
            test = f"{is_list} and len(sample) == {count}" if is_in_order else "False"
            lines += [f"{keyword} {test}: {values} = sample"]
        return [*lines, f"else: {values} = split(sample)"]

    def _shared_code(self) -> list[str]:
        if not self._recipe.shared:
            return ["words0 = b''"]
        lines, items = [], []
        for slot in self._recipe.shared:
            value = f"value{slot.number}"
            if slot.kind == DataType.Dense:
                lines.append(f"if type({value}) is not list or len({value}) != {slot.dim}:")
                lines.append(f"  {value} = slots[{slot.number}].numbers({value})")
                items += [f"{value}[{position}]" for position in range(slot.dim)]
            else:
                items.append(value)
        parts = "".join(f"slots[{s.number}].encode(value{s.number}), " for s in self._recipe.shared)
        lines.append(f"try: words0 = pack_shared({', '.join(items)})")
        return [*lines, f"except Exception: words0 = b''.join(({parts}))"]

    def _column_code(self, column: int, slot: Slot) -> list[str]:
        value = f"value{slot.number}"
        general = f"words{column} = slots[{slot.number}].encode({value})"
        if not slot.is_list_of_ids and slot.width is None:
            return [general]
        pack = f"pack_ints[len({value})]" if slot.is_list_of_ids else f"pack_floats[{slot.width}]"
        return [
            f"if type({value}) is list:",
            f"  try: words{column} = {pack}(*{value})",
            f"  except Exception: {general}",
            f"else: {general}",
        ]
