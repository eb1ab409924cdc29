import gzip
import os
import random
import re
import struct
import subprocess
from pathlib import Path

import pytest

RUN = Path(__file__).resolve().parents[2] / "demo/image_classification/run.sh"
HEIGHT, WIDTH = 8, 10
TEST_LABELS = "t10k-labels-idx1-ubyte.gz"
TEST_IMAGES = "t10k-images-idx3-ubyte.gz"


def idx(sizes, values):
    return struct.pack(f">xxBB{len(sizes)}I", 8, len(sizes), *sizes) + bytes(values)


@pytest.fixture
def stripes(tmp_path):
    """Noisy images in which the label is the column that is bright."""
    draw = random.Random(0)
    folder = tmp_path / "my data, 100%"
    folder.mkdir()
    for prefix, count in (("train", 360), ("t10k", 50)):
        labels = draw.choices(range(WIDTH), k=count)
        pixels = [
            draw.randrange(80) + 170 * (place % WIDTH == label)
            for label in labels
            for place in range(HEIGHT * WIDTH)
        ]
        images = idx((count, HEIGHT, WIDTH), pixels)
        (folder / f"{prefix}-images-idx3-ubyte.gz").write_bytes(gzip.compress(images))
        (folder / f"{prefix}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx([count], labels)))
    return folder


def run(trainer, folder, *options):
    flags = ["--use_gpu=false", "--trainer_count=1", "--config_args=batch_size=12,filters=8"]
    return subprocess.run(
        [RUN, folder, f"--work_dir={folder.parent / 'work'}", *flags, *options],
        env=os.environ | {"PADDLE_TRAINER": str(trainer)},
        capture_output=True,
        text=True,
    )


def test_it_learns_from_packed_and_unpacked_files_alike(trainer, stripes):
    packed = run(trainer, stripes)
    assert packed.returncode == 0, packed.stderr
    accuracy = re.search(r"Test accuracy: (.*)%", packed.stdout)
    assert float(accuracy[1]) >= 95
    for path in list(stripes.iterdir()):
        (stripes / path.stem.replace("-idx", ".idx")).write_bytes(
            gzip.decompress(path.read_bytes())
        )
        path.unlink()
    costs = [
        re.findall(r"Test samples=50 cost=\S+", r.stderr) for r in (packed, run(trainer, stripes))
    ]
    assert len(costs[0]) == 6 and costs[0] == costs[1]


def test_validation_leaves_the_test_set_alone(trainer, stripes):
    (stripes / TEST_IMAGES).unlink()
    done = run(trainer, stripes, "--validate", "--num_passes=1")
    assert "Validation accuracy" in done.stdout, done.stderr
    assert " samples=300 " in done.stderr and "Test samples=60 " in done.stderr


@pytest.mark.parametrize(
    "name, content, cause",
    [
        (TEST_LABELS, None, f"holds no {TEST_LABELS}"),
        (TEST_LABELS, b"<html>", "not an IDX file"),
        (TEST_LABELS, gzip.compress(idx([50], [1] * 50))[:-9], "damaged"),
        (TEST_LABELS, idx([50], [1] * 49), "declares 50 values, but holds 49"),
        (TEST_LABELS, idx([49], [1] * 49), "49 labels for 50 images"),
        (TEST_LABELS, idx([50], [10] * 50), "the label 10"),
        (TEST_IMAGES, idx([50, 1 << 20, 1 << 20], []), "must hold 1 to"),
        (TEST_IMAGES, idx([50, 1, 1], [0] * 50), "the test images 1 x 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_message(trainer, stripes, name, content, cause):
    if content is None:
        (stripes / name).unlink()
    else:
        (stripes / name).write_bytes(content)
    done = run(trainer, stripes)
    assert done.returncode == 1
    assert cause in done.stderr and len(done.stderr.splitlines()) == 1
