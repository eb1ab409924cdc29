"""The trainer's child process. It answers requests, a line of JSON each, until they end."""

from __future__ import annotations

import contextlib
import functools
import io
import json
import logging
import mmap
import os
import signal
import sys
from typing import Any

from paddle.provider.errors import explain
from paddle.provider.opening import open_source
from paddle.provider.reader import Reader
from paddle.provider.reply import Outcome, Reply

# As in gserver/data/python_process.h.
_REQUESTS, _REPLIES, _NOTES = 3, 4, 5


class Server:
    def __init__(self, places: memoryview) -> None:
        """`places` has two numbers for each source, which the trainer reads if we die."""
        self._places = places
        self._readers: dict[int, Reader] = {}

    def answer(self, request: dict[str, Any]) -> Reply | None:
        verb, source = request["verb"], request["source"]
        if verb == "open":
            return self._open(source, request["config"])
        if verb == "read":
            return self._readers[source].read(request["count"])
        if verb == "start":
            self._readers[source].start(request["seed"], request.get("entry"))
        else:
            self._readers.pop(source, None)
        return None

    def _open(self, source: int, request: dict[str, Any]) -> Reply:
        place = self._places[2 * source : 2 * source + 2]
        try:
            self._readers[source], description = open_source(request, place)
        except BaseException as error:
            return Reply(Outcome.FAILURE, explain(error))
        return Reply(Outcome.END, json.dumps(description))


def _leave_stopping_to_the_trainer() -> None:
    """Terminals and schedulers signal the whole job, and the trainer needs us until it has saved.

    These are handlers, not SIG_IGN, which the user's own subprocesses would inherit.
    """
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1):
        before = signal.signal(stop, lambda *_: None)
        os.register_at_fork(after_in_child=functools.partial(signal.signal, stop, before))


def main() -> None:
    _leave_stopping_to_the_trainer()
    logging.basicConfig(format="[%(levelname)s %(asctime)s %(filename)s:%(lineno)d] %(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # so that a kill loses no prints
    for descriptor in (_REQUESTS, _REPLIES, _NOTES):
        os.set_inheritable(descriptor, False)

    server = Server(memoryview(mmap.mmap(_NOTES, 0)).cast("q"))
    with contextlib.suppress(ConnectionError):  # the trainer hung up with replies unread
        with open(_REQUESTS, "rb") as requests, open(_REPLIES, "wb") as replies:
            for line in requests:
                reply = server.answer(json.loads(line))
                if reply is not None:
                    reply.write(replies)


if __name__ == "__main__":
    main()
