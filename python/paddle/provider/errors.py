"""What goes wrong in a provider, in words for its author."""

from __future__ import annotations

import os
import reprlib
import traceback

_OUR_FILES = (os.path.dirname(os.path.dirname(__file__)) + os.sep, "<frozen ", "<paddle ")
_IMPORTLIB = os.path.join(os.path.dirname(os.__file__), "importlib") + os.sep


class ProviderError(ValueError):
    """A mistake whose message says it all."""


class BadSample(Exception):
    """A sample that does not fit the input types. `slot` is -1 if no one slot is to blame."""

    def __init__(self, message: str, slot: int = -1) -> None:
        super().__init__(message)
        self.slot = slot


class HugeId(BadSample):
    """An id beyond 32 bits. The message is the id: only the trainer knows the valid range."""


class SampleFailure(Exception):
    """User code raised on a sample already yielded: `calc_batch_size`, or a lazy `map` in it."""


def show(value: object) -> str:
    """A value and its type, short enough for a message."""
    return "None" if value is None else f"{reprlib.repr(value)} ({type(value).__name__})"


def explain(error: BaseException) -> str:
    """The error with the user's traceback, from which our own frames are left out."""
    report = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = report
    while link:
        link.stack[:] = [
            frame
            for frame in link.stack
            if not frame.filename.startswith((*_OUR_FILES, _IMPORTLIB))
        ]
        link = link.__cause__ or link.__context__
    if isinstance(error, ProviderError) and not report.stack:
        return str(error)
    text = "".join(report.format()).rstrip()
    from paddle.config.report import python2_advice  # only failing runs pay for it

    text += python2_advice(error, (error.text or "") if isinstance(error, SyntaxError) else "")
    return f"\n{text}" if "\n" in text else text
