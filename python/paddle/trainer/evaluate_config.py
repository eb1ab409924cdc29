"""usage: python3 -m paddle.trainer.evaluate_config CONFIG ARGS OUT

Writes the TrainerConfig to OUT as protobuf text. ARGS is a --config_args string. After a mistake
in the config, OUT holds the message instead, and the status is 3.
"""

from __future__ import annotations

import gc
import signal
import sys

from paddle.trainer.config_parser import parse_config

MISTAKE_IN_CONFIG = 3


def main(config: str, arguments: str, out: str) -> int:
    # Opened first, since a config may change the working directory.
    with open(out, "w", encoding="utf-8", errors="backslashreplace") as file:
        try:
            text, status = str(parse_config(config, arguments)), 0
        except (Exception, SystemExit) as error:
            from paddle.config.report import describe  # only failing runs pay for it

            text, status = describe(error, config), MISTAKE_IN_CONFIG
        file.write(text)
    return status


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C needs no traceback
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    sys.exit(main(*sys.argv[1:]))
