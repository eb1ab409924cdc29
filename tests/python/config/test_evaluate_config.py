"""The child process, as the trainer runs it."""

import os
import subprocess
import sys
from pathlib import Path

import paddle


def evaluate(config, arguments=""):
    """The status, what was written to the pipe, and standard error."""
    read_end, write_end = os.pipe()
    # -S leaves only the standard library importable.
    command = [sys.executable, "-S", "-m", "paddle.trainer.evaluate_config"]
    done = subprocess.run(
        [*command, config, arguments, f"/dev/fd/{write_end}"],
        env={**os.environ, "PYTHONPATH": str(Path(paddle.__file__).parents[1])},
        pass_fds=[write_end],
        capture_output=True,
        text=True,
    )
    os.close(write_end)
    with open(read_end) as pipe:
        return done.returncode, pipe.read(), done.stderr


def test_a_config_may_print_and_change_directory(write_config):
    status, text, log = evaluate(write_config("import os; os.chdir('/'); print('hi'); outputs(x)"))
    assert status == 0
    assert text.startswith("model_config {\n") and text.endswith("start_pass: 0\n")
    assert "config.py:2] The input order is [x]" in log


def test_an_unread_argument_is_named_but_not_the_trainers_own(write_config):
    config = write_config("get_config_arg('width', int, 1); get_config_arg('depth', int, 1)")
    status, _, log = evaluate(config, "trainer_id=0,use_gpu=0,local=1,depth=2,widht=3")
    assert status == 0
    (warning,) = log.splitlines()
    assert warning.startswith("[WARNING")
    assert warning.endswith('never reads "widht"; did you mean "width"?')


def test_settings_after_the_layers_warns_of_what_they_miss(write_config):
    _, _, log = evaluate(
        write_config("fc_layer(x, 2)\nsettings(4, regularization=L2Regularization(0.1))")
    )
    assert "config.py:3] the layers above settings() get none" in log


def test_a_mistake_goes_to_the_pipe_alone(write_config):
    status, text, log = evaluate(write_config("fc_layer(x, sise=2)"))
    assert (status, log) == (3, "")
    assert text.startswith("config.py:2: ")


def test_files_that_are_not_configs(write_config):
    Path("wide.py").write_text("x = 1\n", "utf-16")
    Path("latin.py").write_text("x = 1\ny = 'café'\n", "latin-1")
    for name, cause in [("none.py", "No such file"), ("wide.py", "UTF-8"), ("latin.py", "utf-8")]:
        status, text, log = evaluate(name)
        assert (status, log) == (3, "")
        assert text.startswith(name) and cause in text
