"""Readers that are made of other readers."""

from __future__ import annotations

import collections
import itertools
import queue
import random
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from paddle.config import checks

Reader = Callable[[], Iterable[Any]]


class ComposeNotAligned(ValueError):
    """The readers differ in length."""


def batch(reader: Reader, batch_size: int) -> Reader:
    """Lists of samples. The last may be short."""
    size = checks.size(batch_size, "batch_size")

    def read() -> Iterator[list[Any]]:
        samples = iter(reader())
        while block := list(itertools.islice(samples, size)):
            yield block

    return read


def shuffle(reader: Reader, buf_size: int) -> Reader:
    """Each block of `buf_size` samples is permuted by `random.shuffle`."""
    blocks = batch(reader, checks.size(buf_size, "buf_size"))

    def shuffled(block: list[Any]) -> list[Any]:
        random.shuffle(block)
        return block

    return lambda: itertools.chain.from_iterable(map(shuffled, blocks()))


def firstn(reader: Reader, n: int) -> Reader:
    count = checks.whole(n, "n", least=0)
    return lambda: itertools.islice(reader(), count)


def chain(*readers: Reader) -> Reader:
    return lambda: itertools.chain.from_iterable(reader() for reader in readers)


def map_readers(func: Callable[..., Any], *readers: Reader) -> Reader:
    return lambda: map(func, *(reader() for reader in readers))


def compose(*readers: Reader, check_alignment: bool = True) -> Reader:
    """One tuple from a sample of each, with tuples spliced in."""
    ended = object()

    def read() -> Iterator[tuple[Any, ...]]:
        for parts in itertools.zip_longest(*(reader() for reader in readers), fillvalue=ended):
            if any(part is ended for part in parts):
                if check_alignment:
                    raise ComposeNotAligned("the readers give different numbers of samples")
                return
            yield sum((part if isinstance(part, tuple) else (part,) for part in parts), ())

    return read


def buffered(reader: Reader, size: int) -> Reader:
    """Reads up to `size` samples ahead, on a thread. What it raises reaches the consumer."""
    most = checks.size(size)

    def read() -> Iterator[Any]:
        # A queue and tokens that are written in C: queue.Queue would cost more than most readers.
        ready: queue.SimpleQueue[tuple[Any, BaseException | None]] = queue.SimpleQueue()
        freed: queue.SimpleQueue[bool] = queue.SimpleQueue()
        abandoned = threading.Event()

        def produce() -> None:
            try:
                for number, sample in enumerate(reader(), 1):
                    ready.put((sample, None))
                    if number >= most:
                        freed.get()
                    if abandoned.is_set():
                        return
                raise StopIteration
            except BaseException as error:
                ready.put((None, error))

        threading.Thread(target=produce, daemon=True).start()
        try:
            while True:
                sample, ending = ready.get()
                if isinstance(ending, StopIteration):
                    return
                if ending is not None:
                    raise ending
                freed.put(True)
                yield sample
        finally:
            abandoned.set()
            freed.put(True)

    return read


def xmap_readers(
    mapper: Callable[[Any], Any],
    reader: Reader,
    process_num: int,
    buffer_size: int,
    order: bool = False,
) -> Reader:
    """`mapper` of each sample, on threads. The samples keep their order, whatever `order` is."""
    threads = checks.size(process_num, "process_num")
    ahead = max(threads, checks.size(buffer_size, "buffer_size"))

    def read() -> Iterator[Any]:
        from concurrent.futures import Future, ThreadPoolExecutor

        pool = ThreadPoolExecutor(threads)
        pending: collections.deque[Future[Any]] = collections.deque()
        try:
            for sample in reader():
                pending.append(pool.submit(mapper, sample))
                if len(pending) > ahead:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    return read
