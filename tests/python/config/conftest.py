import textwrap
from pathlib import Path

import pytest

from paddle.trainer.config_parser import parse_config
from paddle.trainer.evaluate_config import MISTAKE_IN_CONFIG, main

FIRST_LINE = 'from paddle.trainer_config_helpers import *; x = data_layer("x", 4)\n'


@pytest.fixture
def write_config(tmp_path, monkeypatch):
    """Writes config.py in a fresh working directory. The body starts on line 2, and has `x`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def write(body):
        Path("config.py").write_text(FIRST_LINE + textwrap.dedent(body).lstrip("\n"), "utf-8")
        return "config.py"

    return write


@pytest.fixture
def parse(write_config):
    return lambda body, arguments="": parse_config(write_config(body), arguments)


@pytest.fixture
def mistake(write_config):
    """The message for a config that must be refused."""

    def message(body, arguments=""):
        assert main(write_config(body), arguments, "out") == MISTAKE_IN_CONFIG
        text = Path("out").read_text("utf-8")
        assert "Traceback" not in text and "python/paddle" not in text
        return text

    return message
