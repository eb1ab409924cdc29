"""Takes samples apart into columns, as they are yielded."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from paddle.provider.columns import CompiledColumns, Numbered, PlainColumns, Recipe
from paddle.provider.errors import BadSample, ProviderError, SampleFailure, explain, show
from paddle.provider.input_types import InputType
from paddle.provider.slot import Slot, pack_ints

# Ids, and dense slots up to this width, share column 0: a sample's are then fetched together.
_WIDEST_SHARED = 16


class Encoder:
    def __init__(
        self,
        names: list[str],
        types: list[InputType],
        by_name: bool,
        exact_count: bool,
        weigh: Callable[[list[Any]], Any] | None,
        positions: list[int] | None = None,
    ) -> None:
        """`positions` says which item of a sample each slot takes, even if there is only one."""
        self._names = names
        self._by_name = by_name
        self._positions = positions or (list(range(len(types))) if len(types) > 1 else None)
        least = max(self._positions or [0]) + 1
        self._lengths = range(least, least + 1 if exact_count else sys.maxsize)
        self._calc_batch_size = weigh
        self._slots = [Slot(number, input_type) for number, input_type in enumerate(types)]
        self._shared: list[Slot] = []
        self._alone: list[Slot] = []
        for slot in self._slots:
            is_narrow = slot.width is not None and slot.width <= _WIDEST_SHARED
            (self._shared if is_narrow else self._alone).append(slot)

        self._widths: list[int | None] = [sum(slot.width or 0 for slot in self._shared)]
        self._widths += [slot.width for slot in self._alone] + ([1] if weigh else [])
        recipe = Recipe(
            self._shared,
            self._alone,
            names if by_name else None,
            self._positions,
            self._lengths,
            self._split,
            self._weigh if weigh else None,
        )
        self._columns: CompiledColumns | PlainColumns
        try:
            self._columns = CompiledColumns(recipe)
        except ImportError:
            self._columns = PlainColumns(recipe)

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
        return len(self._columns)

    def number(self, items: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        """What a generator yields, as samples that are numbered from 1."""
        return enumerate(items, 1)

    def fill(self, samples: Iterator[tuple[int, Any]], count: int, place: memoryview) -> None:
        """Adds samples until there are at least `count`."""
        self.add(islice(samples, count), place)

    def add(self, numbered_samples: Numbered, place: memoryview) -> None:
        """Adds each sample whole or not at all, having noted its number in `place[1]`."""
        self._columns.add(numbered_samples, place)

    def take(self) -> list[bytes]:
        """Empties the columns. One of varying width is preceded by its samples' sizes in bytes."""
        return self._columns.take()

    def _split(self, sample: Any) -> list[Any]:
        """The sample's values in slot order."""
        count = len(self._slots)
        if isinstance(sample, Mapping):
            if not self._by_name:
                raise BadSample("the sample is a dict, but input_types is a list; make both alike")
            return [self._look_up(sample, number) for number in range(count)]
        if self._positions is None:
            return [sample]
        if not isinstance(sample, (list, tuple)) and not getattr(sample, "ndim", 0):
            raise BadSample(f"the sample is {show(sample)}, not a list of {count} slots' values")
        if len(sample) not in self._lengths:
            names = ", ".join(self._names)
            reach = f", which need {self._lengths.start}" if self._lengths.start != count else ""
            raise BadSample(
                f"the sample has {len(sample)} values for {count} slots ({names}){reach}"
            )
        return [sample[position] for position in self._positions]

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
