"""What earlier releases stored, in releases/, opens whole."""

import re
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


@pytest.fixture
def cut_run(project):
    """1.2.0 saved pass 0, and was stopped by a signal after batch 17 of pass 1."""
    shutil.copytree(RELEASES / "1.2.0", project.folder, dirs_exist_ok=True)
    return project


def assert_ends_as_with_1_2_0(log):
    figures = re.findall(r" (?:Pass=\d .* AvgCost|Test samples=6 cost)=(\S+) Eval: auc=(\S+)", log)
    expected = [0.224352, 0.635747, 0.258599, 0.6, 0.237985, 0.593891, 0.259753, 0.4]
    assert [float(x) for line in figures for x in line] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("other_extents", [False, True])
def test_a_run_of_1_2_0_that_was_cut_within_a_pass_resumes(cut_run, other_extents):
    if other_extents:  # as when a later release lays its steps out otherwise
        cut_run.edit("output/resume-point/manifest.json", '"capacity_3"', '"unknown"')
        cut_run.edit("output/resume-point/manifest.json", '"test": [', '"test": [1, 1, 1, 1, 1,')
    text = (cut_run / "kinds.txt").read_text()
    log = cut_run.run("--resume", "--num_passes=3")
    assert "Resuming from ./output/resume-point, at pass 1, batch 17" in log
    assert_ends_as_with_1_2_0(log)
    whole = (cut_run / "kinds.txt").read_text()
    assert whole.startswith(text) and whole.count("\n") == 3 * (60 + 6)


@pytest.mark.parametrize("flags", [["--start_pass=1"], ["--resume", "--num_passes=3"]])
def test_a_pass_of_1_2_0_goes_on_as_it_did(cut_run, flags):
    shutil.rmtree(cut_run / "output/resume-point")
    assert_ends_as_with_1_2_0(cut_run.run(*flags))
