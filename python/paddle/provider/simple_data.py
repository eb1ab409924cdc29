"""The provider behind `SimpleData`: a line is an integer label, then the features."""

from __future__ import annotations

from collections.abc import Iterator

from paddle.provider.declaration import Settings, provider
from paddle.provider.errors import ProviderError
from paddle.provider.input_types import dense_vector, integer_value


def _declare(settings: Settings, width: int, capacity: int, **_: object) -> None:
    settings.input_types = [dense_vector(width), integer_value(2**31 - 1)]
    settings.pool_size = capacity or -1


@provider(init_hook=_declare)
def process(settings: Settings, path: str) -> Iterator[tuple[list[float], int]]:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            if fields := line.split():
                try:
                    yield list(map(float, fields[1:])), int(fields[0])
                except ValueError as error:
                    raise ProviderError(
                        f"line {number} is not a label and features, separated by spaces: "
                        + str(error)[:200]
                    ) from None
