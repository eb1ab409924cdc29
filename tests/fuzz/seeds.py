"""Writes the fuzzers' first inputs under the working folder: seeds.py TRAINER"""

import gzip
import json
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
KINDS = ["dense", "sparse_binary", "sparse_float", "index"]
RANDOM = random.Random(0)
HEADER = ["user", "item", "tags", "price", "time", "label"]
ROWS = [
    [
        f"u{RANDOM.randrange(5)}",
        str(RANDOM.randrange(7)),
        "|".join(RANDOM.sample("abcD", RANDOM.randrange(3))),
        RANDOM.choice(["", "NA", "1.5", "-2e3", "40"]),
        f"2020-01-{1 + row:02} 10:00:00",
        str(row % 2),
    ]
    for row in range(24)
]
FEATURES = """
features { name: "user" type: "category" min_count: 2 }
features { name: "item" type: "category" size: 11 }
features { name: "tags" type: "categories" separator: "|" form: "sequence" lowercase: true }
features { name: "price" type: "numbers" log: true }
features { name: "band" type: "buckets" columns: "price" buckets: 3 }
features { name: "label" type: "binary_label" }"""
PAIRS = """user_column: "user" item_column: "item" time_column: "time"
features { name: "item" type: "category" }
features { name: "seen" type: "history" vocabulary: "item" max_length: 3 form: "mean" }
features { name: "share" type: "item_log_share" }
features { name: "label" type: "real_label" }"""
FIELDS = """features { name: "all" type: "fields" form: "sequence" }
features { name: "numbers" type: "measurements" } features { name: "label" type: "binary_label" }"""


def write(path, contents):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())


def table(separator, cell="{}", end="\n"):
    return "".join(separator.join(map(cell.format, row)) + end for row in [HEADER, *ROWS])


def data_seeds():
    plain = table(",")
    criteo = "".join(
        "\t".join([str(row % 2), *map(str, range(row, row + 13)), *26 * [f"{row:08x}"]]) + "\n"
        for row in range(6)
    )
    files = [
        ("csv", text, features)
        for text in (
            plain,
            "\ufeffTitle\n\n" + table(";", '"{}"', "\r\n"),
            gzip.compress(plain.encode()),
        )
        for features in (FEATURES, PAIRS, FIELDS)
    ]
    files += [("tsv", table("\t"), FIELDS), ("criteo", criteo, FIELDS)]
    files += [
        (
            "libsvm",
            4 * "1 qid:7 2:0.5 9:1 # note\n-1 0:1\n",
            FIELDS.replace("sequence", "sum").replace("measurements", "fields"),
        )
    ]
    files += [
        ("libffm", 4 * "1 0:2:0.5 1:9:1\n0 0:1:1 1:3:2\n", FIELDS.replace("measurements", "fields"))
    ]
    for number, (kind, text, features) in enumerate(files):
        tables = f'train_files: "data" format {{ type: "{kind}" }} {" ".join(features.split())}'
        line = f"tables {{ {tables} }} selection {{ validation_fraction: 0.3 }}\n".encode()
        write(f"corpus/data/{number}", line + (text if isinstance(text, bytes) else text.encode()))


def write_config(name, text, slots):
    text = re.sub(r"(?ms)^(test_)?data_config \{.*?^\}\n", "", text)
    numbers = " ".join(f"{KINDS.index(kind)} {width} {level}" for kind, width, level in slots)
    write(f"corpus/config/{name}", f'{text} data_config {{ load_data_args: "{numbers}" }}')


def config_seeds(trainer):
    own = Path(__file__).with_name("recommender_layers.py")
    command = [Path(trainer).with_name("paddle"), "dump_config", own, "", "--whole"]
    slots = [("dense", 6, 0), ("index", 7, 0), ("index", 7, 1), ("index", 2, 0)]
    write_config(own.stem, subprocess.check_output(command, text=True), slots)
    for case in sorted((ROOT / "tests/conformance/cases").glob("*/*.json")):
        text = case.with_suffix(".pbtxt").read_text()
        slots = {name: rest for name, *rest in json.loads(case.read_text())["slots"]}
        inputs = re.findall(r'(?m)^  input_layer_names: "(.*)"', text)
        write_config(f"{case.parent.name}-{case.stem}", text, [slots[name] for name in inputs])


def model_seeds(trainer):
    def run(flags):
        command = [trainer, "--use_gpu=false", "--trainer_count=1", *flags.split()]
        subprocess.run(command, check=True, capture_output=True)

    write("rows.csv", table(","))
    shutil.rmtree("models", ignore_errors=True)
    Path("models").mkdir()
    for name, arguments, use in (
        ("deepfm", "label=label,width=2,hidden=3", "predict --input=rows.csv"),
        ("two_tower", "user=user,item=item,time=time,width=2", "recommend"),
    ):
        use = f"--job={use} --output=out.csv"
        settings = "--num_passes=1 --saving_period_by_batches=2"
        config = f"--config={name} --config_args=train=rows.csv,batch_size=4,{arguments}"
        run(f"{config} {settings} --save_dir=run")
        for case, folder, jobs in (
            (
                name,
                "pass-00000",
                f"{use} --model=model\n--save_dir=model --start_pass=1 --num_passes=1",
            ),
            (f"{name}-cut", "pass-00000-002", f"--save_dir=model --resume {settings}"),
        ):
            shutil.copytree(f"run/{folder}", f"models/{case}/{folder}")
            write(f"models/{case}.jobs", jobs)
        Path(f"models/{name}-merged").mkdir()
        run(f"--job=merge_model --model_dir=run/best --model_file=models/{name}-merged/file")
        write(f"models/{name}-merged.jobs", f"{use} --model=model/file\n")
    for name in ("dense", "sparse"):
        write(
            f"models/{name}/file", (ROOT / f"tests/cli/specimens/{name}/merged.paddle").read_bytes()
        )
        write(f"models/{name}.jobs", "--job=merge_model --model_dir=model/file --model_file=out\n")
    for number, file in enumerate(sorted(Path("models").glob("*/**/*"))):
        if file.is_file() and file.suffix not in (".py", ".txt"):
            reader = "merged" if file.name == "file" else "checkpoint"
            line = f"{file.relative_to('models')}\n".encode()
            write(f"corpus/{reader}/{number}", line + file.read_bytes())


if __name__ == "__main__":
    data_seeds()
    config_seeds(sys.argv[1])
    model_seeds(sys.argv[1])
