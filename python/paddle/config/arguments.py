"""The values of --config_args."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle.config.errors import ConfigError, logger, suggestion

# The trainer passes these to every config, so an unread one is no mistake.
_FROM_THE_TRAINER = {
    "trainer_id",
    "local",
    "with_cost",
    "use_gpu",
    "parallel_nn",
    "use_mkldnn",
    "cudnn_version",
}
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


class Arguments:
    def __init__(self, text: str) -> None:
        self._values: dict[str, str] = {}
        self._asked_for: set[str] = set()
        for piece in filter(None, text.split(",")):
            key, equals, value = piece.partition("=")
            if not key or not equals:
                raise ConfigError(
                    f'--config_args: "{piece}" is not key=value (a value cannot contain a comma)'
                )
            self._values[key] = value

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

    def warn_of_unread(self) -> None:
        for key in self._values:
            if key not in self._asked_for and key not in _FROM_THE_TRAINER:
                advice = suggestion(key, self._asked_for)
                logger.warning(f'--config_args: the config never reads "{key}"{advice}')
