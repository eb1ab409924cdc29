"""The language against the TrainerConfigs that PaddlePaddle v0.11 made of the same files."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from paddle.config.errors import ConfigError
from paddle.trainer.config_parser import parse_config, parse_config_and_serialize

ROOT = Path(__file__).resolve().parents[3]
CASES = Path(os.environ.get("PADDLE_CASES", ROOT / "tests/conformance/cases"))
CONFIGS = sorted(CASES.rglob("*.py"))
WHOLE_GROUPS = ("recommender", "training")


def to_recorded_precision(text):
    number = re.compile(r"(?<=: )-?\d+(\.\d+(e[-+]\d+)?|e[-+]\d+)$", re.MULTILINE)
    return number.sub(lambda match: f"{float(match[0]):.12g}", text)


def test_there_are_cases():
    assert CONFIGS


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_message_equals_the_recorded_one(config):
    try:
        made = str(parse_config(config))
    except ConfigError as error:
        if "not available" in str(error) and config.parent.name not in WHOLE_GROUPS:
            pytest.skip(str(error))
        raise
    recorded = config.with_suffix(".pbtxt").read_text()
    assert to_recorded_precision(made) == to_recorded_precision(recorded)


@pytest.mark.skipif(not shutil.which("protoc"), reason="needs protoc")
def test_text_and_bytes_are_what_protobuf_makes_of_them():
    config = CASES / "recommender/two_tower_movielens.py"
    encoded = subprocess.run(
        ["protoc", "--encode=paddle.TrainerConfig", "proto/TrainerConfig.proto"],
        input=str(parse_config(config)).encode(),
        cwd=ROOT,
        capture_output=True,
        check=True,
    )
    assert parse_config_and_serialize(config) == encoded.stdout
