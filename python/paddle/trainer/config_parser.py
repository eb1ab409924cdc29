"""Evaluates a config, and exports the names that a config has without an import."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable

from paddle.config import builder
from paddle.config.builtins import *
from paddle.config.builtins import run_file
from paddle.config.message import Message


def parse_config(
    config: str | os.PathLike[str] | Callable[[], object], arg_string: str | None = ""
) -> Message:
    """The TrainerConfig of a config file, or of a function that calls the helpers."""
    job = builder.start(arg_string or "")
    if callable(config):
        config()
    else:
        if os.getcwd() not in sys.path:
            sys.path.insert(0, os.getcwd())
        run_file(os.fspath(config), {})
    return job.finish()


def parse_config_and_serialize(
    config: str | os.PathLike[str] | Callable[[], object], arg_string: str | None = ""
) -> bytes:
    return parse_config(config, arg_string).SerializeToString()
