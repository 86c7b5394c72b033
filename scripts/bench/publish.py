"""Redraws the chart and rewrites the manual's tables from the JSON in docs/performance/.

The groups of each run named on the command line first replace the same groups in that JSON.
"""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path

import matplotlib.pyplot as plt

from . import report
from .results import Row

PAGES = Path("docs/performance.md"), Path("docs/benchmarks.md")
FOLDER = Path("docs/performance")
TITLES = {"cuda": "CUDA build", "cpu": "CPU build"}
TABLE = re.compile(r"(<!-- table: (\w+) ([\w -]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def take_in(path: Path) -> None:
    run = json.loads(path.read_text())
    if run["scale"] != 1:
        sys.exit(f"{path} was run at --scale {run['scale']}, but only full runs are published")
    published = FOLDER / f"{run['device']}.json"
    stored = json.loads(published.read_text())
    stored["groups"] |= run["groups"]
    stored["machine_of_group"] |= dict.fromkeys(run["groups"], run["machine"])
    published.write_text(json.dumps(stored, indent=1) + "\n")


def rows_of(device: str, groups: list[str]) -> list[Row]:
    stored = json.loads((FOLDER / f"{device}.json").read_text())["groups"]
    return [Row.from_json(row) for group in groups for row in stored[group]]


def table(marker: re.Match[str]) -> str:
    lines = [report.line(row) for row in rows_of(marker[2], marker[3].split())]
    return "\n".join([marker[1], report.HEADER, *lines, "", marker[4]])


def speedups(device: str) -> list[tuple[str, str, float]]:
    return [
        (row.work, peer, 1 / row.ratio_to(peer))
        for row in rows_of(device, ["trees"])
        if (peer := row.best_peer())
    ]


def draw() -> None:
    panels = {device: speedups(device) for device in TITLES}
    heights = [len(bars) + 2 for bars in panels.values()]
    left = 0.7 * min(1, *(times for bars in panels.values() for _, _, times in bars))
    plt.rcParams.update({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "rowbin"})
    figure, axes = plt.subplots(
        2,
        figsize=(9, 0.24 * sum(heights)),
        height_ratios=heights,
        sharex=True,
        layout="constrained",
    )
    for axis, (device, bars) in zip(axes, panels.items(), strict=True):
        axis.barh(
            [work for work, _, _ in bars],
            [times - 1 for _, _, times in bars],
            left=1,
            color=["#2a6f97" if times >= 1 else "#c8553d" for _, _, times in bars],
        )
        for place, (_, peer, times) in enumerate(bars):
            axis.text(1.04 * max(times, 1), place, f"{times:.2f}x {peer}", va="center")
        axis.axvline(1, color="black", linewidth=0.8)
        axis.set(xscale="log", xlim=(left, 40), ylim=(len(bars), -1), title=TITLES[device])
        axis.xaxis.set_major_formatter("{x:g}x")
        axis.spines[["top", "right"]].set_visible(False)
    axes[-1].set_xlabel(
        "The fastest peer's time over rowbin's (right of the line, rowbin is faster)"
    )
    figure.savefig(FOLDER / "speedups.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    for name in sys.argv[1:]:
        take_in(Path(name))
    for page in PAGES:
        page.write_text(TABLE.sub(table, page.read_text()))
    draw()
