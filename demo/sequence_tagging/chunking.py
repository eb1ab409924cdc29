"""Trains a CRF to cut sentences into phrases, and reports its F1 on whole chunks."""

from __future__ import annotations

import json
import time
from pathlib import Path

import conll
import demo_support as demo
from token_features import features, number_features

HERE = Path(__file__).resolve().parent
PASSES = 8


def prepare(folder: Path, validate: bool, into: Path) -> None:
    """Writes the numbering of features and chunk types, and each sentence as a line of JSON."""
    train, test = conll.split(folder, validate)
    types = conll.chunk_types(train + test)
    parts = {"train": [features(s) for s in train], "test": [features(s) for s in test]}
    ids = number_features(parts["train"])
    print(f"{len(train)} sentences to train on, {len(test)} held out; {len(ids)} features")
    into.mkdir(exist_ok=True)
    (into / "names.json").write_text(json.dumps({"types": types, "features": list(ids)}))
    for part, sentences in (("train", train), ("test", test)):
        with open(into / f"{part}.jsonl", "w") as file:
            for sentence, rows in zip(sentences, parts[part]):
                sample = {
                    "features": [[ids[name] for name in row if name in ids] for row in rows],
                    "tags": [conll.tag_id(token.tag, types) for token in sentence],
                }
                print(json.dumps(sample), file=file)


def main(words: list[str]) -> None:
    data = "DIR holds CoNLL-2000's train.txt.gz and test.txt.gz; without it they are downloaded."
    options, flags = demo.parse_options(demo.option_parser(__doc__, data, HERE), words)
    folder = options.folder or conll.fetch(options.work_dir)
    prepared, model = options.work_dir / "prepared", options.work_dir / "model"
    started = time.monotonic()
    prepare(folder, options.validate, prepared)
    own = [f"--save_dir={model}", f"--num_passes={PASSES}", "--saving_period=0"]
    log = demo.run_trainer(
        HERE / "config.py",
        [*own, "--log_period=0", "--dot_period=0", *flags],
        demo.config_arguments(options.config_args, data=prepared),
    )
    f1 = float(demo.last_in_log(r"Test samples=.* f1=(\S+)", log, "test"))
    print(f"\nTrained in {time.monotonic() - started:.0f} s. The model is in {model}")
    print(f"{'Validation' if options.validate else 'Test'} F1: {f1:.4f}")


if __name__ == "__main__":
    demo.run_demo(main)
