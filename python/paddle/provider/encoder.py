"""Takes samples apart into columns, as they are yielded.

A loop over the slots would cost several times what most generators do. So the loop over samples is
written out for these very slots and compiled, as `dataclasses` does for methods. It handles dicts
and lists itself, and leaves other forms, and all mistakes, to `Slot` and `_split`.
"""

from __future__ import annotations

import operator
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from paddle.provider.errors import BadSample, ProviderError, SampleFailure, explain, show
from paddle.provider.input_types import DataType, InputType
from paddle.provider.slot import Slot, pack_floats, pack_ints

# Ids, and dense slots up to this width, share column 0: a sample's are then fetched together.
_WIDEST_SHARED = 16
_MOST_QUICK_IDS = 512  # a longer list hardly notices the detour through `Slot`


class Encoder:
    def __init__(
        self,
        names: list[str],
        types: list[InputType],
        by_name: bool,
        exact_count: bool,
        weigh: Callable[[list[Any]], Any] | None,
    ) -> None:
        self._names = names
        self._by_name = by_name
        self._exact_count = exact_count
        self._calc_batch_size = weigh
        self._slots = [Slot(number, input_type) for number, input_type in enumerate(types)]
        self._shared: list[Slot] = []
        self._alone: list[Slot] = []
        for slot in self._slots:
            is_narrow = slot.width is not None and slot.width <= _WIDEST_SHARED
            (self._shared if is_narrow else self._alone).append(slot)

        self._widths: list[int | None] = [sum(slot.width or 0 for slot in self._shared)]
        self._widths += [slot.width for slot in self._alone] + ([1] if weigh else [])
        self._columns: list[list[bytes]] = [[] for _ in self._widths]
        self._loop = self._compile()

    def layout(self) -> dict[str, Any]:
        """Where each slot's words lie, and each column's width: -1 if it varies."""
        places = {slot.number: (column, 0) for column, slot in enumerate(self._alone, 1)}
        offset = 0
        for slot in self._shared:
            places[slot.number] = (0, offset)
            offset += slot.width or 0
        return {
            "slots": [[s.kind, s.dim, s.level, *places[s.number]] for s in self._slots],
            "widths": [-1 if width is None else width for width in self._widths],
            "weighted": self._calc_batch_size is not None,
        }

    def __len__(self) -> int:
        return len(self._columns[0])

    def number(self, items: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        """What a generator yields, as samples that are numbered from 1."""
        return enumerate(items, 1)

    def fill(self, samples: Iterator[tuple[int, Any]], count: int, place: memoryview) -> None:
        """Adds samples until there are at least `count`."""
        self.add(islice(samples, count), place)

    def add(self, numbered_samples: Iterable[tuple[int, Any]], place: memoryview) -> None:
        """Adds each sample whole or not at all, having noted its number in `place[1]`."""
        self._loop(numbered_samples, place)

    def take(self) -> list[bytes]:
        """Empties the columns. One of varying width is preceded by its samples' sizes in bytes."""
        parts = []
        for width, column in zip(self._widths, self._columns):
            if width is None:
                parts.append(pack_ints[len(column)](*map(len, column)))
            parts.append(b"".join(column))
            column.clear()
        return parts

    def _compile(self) -> Callable[..., None]:
        # Names come in as variables, so no text of the user's is ever part of the code.
        codes = [f"{s.dim}f" if s.kind == DataType.Dense else "i" for s in self._shared]
        scope: dict[str, Any] = {
            "split": self._split,
            "weigh": self._weigh,
            "pack_shared": struct.Struct("".join(codes)).pack,
            "pack_ints": [pack_ints[count] for count in range(_MOST_QUICK_IDS + 1)],
            "pack_floats": pack_floats,
            "slots": self._slots,
            **{f"name{number}": name for number, name in enumerate(self._names)},
            **{f"column{number}": column for number, column in enumerate(self._columns)},
        }
        body = self._split_code() + self._shared_code()
        for column, slot in enumerate(self._alone, 1):
            body += self._column_code(column, slot)
        if self._calc_batch_size:
            body.append(f"words{len(self._columns) - 1} = weigh([{self._values_code()}])")
        body += [f"column{column}.append(words{column})" for column in range(len(self._columns))]
        head = "def loop(samples, place):\n  for place[1], sample in samples:"
        exec(compile("\n    ".join([head, *body]), "<paddle encoder>", "exec"), scope)
        loop: Callable[..., None] = scope["loop"]
        return loop

    def _values_code(self) -> str:
        return "".join(f"value{slot.number}, " for slot in self._slots)

    def _split_code(self) -> list[str]:
        values, count = self._values_code(), len(self._slots)
        lines = ["form = type(sample)"]
        if self._by_name:
            lines += ["if form is dict:", "  try:"]
            lines += [f"    value{number} = sample[name{number}]" for number in range(count)]
            lines += [f"  except KeyError: {values} = split(sample)"]
        keyword = "elif" if self._by_name else "if"
        if count == 1:
            lines += [f"{keyword} form is list: value0 = sample"]
        else:
            is_list = "(form is list or form is tuple)"
            lines += [f"{keyword} {is_list} and len(sample) == {count}: {values} = sample"]
        return [*lines, f"else: {values} = split(sample)"]

    def _shared_code(self) -> list[str]:
        if not self._shared:
            return ["words0 = b''"]
        lines, items = [], []
        for slot in self._shared:
            value = f"value{slot.number}"
            if slot.kind == DataType.Dense:
                lines.append(f"if type({value}) is not list or len({value}) != {slot.dim}:")
                lines.append(f"  {value} = slots[{slot.number}].numbers({value})")
                items += [f"{value}[{position}]" for position in range(slot.dim)]
            else:
                items.append(value)
        parts = "".join(f"slots[{s.number}].encode(value{s.number}), " for s in self._shared)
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

    def _split(self, sample: Any) -> list[Any]:
        """The sample's values in slot order."""
        count = len(self._slots)
        if isinstance(sample, Mapping):
            if not self._by_name:
                raise BadSample("the sample is a dict, but input_types is a list; make both alike")
            return [self._look_up(sample, number) for number in range(count)]
        if count == 1:
            return [sample]
        if not isinstance(sample, (list, tuple)) and not getattr(sample, "ndim", 0):
            raise BadSample(f"the sample is {show(sample)}, not a list of {count} slots' values")
        if len(sample) < count or (self._exact_count and len(sample) > count):
            names = ", ".join(self._names)
            raise BadSample(f"the sample has {len(sample)} values for {count} slots ({names})")
        return list(sample[:count])

    def _look_up(self, sample: Mapping[Any, Any], slot: int) -> Any:
        try:
            return sample[self._names[slot]]
        except KeyError:
            keys = ", ".join(map(repr, sample))[:500] or "no keys"
            raise BadSample(f"is missing from the sample, which has {keys}", slot) from None

    def _weigh(self, values: list[Any]) -> bytes:
        assert self._calc_batch_size
        try:
            weight = self._calc_batch_size(values)
            if not hasattr(weight, "__index__") or not 0 <= operator.index(weight) < 2**31:
                raise ProviderError(
                    f"calc_batch_size returned {show(weight)}, not an integer from 0 to {2**31 - 1}"
                )
        except Exception as error:
            raise SampleFailure(explain(error)) from None
        return pack_ints[1](weight)
