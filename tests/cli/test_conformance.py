"""Replays runs that were recorded from PaddlePaddle v0.11.0."""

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
    if device_flags == ["--use_gpu=false"]:
        device_flags = [*device_flags, f"--trainer_count={3 if form == 'py' else 1}"]
    if form == "pbtxt":  # the cases are too small for merging to be chosen
        device_flags = [*device_flags, "--merge_rows=always"]
    command = [sys.executable, CONFORMANCE / "check.py", f"{group}/", f"--form={form}"]
    command += [f"--trainer={build / 'paddle_trainer'}", *(f"--flag={f}" for f in device_flags)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
