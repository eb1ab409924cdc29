"""How well the ready-made configs do on public data, with their default settings.

    python3 benchmarks/accuracy.py DATA [--only criteo frappe] [--seeds 3]

DATA has the folders a9a, criteo, frappe, ml-100k and ml-latest-small; docs/recommenders.md names
their files. The ALS baseline needs the `implicit` package. The status is 1 if a goal is missed.
"""

from __future__ import annotations

import argparse
import csv
import itertools
import operator
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
DEPTH = 20
COMPARISONS = {">=": operator.ge, "<=": operator.le}

Pairs = Sequence[tuple[str, str]]  # user, item
Rankings = Mapping[str, Sequence[str]]


class Goal(NamedTuple):
    metric: str
    sign: str
    bound: float


class Row(NamedTuple):
    config: str
    arguments: str
    goals: Sequence[Goal]


def a9a(data: Path, work: Path) -> Iterator[Row]:
    goals = [Goal("auc", ">=", 0.901), Goal("logloss", "<=", 0.326)]
    yield Row("configs/lr.py", f"format=libsvm,train={data}/a9a,test={data}/a9a.t", goals)


def criteo(data: Path, work: Path) -> Iterator[Row]:
    files = f"format=criteo,train={data}/train-more.tsv.gz,test={data}/train-first-10000.tsv.gz"
    yield Row("configs/lr.py", files, [Goal("auc", ">=", 0.75)])
    for model in ("fm", "wide_deep", "deepfm", "dcn_v2", "dlrm"):
        yield Row(f"configs/{model}.py", files, [Goal("auc", ">=", 0.74)])


def frappe(data: Path, work: Path) -> Iterator[Row]:
    files = f"train={data}/frappe.validation.libfm.gz,test={data}/frappe.test.libfm.gz"
    for model in ("fm", "deepfm"):
        yield Row(f"configs/{model}.py", f"format=libsvm,{files}", [Goal("auc", ">=", 0.95)])


def ml_100k(data: Path, work: Path) -> Iterator[Row]:
    files = f"train={data}/u1.base,test={data}/u1.test,columns=user:item:stars:time"
    roles = "user=user,item=item,label=stars"
    yield Row("configs/mf.py", f"{files},{roles}", [Goal("rmse", "<=", 0.925)])
    yield Row("demo/recommendation/config.py", f"data={data}", [Goal("rmse", "<=", 0.91)])


def ml_latest_small(data: Path, work: Path) -> Iterator[Row]:
    """Every rating counts as an interaction, and a random fifth of them is the test set."""
    with open(data / "ratings.csv", newline="") as file:
        train, test = hold_out([(r["userId"], r["movieId"]) for r in csv.DictReader(file)], 0.2)
    for name, pairs in (("train", train), ("test", test)):
        with open(work / f"{name}.csv", "w", newline="") as file:
            csv.writer(file).writerows([("user", "item"), *pairs])
    print(f"  most popular: recall@{DEPTH} {recall(most_popular(train), test):.4f}")
    try:
        goals = [Goal(f"recall@{DEPTH}", ">=", tuned_als_recall(train, test))]
    except ImportError as error:
        print(f"  ALS: skipped ({error})")
        goals = []
    files = f"train={work}/train.csv,test={work}/test.csv"
    yield Row("configs/two_tower.py", f"{files},user=user,item=item", goals)


def hold_out(pairs: Pairs, share: float) -> tuple[Pairs, Pairs]:
    shuffled = random.Random(0).sample(list(pairs), len(pairs))
    held_out = round(share * len(pairs))
    return shuffled[held_out:], shuffled[:held_out]


def by_user(pairs: Pairs) -> dict[str, set[str]]:
    items: dict[str, set[str]] = {}
    for user, item in pairs:
        items.setdefault(user, set()).add(item)
    return items


def recall(rankings: Rankings, test: Pairs) -> float:
    """As the trainer has it: the mean over known users of the share of their items found."""
    return statistics.mean(
        len(wanted.intersection(rankings[user])) / len(wanted)
        for user, wanted in by_user(test).items()
        if user in rankings
    )


def most_popular(train: Pairs) -> Rankings:
    order = [item for item, _ in Counter(item for _, item in train).most_common()]
    return {
        user: list(itertools.islice((item for item in order if item not in seen), DEPTH))
        for user, seen in by_user(train).items()
    }


def als(train: Pairs, factors: int, regularization: float, alpha: float) -> Rankings:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the package asks
    from implicit.cpu.als import AlternatingLeastSquares  # type: ignore
    from scipy.sparse import csr_matrix  # type: ignore

    users, items = (sorted(set(column)) for column in zip(*train))
    user_rows, item_rows = ({key: row for row, key in enumerate(keys)} for keys in (users, items))
    places = [user_rows[user] for user, _ in train], [item_rows[item] for _, item in train]
    matrix = csr_matrix(([1.0] * len(train), places), dtype="float32")
    model = AlternatingLeastSquares(factors, regularization, alpha, num_threads=1, random_state=0)
    model.fit(matrix, show_progress=False)
    best, _ = model.recommend(list(range(len(users))), matrix, N=DEPTH)
    return {user: [items[row] for row in rows] for user, rows in zip(users, best)}


def tuned_als_recall(train: Pairs, test: Pairs) -> float:
    """Tunes on a tenth of the training pairs, and then fits all of them."""
    fitted, validation = hold_out(train, 0.1)
    grid = itertools.product((32, 64, 128), (10.0, 30.0, 100.0), (2.0, 5.0, 12.0))
    best = max(grid, key=lambda settings: recall(als(fitted, *settings), validation))
    figure = recall(als(train, *best), test)
    print(f"  ALS with factors, regularization and alpha {best}: recall@{DEPTH} {figure:.4f}")
    return figure


def test_figures(trainer: Path, row: Row, flags: Sequence[str]) -> dict[str, float]:
    command = [trainer, f"--config={ROOT / row.config}", f"--config_args={row.arguments}", *flags]
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    line = re.findall(r"Test samples=.* Eval: (.*)", done.stderr)[-1]
    return {name: float(value) for name, value in re.findall(r"(\S+)=(\S+)", line)}


def report(row: Row, runs: Sequence[Mapping[str, float]]) -> bool:
    """Prints each figure's mean and range, and says whether the means meet the goals."""
    goals = {goal.metric: goal for goal in row.goals}
    all_met = True
    for metric in runs[0]:
        values = [run[metric] for run in runs]
        mean, verdict = statistics.mean(values), ""
        if metric in goals:
            _, sign, bound = goals[metric]
            met = COMPARISONS[sign](mean, bound)
            verdict = f"{'meets' if met else 'MISSES'} {sign} {bound:.4f}"
            all_met &= met
        spread = f"({min(values):.4f} to {max(values):.4f})"
        print(f"  {row.config:30} {metric:12} {mean:.4f} {spread}  {verdict}", flush=True)
    return all_met


def main() -> int:
    suites = {
        "a9a": a9a,
        "criteo": criteo,
        "frappe": frappe,
        "ml-100k": ml_100k,
        "ml-latest-small": ml_latest_small,
    }
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="Other flags go to the trainer.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    build = Path(os.environ.get("PADDLE_BUILD_DIR", ROOT / "build"))
    parser.add_argument("data", type=Path)
    parser.add_argument("--trainer", type=Path, default=build / "paddle_trainer")
    parser.add_argument("--only", nargs="+", choices=suites, default=list(suites))
    parser.add_argument("--seeds", type=int, default=3)
    options, flags = parser.parse_known_args()
    all_met = True
    for name in options.only:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as work:
            for row in suites[name](options.data.resolve() / name, Path(work)):
                runs = [
                    test_figures(
                        options.trainer, row, [f"--save_dir={work}/model", f"--seed={seed}", *flags]
                    )
                    for seed in range(1, options.seeds + 1)
                ]
                all_met &= report(row, runs)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
