"""The original's model files, and merged models of our own."""

import gzip
import random
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

SPECIMENS = Path(__file__).resolve().parent / "specimens"
PREDICT = ["--job=test", "--predict_output_dir=ours"]
V2_CONFIG = """
from paddle.trainer_config_helpers import *

define_py_data_sources2(None, "input.list", module="v2_provider", obj="process")
settings(batch_size=2)
hidden = fc_layer([data_layer("numbers", 3), data_layer("tags", 6)], 4)
outputs(fc_layer(hidden, 2, SoftmaxActivation()))
"""
V2_PROVIDER = """
import json
from paddle.trainer.PyDataProvider2 import *

@provider(input_types=[dense_vector(3), sparse_binary_vector(6)])
def process(settings, filename):
    yield from map(json.loads, open(filename))
"""


def unpack(project, name):
    """Adds models that the original wrote, with their config, data and predictions."""
    shutil.copytree(SPECIMENS / name, project.folder, dirs_exist_ok=True)
    if name == "v2":
        (project / "config.py").write_text(V2_CONFIG)
        (project / "v2_provider.py").write_text(V2_PROVIDER)
        (project / "input.list").write_text("input.jsonl\n")
        archive = (project / "parameters.tar").read_bytes()
        (project / "parameters.tar.gz").write_bytes(gzip.compress(archive))
        used = -(-len(archive.rstrip(b"\0")) // 512) * 512
        (project / "unended.tar").write_bytes(archive[:used])
    return project


def assert_predicts_as_the_original(project):
    ours, theirs = ((project / f / "rank-00000").read_text() for f in ("ours", "prediction"))
    number = r"[\d.e-]+"
    assert re.sub(number, "", ours) == re.sub(number, "", theirs)
    assert list(map(float, re.findall(number, ours))) == pytest.approx(
        list(map(float, re.findall(number, theirs))), abs=2e-6
    )


def merge(build, project, *flags):
    command = [build / "paddle", "merge_model", "--model_file=ours.paddle", *flags]
    return subprocess.run(command, cwd=project.folder, capture_output=True, text=True)


def parameters_of(merged):
    return merged[8 + struct.unpack_from("<q", merged)[0] :].partition(b"MANIFEST")[0]


@pytest.mark.parametrize(
    "name, figures",
    [("dense", "1.05057 Eval: classification_error_evaluator=0.4 "), ("sparse", "1.04503 ")],
)
def test_the_originals_folder_tests_and_predicts_as_it_did(anywhere, name, figures):
    model = "--init_model_path=pass-00000"
    assert f" AvgCost={figures}" in unpack(anywhere, name).run("--job=test", model)
    assert " AvgCost=0 " in anywhere.run(*PREDICT, model, "--config_args=is_predict=1")
    assert anywhere.names("ours") == ["rank-00000"]
    assert_predicts_as_the_original(anywhere)


@pytest.mark.parametrize("name", ["dense", "sparse"])
def test_merged_models_of_either_trainer(build, project, name):
    unpack(project, name)
    assert (
        "--config_file=pass-00000/config.py"
        in merge(build, project, "--model_dir=pass-00000").stderr
    )
    flags = ["--model_dir=pass-00000", "--config_file=config.py", "--config_args=is_predict=1"]
    assert merge(build, project, *flags).returncode == 0
    ours, theirs = ((project / file).read_bytes() for file in ("ours.paddle", "merged.paddle"))
    assert parameters_of(ours) == parameters_of(theirs)
    for model in ("merged.paddle", "ours.paddle"):
        project.run(*PREDICT, f"--init_model_path={model}", "--config=")
        assert_predicts_as_the_original(project)


@pytest.mark.parametrize(
    "model", ["merged.paddle", "parameters.tar", "parameters.tar.gz", "unended.tar"]
)
def test_models_of_the_v2_api(project, model):
    unpack(project, "v2").run(*PREDICT, f"--init_model_path={model}")
    assert_predicts_as_the_original(project)


def test_an_archive_needs_a_config_and_must_be_whole(project):
    unpack(project, "v2")
    assert "--config=" in project.fail(*PREDICT, "--init_model_path=parameters.tar", "--config=")
    (project / "cut.gz").write_bytes((project / "parameters.tar.gz").read_bytes()[:200])
    assert "archive" in project.fail(*PREDICT, "--init_model_path=cut.gz")


def test_damage_to_a_merged_model_is_an_error(build, project):
    project.run()
    assert merge(build, project, "--model_dir=output/pass-00001").returncode == 0
    whole = (project / "ours.paddle").read_bytes()
    end = whole.index(b"MANIFEST")
    draw = random.Random(0)
    cuts = [whole[:size] for size in [0, end + 3, len(whole) - 1, *draw.sample(range(end), 12)]]
    for damaged in [*cuts, whole[: end - 4] + bytes(4) + whole[end:]]:
        (project / "damaged").write_bytes(damaged)
        done = merge(build, project, "--model_dir=damaged")
        assert done.returncode == 1 and "error: " in done.stderr and "damaged" in done.stderr
    assert (project / "ours.paddle").read_bytes() == whole
    assert not list(project.folder.glob(".unfinished*"))


def test_sparse_weights_keep_their_pattern_and_resume(anywhere):
    unpack(anywhere, "sparse").run("--init_model_path=pass-00000")
    anywhere.run("--init_model_path=pass-00000", "--save_dir=halves", "--num_passes=1")
    anywhere.run("--start_pass=1", "--save_dir=halves", "--num_passes=1")
    before, after = anywhere.contents("pass-00000"), anywhere.contents("output/pass-00001")
    assert after == anywhere.contents("halves/pass-00001")
    for name, entries in [("_by_rows.w0", 9), ("_by_columns.w0", 7)]:
        assert after[name] != before[name]
        assert after[name][16 + 4 * entries :] == before[name][16 + 4 * entries :]


# The file holds a header of 4 words, 9 values, 6 offsets and 9 columns.
@pytest.mark.parametrize("word, value", [(2, 10**9), (13, 1), (15, 8), (18, 10), (19, 4), (27, -1)])
def test_a_sparse_file_is_not_trusted(project, word, value):
    path = unpack(project, "sparse") / "pass-00000/_by_rows.w0"
    data = bytearray(path.read_bytes())
    struct.pack_into("<i", data, 4 * word, value)
    path.write_bytes(data)
    assert "pass-00000/_by_rows.w0" in project.fail("--job=test", "--init_model_path=pass-00000")


def test_need_compact_drops_the_zeros_of_a_dense_file(project):
    unpack(project, "sparse")
    compact = 'default_compact_func(lambda name: (True, "csr", True))\ndata_layer("numbers"'
    project.edit("config.py", 'data_layer("numbers"', compact)
    project.edit("config.py", 'format="csr", nnz=9, ', "")
    project.edit("config.py", 'format="csc", nnz=7, ', "")
    project.write_parameter("pass-00000/_by_rows.w0", [0, 0, 0.5, 0] * 5)
    project.write_parameter("pass-00000/_by_columns.w0", [0.25] * 12)
    project.run("--init_model_path=pass-00000")
    project.run("--start_pass=2")
    saved = project.contents("output/pass-00003")["_by_rows.w0"]
    assert struct.unpack("<11i", saved[16 + 4 * 5 :]) == (0, 1, 2, 3, 4, 5, 2, 2, 2, 2, 2)
