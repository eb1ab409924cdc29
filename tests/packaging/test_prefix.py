"""`cmake --install` of the build at hand. check_packages.py tries the wheel and the packages."""

import os
import runpy
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("PADDLE_BUILD_DIR", HERE.parents[1] / "build")).resolve()
trial = SimpleNamespace(**runpy.run_path(str(HERE / "trial.py")))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    if not (BUILD / "cmake_install.cmake").exists():
        pytest.skip("this is not a build folder")
    folder = tmp_path_factory.mktemp("installed")
    trial.run("cmake", "--install", BUILD, "--prefix", folder / "first", env=os.environ)
    return (folder / "first").rename(folder / "moved here")


def test_a_moved_prefix_serves_commands_python_and_cpp(prefix, tmp_path):
    assert sorted(os.listdir(prefix)) == ["bin", "include", "lib", "share"]
    assert not (prefix / "lib/paddle/libraries").exists()
    trial.train_and_predict(prefix / "bin/paddle", tmp_path)
    trial.link_and_score(prefix, tmp_path)
    if not any(prefix.glob("lib/paddle/_engine.*")):
        pytest.skip("the Python extension was not built")
    path = {"PYTHONPATH": str(prefix / "lib/paddle/python")}
    trial.use_from_python(sys.executable, prefix, tmp_path, trial.BARE | path)


def test_a_wheel_that_shares_its_folder_with_paddlepaddle_says_so(tmp_path):
    (tmp_path / "paddle/_native/lib/paddle").mkdir(parents=True)
    shutil.copy(HERE.parents[1] / "python/paddle/installation.py", tmp_path / "paddle")
    importing = [sys.executable, "-S", "-c", "import paddle.installation"]
    assert trial.run(*importing, cwd=tmp_path).stderr == ""
    (tmp_path / "paddlepaddle_gpu-3.0.0.dist-info").mkdir()
    advice = "pip uninstall paddlepaddle_gpu paddle-trainer"
    assert advice in trial.run(*importing, cwd=tmp_path).stderr
