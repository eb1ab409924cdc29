"""The kinds of value that --config_args gives a ready-made config."""

from __future__ import annotations

from paddle.config import builder, checks
from paddle.config.builtins import get_config_arg
from paddle.config.errors import ConfigError


def text(name: str) -> str | None:
    return builder.current().arguments.text(name) or None


def required(name: str, what: str) -> str:
    value = text(name)
    if value is None:
        raise ConfigError(f"this config needs --config_args={name}={what}")
    return value


def mark(name: str) -> str | None:
    """Punctuation, of which --config_args cannot hold all."""
    value = text(name)
    return value and {"comma": ",", "point": ".", "tab": "\t", "space": " "}.get(value, value)


def names(name: str) -> list[str]:
    value = text(name)
    return [] if value is None else value.split(":")


def size(name: str, default: int) -> int:
    return checks.size(get_config_arg(name, int, default), name)


def sizes(name: str, default: list[int]) -> list[int]:
    """`name=` with no value gives none."""
    if builder.current().arguments.text(name) is None:
        return default
    if not all(word.isdecimal() and int(word) > 0 for word in names(name)):
        raise ConfigError(f'{name} must be sizes such as 256:128, not "{text(name)}"')
    return [int(word) for word in names(name)]


def amount(name: str, default: float) -> float:
    return checks.real(get_config_arg(name, float, default), name, least=0)
