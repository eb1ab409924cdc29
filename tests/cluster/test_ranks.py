"""Jobs under mpirun, and on several devices. long_checks.py has the slow ones."""

import os
import re
import shutil
import signal

import pytest

PREEMPTED = 4
NOTE_THE_READ = """    with open("reads", "a") as reads:
        reads.write(filename + "\\n")
    with open(filename) as file:
"""


def summaries(log):
    lines = re.findall(r" (?:Pass=|Test samples=|Validation pass=).*", log)
    return [float(figure) for line in lines for figure in re.findall(r"=([-\d.e]+)", line)]


def errors(log):
    return re.findall(r"^paddle_trainer: error: (.*)", log, flags=re.MULTILINE)


@pytest.mark.parametrize(
    ("ranks", "files", "batch", "options"),
    [
        (4, [30], 3, ""),
        (3, [17, 0, 1, 40, 5], 7, ""),
        (2, [9, 25, 3], 4, ", should_shuffle=False, pool_size=8"),
        (2, [9, 25, 3], 4, ", pool_size=8"),
    ],
)
def test_each_file_is_read_once_and_the_weights_are_one_ranks(
    cluster, ranks, files, batch, options
):
    cluster.split_data(*files)
    cluster.edit("provider.py", "init_hook=declare_slots", "init_hook=declare_slots" + options)
    cluster.edit("provider.py", "    with open(filename) as file:\n", NOTE_THE_READ)
    flag = f"--config_args=batch={batch},method=adagrad"
    expected = cluster.run(flag, "--save_dir=one")
    reads = sorted((cluster / "reads").read_text().split())
    (cluster / "reads").unlink()

    log = cluster.on(ranks).run(flag)
    assert sorted((cluster / "reads").read_text().split()) == reads
    assert summaries(log) == pytest.approx(summaries(expected), rel=1e-4)
    assert log.count("The input order") == expected.count("The input order")
    assert cluster.names("output/pass-00001") == cluster.names("one/pass-00001")
    cluster.assert_same_weights("one/pass-00001", "output/pass-00001")


def test_a_deepfm_on_tables_validates_and_stops_as_on_one_rank(cluster):
    flags = cluster.write_deepfm()
    log = cluster.on(3).run(*flags)
    expected = cluster.on(1).run(*flags, "--save_dir=one")
    assert summaries(log) == pytest.approx(summaries(expected), rel=1e-4)
    cluster.assert_same_weights("one/best", "output/best")


def test_training_goes_on_while_a_sharded_table_is_written(cluster):
    cluster.edit("config.py", '"user", 50)', '"user", 70001)')  # more than one piece
    cluster.run("--save_dir=one")
    # The first save's file cannot be opened, as on a file server that hangs.
    samples = cluster.samples(30)
    samples[0]["python"] = """
import os
if not os.path.exists("output/.unfinished-pass-00000"):
    os.mkdir("output/.unfinished-pass-00000")
    os.mkfifo("output/.unfinished-pass-00000/users")
"""
    cluster.set_data("train", samples)
    cluster.on(2).start()
    cluster.wait_until(lambda: " Pass=1 " in cluster.log())
    written = (cluster / "output/.unfinished-pass-00000/users").read_bytes()
    (cluster / "users").write_bytes(written)
    expected = cluster.read_parameter("one/pass-00000/users")
    assert max(abs(a - b) for a, b in zip(cluster.read_parameter("users"), expected)) < 2e-5
    assert len(written) == (cluster / "one/pass-00000/users").stat().st_size


def test_predictions_are_written_once_and_in_order(cluster):
    cluster.run("--num_passes=1")
    flags = ["--job=test", "--init_model_path=output/pass-00000", "--config_args=predict=1"]
    rows = {}
    for ranks in (1, 3):
        cluster.on(ranks).run(*flags, f"--predict_output_dir=on{ranks}")
        assert cluster.names(f"on{ranks}") == ["rank-00000"]
        words = re.split(r"[;\s]+", (cluster / f"on{ranks}/rank-00000").read_text().strip(";\n"))
        rows[ranks] = [float(word) for word in words]
    assert rows[3] == pytest.approx(rows[1], abs=1e-5)


def test_two_devices_give_the_weights_of_the_cpu(two_devices):
    log = two_devices.run()
    assert log.count("Pass=1 ") == 1 and "2 ranks" in log
    assert "--gpu_id=2" in two_devices.fail("--gpu_id=1", status=2)
    two_devices.run("--use_gpu=false", "--trainer_count=1", "--save_dir=one")
    two_devices.assert_same_weights("one/pass-00001", "output/pass-00001")


def test_bad_test_data_is_shown_once_and_the_pass_is_saved(cluster):
    cluster.spoil("test", label=3)
    done = cluster.on(3).attempt()
    assert done.returncode == 1
    [message] = errors(done.stderr)
    assert '"test.jsonl", sample 7' in message
    assert (cluster / "output/pass-00000/done").exists()


def test_a_failure_of_one_rank_ends_all_and_names_it(cluster):
    cluster.edit(
        "config.py", "METHODS = {", "import os\n1 / (os.environ['PMIX_RANK'] != '1')\nMETHODS = {"
    )
    done = cluster.on(2).attempt()
    assert done.returncode == 1
    [message] = errors(done.stderr)
    assert message.startswith("rank 1: ") and "ZeroDivisionError" in done.stderr


def test_ranks_with_different_configs_are_refused(cluster):
    cluster.edit("config.py", "size=5", "size=5 + int(__import__('os').environ['PMIX_RANK'])")
    [message] = errors(cluster.on(2).attempt().stderr)
    assert "rank 1 has another config" in message


def test_ranks_with_different_flags_are_refused(cluster):
    cluster.launcher = ["mpirun", "-np", "1", *cluster.command("--seed=2"), ":", "-np", "1"]
    [message] = errors(cluster.attempt().stderr)
    assert "rank 1 was given another --seed" in message


@pytest.mark.parametrize(
    ("flag", "advice"), [("--job=time", "start one task"), ("--local=false", "mpirun")]
)
def test_what_cannot_run_on_ranks_is_refused_once(cluster, flag, advice):
    [message] = errors(cluster.on(2).attempt(flag).stderr)
    assert advice in message


def test_a_signal_to_one_rank_stops_all_and_fewer_ranks_finish(cluster):
    cluster.hold_second_pass()
    job = cluster.on(3).start("--resume", "--config_args=method=adam")
    cluster.wait_until((cluster / "held").exists)
    os.kill(cluster.processes()[2], signal.SIGUSR1)
    (cluster / "go").touch()
    assert job.wait(60) == PREEMPTED, cluster.log()
    assert cluster.names() == ["pass-00000", "resume-point"]
    cluster.on(2).run("--resume", "--config_args=method=adam")
    cluster.on(1).run("--save_dir=one", "--config_args=method=adam")
    cluster.assert_same_weights("one/pass-00001", "output/pass-00001")


def test_a_slow_rank_is_waited_for_but_a_stopped_one_ends_the_job(cluster):
    cluster.hold_second_pass()
    job = cluster.on(2).start("--rank_timeout=4")
    cluster.wait_until((cluster / "held").exists)
    with pytest.raises(Exception, match="timed out"):
        job.wait(6)
    os.kill(cluster.processes()[0], signal.SIGSTOP)
    assert job.wait(60) == 2
    [message] = errors(cluster.log())
    assert "heard nothing from rank 0" in message


def test_a_rank_that_never_starts_ends_the_job(cluster):
    cluster.launcher = ["mpirun", "-np", "1", "sleep", "100", ":", "-np", "1"]
    done = cluster.attempt("--rank_timeout=1")
    assert done.returncode == 2
    [message] = errors(done.stderr)
    assert "for all 2 ranks to start" in message


@pytest.mark.parametrize(
    "variables",
    [
        {"SLURM_NTASKS": "4", "SLURM_PROCID": "0", "SLURM_ARRAY_TASK_ID": "3"},
        {"SLURM_NTASKS": "4", "SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "1"},
    ],
)
def test_a_batch_script_or_a_single_task_is_a_plain_job(alone, variables):
    log = alone.run("--num_passes=1", environment=variables | {"LD_DEBUG": "files"})
    assert "libmpi" not in log and "libpaddle_mpi" not in log and "Pass=0" in log


def test_several_tasks_without_mpi_do_not_train_copies(alone):
    variables = {"SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2"}
    if (alone.build / "lib/paddle/libpaddle_mpi.so").exists():
        assert "--mpi=pmix" in alone.fail(environment=variables, status=2)
    (alone / "bare/lib/paddle").mkdir(parents=True)
    program = shutil.copy(alone.build / "paddle_trainer", alone / "bare")
    alone.command = lambda: [program, "--config=config.py"]
    variables["LD_LIBRARY_PATH"] = str(alone.build / "lib")
    assert "no MPI plug-in" in alone.fail(environment=variables, status=2)
