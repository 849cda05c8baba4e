"""Rewrites the table and the plots of docs/validation.md: report.py FIGURES_FOLDER."""

import json
import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent.parent / "docs"
HEADING = "| Case | Error | Limit | File |\n"


def draw(plots: list[Any]) -> None:
    figure, panels = plt.subplots(1, len(plots), figsize=(4 * len(plots), 3.2), squeeze=False)
    for (title, across, up, x, found, expected), panel in zip(plots, panels[0], strict=True):
        panel.plot(x, expected, color="black", linewidth=1, label="exact")
        panel.plot(x, found, ".", color="C3", markersize=4, label="fdtd")
        panel.set(title=title, xlabel=across, ylabel=up)
        panel.legend(fontsize="small")
    figure.tight_layout()
    figure.savefig(DOCS / "validation.png", dpi=100)


def two_digits(error: float) -> str:
    return f"{error:.0f}" if abs(error) >= 100 else f"{error:.2g}"


def main(folder: Path) -> None:
    """Where several cases share a title, the worst stands."""
    rows = sorted(
        (json.loads(p.read_text()) for p in folder.glob("*.json")), key=lambda r: r["error"]
    )
    worst = sorted(
        {row["title"]: row for row in rows}.values(), key=lambda r: (r["file"], r["title"])
    )
    table = "".join(
        f"| {r['title']} | {two_digits(r['error'])} | {r['limit']:g} | `{r['file']}` |\n"
        for r in worst
    )
    page = DOCS / "validation.md"
    before, after = page.read_text().split(HEADING)
    page.write_text(
        before + HEADING + "|---|---|---|---|\n" + table + after[after.index("\n\n") + 1 :]
    )
    draw([row["plot"] for row in worst if row["plot"]])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
