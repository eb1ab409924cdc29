"""Choosing between the CPU and a GPU."""

import random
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


def test_a_missing_gpu_is_all_that_is_reported(project, without_gpu):
    # The config is evaluated while the GPU is sought, and this one is the slower.
    project.edit("config.py", "METHODS = {", "import time; time.sleep(1)\nMETHODS = {")
    done = project.attempt("--use_gpu=True", "--gpu_id=1", environment=without_gpu)
    assert done.stderr.startswith("paddle_trainer: error: ") and "Traceback" not in done.stderr


def test_a_device_agrees_with_the_cpu_and_resumes_its_runs(anywhere):
    flags = ["--config_args=method=adagrad,average=1"]
    anywhere.run(*flags, "--use_gpu=false", "--save_dir=cpu")
    anywhere.run(*flags, "--use_gpu=false", "--num_passes=1")
    assert "Restored the training state" in anywhere.run(*flags, "--start_pass=1", "--num_passes=1")
    for name in ("users", "words", "_hidden.w2", "_probability.wbias"):
        assert anywhere.read_parameter(f"output/pass-00001/{name}") == pytest.approx(
            anywhere.read_parameter(f"cpu/pass-00001/{name}"), abs=1e-4
        )


@pytest.mark.parametrize("sparse_update", [False, True])
@pytest.mark.parametrize("kind", ["sparse_binary_vector", "sparse_float_vector"])
def test_use_cusparse_gives_the_same_results(anywhere, kind, sparse_update):
    anywhere.set_network(f"""
        rows = ParamAttr("w", sparse_update={sparse_update})
        guess = fc_layer(data_layer("tags", 40), 3, SoftmaxActivation(), param_attr=rows)
        outputs(classification_cost(input=guess, label=data_layer("label", 3)))
    """)
    anywhere.set_slots(tags=[kind, 40], label=["integer_value", 3])
    draw = random.Random(0)
    samples = anywhere.samples(30)
    for sample in samples:
        tags = draw.sample(range(40), draw.choice([0, 1, 5, 40]))
        sample["tags"] = [(tag, draw.random()) for tag in tags] if "float" in kind else tags
    for part in ("train", "test"):
        anywhere.set_data(part, samples)

    def results(*flags):
        costs = re.findall(r"(?:AvgCost|cost)=(\S+)", anywhere.run(*flags))
        assert len(costs) == 4
        return [*map(float, costs), *anywhere.read_parameter("output/pass-00001/w")]

    assert results("--use_cusparse") == pytest.approx(results(), abs=1e-4)
