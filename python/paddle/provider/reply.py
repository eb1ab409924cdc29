"""What the child sends to the trainer. gserver/data/provider_channel.h is the other end."""

from __future__ import annotations

import enum
import struct
from collections.abc import Sequence
from typing import BinaryIO

_HEADER = struct.Struct("8q")


class Outcome(enum.IntEnum):
    """What follows a reply's samples."""

    MORE = 0
    END = 1
    BAD_SAMPLE = 2
    HUGE_ID = 3
    FAILURE = 4


class Reply:
    def __init__(self, outcome: Outcome, text: str = "", slot: int = -1) -> None:
        self.outcome = outcome
        self.text = text
        self.slot = slot
        self.entry = 0  # with `sample` and `slot`, where the trouble is
        self.sample = 0
        self.samples = 0
        self.origins: Sequence[int] = ()  # triples: from this position on, an entry and a number
        self.columns: Sequence[bytes] = ()

    def write(self, file: BinaryIO) -> None:
        text = self.text.encode(errors="backslashreplace")
        sizes = len(self.origins) // 3, sum(map(len, self.columns)) // 4, len(text)
        file.write(
            _HEADER.pack(self.outcome, self.entry, self.sample, self.slot, self.samples, *sizes)
        )
        file.write(struct.pack(f"{len(self.origins)}q", *self.origins))
        file.writelines([*self.columns, text])
        file.flush()
