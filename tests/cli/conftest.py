"""Runs the built programs in scratch folders. PADDLE_BUILD_DIR names the build (default build/)."""

import functools
import json
import os
import random
import re
import resource
import shutil
import struct
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("PADDLE_BUILD_DIR", HERE.parents[1] / "build")).resolve()
HEADER = struct.Struct("<iIQ")
FULL_DISK_BYTES = 1 << 16  # a limit on the size of a file stands in for a full disk
SLOTS = {
    "user": ["integer_value", 50],
    "words": ["integer_value_sequence", 20],
    "tags": ["sparse_binary_vector", 6],
    "numbers": ["dense_vector", 2],
    "label": ["integer_value", 3],
}
# These ask the drivers, not the trainer, so that a broken back end fails rather than skips.
DEVICE_COUNTERS = {
    "opencl": "CDLL('libOpenCL.so.1').clGetPlatformIDs(0, None, byref(count))",
    "cuda": "cuda = CDLL('libcuda.so.1'); cuda.cuInit(0); cuda.cuDeviceGetCount(byref(count))",
}


@functools.cache
def is_present(backend):
    probe = f"from ctypes import *; count = c_int(); {DEVICE_COUNTERS[backend]}; assert count.value"
    return (BUILD / f"lib/paddle/libpaddle_{backend}.so").exists() and (
        subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode == 0
    )


class Project:
    """A working directory that starts with a config, a provider and data that train well."""

    def __init__(self, folder):
        self.folder = folder
        self.device_flags = ["--use_gpu=false"]
        shutil.copytree(HERE / "project", folder, dirs_exist_ok=True)
        self.set_slots(**SLOTS)
        self.set_data("train", self.samples(30))
        self.set_data("test", self.samples(10, seed=1))

    def __truediv__(self, name):
        return self.folder / name

    @staticmethod
    def samples(count, seed=0):
        draw = random.Random(seed)
        return [
            {
                "user": draw.randrange(50),
                "words": draw.choices(range(20), k=draw.randint(1, 4)),
                "tags": draw.sample(range(6), draw.randint(0, 3)),
                "numbers": [draw.gauss(label, 0.3), draw.random()],
                "label": label,
            }
            for label in draw.choices(range(3), k=count)
        ]

    def set_slots(self, **slots):
        (self / "slots.json").write_text(json.dumps(slots))

    def change_slot(self, name, kind, size):
        self.set_slots(**SLOTS | {name: [kind, size]})

    def set_data(self, part, samples):
        (self / f"{part}.jsonl").write_text("".join(json.dumps(s) + "\n" for s in samples))
        (self / f"{part}.list").write_text(f"{part}.jsonl\n")

    def spoil(self, part, **changes):
        """Changes the 7th sample of 10."""
        samples = self.samples(10)
        samples[6].update(changes)
        self.set_data(part, samples)

    def set_network(self, layers):
        """Keeps the config's data sources and settings, and replaces its layers."""
        head = (HERE / "project/config.py").read_text().partition("user = ")[0]
        (self / "config.py").write_text(head + textwrap.dedent(layers))

    def edit(self, name, old, new):
        text = (self / name).read_text()
        assert old in text
        (self / name).write_text(text.replace(old, new))

    def command(self, *flags):
        """Later flags win, so `--config=` and the like undo these defaults."""
        defaults = ["--config=config.py", "--save_dir=output", "--num_passes=2"]
        return [str(BUILD / "paddle_trainer"), *defaults, *self.device_flags, *flags]

    def start(self, *flags):
        return subprocess.Popen(
            self.command(*flags), cwd=self.folder, stderr=subprocess.PIPE, text=True
        )

    def measure(self, *flags):
        """The log and peak bytes of a run. A child of our own would start from pytest's peak."""
        probe = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
        probe += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
        command = [sys.executable, "-c", probe, *self.command(*flags)]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stderr, int(done.stdout) * 1024

    def attempt(self, *flags, environment=None, disk_fills=False):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (FULL_DISK_BYTES, FULL_DISK_BYTES))

        return subprocess.run(
            self.command(*flags),
            cwd=self.folder,
            env=os.environ | (environment or {}),
            preexec_fn=limit if disk_fills else None,
            capture_output=True,
            text=True,
            timeout=300,
        )

    def run(self, *flags, **conditions):
        """Returns the log of a run that must succeed."""
        done = self.attempt(*flags, **conditions)
        assert done.returncode == 0, done.stderr
        return done.stderr

    def fail(self, *flags, status=1, **conditions):
        """Returns the one short message of a run that must fail."""
        done = self.attempt(*flags, **conditions)
        assert done.returncode == status, done.stderr
        _, *messages = re.split(r"^paddle_trainer: error: ", done.stderr, flags=re.MULTILINE)
        assert len(messages) == 1, done.stderr
        assert len(messages[0].splitlines()) <= 12, done.stderr
        return messages[0]

    def predict(self, samples, **parameters):
        """Returns the only output layer's rows, given the values of the parameters."""
        self.set_data("test", samples)
        (self / "given").mkdir(exist_ok=True)
        for name, values in parameters.items():
            self.write_parameter(f"given/{name}", values)
        self.run("--job=test", "--init_model_path=given", "--predict_output_dir=out")
        lines = (self / "out/rank-00000").read_text().splitlines()
        return [[float(word) for word in line.rstrip(";").split()] for line in lines]

    def write_parameter(self, name, values):
        body = struct.pack(f"<{len(values)}f", *values)
        (self / name).write_bytes(HEADER.pack(0, 4, len(values)) + body)

    def read_parameter(self, name):
        return list(memoryview((self / name).read_bytes()[HEADER.size :]).cast("f"))

    def names(self, folder="output"):
        """Without the metrics and the event files."""
        names = (path.name for path in (self / folder).iterdir())
        return sorted(name for name in names if not name.startswith(("metrics.", "events.")))

    def contents(self, folder):
        return {name: (self / folder / name).read_bytes() for name in self.names(folder)}


@pytest.fixture
def build():
    return BUILD


@pytest.fixture(params=["cpu", "opencl", "cuda"])
def device_flags(request):
    if request.param == "cpu":
        return ["--use_gpu=false"]
    if not is_present(request.param):
        pytest.skip(f"no {request.param} device or plug-in")
    return ["--use_gpu=true", f"--gpu_backend={request.param}", "--trainer_count=1"]


@pytest.fixture
def project(tmp_path):
    """A project that runs on the CPU."""
    return Project(tmp_path)


@pytest.fixture
def anywhere(project, device_flags):
    """A project that runs on each device in turn."""
    project.device_flags = device_flags
    return project
