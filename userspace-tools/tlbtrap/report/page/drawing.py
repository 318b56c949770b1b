"""Draws each kind of chart with matplotlib, from plain numbers."""

import textwrap
from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, NullLocator, StrMethodFormatter

from tlbtrap.costs.rows import PLAIN
from tlbtrap.details import Placement
from tlbtrap.report.cost_tables import format_cost, format_overhead
from tlbtrap.terminal.text import printable
from tlbtrap.terminal.units import PAGE_BYTES, format_share

STYLE = {
    "text.parse_math": False,  # a $ in a name does not start a formula
    "text.usetex": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
}
WIDTH = 7.0  # inches: two columns of a paper
MAX_LABEL = 44
FOOTNOTE_WIDTH = 120  # characters

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#555555", "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")
_HATCHES = ("", "///", "...", "xxx")
_MARKERS = "os^Dv<>P"
# The classes of mapping: the least size in pages, the label and the colour.
_SIZE_CLASSES = (
    (8192, "32 MiB or more", COLOURS[1]),
    (512, "2 MiB or more", COLOURS[3]),
    (8, "32 KiB or more", COLOURS[2]),
    (0, "under 32 KiB", COLOURS[6]),
)


class Bar(NamedTuple):
    scheme: str
    value: float
    text: str
    interval: tuple[float, float] | None = None


class Group(NamedTuple):
    label: str
    bars: list[Bar]


def cost_bar(row: Any) -> tuple[str, Bar | None]:
    """Returns the kind of chart that a row belongs in, and the row's bar.

    The bar shows the best figure that the row has: its overhead, its cycles, or its walks left.
    """
    for kind, column, scale in (("overhead", "overhead", 100), ("cycles", "walk_cycles", 1)):
        value, low, high = (getattr(row, column + end) * scale for end in ("", "_low", "_high"))
        if pd.notna(value):
            return kind, Bar(
                row.scheme, value, format_cost(row), (low, high) if pd.notna(low) else None
            )
    left = 1.0 if row.scheme == PLAIN else 1 - row.share_saved
    if row.cost_source or pd.isna(left):
        return "walks", None
    ends = 100 * (1 - row.share_saved_high), 100 * (1 - row.share_saved_low)
    interval = ends if pd.notna(row.share_saved_low) else None
    return "walks", Bar(row.scheme, 100 * left, format_overhead(left), interval)


def costs(
    groups: list[Group], schemes: Sequence[str], axis: str, footnote: Sequence[str] = ()
) -> Figure:
    bars = sum(max(len(group.bars), 2) + 1 for group in groups)
    figure, axes = blank(1.0 + 0.17 * bars)
    add_footnote(figure, footnote)
    top, middles, shown = 0.0, [], {}
    for group in groups:
        room = max(len(group.bars), 2)
        middles.append(top + (room - 1) / 2)
        for place, bar in enumerate(group.bars):
            y = top + place + (room - len(group.bars)) / 2
            shown[bar.scheme] = _fill(schemes.index(bar.scheme))
            axes.barh(y, bar.value, 0.9, **shown[bar.scheme])
            if bar.interval:
                axes.plot(bar.interval, (y, y), "|-", color="black", linewidth=0.8, markersize=4)
            _label_bar(axes, bar.text, max((bar.value, *(bar.interval or ()))), y)
        top += room + 1

    _name_rows(axes, middles, [group.label for group in groups], top - 1)
    axes.margins(x=0.18)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep="") if axes.get_xlim()[1] > 1e4 else "{x:g}")
    axes.set_xlabel(axis)
    patches = [Patch(label=_short(scheme), **fill) for scheme, fill in shown.items()]
    # Five columns of names as long as agile paging's would be wider than the figure.
    legend(figure, patches, columns=5 if max(map(len, shown), default=0) <= 13 else 4)
    return figure


def add_footnote(figure: Figure, footnote: Sequence[str]) -> Figure:
    """Add a footnote below any that the figure has already, and grow the figure to make room."""
    lines = [
        line
        for text in footnote
        for line in textwrap.wrap(printable(text), FOOTNOTE_WIDTH, subsequent_indent="    ")
    ]
    if lines:
        figure.set_figheight(figure.get_figheight() + 0.12 * len(lines))
        text = "\n".join(filter(None, (figure.get_supxlabel(), *lines)))
        figure.supxlabel(text, x=0.01, ha="left", size=7)
    return figure


def outcomes(rows: list[tuple[str, int, list[int]]], names: Sequence[str]) -> Figure:
    figure, axes = blank(1.0 + 0.3 * len(rows))
    fills = [_fill(index) for index in (3, 6, 0, 1, 2, 4, 5, 7)]
    for y, (_, walks, counts) in enumerate(rows):
        left = 0.0
        for count, fill in zip(counts, cycle(fills)):
            width = 100 * count / walks
            axes.barh(y, width, 0.7, left, **fill)
            if width >= 10:
                text = format_share(count, walks)
                axes.text(
                    left + width / 2, y, text, ha="center", va="center", color="white", size=8
                )
            left += width
    _name_rows(axes, range(len(rows)), [label for label, *_ in rows], len(rows))
    axes.set(xlim=(0, 100), xlabel="% of the page walks")
    legend(figure, [Patch(label=_short(n), **fill) for n, fill in zip(names, fills, strict=False)])
    return figure


def coverage(curves: list[tuple[str, list[list[int]]]]) -> Figure:
    lines = [
        (label, {max(count, 1): pages / max(points[-1][1], 1) for count, pages in points})
        for label, points in curves
    ]
    figure, axes = _lines(lines, base=10)
    axes.set(ylim=(0, 103), xlabel="largest mappings", ylabel="% of the footprint")
    axes.set_xlim(0.9, max(axes.get_xlim()[1], 10))
    return figure


def walks_left(curves: list[tuple[str, dict[int, float]]], axis: str) -> Figure:
    figure, axes = _lines(curves, base=2)
    axes.set(ylim=(0, max(axes.get_ylim()[1], 103)), xlabel=axis, ylabel="% of the page walks")
    return figure


def _lines(curves: list[tuple[str, dict[int, float]]], base: int) -> tuple[Figure, Axes]:
    """Plot shares as lines over a logarithmic x axis."""
    figure, axes = blank(3.0 + 0.1 * len(curves))
    for index, (label, shares) in enumerate(curves):
        axes.plot(
            list(map(float, shares)),
            [100 * share for share in shares.values()],
            label=_short(label),
            color=COLOURS[index],
            marker=_MARKERS[index],
            markersize=3.5,
            linewidth=1.2,
        )
    axes.set_xscale("log", base=base)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.grid()
    legend(figure, axes.get_lines(), columns=2)
    return figure, axes


def placement(sampled: Placement) -> Figure:
    figure, axes = blank(3.0)
    step = sampled.stride * PAGE_BYTES / 2**20
    left = list(enumerate(sampled.pages))
    for least, label, colour in _SIZE_CLASSES:
        dots = [(rank * step, pa / 2**20) for rank, (_, pa, size) in left if size >= least]
        left = [(rank, page) for rank, page in left if page[2] < least]
        if dots:
            axes.plot(*zip(*dots, strict=True), ".", markersize=3, color=colour, label=label)
    axes.set(xlabel="mapped memory in virtual order, MiB", ylabel="physical address, MiB")
    axes.ticklabel_format(useOffset=False, style="plain")
    figure.legend(loc="outside upper center", ncols=4, title="in a mapping of", markerscale=3)
    return figure


def top(rows: list[tuple[str, int]], walks: int) -> Figure:
    figure, axes = blank(0.6 + 0.22 * len(rows))
    for y, (_, count) in enumerate(rows):
        axes.barh(y, 100 * count / walks, 0.75, **_fill(1))
        _label_bar(axes, format_share(count, walks), 100 * count / walks, y)
    _name_rows(axes, range(len(rows)), [printable(label) for label, _ in rows], len(rows))
    axes.set(xlim=(0, 112), xticks=range(0, 101, 25), xlabel="% of the page walks")
    return figure


def blank(height: float) -> tuple[Figure, Axes]:
    figure = Figure((WIDTH, height), layout="constrained")
    return figure, figure.add_subplot()


def _fill(index: int) -> dict[str, Any]:
    rounds, colour = divmod(index, len(COLOURS))
    hatch = _HATCHES[rounds % len(_HATCHES)]
    return {"facecolor": COLOURS[colour], "hatch": hatch, "edgecolor": "white", "linewidth": 0}


def _label_bar(axes: Axes, text: str, x: float, y: float) -> None:
    axes.annotate(text, (x, y), (3, 0), textcoords="offset points", va="center", size=8)


def _name_rows(axes: Axes, places: Sequence[float], labels: Sequence[str], rows: float) -> None:
    lines = ["\n".join(map(_short, label.split("\n"))) for label in labels]
    axes.set_yticks(places, lines)
    axes.tick_params(axis="y", length=0)
    axes.set_ylim(rows - 0.3, -0.7)
    axes.grid(axis="x")


def legend(figure: Figure, handles: Sequence[Any], columns: int = 5) -> None:
    # The labels are passed explicitly, or matplotlib would drop any that starts with "_".
    labels = [handle.get_label() for handle in handles]
    figure.legend(handles, labels, loc="outside upper center", ncols=columns)


def _short(label: str) -> str:
    """Shorten a long label by cutting out its middle. The tables show the whole label."""
    text = printable(label)
    half = MAX_LABEL // 2
    return text if len(text) <= MAX_LABEL else f"{text[: half - 1]}…{text[-half:]}"
