"""How the config language's names become this package's."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import Any

from paddle.config.errors import suggestion


def adopt(
    into: dict[str, Any], source: ModuleType, rename: Callable[[str], str | None]
) -> Callable[[str], Any]:
    """Adds the names of `source` to a module's `globals()`, and returns its `__getattr__`.

    Those that `rename` turns to None are left out.
    """
    adopted = into.setdefault("__all__", [])
    for name in source.__all__:
        new_name = rename(name)
        if new_name:
            into[new_name] = getattr(source, name)
            adopted.append(new_name)

    def missing(name: str) -> Any:
        raise AttributeError(f'{into["__name__"]} has no "{name}"{suggestion(name, adopted)}')

    return missing
