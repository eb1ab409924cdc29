"""Saving, loading and resuming, and the mishaps that must lose nothing."""

import json
import math
import os
import pickle
import random
import shutil
import time

import pytest

FIRST, LAST = "output/pass-00000", "output/pass-00001"
TEST_LAST = ["--job=test", f"--init_model_path={LAST}"]


@pytest.fixture
def trained(project):
    project.run()
    return project


def change_manifest(project, change):
    path = project / LAST / "manifest.json"
    manifest = json.loads(path.read_text())
    change(manifest)
    path.write_text(json.dumps(manifest))


def test_a_pass_folder(project):
    project.run("--config_args=rate=0.5", "--seed=7")
    files = project.contents(LAST)
    manifest = json.loads(files["manifest.json"])
    others = {"config.py", "done", "manifest.json", "path.txt", "training_state.bin"}
    assert set(files) == set(manifest["parameters"]) | others
    assert files["path.txt"] == b"config.py"
    assert files["config.py"] == (project / "config.py").read_bytes()
    assert (manifest["format_version"], manifest["pass"], manifest["batches"]) == (1, 1, 8)
    assert manifest["arguments"].items() >= {"config_args": "rate=0.5", "seed": "7"}.items()
    assert manifest["parameters"]["users"]["shape"] == [50, 8]
    assert "learning_rate: 0.5\n" in manifest["config"]
    state_values = sum(array["size"] for array in manifest["training_state"]["arrays"])
    assert len(files["training_state.bin"]) == 4 * state_values > 0


@pytest.mark.parametrize(
    "flags, passes",
    [
        (["--saving_period=3"], [0, 3, 4]),
        (["--saving_period=0"], [4]),
        (["--saving_period=3", "--save_only_one"], [4]),
    ],
)
def test_the_last_pass_is_always_saved(project, flags, passes):
    log = project.run("--num_passes=5", *flags)
    assert project.names() == [f"pass-{number:05}" for number in passes]
    assert ("delete dir ./output/pass-00003\n" in log) == ("--save_only_one" in flags)


@pytest.mark.parametrize("settings", ["method=momentum", "method=adam", "method=adagrad,average=1"])
def test_resuming_gives_the_same_bytes(anywhere, settings):
    arguments = f"--config_args={settings}"
    anywhere.run(arguments, "--num_passes=4", "--save_dir=whole", "--saving_period=0")
    anywhere.run(arguments, "--num_passes=2")
    anywhere.run(arguments, "--start_pass=2", "--num_passes=2")
    assert anywhere.contents("output/pass-00003") == anywhere.contents("whole/pass-00003")
    assert len(anywhere.names()) == 4


def test_resuming_takes_the_stored_config(trained):
    trained.run("--num_passes=3", "--save_dir=whole")
    (trained / "config.py").unlink()
    trained.run("--config=", "--start_pass=2", "--num_passes=1")
    resumed, whole = (trained.contents(f"{run}/pass-00002") for run in ("output", "whole"))
    assert resumed["manifest.json"] == whole["manifest.json"]


def test_resuming_with_another_optimiser_warns(trained):
    assert "start afresh" in trained.run("--start_pass=2", "--config_args=method=adam")


def test_resuming_needs_a_whole_pass(trained):
    assert "pass-00004 does not exist" in trained.fail("--start_pass=5")
    state = trained / LAST / "training_state.bin"
    state.write_bytes(bytes(state.stat().st_size))
    remedy = trained.fail("--start_pass=2").split()[-1]
    assert " Pass=2 " in trained.run("--start_pass=2", remedy)
    (trained / LAST / "done").unlink()
    assert "incomplete" in trained.fail("--start_pass=2")


def test_saving_over_a_pass_keeps_the_users_files(trained):
    (trained / LAST / "notes.txt").write_text("mine")
    before = trained.contents(LAST)
    trained.run(f"--config={LAST}/config.py", "--start_pass=1", "--num_passes=1")
    assert trained.contents(LAST) == before
    assert trained.names() == ["pass-00000", "pass-00001"]


def test_a_full_disk_leaves_the_last_checkpoint_whole(project):
    project.edit("config.py", '"user", 50)', '"user", 5000)')
    project.run()
    before = project.contents(LAST)
    for start in (1, 2):
        flags = [f"--start_pass={start}", "--save_only_one"]
        assert "cannot write" in project.fail(*flags, disk_fills=True, status=2)
        assert project.names() == ["pass-00000", "pass-00001"]
        assert project.contents(LAST) == before


def test_every_done_folder_is_whole_after_a_kill(project):
    project.run("--num_passes=40", "--save_dir=whole")
    shutil.copytree(project / "whole", project / "output")
    draw = random.Random(0)
    for _ in range(8):
        with project.start("--start_pass=1", "--num_passes=39") as job:
            assert any("Saving" in line for line in job.stderr)
            time.sleep(draw.uniform(0, 0.02))
            job.kill()
        for folder in project.names():
            if (project / "output" / folder / "done").exists():
                whole = project.contents(f"whole/{folder[-len('pass-00000') :]}")
                assert project.contents(f"output/{folder}") == whole
    project.run("--start_pass=39", "--num_passes=1")
    assert project.names() == project.names("whole")


def test_a_replacement_that_was_cut_short_is_undone(trained):
    before = trained.contents(LAST)
    (trained / LAST).rename(trained / "output/.replaced-pass-00001")
    (trained / "output/.unfinished-pass-00001").mkdir()
    trained.run("--start_pass=2", "--num_passes=1")
    assert trained.names() == ["pass-00000", "pass-00001", "pass-00002"]
    assert trained.contents(LAST) == before


def test_an_earlier_run_is_moved_aside(trained):
    before = trained.contents(LAST)
    (trained / "output/pass-notes").mkdir()
    (trained / "output/train.log").touch()
    log = trained.run(f"--init_model_path={LAST}", "--num_passes=1")
    assert "output/earlier-run-1" in log
    assert trained.names() == ["earlier-run-1", "pass-00000", "pass-notes", "train.log"]
    assert "output/earlier-run-2" in trained.run()
    assert trained.names("output/earlier-run-1") == ["pass-00000", "pass-00001"]
    assert trained.contents("output/earlier-run-1/pass-00001") == before


def test_a_run_that_fails_leaves_the_earlier_one_in_place(trained):
    trained.spoil("train", label=3)
    trained.fail()
    assert trained.names() == ["pass-00000", "pass-00001"]


def test_one_job_at_a_time_in_a_save_dir(project):
    with project.start("--num_passes=100000000", "--saving_period=0") as first:
        try:
            assert any("Pass=" in line for line in first.stderr)
            for _ in range(2):  # a refused job must leave the lock alone
                assert "another job" in project.fail()
        finally:
            first.kill()
    project.run()
    assert project.names() == ["earlier-run-1", "pass-00000", "pass-00001"]


@pytest.mark.parametrize("folder", ["config.py/output", "read-only"])
def test_unwritable_save_dir_is_found_at_the_start(project, folder):
    (project / "read-only").mkdir(mode=0o555)
    if os.access(project / folder, os.W_OK):
        pytest.skip("this user can write anywhere")
    done = project.attempt(f"--save_dir={folder}", "--log_period=1")
    assert done.returncode == 1 and folder in done.stderr and "Batch=" not in done.stderr


@pytest.mark.parametrize(
    "damage, expected",
    [
        (lambda data: data[:816], "cut short after 200 values"),
        (lambda data: b"", "cut short"),
        (lambda data: bytes(len(data)), "damaged"),
        (lambda data: data[:16] + bytes(len(data) - 16), "checksum"),
    ],
)
def test_damaged_parameter_file(trained, damage, expected):
    path = trained / LAST / "users"
    path.write_bytes(damage(path.read_bytes()))
    message = trained.fail(*TEST_LAST)
    assert f"{LAST}/users" in message and "50x8" in message and expected in message


@pytest.mark.parametrize("rows, width", [(100, 4), (60, 8)])
def test_parameter_of_another_shape(trained, rows, width):
    trained.edit("config.py", '"user", 50), size=8', f'"user", {rows}), size={width}')
    message = trained.fail(*TEST_LAST)
    assert f"{LAST}/users" in message and "50x8" in message and f"{rows}x{width}" in message


def test_an_edit_can_be_accepted(project):
    flags = ["--config_args=average=1", "--num_passes=1"]
    project.run(*flags)
    project.write_parameter(f"{FIRST}/users", [9.0] * 400)
    remedy = project.fail(*flags, "--start_pass=1").split()[-1]
    project.run(*flags, "--start_pass=1", remedy)
    assert min(project.read_parameter(f"{LAST}/users")) > 8
    project.write_parameter(f"{FIRST}/users", [math.nan] * 400)
    assert "not finite" in project.fail(*flags, "--start_pass=1", remedy)


@pytest.mark.parametrize("strategy", ["fail", "rand", "zero"])
@pytest.mark.parametrize(
    "folder, expected",
    [
        ("absent", "does not exist"),
        ("config.py", "not a folder"),
        ("output", f"did you mean {LAST}?"),
    ],
)
def test_wrong_init_model_path(trained, strategy, folder, expected):
    flags = [f"--init_model_path={folder}", f"--load_missing_parameter_strategy={strategy}"]
    assert expected in trained.fail(*flags)
    assert trained.names() == ["pass-00000", "pass-00001"]


def test_one_missing_parameter(trained):
    (trained / LAST / "words").unlink()
    assert '"words"' in trained.fail(*TEST_LAST)
    frozen = ["--config_args=rate=0", "--num_passes=1"]
    trained.run(*frozen, "--save_dir=drawn")
    for strategy in ("rand", "zero"):
        loading = [f"--init_model_path={LAST}", f"--load_missing_parameter_strategy={strategy}"]
        trained.run(*frozen, *loading, f"--save_dir={strategy}")
        assert (
            trained.contents(f"{strategy}/pass-00000")["users"] == trained.contents(LAST)["users"]
        )
    assert trained.read_parameter("zero/pass-00000/words") == [0] * 80
    assert (
        trained.contents("rand/pass-00000")["words"]
        == trained.contents("drawn/pass-00000")["words"]
    )


@pytest.mark.parametrize(
    "change, expected",
    [
        (lambda manifest: manifest.update(format_version=2), "newer release"),
        (lambda manifest: manifest.update(parameters=[1]), "damaged"),
        (lambda manifest: manifest.clear(), "damaged"),
    ],
)
def test_unreadable_manifest(trained, change, expected):
    change_manifest(trained, change)
    assert expected in trained.fail(*TEST_LAST)


def test_a_manifest_may_gain_keys(trained):
    change_manifest(trained, lambda manifest: manifest.update(added_later={"a": [1]}))
    assert " Pass=0 " in trained.run(*TEST_LAST)


def test_a_folder_without_a_manifest_names_its_config(trained):
    (trained / LAST / "manifest.json").unlink()
    remedy = trained.fail(*TEST_LAST, "--config=").split()[-1]
    assert remedy == f"--config={LAST}/config.py"
    assert " Pass=0 " in trained.run(*TEST_LAST, remedy)
    assert "start afresh" in trained.run("--start_pass=2")


def test_a_stored_config_takes_no_new_arguments(trained):
    assert "--config=" in trained.fail(*TEST_LAST, "--config=", "--config_args=predict=1")


class MakesFolder:
    def __reduce__(self):
        return os.mkdir, ("executed",)


def test_loading_a_model_executes_none_of_it(trained):
    (trained / LAST / "config.py").write_text("import os; os.mkdir('executed')")
    trained.run(*TEST_LAST, "--config=")

    stored = json.loads((trained / LAST / "manifest.json").read_text())["config"]
    calling = json.dumps(pickle.dumps(MakesFolder(), protocol=0).decode())
    for old, new in [
        ('load_data_module: "provider"', 'load_data_module: "output.pass-00001.config"'),
        ('load_data_args: "', f'load_data_args: {calling} "'),
        ("  evaluators {", '  evaluators { result_file: "executed"'),
    ]:
        altered = {"config": stored.replace(old, new)}
        change_manifest(trained, lambda manifest, altered=altered: manifest.update(altered))
        assert "if you trust the model" in trained.fail(*TEST_LAST, "--config=")
    assert not (trained / "executed").exists()
