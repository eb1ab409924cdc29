"""Trains a convolutional network on Fashion-MNIST, and reports its accuracy."""

from __future__ import annotations

import argparse
from pathlib import Path

import demo_support
from fashion_mnist import Images

HERE = Path(__file__).resolve().parent
DEBIAN_FOLDER = Path("/usr/share/datasets/fashion-mnist")
SITE = "https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion"
CHECKSUMS = {
    "train-images-idx3": "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
    "train-labels-idx1": "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
    "t10k-images-idx3": "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
    "t10k-labels-idx1": "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
}


def find_data(options: argparse.Namespace) -> Path:
    if options.folder:
        return Path(options.folder)
    if DEBIAN_FOLDER.is_dir():
        return DEBIAN_FOLDER
    files = {f"{name}-ubyte.gz": sha256 for name, sha256 in CHECKSUMS.items()}
    return demo_support.fetch_files(SITE, files, options.work_dir / "fashion-mnist")


def check_data(folder: Path, validate: bool) -> dict[str, int]:
    """Reads it all, so that a mistake shows before training. Returns what the config needs."""
    train, test = (Images(folder, part, validate) for part in ("train", "test"))
    if (train.height, train.width) != (test.height, test.width):
        raise demo_support.DataError(
            f"the training images are {train.height} x {train.width} pixels, but the test images "
            f"{test.height} x {test.width}"
        )
    return {"height": train.height, "width": train.width, "samples": len(train.numbers)}


def main(words: list[str]) -> None:
    data = f"DIR holds the four IDX files. Without it they come from {DEBIAN_FOLDER}, or the web."
    parser = demo_support.option_parser(__doc__, data, HERE)
    parser.add_argument("--num_passes", type=int, default=6, help="(default: %(default)s)")
    options, flags = demo_support.parse_options(parser, words)
    if options.num_passes < 1:
        parser.error("--num_passes must be 1 or more")
    folder = find_data(options).resolve()
    sizes = check_data(folder, options.validate)
    sizes["samples"] *= options.num_passes
    arguments = demo_support.config_arguments(
        options.config_args, data=folder, validate=int(options.validate), **sizes
    )
    own_flags = [f"--save_dir={options.work_dir / 'model'}", f"--num_passes={options.num_passes}"]
    log = demo_support.run_trainer(HERE / "config.py", own_flags + flags, arguments)
    pattern = r"Test samples=.*classification_error_evaluator=(\S+)"
    error = float(demo_support.last_in_log(pattern, log, "test error"))
    print(f"{'Validation' if options.validate else 'Test'} accuracy: {1 - error:.2%}")


if __name__ == "__main__":
    demo_support.run_demo(main)
