"""Reads one JSON sample a line. A sample's "python" key holds a statement to run first."""

import json

from paddle.trainer import PyDataProvider2


def declare_slots(settings, slots, **kwargs):
    with open(slots) as file:
        settings.input_types = {
            name: getattr(PyDataProvider2, kind)(size)
            for name, (kind, size) in json.load(file).items()
        }


@PyDataProvider2.provider(init_hook=declare_slots)
def process(settings, filename):
    with open(filename) as file:
        for line in file:
            sample = json.loads(line)
            if "python" in sample:
                exec(sample["python"])
            yield sample
