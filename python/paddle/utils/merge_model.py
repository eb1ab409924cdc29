"""A `paddle.v2` network and its parameters as one file, which the command line can load."""

from __future__ import annotations

import io
import struct

from paddle.v2.parameters import Parameters
from paddle.v2.topology import Layers, Topology


def merge_v2_model(net: Layers, param_file: str, output_file: str) -> None:
    """`net` is the output layer, and `param_file` a parameter archive, gzipped or not."""
    with open(param_file, "rb") as file:
        parameters = Parameters.from_tar(file)
    model = Topology(net).proto()
    config, merged = model.SerializeToString(), io.BytesIO()
    merged.write(struct.pack("<q", len(config)) + config)
    for parameter in model.parameters:
        parameters.require(parameter)
        parameters.serialize(parameter.name, merged)
    with open(output_file, "wb") as output:
        output.write(merged.getbuffer())
