"""Draws how many times faster the trainer is than its peers. Needs matplotlib."""

# mypy: disable-error-code="import-not-found"
from __future__ import annotations

from pathlib import Path

from report import Row

BARS = (("eager_ratio", "PyTorch eager", "#a9c6e3"), ("best_ratio", "the fastest peer", "#1f5f99"))
BAR_HEIGHT = 0.4


def draw(rows: list[Row], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    rows = [row for row in rows if row["eager_ratio"]]
    figure = Figure(figsize=(7, 1 + 0.45 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for offset, (key, label, colour) in enumerate(BARS):
        places = [place + (offset - 0.5) * BAR_HEIGHT for place in range(len(rows))]
        bars = axes.barh(places, [row[key] for row in rows], BAR_HEIGHT, label=label, color=colour)
        axes.bar_label(bars, fmt="%.1f×", padding=2, fontsize=8)
    names = [f"{row['workload']}, batch {row['sizes']['batch']:,}" for row in rows]
    axes.set_yticks(range(len(rows)), names)
    axes.invert_yaxis()
    axes.axvline(1, color="grey", linewidth=0.8)
    axes.set_xlabel("Samples a second, as a multiple of the peer's")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(title="Against", frameon=False, loc="lower right")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "chart"}):
        figure.savefig(path, metadata={"Date": None})
