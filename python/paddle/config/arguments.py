"""The values of --config_args."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle.config.errors import ConfigError, logger, not_among, suggestion

# The trainer passes these to every config, so an unread one is no mistake.
_FROM_THE_TRAINER = {
    "trainer_id",
    "local",
    "with_cost",
    "use_gpu",
    "parallel_nn",
    "use_mkldnn",
    "cudnn_version",
    "extension_module_name",
}
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


class Arguments:
    def __init__(self, text: str) -> None:
        self._values: dict[str, str] = {}
        self._asked_for: set[str] = set()
        self.refuses_unread = False
        for piece in filter(None, text.split(",")):
            key, equals, value = piece.partition("=")
            if not key or not equals:
                raise ConfigError(
                    f'--config_args: "{piece}" is not key=value (a value cannot contain a comma)'
                )
            self._values[key] = value

    @property
    def use_gpu(self) -> bool:
        return bool(self.get("use_gpu", bool, False))

    def text(self, name: str) -> str | None:
        self._asked_for.add(name)
        return self._values.get(name)

    def get(self, name: str, kind: Callable[[Any], Any], default: object) -> Any:
        text = self.text(name)
        if kind is bool and not text:
            return default
        try:
            if text is None:
                return kind(default)
            return _BOOLEANS[text.lower()] if kind is bool else kind(text)
        except (KeyError, TypeError, ValueError):
            expected = getattr(kind, "__name__", "value")
            if text is None:
                raise ConfigError(f"this config needs --config_args={name}=<{expected}>") from None
            raise ConfigError(f'--config_args: {name}="{text}" is not a valid {expected}') from None

    def asked_for(self) -> set[str]:
        return self._asked_for - _FROM_THE_TRAINER

    def unread(self) -> list[str]:
        return [key for key in self._values if key not in self._asked_for | _FROM_THE_TRAINER]

    def report_unread(self) -> None:
        what, known = "--config_args: the config never reads", sorted(self.asked_for())
        for key in self.unread():
            if self.refuses_unread:
                raise not_among(what, key, known)
            logger.warning(f'{what} "{key}"{suggestion(key, known)}')
