"""Which training rows are held out for validation."""

import random
import re
import struct

import pytest

CONFIG = """
from paddle.trainer_config_helpers import *

define_table_data("train.csv")
settings(batch_size=500, learning_rate=0.01)
key = category_feature("key")
outputs(square_error_cost(embedding_layer(key, 1), label_feature("y", "real")))
keep_best("cost", validation_fraction=get_config_arg("share", float, 0.2))
"""


def train(project, rows, *flags, header="key,y"):
    """Returns the number of ids, which only kept rows get, and that of the held-out rows."""
    (project / "config.py").write_text(CONFIG)
    (project / "train.csv").write_text("\n".join([header, *rows]) + "\n")
    log = project.run("--num_passes=1", *flags)
    ids = int(re.search(r"Feature key: size (\d+)", log)[1]) - 1
    return ids, int(re.search(r"Validation .*samples=(\d+)", log)[1])


def test_a_warm_start_holds_out_the_same_rows_however_they_are_ordered(project):
    rows = [(f"a long key, number {n}" if n % 2 else n, n % 7) for n in range(3000)]
    ids, held = train(project, [f'"{key}",{y}' for key, y in rows[:2000]])
    assert ids + held == 2000 and held == pytest.approx(400, abs=60)
    random.Random(0).shuffle(rows)
    moved = [f"{place};{y}.0;{key}" for place, (key, y) in enumerate(rows)]
    flags = ["--init_model_path=output/best", "--save_dir=again"]
    ids, held = train(project, moved, *flags, header=";Y;key")
    assert ids + held == 3000 and held == pytest.approx(600, abs=75)


def test_copies_of_a_row_are_on_both_sides(project):
    assert train(project, ["a,0", "a,1", "b,0"] * 500) == (2, 300)


def test_two_rows_are_enough_and_the_model_remembers_how_they_were_split(project):
    assert train(project, ["a,0", "a,0"], "--config_args=share=1e-6") == (1, 1)
    version = struct.unpack_from("<q", (project / "output/best/features.bin").read_bytes(), 8)
    assert version == (1,)
    rows = [f"k{n},0" for n in range(1000)]
    assert train(project, rows, "--init_model_path=output/best", "--save_dir=again") == (801, 200)
