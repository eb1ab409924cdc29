"""Trains a recommender on MovieLens, reports its error and recommends ten movies to a user."""

from __future__ import annotations

import argparse
import csv
import math
import os
import subprocess
import sys
import time
from pathlib import Path

import download
import synthetic
from demo_support import (
    DataError,
    config_arguments,
    last_in_log,
    option_parser,
    parse_options,
    run_demo,
    run_trainer,
)
from movielens import MovieLens

HERE = Path(__file__).resolve().parent
RECOMMENDATIONS = 10
ONE_CORE = ["--use_gpu=false", "--trainer_count=1"]  # enough for one user


class Route:
    def __init__(self, options: argparse.Namespace, flags: list[str], data: MovieLens) -> None:
        self.options, self.flags, self.data = options, flags, data
        self.work: Path = options.work_dir


class NativeRoute(Route):
    """The trainer reads the files, stops by itself and ranks the movies."""

    def train(self) -> tuple[Path, float]:
        """The model and its RMSE."""
        validate = self.options.validate
        files = {} if len(self.data.ratings_files) > 1 else self._write_split()
        own = config_arguments(
            self.options.config_args, data=self.data.folder, validate=int(validate), **files
        )
        log = run_trainer(
            HERE / "config.py", [f"--save_dir={self.work / 'model'}", *self.flags], own
        )
        line = (
            r"The best model is .* validation rmse (\S+)"
            if validate
            else r"Test samples=.* rmse=(\S+)"
        )
        return self.work / "model/best", float(last_in_log(line, log, "RMSE"))

    def scores(self, model: Path, user: int) -> dict[int, float]:
        output = self.work / "recommendations.csv"
        job = [
            "--job=recommend",
            f"--model={model}",
            f"--users={user}",
            f"--top_k={len(self.data.movies)}",
        ]
        trainer = os.environ.get("PADDLE_TRAINER", "paddle_trainer")
        if status := subprocess.call([trainer, *job, f"--output={output}", *ONE_CORE]):
            sys.exit(status)
        with open(output, newline="") as file:
            return {int(row["movie"]): float(row["score"]) for row in csv.DictReader(file)}

    def _write_split(self) -> dict[str, Path]:
        """1M comes with no test ratings of its own."""
        files = {part: self.work / f"{part}.tsv" for part in ("train", "test")}
        for path, ratings in zip(files.values(), self.data.split(validate=False)):
            path.write_text(
                "".join(f"{user}\t{movie}\t{stars}\t0\n" for user, movie, stars in ratings)
            )
        return files


class ProviderRoute(Route):
    """Python reads the files, and feeds every movie to the model to score them."""

    def train(self) -> tuple[Path, float]:
        flags = [f"--save_dir={self.work / 'model'}", "--num_passes=12", *self.flags]
        log = self._run(flags)
        rmse = math.sqrt(float(last_in_log(r"Test samples=\d+ cost=(\S+)", log, "test")))
        return Path(last_in_log(r"Saving parameters to (.+)", log, "saved model")), rmse

    def scores(self, model: Path, user: int) -> dict[int, float]:
        job = [
            "--job=test",
            f"--init_model_path={model}",
            f"--predict_output_dir={self.work}/scores",
        ]
        self._run([*self.flags, *job], score_for=user)
        scores = (self.work / "scores/rank-00000").read_text().replace(";", "").split()
        return dict(zip(self.data.movies, map(float, scores)))

    def _run(self, flags: list[str], **more: object) -> str:
        own = config_arguments(
            self.options.config_args,
            data=self.data.folder,
            validate=int(self.options.validate),
            **more,
        )
        return run_trainer(HERE / "provider_config.py", flags, own)


def find_data(options: argparse.Namespace) -> tuple[Path, str]:
    """The folder, and what to call it in the results."""
    if options.folder and options.download:
        raise DataError("give DIR or --download, not both")
    if options.folder:
        return options.folder, str(options.folder)
    if options.download:
        return download.fetch(options.download, options.work_dir), f"MovieLens {options.download}"
    print("Using SYNTHETIC data. For real movies, name a MovieLens folder or pass --download=100k.")
    synthetic.write(options.work_dir / "synthetic")
    return options.work_dir / "synthetic", "synthetic data"


def main(words: list[str]) -> None:
    about = "DIR holds MovieLens 100K or 1M. Without it or --download, the data is synthetic."
    parser = option_parser(__doc__, about, HERE)
    add = parser.add_argument
    add(
        "--download", type=str.lower, choices=download.SHA256, help="fetch MovieLens from GroupLens"
    )
    add("--user", type=int, help="whom to recommend to (default: the first user)")
    add("--provider", action="store_true", help="feed the data through a Python provider")
    options, flags = parse_options(parser, words)
    folder, label = find_data(options)
    data = MovieLens(folder)
    user = next(iter(data.users)) if options.user is None else options.user
    if user not in data.users:
        raise DataError(f"no user {user}; the ids are {min(data.users)} to {max(data.users)}")
    seen = {rating.movie for rating in data.all_ratings() if rating.user == user}
    print(
        f"{len(data.users)} users, {len(data.movies)} movies, "
        f"ratings from {' and '.join(path.name for path in data.ratings_files)}"
    )

    flags = ["--log_period=0", "--dot_period=0", "--saving_period=0", *flags]
    route = (ProviderRoute if options.provider else NativeRoute)(options, flags, data)
    started = time.monotonic()
    model, rmse = route.train()
    seconds = time.monotonic() - started
    unseen = [
        (score, movie) for movie, score in route.scores(model, user).items() if movie not in seen
    ]

    print(f"\nTrained on {label} in {seconds:.1f} s. The model is in {model}")
    print(f"{'Validation' if options.validate else 'Test'} RMSE: {rmse:.4f} stars")
    print(f"\nMovies that user {user} has not rated, by predicted stars:")
    for place, (score, movie) in enumerate(sorted(unseen, reverse=True)[:RECOMMENDATIONS], 1):
        print(f"{place:3}. {min(5, max(1, score)):.2f}  {data.movies[movie].title}")


if __name__ == "__main__":
    run_demo(main)
