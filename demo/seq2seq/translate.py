"""Trains an encoder and decoder with attention to rewrite dates, and tests it by beam search."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from dates import END, TARGET_SIGNS, pairs
from demo_support import config_arguments, run_demo, run_trainer

HERE = Path(__file__).resolve().parent
TRAIN_SAMPLES = 8000
TEST_SAMPLES = 1000
SHOWN = 5


def write_part(work: Path, name: str, part: list[tuple[str, str]]) -> None:
    lines = "".join(f"{source}\t{target}\n" for source, target in part)
    (work / f"{name}.txt").write_text(lines, "utf-8")
    (work / f"{name}.list").write_text(f"{work / name}.txt\n", "utf-8")


def main(words: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="run.sh",
        description=__doc__,
        epilog="Other flags, such as --use_gpu=false or --num_passes=5, go to paddle_trainer.",
        allow_abbrev=False,
    )
    parser.add_argument("--work_dir", type=Path, default=HERE / ".work", help="for data and models")
    parser.add_argument("--config_args", default="", help="size=N and beam=N, joined by a comma")
    options, flags = parser.parse_known_args(words)
    options.work_dir.mkdir(parents=True, exist_ok=True)
    work = Path(tempfile.mkdtemp(prefix="run-", dir=options.work_dir)).resolve()

    made = pairs(TRAIN_SAMPLES + TEST_SAMPLES, seed=1)
    held_out = made[TRAIN_SAMPLES:]
    write_part(work, "train", made[:TRAIN_SAMPLES])
    write_part(work, "test", held_out)
    (work / "signs.txt").write_text("\n".join(TARGET_SIGNS) + "\n", "utf-8")

    config, models = HERE / "config.py", work / "models"
    training = ["--num_passes=2", "--saving_period=0", *flags, f"--save_dir={models}"]
    run_trainer(config, training, config_arguments(options.config_args, work=work))
    testing = [*flags, "--job=test", f"--init_model_path={max(models.glob('pass-*'))}"]
    run_trainer(config, testing, config_arguments(options.config_args, work=work, generating=1))

    lines = (work / "generated.txt").read_text("utf-8").splitlines()
    answers = [line.split("\t")[1].removesuffix(TARGET_SIGNS[END]) for line in lines]
    for (source, _), answer in zip(held_out[:SHOWN], answers):
        print(f"{source:>20}  ->  {answer}")
    right = sum(answer == target for (_, target), answer in zip(held_out, answers))
    print(f"Exactly right: {right} of {TEST_SAMPLES} unseen dates. The files are in {work}")


if __name__ == "__main__":
    run_demo(main)
