"""Draws the picture of physical memory from a scan."""

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from tlbtrap.analysis.scan.file import Scan
from tlbtrap.analysis.scan.vocabulary import CELLS, GIGABYTE
from tlbtrap.report.page import drawing

COLOURS = ("#ffffff", "#e4e4e4", "#56b4e9", "#0072b2", "#e69f00", "#b2182b")
MAX_LABELLED_ROWS = 32
MAX_HEIGHT = 8.0


def picture(scan: Scan) -> Figure:
    codes = {cell: code for code, cell in enumerate(CELLS)}
    rows = np.array([[codes[cell] for cell in one.picture] for one in scan.gigabytes])
    figure, axes = drawing.blank(min(1.1 + 0.25 * len(rows), MAX_HEIGHT))
    axes.imshow(
        rows,
        ListedColormap(COLOURS),
        vmin=-0.5,
        vmax=len(CELLS) - 0.5,
        aspect="auto",
        interpolation="none",
        extent=(0, 1024, len(rows) - 0.5, -0.5),
    )
    labelled = range(0, len(rows), -(-len(rows) // MAX_LABELLED_ROWS))
    axes.set_yticks(labelled, [str(scan.gigabytes[row].pfn // GIGABYTE) for row in labelled])
    if len(rows) <= MAX_LABELLED_ROWS:
        axes.hlines(np.arange(len(rows) - 1) + 0.5, 0, 1024, "white", linewidth=1.5)
    axes.set_xticks(range(0, 1025, 128))
    axes.set(xlabel="MiB into the gigabyte", ylabel="physical address, GiB")
    legend = [Patch(color=c, label=name) for c, name in zip(COLOURS, CELLS.values(), strict=True)]
    drawing.legend(figure, legend[1:])
    return figure
