"""Shorthands over `paddle.trainer.config_parser`."""

from __future__ import annotations

from collections.abc import Callable

from paddle.config import builder
from paddle.config.exports import export
from paddle.config.message import Message
from paddle.trainer.config_parser import parse_config

parse_trainer_config = parse_config


def parse_network_config(conf: str | Callable[[], object], arg_string: str = "") -> Message:
    model: Message = parse_config(conf, arg_string).model_config
    return model


def parse_optimizer_config(function: Callable[[], object], arg_string: str = "") -> Message:
    optimization: Message = parse_config(function, arg_string).opt_config
    return optimization


def reset_parser() -> None:
    builder.start()


export(globals())
