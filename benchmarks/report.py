"""Turns the timings into ratios and a table."""

from __future__ import annotations

from typing import Any

from contestants import Result
from workloads import TABLE_SIZES, Case

OURS = "ours"
EAGER_VARIANTS = ("plain", "eager")

Row = dict[str, Any]


def make_row(case: Case, results: dict[str, Result], bound: tuple[str, float] | None = None) -> Row:
    """A ratio is how many times faster the trainer is than the fastest of those variants."""
    samples, batch = case.sizes["samples"], case.sizes["batch"]
    times = {name: r["pass_seconds"] for name, r in results.items() if "error" not in r}
    variants = {name: dict(result) for name, result in results.items()}
    for name, seconds in times.items():
        variants[name]["samples_per_second"] = samples / seconds
        variants[name]["step_microseconds"] = 1e6 * seconds * batch / samples
    ours = times.pop(OURS, None)

    def ratio(rivals: list[float]) -> float | None:
        return min(rivals) / ours if ours and rivals else None

    return {
        "bound": bound and bound[0],
        "share_of_bound": bound[1] * samples / batch / ours if bound and ours else None,
        "workload": case.workload,
        "multiple": case.multiple,
        "sizes": case.sizes,
        "variants": variants,
        "eager_ratio": ratio([times[name] for name in EAGER_VARIANTS if name in times]),
        "best_ratio": ratio(list(times.values())),
    }


def table_size_ratio(rows: list[Row]) -> float | None:
    """A step's time with the large sparse first layer over that with the small one."""
    steps = {r["workload"]: r["variants"].get(OURS, {}).get("step_microseconds") for r in rows}
    small, large = (steps.get(name) for name in TABLE_SIZES)
    return large / small if small and large else None


def failures(rows: list[Row]) -> list[str]:
    return [
        f"{row['workload']} x{row['multiple']}, {name}: {result['error']}"
        for row in rows
        for name, result in row["variants"].items()
        if "error" in result
    ]


def _time_cell(result: Result | None) -> str:
    if result is None:
        return "-"
    if "error" in result:
        return "timed out" if result["error"].startswith("timed out") else "failed"
    return f"{result['step_microseconds']:,.1f}"


def format_table(rows: list[Row], peers: list[str]) -> str:
    """In Markdown, as the manual shows it."""
    has_bounds = any(row["bound"] for row in rows)
    cells = [["workload", "batch", "samples/s", OURS, *peers, "x eager", "x best"]]
    cells[0] += ["of its bound"] * has_bounds
    for row in rows:
        rate = row["variants"].get(OURS, {}).get("samples_per_second")
        share = f"{row['share_of_bound']:.0%}, {row['bound']}" if row["share_of_bound"] else "-"
        cells.append(
            [row["workload"], str(row["sizes"]["batch"]), f"{rate:,.0f}" if rate else "-"]
            + [_time_cell(row["variants"].get(name)) for name in (OURS, *peers)]
            + [f"{row[key]:.2f}" if row[key] else "-" for key in ("eager_ratio", "best_ratio")]
            + [share] * has_bounds
        )
    widths = [max(map(len, column)) for column in zip(*cells)]
    cells.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    lines = [
        "Microseconds a step. samples/s is ours; the ratios are the peer's time over ours.",
        "",
    ]
    for first, *rest in cells:
        figures = (cell.rjust(width) for cell, width in zip(rest, widths[1:]))
        lines.append("| " + " | ".join([first.ljust(widths[0]), *figures]) + " |")
    lines.append("")
    if ratio := table_size_ratio(rows):
        lines.append(f"The large sparse first layer takes {ratio:.2f} times the small one's step.")
    return "\n".join(lines + failures(rows))
