"""Draws a figure: its panels one above the other."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tlbtrap.experiments.catalogue.definitions import Experiment, Panel
from tlbtrap.experiments.figures import cells
from tlbtrap.report.page import drawing

PANEL_INCHES = 2.5


def draw(experiment: Experiment, tables: cells.Tables, margins: cells.Tables) -> Figure:
    count = len(experiment.panels)
    figure = Figure((drawing.WIDTH, 0.5 + PANEL_INCHES * count), layout="constrained")
    sampled = "\nsampled, with 95% intervals" if margins else ""
    if any(table.isna().to_numpy().any() for table in margins.values()):
        sampled += " where they are known"
    figure.suptitle(f"{experiment.title}\n{experiment.source}{sampled}", size=9)
    for number, panel in enumerate(experiment.panels, start=1):
        axes = figure.add_subplot(count, 1, number)
        table = cells.with_summary(panel, tables[panel.name])
        (_grid if panel.kind == "grid" else _series)(axes, panel, table, margins.get(panel.name))
    return figure


def _series(axes: Axes, panel: Panel, table: pd.DataFrame, margins: pd.DataFrame | None) -> None:
    colours: list[Any] = list(drawing.COLOURS)
    style: dict[str, Any] = {"ax": axes, "color": colours, "logy": panel.log}
    style["yerr"] = None if margins is None else margins.fillna(0).to_numpy().T
    if panel.kind == "lines":
        table = table.set_axis(table.index.astype(int))
        table.plot.line(marker="o", markersize=3, **style)
    else:
        stacked = panel.kind == "stacked"
        table.plot.bar(stacked=stacked, rot=0, width=0.8, **style)
    axes.set(xlabel=panel.by.replace("_", " "), ylabel=panel.axis)
    axes.set_title(panel.name, loc="left", size=9)
    axes.yaxis.label.set_fontsize(8)
    axes.grid(axis="y")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))


def _grid(axes: Axes, panel: Panel, table: pd.DataFrame, margins: pd.DataFrame | None) -> None:
    """Draws a table of percentages as coloured cells."""
    axes.pcolormesh(table.to_numpy(), cmap="Oranges", vmin=0, vmax=160)
    for y, row in enumerate(table.to_numpy()):
        for x, value in enumerate(row):
            margin = "" if margins is None else f" ±{margins.to_numpy()[y, x]:.0f}"
            axes.text(
                x + 0.5,
                y + 0.5,
                f"{value:.0f}{margin.replace('nan', '?')}",
                ha="center",
                va="center",
                size=7,
            )
    names = [name.replace("_", "\n") for name in table.columns]
    axes.set_xticks([x + 0.5 for x in range(len(names))], names, size=7)
    axes.set_yticks([y + 0.5 for y in range(len(table))], list(table.index))
    axes.invert_yaxis()
    axes.set_title(f"{panel.name}: {panel.axis}", loc="left", size=9)
