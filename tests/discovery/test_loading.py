"""Runs `paddle` from an installation of its own, among stand-ins for NVIDIA's libraries."""

import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PADDLE_BUILD_DIR", ROOT / "build")).resolve()
STAND_INS = BUILD / "stand_ins"
TARGET = "sbsa" if platform.machine() == "aarch64" else "x86_64"
CONFIG = """
model_config {
  layers { name: "x" type: "data" size: 1 }
  layers { name: "cost" type: "square_error"
           inputs { input_layer_name: "x" } inputs { input_layer_name: "x" } }
}
"""


class Machine:
    """By default a CUDA 12.4 build, and a sound driver with one card of capability 8.0."""

    def __init__(self, folder):
        self.folder = folder
        self.plugins = folder / "lib/paddle"
        self.plugins.mkdir(parents=True)
        (folder / "bin").mkdir()
        for program in ("paddle", "paddle_trainer"):
            shutil.copy(BUILD / program, folder / "bin")
        if (bundled := BUILD / "lib/paddle/libraries").exists():  # as in the archives
            (self.plugins / "libraries").symlink_to(bundled)
        shutil.copy(STAND_INS / "libpaddle_cuda.so", self.plugins)
        (folder / "config.pbtxt").write_text(CONFIG)
        self.environment = {"LD_LIBRARY_PATH": str(STAND_INS / "driver")}
        self.built_with("12.4")

    def built_with(self, release, native=(), ptx=(60,)):
        release = [int(part) for part in release.split(".")]
        manifest = dict(release=release, native=native, ptx=ptx, folders=[])
        (self.plugins / "libpaddle_cuda.json").write_text(json.dumps(manifest))

    def install(self, release, folder, pattern="*"):
        (self.folder / folder).mkdir(parents=True, exist_ok=True)
        for library in (STAND_INS / release).glob(pattern):
            shutil.copy(library, self.folder / folder)
        return self.folder / folder

    def run(self, program, *flags, **stand_in):
        settings = {f"STAND_IN_{key.upper()}": str(value) for key, value in stand_in.items()}
        return subprocess.run(
            [self.folder / "bin" / program, *flags],
            cwd=self.folder,
            env=self.environment | settings,
            capture_output=True,
            text=True,
        )

    def check(self, *flags, **stand_in):
        return self.run("paddle", "check", "--trainer_count=1", *flags, **stand_in)

    def start(self, *flags, status=2, **stand_in):
        """The message that ends a run which demands a GPU."""
        flags = ("--config=config.pbtxt", "--use_gpu=True", *flags)
        done = self.run("paddle_trainer", *flags, **stand_in)
        assert done.returncode == status, done.stderr
        return done.stderr


def succeeds(probe):
    """Asks the system, not the trainer, so that a broken back end fails rather than skips."""
    command = [sys.executable, "-c", f"from ctypes import *; {probe}"]
    return subprocess.run(command, capture_output=True).returncode == 0


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "an [odd] folder")


@pytest.mark.parametrize(
    "release, stand_in, flags, what, remedy",
    [
        ("10.2", {}, [], "8.0) is newer than the CUDA 10.2 libraries", "CUDA 11.0 or newer"),
        ("13.0", dict(driver=12040), [], "supports CUDA up to 12.4", "580"),
        ("13.0", dict(architecture=70), [], "older than CUDA 13 supports", "CUDA 12 build"),
        ("12.4", dict(architecture=120), [], "newer than the CUDA 12.4 libraries", "12.8"),
        ("12.4", dict(architecture=52), [], "older than this build", "ARCHITECTURES=52"),
        ("12.8", dict(driver=12020), [], "translates PTX only up to CUDA 12.2", "Update"),
        ("12.4", dict(cards=2), ["--gpu_id=2"], "0 (Stand-in A), 1 (Stand-in B)", "Use one"),
        ("12.4", dict(context=46), [], "Stand-in A is busy", "nvidia-smi"),
        ("12.4", dict(free_mib=12), [], "full: 12 of 16384 MiB", "nvidia-smi"),
        ("12.4", dict(init=803), [], "does not match the NVIDIA kernel module", "Reboot"),
    ],
)
def test_a_run_and_check_give_the_same_diagnosis(machine, release, stand_in, flags, what, remedy):
    machine.built_with(release)
    flags = [f"--cuda_dir={STAND_INS / release}", *flags]
    message = machine.start(*flags, **stand_in)
    assert what in message and remedy in message and len(message.splitlines()) == 1

    done = machine.run("paddle", "check", *flags, **stand_in)
    verdict = done.stdout.partition("Verdict: not healthy")[2]
    assert done.returncode == 2
    assert what in verdict and remedy in verdict.partition(what)[2].partition("Remedy:")[2]


@pytest.mark.parametrize(
    "release, pattern, what",
    [("12.8", "libcublasLt*", "version 12.8.4"), ("13.0", "libcusparse*", "version 12.6.3")],
)
def test_mixed_releases(machine, release, pattern, what):
    machine.install("12.4", "cuda")
    folder = machine.install(release, "cuda", pattern)
    for text in machine.start(f"--cuda_dir={folder}"), machine.check(f"--cuda_dir={folder}").stdout:
        assert "mixed releases" in text and what in text


@pytest.mark.parametrize("variable", [None, "CUDA_HOME", "CONDA_PREFIX", "VIRTUAL_ENV", "PATH"])
@pytest.mark.parametrize(
    "layout", ["lib64", "lib", f"targets/{TARGET}-linux/lib", "lib/python3.12/site-packages"]
)
def test_layouts(machine, layout, variable):
    if variable == "PATH" and list(Path("/usr/local").glob("cuda*/lib*/libcudart.so.12")):
        pytest.skip("this machine's own CUDA 12 comes first")
    if layout.endswith("site-packages"):
        for wheel, pattern in dict(cuda_runtime="*rt.*", cublas="*blas*", cusparse="*sp*").items():
            machine.install("12.8", f"root/{layout}/nvidia/{wheel}/lib", pattern)
    else:
        machine.install("12.8", f"root/{layout}")
    root = machine.folder / "root"
    (root / "bin").mkdir()
    if variable:
        machine.environment[variable] = str(root / "bin" if variable == "PATH" else root)
    flags = [] if variable else [f"--cuda_dir={root}"]
    assert "reached card 1 with runtime 12080" in machine.start("--gpu_id=1", *flags, cards=2)


def test_wheels_of_two_releases_side_by_side(machine):
    machine.built_with("13.0")
    machine.install("12.8", "wheels/nvidia/cusparse/lib", "libcusparse*")
    machine.install("13.0", "wheels/nvidia/cu13/lib")
    assert "cuSPARSE    12.6.3" in machine.check(f"--cuda_dir={machine.folder}/wheels").stdout


def test_another_releases_cusparse_earlier_in_the_path_is_passed_over(machine):
    machine.environment["LD_LIBRARY_PATH"] += f":{STAND_INS / '13.0'}:{STAND_INS / '12.4'}"
    assert "reached card 0 with runtime 12040" in machine.start()


def test_cuda_dir_wins_and_is_never_supplemented(machine):
    machine.environment["LD_LIBRARY_PATH"] += f":{STAND_INS / '12.4'}"
    assert "with runtime 12080" in machine.start(f"--cuda_dir={STAND_INS / '12.8'}")
    folder = machine.install("12.8", "partial", "libcu[db]*")
    assert "libcusparse.so.12 is not under --cuda_dir" in machine.start(f"--cuda_dir={folder}")
    (folder / "libcusparse.so.12").write_text("cut short")
    assert "libcusparse.so.12 cannot be loaded" in machine.start(f"--cuda_dir={folder}")


@pytest.mark.parametrize("flag", ["--cuda_dir=missing", "--cudnn_dir=bin"])
def test_wrong_folders_are_refused(machine, flag):
    assert flag in machine.start(flag, status=1)


def test_check_lists_versions_and_files(machine):
    machine.built_with("12.4", native=[80, 90], ptx=[90])
    cuda, cudnn = machine.install("12.4", "cuda/lib64"), machine.install("cudnn", "elsewhere/lib")
    report = machine.check(f"--cuda_dir={cuda.parent}", f"--cudnn_dir={cudnn.parent}").stdout
    for line in (
        "CUDA 12.4: native code for 8.0, 9.0; PTX for 9.0",
        "for CUDA up to 13.0, ",
        f"12.4, {cuda}/libcudart.so.12",
        f"12.4.5, {cuda}/libcublas.so.12",
        f"12.3.1, {cuda}/libcusparse.so.12",
        f"9.1.7, {cudnn}/libcudnn_graph.so.9",
        "Stand-in A, compute capability 8.0, 16384 MiB",
    ):
        assert line in report


def test_no_gpu_is_healthy_unless_one_was_asked_for(machine):
    done = machine.run("paddle", "check", init=100)
    assert done.returncode == 0 and "Verdict: healthy" in done.stdout
    assert "the cost falls" in done.stdout and "sees no GPU" in done.stdout
    done = machine.check("--use_gpu=true", init=100)
    assert done.returncode == 2 and "Remedy: Check nvidia-smi" in done.stdout


def test_no_driver(machine):
    if succeeds("CDLL('libcuda.so.1')") or Path("/usr/local/nvidia").exists():
        pytest.skip("this machine has a driver")
    machine.environment = {}
    message = machine.start("--gpu_id=1")
    assert "no NVIDIA driver" in message and "--use_gpu=false" in message
    assert len(message.splitlines()) <= 4
    assert machine.check().returncode == 0


def test_check_tests_an_opencl_device():
    probe = "n = c_int(); CDLL('libOpenCL.so.1').clGetPlatformIDs(0, None, byref(n)); assert n"
    if not succeeds(probe) or not (BUILD / "lib/paddle/libpaddle_opencl.so").exists():
        pytest.skip("no OpenCL device or plug-in")
    command = [BUILD / "paddle", "check", "--use_gpu=true", "--gpu_backend=opencl"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "matches the CPU" in done.stdout.partition("OpenCL device 0")[2]
