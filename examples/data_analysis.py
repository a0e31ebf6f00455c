"""Analyses a CSV file in a sandbox, and brings back a table and a chart. A model would write the cells."""

import sys
from pathlib import Path

from glovebox import Sandbox, models

SUMMARISE = """
import pandas as pd

series = pd.read_csv("data.csv").groupby("series")
summary = series.mean().add_prefix("mean ")
summary["correlation"] = [points.x.corr(points.y) for _, points in series]
summary.round(2)
"""

PLOT = """
import matplotlib.pyplot as plt
import numpy as np

figure, panels = plt.subplots(1, len(series), figsize=(10, 3), sharex=True, sharey=True, layout="constrained")
for panel, (name, points) in zip(panels, series):
    slope, intercept = np.polyfit(points.x, points.y, 1)
    panel.axline((0, intercept), slope=slope, color="gray", linewidth=1)
    panel.scatter(points.x, points.y)
    panel.set(title=f"{name}: y = {slope:.1f}x + {intercept:.1f}", xlabel="x")
panels[0].set_ylabel("y")
figure.suptitle("The same statistics, from four very different series")
plt.show()
"""


def show(sandbox: Sandbox, code: str) -> models.CodeResult:
    """Runs a cell, and returns the last thing that it displayed."""
    cell = sandbox.run_code(code)
    if cell.error:
        sys.exit(cell.error.traceback)
    return cell.results[-1]


with Sandbox.create(template="code") as sandbox:
    sandbox.files.upload(Path(__file__).with_name("anscombe.csv"), "data.csv")

    if table := show(sandbox, SUMMARISE).table:
        for row in [table.columns, *table.rows]:
            print("".join(f"{value:>12}" for value in row))

    # The second cell finds the variables of the first.
    if chart := show(sandbox, PLOT).png:
        Path("chart.png").write_bytes(chart)
        print("The chart is in chart.png.")
