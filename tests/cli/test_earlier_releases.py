"""What earlier releases stored, in releases/, opens whole."""

import shutil
import subprocess
from pathlib import Path

import pytest

RELEASES = Path(__file__).resolve().parent / "releases"


def test_a_checkpoint_of_1_0_0_tests_and_resumes_as_it_did(project):
    shutil.copytree(RELEASES / "1.0.0", project / "output")
    arguments = "--config_args=method=adam,average=1"
    log = project.run(arguments, "--job=test", "--init_model_path=output/pass-00000")
    assert "AvgCost=1.2206" in log
    log = project.run(arguments, "--start_pass=1", "--num_passes=1")
    assert " Test samples=10 cost=1.2588" in log


def test_a_checkpoint_of_1_0_0_is_taken_by_resume(project):
    shutil.copytree(RELEASES / "1.0.0", project / "output")
    log = project.run("--config_args=method=adam,average=1", "--resume")
    assert " Pass=0 " not in log and " Test samples=10 cost=1.2588" in log


@pytest.fixture
def release(project):
    """Two passes on tables under keep_best. The figures below are those that 1.1.0 gave."""
    shutil.copytree(RELEASES / "1.1.0", project.folder, dirs_exist_ok=True)
    return project


@pytest.mark.parametrize("flags", [["--start_pass=2"], ["--resume", "--num_passes=4"]])
def test_a_run_of_1_1_0_goes_on_as_it_did(release, flags):
    assert "Nothing to do" in release.run("--resume")
    log = release.run(*flags)
    assert "Restored the training state" in log and " Pass=1 " not in log
    assert "from pass 3, batch 5, with validation cost 1.2565" in log
    assert " Test samples=4 cost=0.2837" in log


@pytest.mark.parametrize("model", ["output", "model.paddle"])
def test_a_model_of_1_1_0_predicts_as_it_did(release, build, model):
    command = [
        build / "paddle",
        "predict",
        f"--model={model}",
        "--input=test.csv",
        "--use_gpu=false",
    ]
    done = subprocess.run(command, cwd=release.folder, check=True, capture_output=True)
    expected = [1.0286894, 0.3489417, 0.16206685, 0.54374635]
    assert [float(line) for line in done.stdout.split()[1:]] == pytest.approx(expected, abs=1e-6)
