"""Choosing between the CPU and a GPU."""

import re

import pytest

GPU_LIBRARY = re.compile(
    r"lib(cuda|cublas|cusparse|cudnn|nvidia|OpenCL|clblast|pocl|paddle_\w+\.so)"
)
COPY_TRAINERS_MAPS = "import os, shutil; shutil.copyfile(f'/proc/{os.getppid()}/maps', 'maps')"


@pytest.fixture
def without_gpu(project):
    """An environment in which no driver offers a device."""
    (project / "no-drivers").mkdir()
    project.device_flags = []
    drivers = str(project / "no-drivers")
    return {"CUDA_VISIBLE_DEVICES": "", "OCL_ICD_VENDORS": drivers, "OCL_ICD_FILENAMES": ""}


@pytest.mark.parametrize("flag", ["--use_gpu=false", "--trainer_count=2"])
def test_a_cpu_run_maps_no_gpu_library(project, flag):
    project.device_flags = []
    project.spoil("test", python=COPY_TRAINERS_MAPS)
    project.run(flag)
    maps = (project / "maps").read_text()
    assert "paddle_trainer" in maps and not GPU_LIBRARY.search(maps)


def test_without_a_gpu_the_default_is_the_cpu(project, without_gpu):
    log = project.run(environment=without_gpu)
    assert "No GPU is used" in log and re.search("Running on .*CPU", log)


@pytest.mark.parametrize("flags", [["--use_gpu=True", "--gpu_id=1"], ["--precision=tf32"]])
def test_a_demanded_gpu_is_never_replaced_by_the_cpu(project, without_gpu, flags):
    message = project.fail(*flags, status=2, environment=without_gpu)
    assert "GPU" in message
    assert not (project / "output").exists()


@pytest.mark.parametrize("flag", ["--use_gpu=true", "--gpu_backend=opencl"])
def test_several_gpus_are_refused(project, flag):
    project.device_flags = []
    assert "--trainer_count=2" in project.fail(flag, "--trainer_count=2")


def test_a_device_agrees_with_the_cpu_and_resumes_its_runs(anywhere):
    flags = ["--config_args=method=adagrad,average=1"]
    anywhere.run(*flags, "--use_gpu=false", "--save_dir=cpu")
    anywhere.run(*flags, "--use_gpu=false", "--num_passes=1")
    assert "Restored the training state" in anywhere.run(*flags, "--start_pass=1", "--num_passes=1")
    for name in ("users", "words", "_hidden.w2", "_probability.wbias"):
        assert anywhere.read_parameter(f"output/pass-00001/{name}") == pytest.approx(
            anywhere.read_parameter(f"cpu/pass-00001/{name}"), abs=1e-4
        )
