"""`paddle export`."""

from __future__ import annotations

import argparse
import sys
from typing import NoReturn

from paddle.export import to_onnx
from paddle.utils.command import CommandError, run


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CommandError(f"{message}\n{self.format_usage().rstrip()}")


def main() -> None:
    parser = _Parser("paddle export", description="Writes a trained model as an ONNX graph.")
    parser.add_argument("--onnx", nargs="?", const="", metavar="FILE", help="the only format")
    parser.add_argument("--model", required=True, help="a save_dir, model folder or merged model")
    parser.add_argument("--output", metavar="FILE", help="by default model.onnx")
    lists = {
        "layers": "export these layers in place of the prediction",
        "integer_ids": "columns whose ids are fed as int64, not as text",
        "sparse_inputs": "a provider's slots that are fed as indices and values",
    }
    for name, meaning in lists.items():
        parser.add_argument(
            f"--{name}", type=lambda text: text.split(","), default=[], metavar="A,B", help=meaning
        )
    flags = parser.parse_args()
    if flags.onnx is None:
        parser.error("name the format: --onnx")
    if flags.onnx and flags.output:
        parser.error("name the file once, by --onnx=FILE or by --output=FILE")
    path = flags.onnx or flags.output or "model.onnx"
    try:
        inputs, outputs = to_onnx(flags.model, path, **{n: getattr(flags, n) for n in lists})
    except (ValueError, ImportError, RuntimeError) as error:
        raise CommandError(error) from None
    print(f"Wrote {path}", file=sys.stderr)
    for role, tensors in (("input", inputs), ("output", outputs)):
        for name, dtype, shape in tensors:
            print(f"{role:7}{dtype:8}[{', '.join(map(str, shape))}]  {name}")


if __name__ == "__main__":
    run("export", main)
