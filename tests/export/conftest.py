"""Trains in a scratch folder, and compares ONNX Runtime with `paddle predict`."""

import csv
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PADDLE_BUILD_DIR", ROOT / "build")).resolve()
CPU = ["--use_gpu=false", "--trainer_count=1"]
HEAD = "from paddle.trainer_config_helpers import *\nsettings(batch_size=32, learning_rate=1e-3)\n"


class Workshop:
    def __init__(self, folder):
        self.folder = folder

    def attempt(self, command, *flags):
        words = [BUILD / "paddle", command, f"--python_bin={sys.executable}", *flags]
        return subprocess.run(words, cwd=self.folder, capture_output=True, text=True, timeout=120)

    def run(self, command, *flags):
        done = self.attempt(command, *flags)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def write(self, name, rows):
        with open(self.folder / name, "w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)

    def train(self, config, arguments=""):
        flags = [f"--config={config}", f"--config_args={arguments}", "--save_dir=model"]
        self.run("train", *flags, "--num_passes=2", *CPU)

    def train_network(self, source):
        (self.folder / "config.py").write_text(HEAD + textwrap.dedent(source))
        self.train("config.py")

    def export(self, **options):
        import onnx
        import onnxruntime

        from paddle.export import to_onnx

        path = self.folder / "model.onnx"
        to_onnx(self.folder / "model", path, **options)
        onnx.checker.check_model(path, full_check=True)
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(path, settings)

    def predict(self, name, *flags):
        lines = self.run("predict", "--model=model", f"--input={name}", *CPU, *flags).splitlines()
        return [[float(cell) for cell in line.split(",")] for line in lines[1:]]

    def compare(self, rows, **options):
        """On the whole batch, and on each of the first rows alone. Returns the session."""
        import numpy as np

        self.write("new.csv", rows)
        layers = [f"--layers={','.join(options['layers'])}"] if "layers" in options else []
        ours, session = np.array(self.predict("new.csv", *layers)), self.export(**options)
        assert ours.std(axis=0).max() > 1e-3, "the model tells no rows apart"
        for part in [slice(None), *(slice(i, i + 1) for i in range(5))]:
            feed = {each.name: _column(each, rows[part]) for each in session.get_inputs()}
            np.testing.assert_allclose(np.hstack(session.run(None, feed)), ours[part], 0, 1e-5)
        return session


def _number(cell):
    try:
        return float(cell)
    except ValueError:
        return float("nan")


def _column(input, rows):
    import numpy as np

    read, dtype = {
        "tensor(string)": (str, object),
        "tensor(double)": (_number, np.float64),
        "tensor(int64)": (int, np.int64),
    }[input.type]
    return np.array([read(row[input.name.partition(":")[0]]) for row in rows], dtype)


@pytest.fixture
def shop(tmp_path):
    pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    if not any((BUILD / "lib/paddle").glob("_engine.*")):
        pytest.skip("the Python extension was not built")
    return Workshop(tmp_path)
