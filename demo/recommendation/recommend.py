"""Trains a recommender on MovieLens, reports its error and recommends ten movies to a user."""

from __future__ import annotations

import argparse
import io
import math
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import download
import synthetic
from movielens import DataError, MovieLens

HERE = Path(__file__).resolve().parent
WORK = HERE / ".work"  # hidden, so that packaging never picks up downloaded data
PASSES = 12
RECOMMENDATIONS = 10


def parse_arguments(words: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """The demo's own options, and the flags that are left for the trainer."""
    parser = argparse.ArgumentParser(
        prog="run.sh",
        usage="%(prog)s [DIR] [options] [trainer flags]",
        description=__doc__,
        epilog="DIR holds MovieLens 100K or 1M. Without it or --download, the data is synthetic. "
        "Other flags, such as --use_gpu=false or --num_passes=5, go to paddle_trainer.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "--download", type=str.lower, choices=download.SHA256, help="fetch MovieLens from GroupLens"
    )
    add("--user", type=int, help="whom to recommend to (default: the first user)")
    add("--validate", action="store_true", help="test on a tenth of the training ratings instead")
    add("--work_dir", type=Path, default=WORK, help="for output (default: %(default)s)")
    add("--config_args", default="", help="settings of config.py, such as width=64,l2=50")
    options, flags = parser.parse_known_args(words)
    # Only a leading word is DIR: a later one may be the value of a trainer's flag.
    options.folder = Path(flags.pop(0)) if flags and not flags[0].startswith("-") else None
    if options.folder and options.download:
        parser.error("give DIR or --download, not both")
    if options.folder and options.work_dir.resolve().is_relative_to(options.folder.resolve()):
        parser.error(f"the work folder is inside {options.folder}; name another with --work_dir")
    return options, flags


def find_data(options: argparse.Namespace) -> tuple[Path, str]:
    """The folder, and what to call it in the results."""
    if options.folder:
        return options.folder, str(options.folder)
    if options.download:
        return download.fetch(options.download, options.work_dir), f"MovieLens {options.download}"
    print("Using SYNTHETIC data. For real movies, name a MovieLens folder or pass --download=100k.")
    synthetic.write(options.work_dir / "synthetic")
    return options.work_dir / "synthetic", "synthetic data"


def run_trainer(flags: list[str], config_args: str) -> str:
    """Shows the command and its log, and returns the log. Exits as the trainer did if it fails."""
    trainer = os.environ.get("PADDLE_TRAINER", "paddle_trainer")
    command = [trainer, f"--config={HERE / 'config.py'}", f"--config_args={config_args}", *flags]
    path = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
    print(f"+ PYTHONPATH={shlex.quote(path)} {shlex.join(command)}", flush=True)
    log = []
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, env={**os.environ, "PYTHONPATH": path}
    ) as process:
        # The trainer decides how to stop, and we stay for the rest of its log. Ctrl-C reaches it
        # by itself.
        on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
        on_terminate = signal.signal(signal.SIGTERM, lambda *_: process.terminate())
        for line in process.stderr or ():
            sys.stderr.buffer.write(line)
            sys.stderr.flush()
            log.append(os.fsdecode(line))
    signal.signal(signal.SIGINT, on_interrupt)
    signal.signal(signal.SIGTERM, on_terminate)
    if process.returncode:
        sys.exit(process.returncode if process.returncode > 0 else 128 - process.returncode)
    return "".join(log)


def last_in_log(pattern: str, log: str, what: str) -> str:
    found: list[str] = re.findall(pattern, log)
    if not found:
        raise DataError(f"the trainer's log shows no {what}; check the flags passed to it")
    return found[-1]


def main(words: list[str]) -> None:
    options, flags = parse_arguments(words)
    work = options.work_dir
    work.mkdir(parents=True, exist_ok=True)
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

    quoted = str(folder).replace("%", "%25").replace(",", "%2C")
    own_args = f"data={quoted},validate={options.validate:d}"
    config_args = ",".join(filter(None, [options.config_args, own_args]))
    flags = ["--log_period=0", "--dot_period=0", *flags]
    training = [f"--save_dir={work / 'model'}", f"--num_passes={PASSES}", "--saving_period=0"]
    started = time.monotonic()
    log = run_trainer([*training, *flags], config_args)
    seconds = time.monotonic() - started
    rmse = math.sqrt(float(last_in_log(r"Test samples=\d+ cost=(\S+)", log, "test")))
    model = last_in_log(r"Saving parameters to (.+)", log, "saved model")

    scoring = ["--job=test", f"--init_model_path={model}", f"--predict_output_dir={work}/scores"]
    run_trainer([*flags, *scoring], f"{config_args},score_for={user}")
    scores = map(float, (work / "scores/rank-00000").read_text().replace(";", "").split())
    unseen = [(score, movie) for score, movie in zip(scores, data.movies) if movie not in seen]

    print(f"\nTrained on {label} in {seconds:.1f} s. The model is in {model}")
    print(f"{'Validation' if options.validate else 'Test'} RMSE: {rmse:.4f} stars")
    print(f"\nMovies that user {user} has not rated, by predicted stars:")
    for place, (score, movie) in enumerate(sorted(unseen, reverse=True)[:RECOMMENDATIONS], 1):
        print(f"{place:3}. {min(5, max(1, score)):.2f}  {data.movies[movie].title}")


if __name__ == "__main__":
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # titles have accents, which a terminal may lack
    try:
        main(sys.argv[1:])
    except (DataError, OSError) as error:
        sys.exit(f"run.sh: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
