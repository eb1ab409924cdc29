"""Prints the ModelConfig that a Python config makes, as protobuf text."""

from __future__ import annotations

import argparse
import sys

from paddle.config.errors import logger
from paddle.utils import command

_DIGITS = 12  # as PaddlePaddle printed them, so that the two can be compared with diff


def main() -> None:
    parser = argparse.ArgumentParser("paddle dump_config", description=__doc__)
    parser.add_argument("config")
    parser.add_argument("args", nargs="?", default="", help="as for --config_args: k=v,k=v")
    form = parser.add_mutually_exclusive_group()
    form.add_argument(
        "--whole", action="store_true", help="the TrainerConfig: also data and settings"
    )
    form.add_argument("--binary", action="store_true", help="serialised, not as text")
    options = parser.parse_intermixed_args()

    config = command.evaluate(options.config, options.args)
    if config.HasField("tables"):
        logger.warning("sizes that follow from the data files are shown as placeholders")
    message = config if options.whole else config.model_config
    dump = message.SerializeToString() if options.binary else message.text(_DIGITS).encode()
    sys.stdout.buffer.write(dump)


if __name__ == "__main__":
    command.run("dump_config", main)
