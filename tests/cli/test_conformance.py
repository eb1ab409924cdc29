"""Replays runs that were recorded from PaddlePaddle v0.11.0."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
CONFORMANCE = HERE.parent / "conformance"
GROUPS = sorted(path.name for path in (CONFORMANCE / "cases").iterdir())


@pytest.mark.parametrize("form", ["py", "pbtxt"])
@pytest.mark.parametrize("group", GROUPS)
def test_recorded_cases(build, device_flags, group, form):
    command = [sys.executable, CONFORMANCE / "check.py", f"{group}/", f"--form={form}"]
    command += [f"--trainer={build / 'paddle_trainer'}", *(f"--flag={f}" for f in device_flags)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def specimen(anywhere):
    """A model folder that the original wrote, with its config, data and predictions."""
    shutil.copytree(HERE / "specimen", anywhere.folder, dirs_exist_ok=True)
    return anywhere


def test_the_originals_model_tests_as_it_did(specimen):
    log = specimen.run("--job=test", "--init_model_path=pass-00000")
    assert " Pass=0 samples=5 AvgCost=1.05057 Eval: classification_error_evaluator=0.4 " in log


def test_the_originals_model_predicts_as_it_did(specimen):
    log = specimen.run(
        "--job=test",
        "--init_model_path=pass-00000",
        "--config_args=is_predict=1",
        "--predict_output_dir=ours",
    )
    assert " AvgCost=0 " in log
    assert specimen.names("ours") == ["rank-00000"]

    def rows(folder):
        lines = (specimen / folder / "rank-00000").read_text().splitlines()
        return [line.split(";") for line in lines]

    assert len(rows("ours")) == len(rows("prediction"))
    for (values, *rest), (wanted, *wanted_rest) in zip(rows("ours"), rows("prediction")):
        assert rest == wanted_rest
        assert [float(v) for v in values.split(" ")] == pytest.approx(
            [float(v) for v in wanted.split(" ")], abs=2e-6
        )
