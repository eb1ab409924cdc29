from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fashion_mnist import CLASSES, Images

from paddle.trainer.PyDataProvider2 import CacheType, dense_vector, integer_value, provider


def prepare(settings: Any, folder: str, validate: bool, size: int, **_: object) -> None:
    settings.folder = Path(folder)
    settings.validate = validate
    settings.input_types = {"pixels": dense_vector(size), "label": integer_value(CLASSES)}


@provider(init_hook=prepare, cache=CacheType.CACHE_PASS_IN_MEM)
def labelled_images(settings: Any, part: str) -> Iterator[dict[str, object]]:
    """Pixels stay from 0 to 255: the network's first batch normalisation undoes any scale."""
    for pixels, label in Images(settings.folder, part, settings.validate):
        yield {"pixels": list(pixels), "label": label}
