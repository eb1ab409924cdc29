"""What the commands of this package share."""

from __future__ import annotations

import contextlib
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

from paddle.config.message import Message


class CommandError(Exception):
    """Shown as one message, with status 1."""


def run(name: str, main: Callable[[], int | None]) -> NoReturn:
    # Ctrl-C and a closed pipe need no traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        status = main()
        sys.stdout.flush()
    except (CommandError, OSError) as error:
        sys.exit(f"paddle {name}: error: {error}")
    sys.exit(status)


def evaluate(config: str, arguments: str) -> Message:
    """The TrainerConfig. Whatever the config prints goes to standard error."""
    from paddle.config.report import describe
    from paddle.trainer.config_parser import parse_config

    if config.endswith(".pbtxt"):
        raise CommandError(f"{config} is protobuf text, and this command takes a Python config")
    try:
        with contextlib.redirect_stdout(sys.stderr):
            return parse_config(config, arguments)
    except (Exception, SystemExit) as error:
        raise CommandError(describe(error, config)) from None
