"""The command line's scratch projects, started on several ranks."""

import contextlib
import os
import random
import re
import runpy
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
cli = runpy.run_path(str(ROOT / "tests/cli/conftest.py"))
BUILD = cli["BUILD"]
# Open MPI stays on shared memory and loopback, and needs no core for each rank.
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "HWLOC_COMPONENTS": "-opencl,-gl",
}


class Cluster(cli["Project"]):
    root, build = ROOT, BUILD

    def __init__(self, folder):
        super().__init__(folder)
        self.device_flags.append("--trainer_count=1")
        self.launcher = []
        self.jobs = []

    def on(self, ranks):
        """Later runs have this many ranks."""
        self.launcher = ["mpirun", "-np", str(ranks)] if ranks > 1 else []
        return self

    def command(self, *flags):
        return [*self.launcher, *super().command(*flags)]

    def start(self, *flags):
        with open(self / "log", "w") as log:
            self.jobs.append(subprocess.Popen(self.command(*flags), cwd=self.folder, stderr=log))
        return self.jobs[-1]

    def log(self):
        return (self / "log").read_text()

    @staticmethod
    def wait_until(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.05)

    def processes(self):
        """The id of each rank's process that runs in this folder."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (entry / "cwd").samefile(self.folder) and (entry / "exe").samefile(
                    BUILD / "paddle_trainer"
                ):
                    rank = re.search(rb"PMIX_RANK=(\d+)", (entry / "environ").read_bytes())
                    found[int(rank[1]) if rank else 0] = int(entry.name)
        return found

    def stop(self):
        for process in self.processes().values():
            os.kill(process, signal.SIGKILL)
        for job in self.jobs:
            job.kill()
            job.wait()

    def split_data(self, *counts):
        """Replaces the training data by a file of each length."""
        for number, count in enumerate(counts):
            self.set_data(f"part{number}", self.samples(count, seed=10 + number))
        (self / "train.list").write_text("".join(f"part{n}.jsonl\n" for n in range(len(counts))))

    def hold_second_pass(self):
        """It waits in its middle until the file `go` exists. `held` says that pass 0 is saved."""
        self.edit(
            "provider.py", "=declare_slots", "=declare_slots, should_shuffle=False, pool_size=4"
        )
        self.edit("provider.py", "import json", "import json, os, time")
        samples = self.samples(30)
        samples[20]["python"] = """
while os.path.exists("read") and not os.path.exists("go"):
    if os.path.exists("output/pass-00000/done"):
        open("held", "w").close()
    time.sleep(0.05)
open("read", "w").close()
"""
        self.set_data("train", samples)

    def write_clicks(self, name, rows, seed=0):
        draw = random.Random(seed)
        lines = ["user,item,place,price,click"]
        for _ in range(rows):
            user, item = draw.randrange(300), draw.randrange(200)
            click = int(draw.random() < (0.8 if (user + item) % 3 == 0 or item < 40 else 0.1))
            lines.append(f"u{user},i{item},{draw.choice('abcde')},{draw.random():.3f},{click}")
        (self / name).write_text("\n".join(lines) + "\n")

    def write_deepfm(self):
        """Returns its flags. It has tanh in place of ReLU, at whose kink rounding picks a side."""
        self.write_clicks("train.csv", 15000)  # enough to be cached
        self.write_clicks("test.csv", 500, seed=1)
        smooth = "from paddle.recipes import job as it\nit.ReluActivation = TanhActivation\njob = "
        text = (ROOT / "configs/deepfm.py").read_text().replace("job = ", smooth)
        (self / "smooth.py").write_text(text)
        return ["--config=smooth.py", "--config_args=train=train.csv,test=test.csv,label=click"]

    def weights(self, folder):
        """Those of the parameter files."""
        files = [path for path in (self / folder).iterdir() if path.is_file()]
        header = cli["HEADER"]
        found = {
            path.name: self.read_parameter(path)
            for path in files
            if path.read_bytes()[:8] == header.pack(0, 4, 0)[:8]
        }
        assert found
        return found

    def assert_same_weights(self, folder, other, tolerance=2e-5):
        expected, got = self.weights(folder), self.weights(other)
        assert got.keys() == expected.keys()
        for name, values in expected.items():
            assert got[name] == pytest.approx(values, abs=tolerance), name


@pytest.fixture
def alone(tmp_path, monkeypatch):
    """A project that needs no MPI."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    project = Cluster(tmp_path)
    yield project
    project.stop()


@pytest.fixture
def cluster(alone, monkeypatch):
    if not (BUILD / "lib/paddle/libpaddle_mpi.so").exists() or not shutil.which("mpirun"):
        pytest.skip("no MPI plug-in or mpirun")
    for name, value in MPI_SETTINGS.items():
        monkeypatch.setenv(name, value)
    return alone


@pytest.fixture
def two_devices(alone, monkeypatch):
    if not cli["is_present"]("opencl"):
        pytest.skip("no OpenCL device or plug-in")
    monkeypatch.delenv("XDG_CACHE_HOME")  # which holds PoCL's compiled kernels too
    monkeypatch.setenv("POCL_DEVICES", "pthread pthread")
    alone.device_flags = ["--use_gpu=true", "--gpu_backend=opencl", "--trainer_count=2"]
    return alone
