"""The checkgrad and time jobs, and the flags that look inside training."""

import re
import struct
import subprocess

import pytest

LINE = """
    x = data_layer("x", 2)
    table = ParamAttr(name="table", sparse_update=True, gradient_clipping_threshold={clip})
    row = embedding_layer(data_layer("id", 3), 1, name="row", param_attr=table)
    dot = fc_layer(x, 1, LinearActivation(), param_attr=ParamAttr(name="w"), bias_attr=False)
    y = addto_layer([row, dot], name="y", layer_attr=ExtraAttr(error_clipping_threshold={error}))
    outputs(square_error_cost(y, data_layer("target", 1)))
"""
FROZEN = ["--init_model_path=given", "--config_args=rate=0", "--num_passes=1"]


def set_line(project, clip=None, error=None):
    """One batch, in which y is 3, 4 and 7 and the targets are 1."""
    project.set_network(LINE.format(clip=clip, error=error))
    project.set_slots(x=["dense_vector", 2], id=["integer_value", 3], target=["dense_vector", 1])
    rows = [([1, 0], 0), ([0, -1], 0), ([2, 0], 2)]
    for part in ("train", "test"):
        project.set_data(part, [{"x": x, "id": id_, "target": [1]} for x, id_ in rows])
    (project / "given").mkdir(exist_ok=True)
    project.write_parameter("given/w", [2, -3])
    project.write_parameter("given/table", [1, 5, 3])


def figures(log, start):
    (line,) = re.findall(rf"\] {start}(.*)", log)
    return {name: float(value) for name, value in re.findall(r"(\w+)=(\S+)", line)}


def test_statistics_of_parameters_and_layers(anywhere):
    set_line(anywhere)
    log = anywhere.run(*FROZEN, "--show_parameter_stats_period=1", "--show_layer_stat")
    # The gradients of y are 4, 6 and 12.
    assert figures(log, "w +(?=avg)") == {
        "avg_abs_val": 2.5,
        "max_val": 3,
        "avg_abs_grad": 17,
        "max_grad": 28,
    }
    assert figures(log, "table +(?=avg)") == pytest.approx(
        {"avg_abs_val": 3, "max_val": 5, "avg_abs_grad": 22 / 3, "max_grad": 12}, rel=1e-5
    )
    assert figures(log, "y +output") == pytest.approx(
        {"mean": 14 / 3, "std": (26 / 9) ** 0.5, "min": 3, "max": 7}, rel=1e-5
    )


def test_clipping_is_logged_when_it_takes_effect(anywhere):
    flags = [*FROZEN, "--log_clipping", "--log_error_clipping"]
    set_line(anywhere, clip=12.5, error=12.5)
    assert "clipped" not in anywhere.run(*flags)
    set_line(anywhere, clip=8, error=5)
    log = anywhere.run(*flags)
    assert figures(log, "layer=y is clipped to 5:")["max_grad"] == 12
    assert figures(log, "parameter=table is clipped to 8:")["max_grad"] == 9


def test_looking_changes_nothing(anywhere):
    anywhere.run("--save_dir=plain")
    sparse = anywhere.run("--show_parameter_stats_period=3", "--save_dir=watched")
    dense = anywhere.run("--show_parameter_stats_period=3", "--show_layer_stat", "--log_clipping")
    assert re.findall("avg_abs_val.*", sparse) == re.findall("avg_abs_val.*", dense)
    assert len(re.findall(r"\] users +avg_abs_val", sparse)) == 4
    for name in ("users", "words", "_hidden.w0"):
        plain = anywhere.read_parameter(f"plain/pass-00001/{name}")
        assert anywhere.read_parameter(f"output/pass-00001/{name}") == pytest.approx(
            plain, abs=1e-6
        )


def test_the_average_is_tested_before_each_batch_is_trained_on(project):
    flags = ["--log_period=2", "--average_test_period=4", "--num_passes=1"]
    log = project.run(*flags, "--config_args=rate=0,average=1")
    averaged = [float(cost) for cost in re.findall(r" Averaged parameter: cost=(\S+) Eval: c", log)]
    current = [float(cost) for cost in re.findall(r"CurrentCost=(\S+)", log)]
    assert averaged == pytest.approx(current[1::2], rel=1e-5) and len(averaged) == 2
    assert "no effect" in project.run(*flags)


def test_checkgrad_agrees_under_dropout_and_any_optimiser(anywhere):
    anywhere.edit(
        "config.py", 'name="hidden",', 'name="hidden", layer_attr=ExtraAttr(drop_rate=0.3),'
    )
    log = anywhere.run(
        "--job=checkgrad", "--checkgrad_eps=1e-3", "--config_args=method=adam,average=1"
    )
    differences = re.findall(
        r"step=.*cost1=.*cost2=.*true_delta=.*analytic_delta=.*diff=(\S+)", log
    )
    assert "original cost=" in log and len(differences) == 9
    assert all(abs(float(difference)) < 0.01 for difference in differences), log
    assert not (anywhere / "output").exists()


def test_checkgrad_marks_a_gradient_that_is_not_the_costs(project):
    set_line(project, error=1)
    assert project.run("--job=checkgrad", *FROZEN).count(" ***\n") == 2


def test_the_time_job_accounts_for_every_part(anywhere):
    log = anywhere.run("--job=time", "--test_period=20")
    assert re.search(r"Stat=FwdBwd +TID=\d+ +total=\S+ +avg=\S+ +max=\S+ +min=\S+ +count=20 ", log)
    assert re.search(r'layer "hidden"( +[\d.]+){4}%', log)
    assert "the optimiser" in log and "data: " in log
    assert sum(map(float, re.findall(r"([\d.]+)%", log))) == pytest.approx(100, abs=1)
    assert not (anywhere / "output").exists()


def test_the_time_job_reads_full_batches_only(project):
    log = project.run("--job=time", "--feed_data")
    assert re.findall(r"Stat=(\w+) .*count=(\d+)", log) == [("FwdBwd", "6"), ("GetData", "6")]
    assert "full batch" in project.fail("--job=time", "--config_args=batch=31")


def test_raw_outputs_beams_and_ranks(project):
    assert "Saving" not in project.run("--trainer_id=1")
    assert not (project / "output").exists()
    project.run()
    flags = ["--job=test", "--test_pass=1", "--config_args=predict=1", "--feat_file=raw"]
    project.run(*flags, "--predict_output_dir=out", "--trainer_id=2", "--beam_size=2")
    lines = (project / "out/rank-00002").read_text().splitlines()
    rows = [[float(word) for word in re.split("[ ;]", line[:-1])] for line in lines]
    for row in rows:
        assert row[3:] == sorted(range(3), key=row.__getitem__, reverse=True)[:2]
    raw = (project / "raw").read_bytes()
    assert struct.unpack("<50f", raw) == pytest.approx(sum(rows, []), rel=1e-5)
    project.run(*flags, "--beam_size=2")
    project.spoil("test", user=50)
    project.fail(*flags)
    assert (project / "raw").read_bytes() == raw * 2


def test_paddle_runs_the_python_tools_beside_the_config(build, project):
    def paddle(*words):
        return subprocess.run(
            [build / "paddle", *words], cwd=project.folder, capture_output=True, text=True
        )

    assert "batch_size: 7\n" in paddle("dump_config", "config.py", "batch=7", "--whole").stdout
    assert paddle("make_diagram", "config.py", "two words.dot").returncode == 0
    assert (project / "two words.dot").read_text().startswith("digraph graphname")
    assert "embeddings" in paddle("dump_config", "deepfm", "train=clicks.csv").stdout
    assert paddle("dump_config", "absent.py").returncode != 0
    assert "paddle train" in paddle("pserver").stderr
