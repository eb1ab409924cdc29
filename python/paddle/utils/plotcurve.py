"""Plots figures of a training log against the pass: solid for training, dashed for the test."""

from __future__ import annotations

import argparse
import io
import os
import re
import sys
from collections.abc import Iterable, Sequence

from paddle.utils import command

Curves = dict[tuple[str, str], dict[int, float]]  # (key, "train" or "test") -> pass -> figure

_PASS = re.compile(r"Pass=(\d+)")
_NUMBER = r"=(-?(?:\d+\.?\d*(?:e[-+]?\d+)?|nan|inf))"
_ON_TEST_LINES = {"AvgCost": "cost"}


def read_curves(log: Iterable[str], keys: Sequence[str]) -> Curves:
    """A pass's test is the first one after its line; later ones are from within the next pass."""
    curves: Curves = {}
    untested = None
    for line in log:
        if found := _PASS.search(line):
            role, number = "train", int(found[1])
            untested = number
        elif untested is not None and "Test samples=" in line:
            role, number, untested = "test", untested, None
        else:
            continue
        for key in keys:
            word = _ON_TEST_LINES.get(key, key) if role == "test" else key
            if figure := re.search(re.escape(word) + _NUMBER, line):
                curves.setdefault((key, role), {})[number] = float(figure[1])
    for key in keys:
        if not any(key == plotted for plotted, _ in curves):
            raise command.CommandError(
                f'no "Pass=" or "Test samples=" line of the UTF-8 log has "{key}="'
            )
    return curves


def draw(curves: Curves, format: str) -> bytes:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise command.CommandError("plotting needs matplotlib: pip install matplotlib") from None
    figure = Figure()
    formats = figure.canvas.get_supported_filetypes()
    if format not in formats:
        raise command.CommandError(
            f'there is no format "{format}"; choose from {", ".join(formats)}'
        )
    axes = figure.subplots()
    keys = list(dict.fromkeys(key for key, _ in curves))
    for (key, role), points in curves.items():
        label = f"{role} {key}".replace("$", r"\$")  # or it would be typeset as a formula
        style = f"C{keys.index(key) % 10}." + ("-" if role == "train" else "--")
        axes.plot(list(points), list(points.values()), style, label=label)
    axes.set_xlabel("pass")
    axes.locator_params(axis="x", integer=True)
    axes.legend()
    picture = io.BytesIO()
    figure.savefig(picture, format=format, bbox_inches="tight")
    return picture.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser("paddle plotcurve", description=__doc__)
    parser.add_argument("keys", nargs="*", metavar="KEY", help="a figure's name; default: AvgCost")
    parser.add_argument("-i", "--input", metavar="LOG", help="default: standard input")
    parser.add_argument("-o", "--output", metavar="FIGURE", help="default: standard output")
    parser.add_argument("--format", help="png, pdf, svg, ...; default: FIGURE's suffix, or png")
    options = parser.parse_intermixed_args()
    if not options.output and sys.stdout.isatty():
        raise command.CommandError("name the picture's file with -o, or redirect standard output")
    if (
        options.input
        and options.output
        and os.path.realpath(options.input) == os.path.realpath(options.output)
    ):
        raise command.CommandError(f"the picture would overwrite the log, {options.input}")

    with open(options.input or sys.stdin.fileno(), encoding="utf-8", errors="replace") as log:
        curves = read_curves(log, options.keys or ["AvgCost"])
    suffix = os.path.splitext(options.output or "")[1][1:]
    picture = draw(curves, (options.format or suffix or "png").lower())
    with open(options.output or sys.stdout.fileno(), "wb", closefd=bool(options.output)) as file:
        file.write(picture)


if __name__ == "__main__":
    command.run("plotcurve", main)
