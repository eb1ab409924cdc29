import os
import subprocess
import sys
from pathlib import Path

import pytest

from paddle.config import builder

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("PADDLE_BUILD_DIR", ROOT / "build")).resolve()


@pytest.fixture
def paddle():
    """`paddle.v2` with an empty graph, on one thread of the CPU."""
    pytest.importorskip("numpy")
    pytest.importorskip("paddle._engine", exc_type=ImportError)
    import paddle.v2

    builder.start()
    paddle.v2.init(use_gpu=False, trainer_count=1)
    return paddle.v2


@pytest.fixture(params=["cpu", "opencl", "cuda"])
def device(request, paddle):
    """The flags that `paddle.init` was given."""
    flags = {"use_gpu": request.param != "cpu", "trainer_count": 1}
    if flags["use_gpu"]:
        flags["gpu_backend"] = request.param
    try:
        paddle.init(**flags)
    except RuntimeError as error:
        if "no usable GPU" not in str(error):
            raise
        pytest.skip(f"no {request.param} device or plug-in")
    return flags


@pytest.fixture
def run(tmp_path):
    """Runs "python" or a built program in the scratch folder, and returns what it printed."""

    def run(program, *arguments, **environment):
        done = subprocess.run(
            [sys.executable if program == "python" else BUILD / program, *arguments],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(ROOT / "python"), **environment},
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
