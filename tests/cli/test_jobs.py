"""What the train and test jobs do and log."""

import contextlib
import os
import pty
import re
import subprocess

import pytest

PREFIX = r"^I\d+ \d\d:\d\d:\d\d\.\d+ +\d+ \S+:\d+\] "
NUMBER = r"[\d.e+-]+"
EVALUATORS = rf"classification_error_evaluator={NUMBER} "


def summaries(log):
    """The pass and the figures of each line that a test job logs for a model."""
    return re.findall(r" Pass=(\d+) samples=10 AvgCost=(.*)", log)


def figures_tested_in_training(log):
    return re.findall(r" Test samples=10 cost=(.*)", log)


def test_training_logs_the_originals_lines(anywhere):
    log = anywhere.run("--log_period=5", "--num_passes=1")
    expected = [
        r"^\.{4}",
        rf"{PREFIX} Batch=5 samples=20 AvgCost={NUMBER} CurrentCost={NUMBER} "
        rf"Eval: {EVALUATORS} CurrentEval: {EVALUATORS}",
        r"^\.{3}",
        rf"{PREFIX} Pass=0 Batch=8 samples=30 AvgCost={NUMBER} Eval: {EVALUATORS}",
        rf"{PREFIX} Test samples=10 cost={NUMBER} Eval: {EVALUATORS}",
        rf"{PREFIX}Saving parameters to \./output/pass-00000",
    ]
    assert re.search("\n".join(expected) + r"\n\Z", log, re.MULTILINE), log
    assert log.count("Pass=") == log.count("Test samples=") == 1


def test_current_cost_covers_one_period(project):
    log = project.run("--log_period=2", "--num_passes=1", "--dot_period=0")
    (first, _), (average, current), *_ = re.findall(r"AvgCost=(\S+) CurrentCost=(\S+)", log)
    assert float(average) == pytest.approx((float(first) + float(current)) / 2, rel=1e-4)
    assert not re.search(r"^\.|\n\n", log, re.MULTILINE)


def test_a_terminal_gets_a_bar_in_place_of_dots(project):
    project.spoil("test", python="import time; time.sleep(0.15)")
    command = project.command("--test_period=5")  # so that time goes by within a pass
    ours, theirs = pty.openpty()
    with subprocess.Popen(command, cwd=project.folder, stderr=theirs) as job:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while piece := terminal.read(4096):
                shown += piece
    assert job.returncode == 0
    assert re.search(rb"\[=* *\] +\d+% \d+ samples, \d+/s, \d+:\d\d left\r\x1b\[K", shown)
    assert re.search(rb"\r\x1b\[KI\d+ .* Pass=", shown)
    assert b".." not in shown


def test_the_seed_fixes_every_byte(anywhere):
    for folder, seed in [("first", 1), ("again", 1), ("other", 2)]:
        anywhere.run(f"--save_dir={folder}", f"--seed={seed}")
    first, again, other = (
        anywhere.contents(f"{f}/pass-00001") for f in ("first", "again", "other")
    )
    assert first == again
    assert first["users"] != other["users"]


def test_a_seed_from_the_clock_is_logged_and_repeatable(project):
    seed = re.search(r"--seed=\d+", project.run("--seed=0"))[0]
    project.run(seed, "--save_dir=again")
    assert project.contents("output/pass-00001") == project.contents("again/pass-00001")


def test_tests_and_saves_within_a_pass(project):
    log = project.run("--num_passes=1", "--saving_period_by_batches=3", "--log_period=1")
    events = re.findall(r"\]  ?(Batch=\d+|Test|Pass=0|Saving)", log)
    assert " ".join(events) == (
        "Batch=1 Batch=2 Batch=3 Batch=4 Test Saving Batch=5 Batch=6 Batch=7 Test Saving "
        "Batch=8 Pass=0 Test Saving"
    )
    assert project.names() == ["pass-00000", "pass-00000-001", "pass-00000-002"]
    assert len(figures_tested_in_training(project.run("--num_passes=1", "--test_period=4"))) == 3


def test_saved_passes_test_as_they_did_in_training(anywhere):
    flags = ["--num_passes=4", "--saving_period=2", "--config_args=average=1"]
    seen = figures_tested_in_training(anywhere.run(*flags))
    log = anywhere.run(*flags, "--job=test", "--test_pass=0", "--log_period=2")
    assert summaries(log) == [("0", seen[0]), ("2", seen[2]), ("3", seen[3])]
    assert len(re.findall(rf"{PREFIX} Batch=2 samples=8 AvgCost={NUMBER}$", log, re.MULTILINE)) == 3


@pytest.mark.parametrize("text", ["{}\n{}\n", "\ufeff{}\r\n\r\n {} \r\n", "{}\r{}"])
def test_model_list(project, text):
    seen = figures_tested_in_training(project.run())
    (project / "models").write_bytes(text.format("output/pass-00001", "output/pass-00000").encode())
    log = project.run("--job=test", "--model_list=models", "--config=")
    assert summaries(log) == [("0", seen[1]), ("1", seen[0])]


@pytest.mark.parametrize(
    "flags, expected",
    [
        ([], "--init_model_path"),
        (["--test_pass=0"], "pass-00000 does not exist"),
        (["--test_pass=2"], "--num_passes=2"),
        (["--model_list=/dev/null"], "names no model"),
        (["--init_model_path=.", "--test_wait=1"], "--test_wait"),
    ],
)
def test_test_job_without_a_model(project, flags, expected):
    assert expected in project.fail("--job=test", *flags)


def test_test_wait_follows_a_training_job(project):
    with project.start("--job=test", "--test_pass=0", "--test_wait=1") as tester:
        try:
            assert any("Waiting for" in line for line in tester.stderr)
            seen = figures_tested_in_training(project.run())
            assert summaries(tester.stderr.read()) == [("0", seen[0]), ("1", seen[1])]
            assert tester.wait() == 0
        finally:
            tester.kill()


PREDICT = ["--job=test", "--config_args=predict=1", "--predict_output_dir=out"]


def test_predictions_of_several_models_follow_one_another(anywhere):
    anywhere.run()
    alone = ""
    for model in ("pass-00000", "pass-00001"):
        anywhere.run(*PREDICT, f"--init_model_path=output/{model}")
        alone += (anywhere / "out/rank-00000").read_text()
    anywhere.run(*PREDICT, "--test_pass=0")
    assert (anywhere / "out/rank-00000").read_text() == alone
    assert re.fullmatch(rf"({NUMBER} {NUMBER} {NUMBER};[012];\n){{20}}", alone)


def test_a_failed_prediction_leaves_the_earlier_file(project):
    project.run()
    project.run(*PREDICT, "--test_pass=1")
    before = project.contents("out")
    project.set_data("test", project.samples(3000))
    assert "cannot write out/" in project.fail(*PREDICT, "--test_pass=1", disk_fills=True, status=2)
    project.spoil("test", user=50)
    project.fail(*PREDICT, "--test_pass=0")
    assert project.contents("out") == before
