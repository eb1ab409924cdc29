"""Errors and warnings, placed in the user's files rather than in ours."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Iterable
from types import FrameType

_LIBRARY_FOLDERS = (
    os.path.dirname(os.path.dirname(__file__)) + os.sep,
    os.path.dirname(os.__file__) + os.sep,
    "<",  # frozen and generated code
)

logger = logging.getLogger("paddle")
logger.setLevel(logging.INFO)
logger.propagate = False
_handler = logging.StreamHandler()
_handler.setFormatter(
    logging.Formatter("[%(levelname)s %(asctime)s %(filename)s:%(lineno)d] %(message)s")
)
logger.addHandler(_handler)

Place = tuple[str, int]  # a file and a line


class ConfigError(ValueError):
    """A mistake in a config. `place` is for one that shows only after its line has run."""

    def __init__(self, message: str, place: Place | None = None) -> None:
        super().__init__(message)
        self.place = place


def is_users_file(path: str) -> bool:
    return not path.startswith(_LIBRARY_FOLDERS) and "-packages/" not in path


def _users_frame() -> tuple[FrameType, int]:
    """The innermost frame of the user's code, and how far it is above our caller's."""
    frame, distance = sys._getframe(1), 0
    while frame.f_back and not is_users_file(frame.f_code.co_filename):
        frame, distance = frame.f_back, distance + 1
    return frame, distance


def current_place() -> Place:
    frame, _ = _users_frame()
    return frame.f_code.co_filename, frame.f_lineno


def log(message: str, level: int = logging.INFO) -> None:
    """Logs under the file and line of the config that is running."""
    logger.log(level, message, stacklevel=_users_frame()[1] + 1)


def warn(message: str) -> None:
    log(message, logging.WARNING)


def suggestion(name: str, valid: Iterable[str]) -> str:
    """The end of a message about a wrong name: the nearest valid one, if any is near."""
    import difflib  # only failing runs pay for it

    by_lower_case = {candidate.lower(): candidate for candidate in valid}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    return f'; did you mean "{by_lower_case[nearest[0]]}"?' if nearest else ""


def not_among(what: str, name: str, valid: Iterable[str]) -> ConfigError:
    valid = list(valid)
    advice = suggestion(name, valid) or f"; it has {', '.join(valid) or 'none'}"
    return ConfigError(f'{what} "{name}"{advice}')


def out_of_scope(what: str, family: str) -> ConfigError:
    return ConfigError(f"{what} is out of scope: this trainer has no {family}")


def not_available(what: str) -> ConfigError:
    return ConfigError(f"{what} is not available in this release")
