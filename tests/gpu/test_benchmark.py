"""The benchmark's peers must do the same work as each other, and its clock must read logs right."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("numpy")
BENCHMARKS = Path(__file__).resolve().parents[2] / "benchmarks"
TINY = dict(samples=48, batch=16, width=4, small=3, out=5, users=9, items=7, features=30, fields=3)
TINY |= dict(rows=12, hidden=6)
RECOMMENDERS = ["two_tower", "two_tower_wide", "matrix_factorization", "sparse_lr", "wide_deep"]
RECOMMENDERS += ["deepfm", "dcn_v2", "dlrm"]


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module


@pytest.mark.parametrize("workload", RECOMMENDERS)
def test_peer_variants_compute_the_same_updates(workload, load, tmp_path):
    torch = pytest.importorskip("torch")
    workloads, steps = load("workloads"), load("peer_steps")
    case = workloads.make_case(workload, 1, 1, TINY)
    batches = load("peer_data").load_batches(workloads.generate(case, tmp_path), "cpu")
    arguments = (case.network, case.sizes, "cpu", False)

    def updates(training):
        training.step(batches[0])
        training.reset()
        for batch in batches:
            training.step(batch)
        return [now.detach() - then for now, then in zip(training.weights, training.initial)]

    expected = updates(steps.PlainTraining(*arguments))
    assert all(update.abs().max() > 1e-4 for update in expected)
    # aot_eager traces as Inductor does, and spares the test its C++ compiler.
    for other in (steps.EagerTraining(*arguments), steps.CompiledTraining(*arguments, "aot_eager")):
        torch.testing.assert_close(updates(other), expected, rtol=0, atol=1e-5)


def test_title_windows_stop_at_the_ends_of_their_title(load):
    pytest.importorskip("torch")
    np = load("numpy")
    tables = load("peer_data")._title_tables(np.arange(1, 8), np.array([0, 2, 3, 6, 7]), 2, 3)
    windows = tables["windows"] * tables["inside"][..., 0]
    titles = [
        [windows[step][row].tolist() for row in rows]
        for step, rows in enumerate(tables["title_rows"][:, 0])
    ]
    assert titles == [[[0, 1, 2], [1, 2, 0], [1, 2, 0]], [[0, 4, 5], [4, 5, 6], [5, 6, 0]]]


def test_pass_times_come_from_the_log_even_across_midnight(load):
    times = ["23:59:50.000000", "23:59:59.998000", "23:59:59.999500", "00:00:00.001500"]
    log = "".join(
        f"..I20260101 {time} 17 train_job.cpp:9]  Pass={number} Batch=4 samples=64 AvgCost=1 \n"
        for number, time in enumerate(times)
    )
    assert load("contestants").pass_times(log) == pytest.approx([0.0015, 0.002])


def test_ratios_use_the_fastest_variant_that_worked(load):
    report, case = load("report"), load("workloads").make_case("sparse_lr", 16, 1, {})
    seconds = {"ours": 1, "plain": 30, "eager": 20, "graph": 4}
    results = {name: {"pass_seconds": value} for name, value in seconds.items()}
    row = report.make_row(case, results | {"compile": {"error": "timed out while preparing"}})
    assert (row["eager_ratio"], row["best_ratio"]) == (20, 4)
    assert "sparse_lr x16, compile: timed out" in report.format_table([row], ["compile"])


def test_a_trainer_that_fails_is_reported():
    command = [sys.executable, BENCHMARKS / "run.py", "--trainer=false", "--peers=none"]
    done = subprocess.run(
        [*command, "--set=samples=256", "sparse_layer_10k"], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "ours: exit status 1 while loading" in done.stdout
