"""Runs a source's generators, a pass at a time, and hands out their samples in chunks."""

from __future__ import annotations

import contextlib
import random
import resource
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from paddle.provider.declaration import Settings
from paddle.provider.encoder import Encoder
from paddle.provider.errors import BadSample, HugeId, ProviderError, SampleFailure, explain, show
from paddle.provider.reply import Outcome, Reply

_Numbered = Iterator[tuple[int, Any]]  # samples, each with its number within its entry, from 1


class Reader:
    def __init__(
        self, settings: Settings, entries: list[str], encoder: Encoder, place: memoryview
    ) -> None:
        """`place` is kept at the entry being read and the number of its latest sample."""
        self._settings = settings
        self._entries = entries
        self._encoder = encoder
        self._place = place
        self._origins: list[int] = []
        self._samples: _Numbered = iter(())

    def start(self, mixing_seed: int | None, only_entry: int | None = None) -> None:
        """Begins a pass. Without a seed, it reads the entries in order."""
        if mixing_seed is None or len(self._entries) < 2:
            entries = range(len(self._entries)) if only_entry is None else [only_entry]
            self._samples = chain.from_iterable(self._in_order(entries))
        else:
            self._samples = self._mixed(random.Random(mixing_seed))

    def read(self, count: int) -> Reply:
        """The next `count` samples, or those before the end or the first trouble."""
        self._origins = [0, self._place[0], self._place[1] + 1]
        reply = Reply(Outcome.MORE)
        try:
            self._encoder.fill(self._samples, count, self._place)
            if len(self._encoder) < count:
                reply = Reply(Outcome.END)
        except BadSample as error:
            outcome = Outcome.HUGE_ID if isinstance(error, HugeId) else Outcome.BAD_SAMPLE
            reply = Reply(outcome, str(error), error.slot)
        except SampleFailure as error:
            reply = Reply(Outcome.FAILURE, str(error))
        except BaseException as error:
            self._place[1] += 1  # the sample that never came
            reply = Reply(Outcome.FAILURE, explain(error))
        if reply.outcome == Outcome.FAILURE:
            self._samples = iter(())
        reply.entry, reply.sample = self._place
        reply.samples = len(self._encoder)
        reply.origins = self._origins
        reply.columns = self._encoder.take()
        return reply

    def _in_order(self, entries: Iterable[int]) -> Iterator[_Numbered]:
        for entry in entries:
            self._move_to(entry, 0)
            yield self._open(entry)

    def _mixed(self, generator: random.Random) -> _Numbered:
        _allow_many_open_files()
        unfinished = list(range(len(self._entries)))
        streams: dict[int, _Numbered] = {}
        latest = [0] * len(unfinished)
        while unfinished:
            choice = int(generator.random() * len(unfinished))
            entry = unfinished[choice]
            self._move_to(entry, latest[entry])
            if entry not in streams:
                streams[entry] = self._open(entry)
            numbered = next(streams[entry], None)
            if numbered is None:
                del streams[entry]
                unfinished[choice] = unfinished[-1]
                unfinished.pop()
            else:
                latest[entry] = numbered[0]
                yield numbered

    def _open(self, entry: int) -> _Numbered:
        samples = self._settings.generator(self._settings, self._entries[entry])
        if not hasattr(samples, "__iter__") and not hasattr(samples, "__getitem__"):
            raise ProviderError(f"the provider returned {show(samples)}; it must yield samples")
        return self._encoder.number(samples)

    def _move_to(self, entry: int, latest: int) -> None:
        # The encoder is in the midst of drawing samples, and its length lags until it returns.
        position, _, first = self._origins[-3:]
        self._origins += (position + self._place[1] + 1 - first, entry, latest + 1)
        self._place[0] = entry
        self._place[1] = latest


def _allow_many_open_files() -> None:
    """Mixing keeps every entry's generator, and so its file, open at once."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
