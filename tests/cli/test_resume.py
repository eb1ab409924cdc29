"""--resume, signals and saves by the clock: however a job is cut, it ends as an uncut one does.

PADDLE_KILLS sets how often the SIGKILL test kills its job.
"""

import contextlib
import fcntl
import itertools
import json
import os
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

PREEMPTED = 4
STOP_SIGNALS = [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1]
LAST = "output/pass-00001"


@contextlib.contextmanager
def running(project, *flags):
    """A job in a process group of its own. Its log is so narrow that it keeps near its reader."""
    reading, writing = os.pipe()
    fcntl.fcntl(writing, 1031, 4096)  # F_SETPIPE_SZ
    command = project.command("--resume", *flags)
    job = subprocess.Popen(command, cwd=project.folder, stderr=writing, start_new_session=True)
    os.close(writing)
    with open(reading, "rb", buffering=0) as log:
        try:
            yield job, (line.decode() for line in log)
        finally:
            job.kill()
            job.wait()


def read_until(lines, text, count=1):
    seen = []
    while count > 0:
        seen.append(next(lines))
        count -= text in seen[-1]
    return "".join(seen)


def preempt(project, flags, lines, stop=signal.SIGTERM):
    """Signals the whole group after that many progress lines, and returns the log."""
    with running(project, *flags) as (job, log):
        head = read_until(log, " CurrentCost=", lines)
        os.killpg(job.pid, stop)
        whole = head + "".join(log)
        assert job.wait() == PREEMPTED, whole
    return whole


def wait_for(path):
    deadline = time.monotonic() + 60
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def metrics(project, folder):
    lines = (project / folder / "metrics.jsonl").read_text().splitlines()
    return [json.loads(line) | {"seconds": 0} for line in lines]


def everything(project, folder):
    models = {name: project.contents(f"{folder}/{name}") for name in project.names(folder)}
    return models, metrics(project, folder)


def assert_same_run(project):
    models, figures = everything(project, "output")
    expected_models, expected_figures = everything(project, "whole")
    assert list(models) == list(expected_models)
    for name, files in expected_models.items():
        assert list(models[name]) == list(files)
        assert [file for file in files if models[name][file] != files[file]] == [], name
    assert figures == expected_figures


def demanding(project):
    """Adam, dropout, shuffling, a schedule, averages, lazy decay and rows that keep growing."""
    project.edit("config.py", "size=5,", "size=48, layer_attr=ExtraAttr(drop_rate=0.3),")
    project.edit("config.py", 'name="words")', 'name="words", sparse_update=True)')
    samples = project.samples(400)
    for number in range(0, 400, 37):
        samples[number]["words"] *= 1 + number // 4
    project.set_data("train", samples)
    project.set_data("test", samples[:120])
    return ["--config_args=method=adam,average=1", "--num_passes=4", "--log_period=2"]


def cached(project):
    project.edit("provider.py", "=declare_slots", "=declare_slots, cache=1")
    return [*demanding(project), "--trainer_count=3", "--test_period=7", "--save_only_one"]


def streamed(project):
    project.edit("provider.py", "=declare_slots", "=declare_slots, pool_size=30")
    flags = demanding(project)
    (project / "train.list").write_text("train.jsonl\ntest.jsonl\n")
    return [*flags, "--trainer_count=2", "--saving_period_by_batches=45", "--saving_period=2"]


def tables(project, patience=25):
    """Files that stream through a small pool, under keep_best."""
    shutil.copy(Path(__file__).parent / "releases/1.1.0/config.py", project.folder)
    project.edit("config.py", '"train.csv", "test.csv"', '"parts", "test.csv", pool_megabytes=0.01')
    project.edit("config.py", "patience=2", f"patience={patience}")
    (project / "parts").mkdir()
    draw = random.Random(0)
    for name in ["test", *(f"parts/{part}" for part in range(8))]:
        rows = (
            f"u{draw.randrange(99)},i{row % 5},{draw.gauss(row % 5, 1)}\n" for row in range(250)
        )
        (project / f"{name}.csv").write_text("user,item,rating\n" + "".join(rows))
    return ["--num_passes=50", "--log_period=2", "--validation_period=20"]


def recurrent(project):
    project.set_network("""
        words = embedding_layer(data_layer("words", 20), 12)
        state = last_seq(grumemory(words))
        label, user = data_layer("label", 3), data_layer("user", 50)
        guess = fc_layer(state, 3, SoftmaxActivation())
        outputs(classification_cost(guess, label))
        inputs(user)
        for evaluator in (auc_evaluator, exact_auc_evaluator, precision_recall_evaluator):
            evaluator(guess, label)
        grouped_auc_evaluator(guess, label, user)
        pnpair_evaluator(guess, label, user)
    """)
    project.set_data("train", project.samples(600))
    return ["--prev_batch_state", "--num_passes=3", "--log_period=3", "--trainer_count=2"]


def preempt_and_compare(project, flags, cuts):
    whole = project.run(*flags, "--save_dir=whole")
    draw = random.Random(1)
    stops = itertools.islice(itertools.cycle(STOP_SIGNALS), cuts)
    logs = [preempt(project, flags, draw.randint(1, 15), stop) for stop in stops]
    logs.append(project.run("--resume", *flags))
    assert_same_run(project)
    figures = r"\] +((?:Batch|Pass|Test samples|Validation pass)=.*)"
    assert re.findall(figures, "".join(logs)) == re.findall(figures, whole)
    assert all("Resuming from ./output/" in log for log in logs[1:])


@pytest.mark.parametrize("scenario", [cached, streamed, tables, recurrent])
def test_a_preempted_job_ends_with_the_same_bytes_and_figures(project, scenario):
    preempt_and_compare(project, ["--trainer_count=1", *scenario(project)], cuts=3)


def test_so_does_one_on_a_gpu(project, device_flags):
    if device_flags == project.device_flags:
        pytest.skip("the test above covers the CPU")
    flags = tables(project)
    preempt_and_compare(project, [*flags, *device_flags], cuts=1)


def test_a_job_that_is_killed_at_random_moments_ends_with_the_same_bytes(project):
    kills = int(os.environ.get("PADDLE_KILLS", "5"))
    flags = [*demanding(project), f"--num_passes={2 * kills}", "--trainer_count=2"]
    flags += ["--saving_period=3", "--save_only_one", "--saving_period_by_seconds=0.001"]
    project.run(*flags, "--save_dir=whole", "--saving_period_by_seconds=0")
    draw = random.Random(0)
    start_up = 0.3
    for _ in range(kills):
        with running(project, *flags) as (job, log):
            moment, started = draw.choice(["start-up", "training", "saving"]), time.monotonic()
            if moment == "start-up":
                time.sleep(draw.uniform(0, start_up))
            else:
                read_until(log, " CurrentCost=")
                start_up = time.monotonic() - started
                for line in itertools.islice(log, draw.randrange(60)):
                    if moment == "saving" and "Saving" in line:
                        break
                    time.sleep(0.0005)
                time.sleep(draw.uniform(0, 0.004))
            job.kill()
            assert job.wait() == -signal.SIGKILL
    assert "Resuming from" in project.run("--resume", *flags)
    assert_same_run(project)

    reader = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    events = reader.EventAccumulator(
        str(project / "output"), size_guidance={"scalars": 0}, purge_orphaned_data=False
    ).Reload()
    for kind in ("progress", "train", "test"):
        steps = [row["step"] for row in metrics(project, "whole") if row["kind"] == kind]
        assert [event.step for event in events.Scalars(f"{kind}/cost")] == steps


def test_the_clock_keeps_one_resume_point_which_is_a_model(project):
    flags = [*demanding(project), "--saving_period=0", "--saving_period_by_seconds=0.001"]
    with running(project, *flags, "--num_passes=100000") as (_, log):
        read_until(log, "Saving parameters to ./output/resume-point", 4)
    assert [name for name in project.names() if name[0] != "."] == ["resume-point"]
    assert " Pass=0 " in project.run(
        "--job=test", "--config=", "--init_model_path=output/resume-point"
    )


def hang_at_a_sample(project, part, command):
    """In the provider's second pass, `command` makes the file `hung` and hangs, but only once."""
    statement = (
        "import os, time, subprocess; settings.passes = getattr(settings, 'passes', 0) + 1\n"
        f"if settings.passes == 2 and not os.path.exists('hung'): {command}"
    )
    samples = project.samples(200)
    samples[150]["python"] = statement
    project.set_data(part, samples)
    (project / "hung").touch()
    project.run("--save_dir=whole", "--saving_period=0")
    (project / "hung").unlink()


@pytest.mark.parametrize(
    "part, command",
    [
        ("test", "open('hung', 'w'); time.sleep(600)"),
        # The signal ends this command too, so the provider raises.
        ("train", "subprocess.run('touch hung; exec sleep 600', shell=True, check=True)"),
    ],
)
def test_a_signal_saves_while_the_provider_is_blocked(project, part, command):
    project.edit("provider.py", "=declare_slots", "=declare_slots, pool_size=8")
    hang_at_a_sample(project, part, command)
    with running(project, "--saving_period=0") as (job, log):
        wait_for(project / "hung")
        os.killpg(job.pid, signal.SIGTERM)
        assert "Stopped by a signal at pass 1" in "".join(log) and job.wait() == PREEMPTED
    assert " Pass=0 " not in project.run("--resume", "--saving_period=0")
    assert_same_run(project)


def print_labels(project):
    """Returns the text that an uncut run of three passes leaves in the file `labels`."""
    with open(project / "config.py", "a") as config:
        config.write('seqtext_printer_evaluator(maxid_layer(probability), "labels")\n')
    project.run("--save_dir=whole", "--num_passes=3")
    return (project / "labels").read_text()


def test_a_result_file_gets_each_line_once(project):
    whole = print_labels(project)
    assert whole.count("\n") == 3 * (30 + 10)
    project.run("--resume")
    for flags in (["--resume"], ["--start_pass=1", "--num_passes=1"]):
        project.run(*flags)
        assert (project / "labels").read_text() == whole[: len(whole) // 3 * 2]
    assert "--seed was 1" in project.fail("--resume", "--seed=2")
    with open(project / "labels", "a") as labels:
        labels.write("0\t 1\n1")  # as if a job had been killed after its checkpoint
    project.run("--resume", "--num_passes=3")
    assert (project / "labels").read_text() == whole

    (project / "labels").unlink()
    assert "the rest is lost" in project.run("--resume", "--num_passes=4")
    assert (project / "labels").read_text().count("\n") == 30 + 10


@pytest.mark.parametrize("part", ["train", "test"])
def test_so_it_does_if_a_pass_or_a_test_is_cut(project, part):
    project.edit("provider.py", "=declare_slots", "=declare_slots, pool_size=8")
    hang_at_a_sample(project, part, "open('hung', 'w'); time.sleep(600)")
    (project / "hung").touch()
    whole = print_labels(project)
    (project / "hung").unlink()
    with running(project, "--saving_period=0") as (job, log):
        wait_for(project / "hung")
        job.send_signal(signal.SIGTERM)
        assert "Stopped by a signal at pass 1" in "".join(log)
    project.run("--resume", "--num_passes=3")
    assert (project / "labels").read_text() == whole


def test_a_signal_during_start_up_ends_the_job_at_once(project):
    project.edit(
        "config.py", "METHODS =", "import time; open('hung', 'w'); time.sleep(600)\nMETHODS ="
    )
    with running(project) as (job, log):
        wait_for(project / "hung")
        job.send_signal(signal.SIGUSR1)
        assert "before training began" in "".join(log) and job.wait() == PREEMPTED


def test_only_a_second_ctrl_c_gives_up_the_save(project):
    with running(project, *demanding(project), "--num_passes=100000") as (job, log):
        read_until(log, " CurrentCost=")
        # The first file of the save cannot be opened, as on a file server that hangs.
        (project / "output/.unfinished-resume-point").mkdir()
        os.mkfifo(project / "output/.unfinished-resume-point/users")
        job.send_signal(signal.SIGINT)
        read_until(log, "Saving parameters to ./output/resume-point")
        time.sleep(0.6)
        job.send_signal(signal.SIGTERM)
        with pytest.raises(subprocess.TimeoutExpired):
            job.wait(0.1)
        job.send_signal(signal.SIGINT)
        assert "stopped at once" in "".join(log) and job.wait() == PREEMPTED


def test_a_finished_job_does_nothing_unless_it_is_given_more_passes(project):
    project.run("--save_dir=whole", "--num_passes=3")
    assert "so the job starts" in project.run("--resume")
    before = everything(project, "output")
    log = project.run("--resume", "--trainer_count=3", "--log_period=7")
    assert "Nothing to do" in log and "Pass=" not in log
    assert everything(project, "output") == before
    project.run("--resume", "--num_passes=3")
    assert_same_run(project)


def test_a_job_that_stopped_early_is_finished_once_its_best_model_is_tested(project):
    flags = tables(project, patience=2)
    assert "Stopped early" in project.run(*flags, "--save_dir=whole")
    shutil.copytree(project / "whole", project / "output")
    assert "Nothing to do" in project.run("--resume", *flags)
    (project / "output/.ending").touch()  # as if it had died in that test
    log = project.run("--resume", *flags)
    assert "Test samples=" in log and "Pass=" not in log
    assert_same_run(project)


def test_a_test_that_failed_is_run_again(project):
    project.run("--save_dir=whole")
    project.spoil("test", label=3)
    project.fail("--resume")
    project.set_data("test", project.samples(10, seed=1))
    assert " Pass=0 " not in project.run("--resume")
    assert_same_run(project)


@pytest.mark.parametrize("file", ["users", "training_state.bin", "manifest.json"])
def test_a_damaged_checkpoint_is_passed_over(project, file):
    project.run("--save_dir=whole", "--num_passes=3")
    project.run()
    path = project / LAST / file
    path.write_bytes(path.read_bytes()[:-8] + b"\1" * 8)
    log = project.run("--resume", "--num_passes=3")
    assert re.search(f"Cannot resume from ./{LAST}: .*{file}", log)
    assert "Resuming from ./output/pass-00000" in log
    assert_same_run(project)


def test_a_damaged_checkpoint_supersedes_no_other(project):
    project.run("--save_dir=whole", "--num_passes=3", "--save_only_one")
    project.run("--num_passes=1", "--save_dir=first")
    project.run("--save_only_one")
    shutil.copytree(project / "first/pass-00000", project / "output/pass-00000")
    (project / LAST / "users").write_bytes(b"")
    log = project.run("--resume", "--num_passes=3", "--save_only_one")
    assert "Resuming from ./output/pass-00000" in log
    assert project.contents("output/pass-00002") == project.contents("whole/pass-00002")


def test_a_job_that_must_start_again_overwrites_nothing(project):
    flags = [*tables(project), "--num_passes=1"]
    project.run(*flags)
    (project / "output/pass-00000/training_state.bin").unlink()
    before = everything(project, "output")
    assert "so the job starts" in project.run("--resume", *flags, "--num_passes=2")
    assert everything(project, "output/earlier-run-1") == before


def test_a_changed_job_is_refused_with_what_changed(project):
    project.run("--resume")
    before = everything(project, "output")
    project.edit("config.py", "size=5", "size=6")
    project.edit("train.jsonl", '"label": 0', '"label": 1')
    message = project.fail("--resume", "--config_args=rate=0.5", "--seed=2")
    for line in (
        "--seed was 1, and is now 2",
        "train.jsonl has other contents",
        'model_config.layers["hidden"].size was 5, and is now 6',
    ):
        assert line in message
    project.edit("config.py", "size=6", "size=5")
    project.set_data("train", project.samples(30))
    message = project.fail("--resume", "--config_args=rate=0.5")
    assert "opt_config.learning_rate was 0.02, and is now 0.5" in message
    assert everything(project, "output") == before


def test_changed_tables_are_refused_even_if_only_the_best_model_was_saved(project):
    flags = [*tables(project), "--num_passes=1"]
    project.run(*flags)
    shutil.rmtree(project / "output/pass-00000")
    (project / "parts/3.csv").unlink()
    assert "data file 4 was parts/3.csv, and is now parts/4.csv" in project.fail("--resume", *flags)


def test_a_changed_side_table_is_refused(project):
    shutil.copytree(Path(__file__).parent / "releases/1.2.0", project.folder, dirs_exist_ok=True)
    project.run("--resume")
    project.edit("items.csv", "i2,game", "i2,book")
    assert "side table items.csv has other contents" in project.fail("--resume", "--num_passes=3")


def test_a_seed_from_the_clock_and_the_config_come_from_the_checkpoint(project):
    seed = re.search(r"--seed=\d+", project.run("--resume", "--seed=0", "--num_passes=1"))[0]
    project.run("--resume", "--seed=0", "--config=")
    project.run(seed, "--save_dir=whole")
    assert project.contents(LAST)["users"] == project.contents("whole/pass-00001")["users"]


def test_the_same_command_goes_on_after_a_given_model(project):
    project.run("--save_dir=given")
    flags = ["--init_model_path=given/pass-00001", "--start_pass=2"]
    for folder in ("whole", "output"):
        shutil.copytree(project / "given", project / folder)
    project.run(*flags, "--save_dir=whole")
    project.run(*flags, "--resume", "--num_passes=1")
    assert "Resuming from ./output/pass-00002" in project.run(*flags, "--resume")
    assert_same_run(project)


def test_the_originals_passes_are_not_overwritten(project):
    project.run("--num_passes=1")
    (project / "output/pass-00000/manifest.json").unlink()
    assert "--start_pass" in project.fail("--resume")


@contextlib.contextmanager
def own_mounts(project, command):
    """Yields a process whose view of the files is changed by that `mount` command."""
    script = ["unshare", "--map-root-user", "--mount", "sh", "-c", f"{command} && echo && read _"]
    if not shutil.which("unshare"):
        pytest.skip("unshare is not installed")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(script, cwd=project.folder, **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip("this user cannot mount anything")
        yield holder


def with_a_large_table(project):
    """Its values take 640 kB, and a checkpoint twice that."""
    project.edit("config.py", '"user", 50)', '"user", 20000)')
    project.run("--save_dir=whole", "--num_passes=3", "--save_only_one")
    return ["--resume", "--num_passes=3", "--save_only_one"]


def test_a_really_full_disk_fails_a_save_in_the_background_and_loses_nothing(project):
    flags = with_a_large_table(project)
    (project / "disk").mkdir()
    with own_mounts(project, "mount -t tmpfs -o size=3m none disk") as holder:
        disk = project / f"/proc/{holder.pid}/cwd/disk"
        (project / "output").symlink_to(disk)
        (disk / "ballast").write_bytes(bytes(1 << 20))
        assert "No space left on device" in project.fail(*flags, status=2)
        assert project.names() == ["ballast", "pass-00000"]
        (disk / "ballast").unlink()
        assert "Resuming from ./output/pass-00000" in project.run(*flags)
        assert_same_run(project)


def test_without_room_for_a_copy_training_waits_for_the_save(project):
    flags = with_a_large_table(project)
    (project / "meminfo").write_text("MemAvailable: 1500 kB\n")
    with own_mounts(project, "mount --bind meminfo /proc/meminfo") as holder:
        enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--wd"]
        command = [*enter, "--preserve-credentials", *project.command(*flags)]
        done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "no room for a copy" in done.stderr, done.stderr
    assert_same_run(project)
