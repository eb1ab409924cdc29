"""Tells good film reviews from bad ones with a bag of words, a CNN and an LSTM."""

from __future__ import annotations

import argparse
import time
from pathlib import Path

import demo_support as demo
import polarity

HERE = Path(__file__).resolve().parent
PASSES = {"bow": 10, "cnn": 10, "lstm": 8}


def main(words: list[str]) -> None:
    data = "DIR holds rt-polarity.pos and rt-polarity.neg; without it they are downloaded."
    parser = demo.option_parser(__doc__, data, HERE)
    parser.add_argument("--network", choices=PASSES, help="train just this one")
    options, flags = demo.parse_options(parser, words)
    folder = options.folder or polarity.fetch(options.work_dir)
    train, test = polarity.split(folder, options.validate)
    print(f"{len(train)} reviews to train on, {len(test)} held out")
    networks = [options.network] if options.network else list(PASSES)
    results = [train_one(network, folder, options, flags) for network in networks]
    print("", *results, sep="\n")


def train_one(network: str, folder: Path, options: argparse.Namespace, flags: list[str]) -> str:
    """Returns a line of the results."""
    model = options.work_dir / network
    own = [f"--save_dir={model}", f"--num_passes={PASSES[network]}", "--saving_period=0"]
    arguments = demo.config_arguments(
        options.config_args, data=folder, network=network, validate=int(options.validate)
    )
    started = time.monotonic()
    log = demo.run_trainer(
        HERE / "config.py", [*own, "--log_period=0", "--dot_period=0", *flags], arguments
    )
    error = float(
        demo.last_in_log(r"Test samples=.* classification_error_evaluator=(\S+)", log, "test")
    )
    part = "validation" if options.validate else "test"
    seconds = time.monotonic() - started
    return f"{network:4} {part} accuracy {1 - error:.1%} in {seconds:.0f} s; see {model}"


if __name__ == "__main__":
    demo.run_demo(main)
