"""The examples in configs/ and docs/configs.md run as they are documented."""

import re
import shlex
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def held_out_costs(command, folder, save_dir):
    flags = [f"--save_dir={save_dir}", "--use_gpu=false", "--trainer_count=1"]
    done = subprocess.run([*command, *flags], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [float(cost) for cost in re.findall(r"Test samples=\d+ cost=(\S+)", done.stderr)]


def test_the_text_config_learns_down_to_the_noise(trainer, tmp_path):
    text = (ROOT / "configs/matrix_factorization.pbtxt").read_text()
    flags = shlex.split(re.search(r"paddle_trainer (--config.*)", text)[1])
    assert held_out_costs([trainer, *flags], ROOT / "configs", tmp_path)[-1] < 1.5 * 0.3**2


def test_the_manuals_python_config_learns_too(trainer, tmp_path):
    manual = (ROOT / "docs/configs.md").read_text()
    (tmp_path / "mf.py").write_text(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    command = [trainer, f"--config={tmp_path}/mf.py", "--config_args=width=6", "--num_passes=30"]
    assert held_out_costs(command, ROOT / "configs", tmp_path / "model")[-1] < 1.5 * 0.3**2
