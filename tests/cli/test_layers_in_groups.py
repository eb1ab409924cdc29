"""Each recorded case must give its results when its layers run as the one step of a group."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

CONFORMANCE = Path(__file__).resolve().parent.parent / "conformance"


def field(key, names):
    return "".join(f'{key}: "{name}" ' for name in names)


def layer(name, kind):
    return f'layers {{ name: "{name}" type: "{kind}" }}\n'


def static_input(name):
    agent = f"{name}@all"
    return f'memories {{ layer_name: "{agent}" link_name: "{agent}" boot_layer_name: "{name}" }}'


def within_group(text):
    """All data become static inputs, and a further slot, "tick", gives each sample one step."""
    blocks = re.findall(r"^  layers \{\n.*?^  \}\n", text, re.M | re.S)
    names = {block: re.search(r'name: "(.*)"', block)[1] for block in blocks}
    fed = re.findall(r'^  input_layer_names: "(.*)"', text, re.M)
    outputs = re.findall(r'^  output_layer_names: "(.*)"', text, re.M)
    data = [block for block in blocks if 'type: "data"' in block]
    inner = [block for block in blocks if block not in data]
    groups = re.findall(r"^  sub_models \{\n.*?^  \}\n", text, re.M | re.S)[1:]
    grouped = re.findall(r' layer_names: "(.*)"', "".join(groups))

    rest = re.sub(
        r"^  (layers \{\n.*?^  \}|output_layer_names: [^\n]*)\n", "", text, flags=re.M | re.S
    )
    step = "".join(inner)
    for name in fed:
        reader = rf'( (?:(?:input_|boot_)?layer_name|input_layers): "{re.escape(name)})"'
        step, rest = (re.sub(reader, r'\1@all"', part) for part in (step, rest))
    agents = ["tick@all", *(f"{name}@all" for name in fed)]
    members = agents + [names[block] for block in inner if names[block] not in grouped]
    returned = [f"{name}@all" if name in fed else name for name in outputs]
    added = [
        *data,
        layer("tick", "data") + layer("all", "recurrent_layer_group"),
        *(layer(name, "agent") for name in agents),
        step,
        *(layer(f"{name}.out", "gather_agent") for name in outputs),
        field("input_layer_names", ["tick"]),
        field("output_layer_names", (f"{name}.out" for name in outputs)),
        'sub_models { name: "all" is_recurrent_layer_group: true ' + field("layer_names", members),
        'in_links { layer_name: "tick" link_name: "tick@all" }',
        *(static_input(name) for name in fed),
        *(
            f'out_links {{ layer_name: "{a}" link_name: "{b}.out" }}'
            for a, b in zip(returned, outputs)
        ),
        "}",
    ]
    return rest.replace("model_config {\n", "model_config {\n" + "\n".join(added) + "\n", 1)


LEFT_OUT = (
    # A step cannot return a nested sequence, or several rows for a sample.
    "activation_sequence_softmax",
    "expand_to_nested",
    "group_nested",
    "nested_input_to_flat_layers",
    "seq_slice",
    "sequence_softmax_nested",
    # The flag does not reach into a group.
    "lstmemory_prev_batch_state",
)


@pytest.mark.parametrize("group", ["core", "sequence", "groups", "image", "recommender"])
def test_recorded_cases_within_a_group(build, tmp_path, group):
    (tmp_path / group).mkdir()
    for path in (CONFORMANCE / "cases" / group).glob("*.json"):
        if path.stem in LEFT_OUT or path.stem.startswith("generate_"):
            continue
        case = json.loads(path.read_text())
        case["slots"].append(["tick", "index", 1, 1])
        for sample in case["train"] + case["test"]:
            sample.append([0])
        (tmp_path / group / path.name).write_text(json.dumps(case))
        config = path.with_suffix(".pbtxt")
        (tmp_path / group / config.name).write_text(within_group(config.read_text()))
    command = [sys.executable, CONFORMANCE / "check.py", f"--cases={tmp_path}", "--form=pbtxt"]
    command += [f"--trainer={build / 'paddle_trainer'}", "--flag=--trainer_count=1"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
