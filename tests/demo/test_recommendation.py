"""demo/recommendation/run.sh, from its command line."""

import os
import re
import shutil
import statistics
import subprocess
from pathlib import Path

import pytest
from movielens import MovieLens

DEMO = Path(__file__).resolve().parents[2] / "demo/recommendation"
RECOMMENDATION = re.compile(r"^ *\d+\. (\d\.\d\d)  (.+)$", re.MULTILINE)


@pytest.fixture
def run(trainer, tmp_path):
    def run_demo(*words):
        return subprocess.run(
            [DEMO / "run.sh", "--work_dir=work", *words, "--use_gpu=false", "--trainer_count=1"],
            cwd=tmp_path,
            env={**os.environ, "PADDLE_TRAINER": str(trainer), "PYTHONIOENCODING": "utf-8"},
            capture_output=True,
            encoding="utf-8",
        )

    return run_demo


@pytest.mark.parametrize("route", [[], ["--provider"]])
def test_the_synthetic_sample_is_named_and_learnt(run, tmp_path, route):
    done = run(*route)
    assert done.returncode == 0, done.stderr
    assert "Trained on synthetic data" in done.stdout
    _, test = MovieLens(tmp_path / "work/synthetic").split(validate=False)
    rmse = float(re.search(r"Test RMSE: (\S+) stars", done.stdout)[1])
    assert 0.5 < rmse < 0.8 * statistics.pstdev(rating.stars for rating in test)  # the noise is 0.5
    assert len(RECOMMENDATION.findall(done.stdout)) == 10


@pytest.mark.parametrize("route", [[], ["--provider"]])
def test_the_best_unseen_movies_are_recommended(run, like_1m, route):
    done = run(like_1m, *route, "--user=2", "--config_args=batch_size=8")
    assert done.returncode == 0, done.stderr
    titles = [title for _, title in RECOMMENDATION.findall(done.stdout)]
    parts = [int(re.fullmatch(r"Misérables: Part (\d+) \(1995\)", title)[1]) for title in titles]
    assert len(set(parts)) == 10 and all(part % 2 == 1 for part in parts)
    assert set(parts[:3]) == {9, 19, 29}  # everybody gives these five stars


def test_flags_reach_the_trainer_and_the_data_folder_is_left_alone(run, like_100k):
    before = {path: path.read_bytes() for path in like_100k.iterdir()}
    done = run(like_100k, "--num_passes", "2", "--validate")
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Validation pass=") == 2 and "Validation RMSE" in done.stdout
    assert "u1.test" not in done.stderr
    assert {path: path.read_bytes() for path in like_100k.iterdir()} == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["nowhere"], "nowhere is not a folder"),
        (["."], "the work folder is inside"),
        (["--work_dir=/dev/null/work"], "name another with --work_dir"),
        (["--user=0"], "no user 0"),
        (["--no_such_flag"], "no_such_flag"),
    ],
)
def test_mistakes(run, words, cause):
    done = run(*words)
    assert 1 <= done.returncode <= 125
    assert cause in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("place", "scripts", "expected"),
    [
        ("demo", ["scripts/build.sh", "build/paddle_trainer"], ["build.sh", "paddle_trainer"]),
        ("share/paddle/demo", ["scripts/build.sh", "bin/paddle_trainer"], ["paddle_trainer"]),
    ],
)
def test_it_builds_in_a_source_tree_but_not_in_an_archive(tmp_path, place, scripts, expected):
    demo = tmp_path / place / "recommendation"
    shutil.copytree(DEMO, demo, ignore=shutil.ignore_patterns(".work"))
    shutil.copytree(DEMO.parent / "common", demo.parent / "common")
    for script in (tmp_path / name for name in scripts):
        script.parent.mkdir()
        script.write_text(f"#!/bin/sh\necho {script.name} >>calls\n[ $# = 0 ] || exit 7\n")
        script.chmod(0o755)
    environment = {key: value for key, value in os.environ.items() if "PADDLE" not in key}
    done = subprocess.run([demo / "run.sh"], cwd=tmp_path, env=environment, capture_output=True)
    assert (done.returncode, (tmp_path / "calls").read_text().split()) == (7, expected)
