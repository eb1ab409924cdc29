"""Trains several ready-made click models, compares them, and predicts with the best."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from pathlib import Path

import click_log
from demo_support import DataError, last_in_log, option_parser, parse_options, run_demo, run_trainer

HERE = Path(__file__).resolve().parent
CONFIGS = HERE.parents[1] / "configs"
MODELS = ["lr", "fm", "wide_deep", "deepfm", "dcn_v2", "dlrm"]


def main(words: list[str]) -> None:
    about = (
        "FILE is the training data: a CSV file with a column `click`, unless --config_args says "
        "otherwise. Without it, the data is synthetic."
    )
    parser = option_parser(__doc__, about, HERE)
    parser.usage = "%(prog)s [FILE] [options] [trainer flags]"
    parser.add_argument("--test", type=Path, help="a file like FILE, to judge and predict")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=["lr", "fm", "deepfm"])
    options, flags = parse_options(parser, words)
    work, train, test = options.work_dir, options.folder, options.test
    if train is None:
        if test is not None:
            raise DataError("--test needs a training file, as the first argument")
        print("Using SYNTHETIC data. For real clicks, name a file.")
        train, test = work / "train.csv", work / "test.csv"
        click_log.write(train, 40_000, seed=1)
        click_log.write(test, 10_000, seed=2)
    test = None if options.validate else test
    if "," in f"{train}{test}":
        raise DataError("a path in --config_args cannot contain a comma; rename or link the file")

    arguments = f"label=click,train={train},test={test or ''},{options.config_args}"
    losses, table = (
        {},
        [f"{'':10} validation log loss" + ("   test log loss   test AUC" if test else "")],
    )
    for model in options.models:
        quiet = ["--log_period=0", "--dot_period=0", "--saving_period=0"]
        log = run_trainer(
            CONFIGS / f"{model}.py", [f"--save_dir={work / model}", *quiet, *flags], arguments
        )
        losses[model] = float(last_in_log(r"with validation logloss (\S+)", log, "best model"))
        table.append(f"{model:10} {losses[model]:19.4f}")
        if test:
            figures = dict(re.findall(r"(\w+)=(\S+)", last_in_log("Test samples=.*", log, "test")))
            table[-1] += f" {float(figures['logloss']):15.4f} {float(figures['auc']):10.4f}"

    best = min(losses, key=losses.__getitem__)
    print(
        "",
        *table,
        "",
        f"The best on validation data is {work / best / 'best'}",
        sep="\n",
        flush=True,
    )
    if test:
        output = work / "predictions.csv"
        job = ["--job=predict", f"--model={work / best}", f"--input={test}", f"--output={output}"]
        trainer = os.environ.get("PADDLE_TRAINER", "paddle_trainer")
        if status := subprocess.call([trainer, *job, "--use_gpu=false", "--trainer_count=1"]):
            sys.exit(status)
        print(f"Its probability for each row of {test} is in {output}")


if __name__ == "__main__":
    run_demo(main)
