"""Curves that grow while a notebook trains. Drawing needs Matplotlib."""

from __future__ import annotations

import importlib
import io
import os

__all__ = ["Ploter"]


class Ploter:
    def __init__(self, *titles: str) -> None:
        self._curves: dict[str, list[tuple[float, float]]] = {title: [] for title in titles}

    def append(self, title: str, step: float, value: float) -> None:
        if title not in self._curves:
            raise ValueError(f'there is no curve "{title}", only {", ".join(self._curves)}')
        self._curves[title].append((step, value))

    def reset(self) -> None:
        for points in self._curves.values():
            points.clear()

    def plot(self, path: str | None = None) -> None:
        """Saves the figure, or without a path shows it in place of the cell's last one."""
        if os.environ.get("DISABLE_PLOT") == "True":
            return
        figure = importlib.import_module("matplotlib.figure").Figure()
        axes = figure.subplots()
        shown = {title: points for title, points in self._curves.items() if points}
        lines = [axes.plot(*zip(*points))[0] for points in shown.values()]
        for text in axes.legend(lines, list(shown), loc="upper left").get_texts():
            text.set_parse_math(False)
        if path is not None:
            figure.savefig(path)
            return
        display, image = importlib.import_module("IPython.display"), io.BytesIO()
        figure.savefig(image, format="png")
        display.clear_output(wait=True)
        display.display(display.Image(image.getvalue()))
