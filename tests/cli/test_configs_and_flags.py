"""The programs, their flags, and the two forms of config."""

import re
import subprocess

import pytest

HAND_WRITTEN = """# Only what cannot be inferred.
model_config {
  layers { name: "numbers" type: "data" size: 2 }
  layers { name: "label" type: "data" size: 3 }
  layers { name: "guess" type: "fc" size: 3 active_type: "softmax"
           inputs { input_layer_name: "numbers" } }
  layers { name: "cost" type: "multi-class-cross-entropy"
           inputs { input_layer_name: "guess" } inputs { input_layer_name: "label" } }
}
data_config { files: "train.list" load_data_module: "provider" load_data_object: "process" }
opt_config { batch_size: 4 learning_rate: 0.05 }
"""


@pytest.fixture
def text_project(project):
    project.edit("provider.py", "slots, **kwargs", "slots='slots.json', **kwargs")
    (project / "net.pbtxt").write_text(HAND_WRITTEN)
    return project


def paddle(build, *arguments, cwd=None):
    return subprocess.run([build / "paddle", *arguments], cwd=cwd, capture_output=True, text=True)


def test_paddle_train_passes_arguments_intact(build, project):
    done = paddle(build, "train", *project.command("--save_dir=two words")[1:], cwd=project.folder)
    assert done.returncode == 0, done.stderr
    assert project.names("two words") == ["pass-00000", "pass-00001"]
    assert paddle(build, "train", "--trainer_count=0").returncode == 1


def test_paddle_commands(build):
    assert "check" in paddle(build).stdout
    assert paddle(build, "version").stdout.startswith("PaddlePaddle 0.11.0, compiled with\n")
    usage = paddle(build, "usage", "-l", "log", "-n", "demo")
    assert (usage.returncode, usage.stdout, usage.stderr) == (0, "", "")
    unknown = paddle(build, "trian")
    assert unknown.returncode == 1 and "trian" in unknown.stderr


def test_help_fits_one_screen(project):
    done = project.attempt("--help")
    lines = done.stdout.splitlines()
    assert done.returncode == 0 and "--config" in done.stdout
    assert len(lines) <= 24 and max(map(len, lines)) <= 80


@pytest.mark.parametrize(
    "flag",
    [
        "--trainer_count=0",
        "--trainer_count=1000000",
        "--num_passes=0",
        "--start_pass=-1",
        "--saving_period=-1",
        "--log_period=-1",
        "--gpu_id=-1",
        "--gpu_backend=metal",
        "--precision=fp8",
        "--precision=bf16",
        "--load_missing_parameter_strategy=guess",
        "--predict_output_dir=out",
        "--test_pass=0",
        "--checkgrad_eps=0.1",
        "--feed_data",
        "--model_dir=out",
        "--average_test_period=150",
        "--show_parameter_stats_period=-1",
        "--feat_file=out",
        "--local=false",
        "--trainer_id=-1",
    ],
)
def test_refused_flag_is_named(project, flag):
    assert flag.partition("=")[0] in project.fail(flag)
    assert not (project / "output").exists()


def test_unknown_flag_and_stray_word(project):
    done = project.attempt("--num_pases=3")
    assert done.returncode == 1 and "num_pases" in done.stderr
    assert '"false"' in project.fail("--save_only_one", "false")


def test_flags_without_effect_change_nothing(project):
    project.run("--save_dir=plain")
    project.run(
        "--test_all_data_in_one_period=1",
        "--local=1",
        "--trainer_id=0",
        "--ports_num=2",
        "--nics=eth0",
        "--use_mkldnn",
        "--pool_limit_size=4294967296",
        "--show_parameter_stats_period=0",
        "--logtostderr=0",
    )
    assert project.contents("output/pass-00001") == project.contents("plain/pass-00001")


def test_config_sees_the_flags(anywhere):
    report = 'print([get_config_arg(k, str) for k in ("use_gpu", "with_cost", "local", "note")])\n'
    anywhere.edit("config.py", "METHODS = {", report + "METHODS = {")
    on_gpu = int("--use_gpu=true" in anywhere.device_flags)
    done = anywhere.attempt("--nowith_cost", "--config_args=note=a=b c")
    assert f"['{on_gpu}', '0', '1', 'a=b c']" in done.stdout


def test_simple_data_trains_as_a_provider_does(project):
    project.set_network("""
        guess = fc_layer(data_layer("numbers", 2), 3, SoftmaxActivation(), name="guess")
        outputs(classification_cost(input=guess, label=data_layer("label", 3)))
    """)
    project.set_data("test", project.samples(30))
    expected = re.findall(r"(?:Pass|Test samples)=.*", project.run())
    lines = ["{} {} {}\n".format(row["label"], *row["numbers"]) for row in project.samples(30)]
    (project / "rows.txt").write_text("".join(lines))
    source = "rows = SimpleData(['rows.txt'], feat_dim=2); TrainData(rows); TestData(rows)\n"
    config = project / "config.py"
    config.write_text(re.sub(r"(?s)define_py_data_sources2.*?\)\n", source, config.read_text()))
    assert re.findall(r"(?:Pass|Test samples)=.*", project.run()) == expected != []


def test_python_bin(project):
    assert "no-such-python" in project.fail("--python_bin=no-such-python")


def test_missing_config(project):
    assert "absent.py" in project.fail("--config=absent.py")
    assert "--config" in project.fail("--config=")


def test_misspelt_layer_argument(project):
    project.edit("config.py", "act=SoftmaxActivation()", "atc=SoftmaxActivation()")
    lines = (project / "config.py").read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "atc=" in text)
    message = project.fail()
    assert re.search(rf"config\.py\D+{line}\b", message) and re.search(r"\bact\b", message)
    assert "trainer_config_helpers" not in message


def test_config_argument_that_is_never_read(text_project):
    assert "bacth" in text_project.run("--config_args=bacth=2")
    assert "bacth" in text_project.run("--config_args=bacth=2", "--config=net.pbtxt")
    assert "never" not in text_project.run("--config_args=batch=2")


@pytest.mark.parametrize(
    "argument, name", [("rate=-0.1", "learning_rate"), ("batch=0", "batch_size")]
)
def test_impossible_setting(project, argument, name):
    assert name in project.fail(f"--config_args={argument}")


@pytest.mark.parametrize("rate, samples", [(1e3, 400), (1e38, 4)], ids=["cost", "last update"])
def test_divergence_saves_nothing(anywhere, rate, samples):
    anywhere.set_network("""
        guess = fc_layer(data_layer("numbers", 2), 1, LinearActivation())
        outputs(square_error_cost(input=guess, label=data_layer("target", 1)))
    """)
    anywhere.set_slots(numbers=["dense_vector", 2], target=["dense_vector", 1])
    for part in ("train", "test"):
        anywhere.set_data(part, [{"numbers": [1.0, 2.0], "target": [100.0]}] * samples)
    message = anywhere.fail(f"--config_args=rate={rate}")
    assert re.search(r"pass 0\b", message) and re.search(r"batch \d+", message), message
    assert anywhere.names() == []


def test_model_larger_than_memory(anywhere):
    anywhere.edit(
        "config.py", 'data_layer("user", 50), size=8', 'data_layer("user", 2**30), size=2**12'
    )
    message = anywhere.fail(status=2)
    assert "need" in message and "available" in message, message


def test_static_random_parameter_warns_unless_loaded(project):
    project.edit("config.py", 'ParamAttr(name="words")', 'ParamAttr(name="words", is_static=True)')
    assert re.search(r'^W.*"words" is static', project.run(), re.MULTILINE)
    assert "static" not in project.run("--init_model_path=output/pass-00001")


@pytest.mark.parametrize(
    "name", ["done", "manifest.json", "config.py", "config.pbtxt", "../escaped"]
)
def test_parameter_name_that_cannot_be_a_file(project, name):
    project.edit("config.py", 'name="words"', f'name="{name}"')
    assert name in project.fail()
    assert project.names() == []


def test_parameter_name_that_the_manifest_cannot_hold(text_project):
    (text_project / "net.pbtxt").write_text(HAND_WRITTEN.replace("guess", "größe"), "latin-1")
    command = text_project.command("--config=net.pbtxt")
    done = subprocess.run(command, cwd=text_project.folder, capture_output=True)
    assert done.returncode == 1 and b"save the config as UTF-8" in done.stderr


def test_an_unnamed_evaluator_is_called_by_its_type(text_project):
    evaluator = 'evaluators { type: "classification_error" input_layers: ["guess", "label"] }'
    text_project.edit("net.pbtxt", "model_config {", "model_config { " + evaluator)
    assert "Eval: classification_error=" in text_project.run("--config=net.pbtxt")


def test_hand_written_text_trains_and_is_stored_complete(text_project):
    log = text_project.run("--config=net.pbtxt", "--num_passes=4")
    costs = [float(cost) for cost in re.findall(r"AvgCost=(\S+)", log)]
    assert costs[-1] < costs[0]
    assert "_guess.w0" in text_project.names("output/pass-00003")
    assert " Pass=4 " in text_project.run("--config=", "--start_pass=4")


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_text_config_as_other_systems_save_it(text_project, line_end):
    text_project.run("--config=net.pbtxt", "--save_dir=clean")
    (text_project / "NET.PBTXT").write_bytes(
        HAND_WRITTEN.replace("\n", line_end).encode("utf-8-sig")
    )
    text_project.run("--config=NET.PBTXT")
    saved, clean = (text_project.contents(f"{run}/pass-00001") for run in ("output", "clean"))
    assert saved["manifest.json"] == clean["manifest.json"]


@pytest.mark.parametrize(
    "old, new, expected",
    [
        ("size: 2", "sise: 2", r"net\.pbtxt:3:\d+: .*sise"),
        ("size: 2", "size: two", r"net\.pbtxt:3:47: "),
        ("learning_rate: 0.05", "", "learning_rate"),
        ("data_config", "test_data_config", "no training data"),
        ('layer_name: "guess"', 'layer_name: "gues"', "gues"),
        ('files: "train.list"', "sub_data_configs {" * 1000, r"net\.pbtxt:10:\d+: .*too deep"),
        (HAND_WRITTEN, "", "no layers"),
    ],
    ids=range(7),
)
def test_mistake_in_text_config(text_project, old, new, expected):
    text_project.edit("net.pbtxt", old, new)
    message = text_project.fail("--config=net.pbtxt")
    assert re.search(expected, message), message
