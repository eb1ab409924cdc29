"""What earlier releases stored, in releases/, opens whole."""

import shutil
from pathlib import Path

RELEASES = Path(__file__).resolve().parent / "releases"


def test_a_checkpoint_of_1_0_0_tests_and_resumes_as_it_did(project):
    shutil.copytree(RELEASES / "1.0.0", project / "output")
    arguments = "--config_args=method=adam,average=1"
    log = project.run(arguments, "--job=test", "--init_model_path=output/pass-00000")
    assert "AvgCost=1.2206" in log
    log = project.run(arguments, "--start_pass=1", "--num_passes=1")
    assert " Test samples=10 cost=1.2588" in log
