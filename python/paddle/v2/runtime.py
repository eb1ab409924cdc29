"""`paddle.init`, and the device that it opens."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from paddle._engine import Runtime

_VARIABLE_PREFIX = "PADDLE_INIT_"

_current: Runtime | None = None


def init(**flags: object) -> None:
    """Takes the trainer's flags, and opens the device that they ask for.

    PADDLE_INIT_<FLAG> supplies a flag that is not given. Whatever is already running stays on its
    device.
    """
    from paddle import _engine  # importing paddle.v2 loads no library

    global _current
    texts = {
        name.removeprefix(_VARIABLE_PREFIX).lower(): value
        for name, value in os.environ.items()
        if name.startswith(_VARIABLE_PREFIX)
    }
    texts.update((name, str(value)) for name, value in flags.items() if value is not None)
    _current = _engine.Runtime(texts)


def current() -> Runtime:
    if _current is None:
        init()
    assert _current
    return _current
