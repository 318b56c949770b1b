"""Lays out the costs as tables of text, for the terminal and for the HTML page."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from tlbtrap import linear
from tlbtrap.costs import assumed
from tlbtrap.costs.rows import PLAIN
from tlbtrap.report import count_table, model_tables
from tlbtrap.report.contents import Report
from tlbtrap.terminal.layout import ABSENT, Column, Table

Show = Callable[[Any], str]

_UNSAFE = "unsafe loads as a share of the instructions, modelled"
_BRANCH = f"with an assumed {linear.BRANCH_RESOLUTION_CYCLES} cycles to resolve a branch"
# Each estimate's heading and meaning. The key names both its column and its linear model.
_ESTIMATES = {
    "spectre_unsafe_loads": (("Spectre", "USL"), f"{_UNSAFE} {_BRANCH}"),
    "spot_unsafe_loads": (("SpOT", "USL"), _UNSAFE),
    "excess_time": (("excess", "time"), "the slowdown that the hypervisor does not explain"),
    "vmm_overhead": (("VMM",), "the hypervisor's overhead"),
}


def format_overhead(fraction: float) -> str:
    """Format a fraction as a percentage. A value above zero is never shown as 0%."""
    if 0 < fraction < 0.00005:
        return "<0.01%"
    return f"{fraction:,.2%}" if abs(fraction) < 0.1 else f"{fraction:,.1%}"


def format_cycles(cycles: float) -> str:
    return f"{cycles:,.0f}"


def format_cost(row: Any) -> str:
    """Format a row's overhead or, without T_ideal, its cycles."""
    if pd.isna(row.walk_cycles):
        return ABSENT
    text = (
        format_overhead(row.overhead) if pd.notna(row.overhead) else format_cycles(row.walk_cycles)
    )
    if row.counts != "sampled":
        return text
    if pd.isna(row.walk_cycles_high):
        return f"{text} ±?"
    if pd.notna(row.overhead):
        return f"{text} ±{format_overhead(row.overhead_high - row.overhead).removesuffix('%')}"
    return f"{text} ±{(row.walk_cycles_high - row.walk_cycles) / (row.walk_cycles or 1):.1%}"


def row_labels(report: Report) -> tuple[list[str], dict[str, list[str]]]:
    """Returns the headings that tell the results apart, and each result's cells under them."""
    columns = count_table.label_columns(report.results)
    cells = zip(*(column.cells for column in columns), strict=True)
    by_result = {str(path): list(row) for (path, _), row in zip(report.results, cells, strict=True)}
    return [column.heading[0] for column in columns], by_result


def overhead(report: Report) -> Table:
    """Returns a table: a row for each result and configuration, and a column for each scheme."""
    frame = report.schemes
    plain = frame[frame.scheme == PLAIN]
    keys = list(zip(plain.result, plain.configuration, strict=True))
    cells = {
        (row.result, row.configuration, row.scheme): format_cost(row) for row in frame.itertuples()
    }

    headings, labels = row_labels(report)
    named = [labels.get(name, [name, *[ABSENT] * len(headings[1:])]) for name in plain.result]
    columns = [
        Column((title,), [row[index] for row in named], numeric=False)
        for index, title in enumerate(headings)
        if any(row[index] != ABSENT for row in named)
    ]
    columns += _column(("pages",), plain.configuration, str, numeric=False)
    columns += _column(("cost",), plain.source, str, numeric=False)
    columns += _column(("M over", "trapped"), plain.mismatch, "{:,.3g}x".format)
    columns += _column(("MPKI",), plain.mpki, _format_rate)
    for scheme in dict.fromkeys(frame.scheme):
        heading = tuple(scheme.split(" ", 1))
        columns.append(Column(heading, [cells.get((*key, scheme), ABSENT) for key in keys]))
        if scheme == PLAIN:
            intervals = pd.Series([_interval(row) for row in plain.itertuples()], dtype=object)
            columns += _column(("95%", "interval"), intervals, str)
    return Table(columns, _overhead_legend(report))


def _interval(row: Any) -> str | None:
    if pd.notna(row.overhead_low):
        return "-".join(dict.fromkeys(map(format_overhead, (row.overhead_low, row.overhead_high))))
    if pd.notna(row.walk_cycles_low):
        return f"{format_cycles(row.walk_cycles_low)}-{format_cycles(row.walk_cycles_high)}"
    return None


def assumptions(frame: pd.DataFrame) -> list[str]:
    """Returns a legend of the assumed costs behind these rows, and which rows rest on each."""
    rows: list[Any] = list(frame[frame.walk_cycles.notna()].itertuples())
    by_cost: dict[str, list[Any]] = {}
    for row in rows:
        for cost in row.assumed.split("; ") if row.assumed else ():
            by_cost.setdefault(cost, []).append(row)

    def where(having: list[Any]) -> str:
        """Name the schemes, configurations and results that single out these rows."""
        parts, left = [], rows
        for key in ("scheme", "configuration", "result"):
            own = dict.fromkeys(getattr(row, key) for row in having)
            if len(narrowed := [row for row in left if getattr(row, key) in own]) < len(left):
                parts.append(", ".join(own))
            left = narrowed
        return " / ".join(parts) or "every figure"

    by_place: dict[str, list[str]] = {}
    for cost, having in by_cost.items():
        by_place.setdefault(where(having), []).append(cost)
    return assumed.legend((place, assumed.joined(costs)) for place, costs in by_place.items())


def _overhead_legend(report: Report) -> list[str]:
    frame = report.schemes
    shown = []
    if frame.overhead.notna().any():
        shown.append(f"Percentages are overheads, {linear.FORMULAS['overhead'].text}.")
    if (frame.walk_cycles.notna() & frame.overhead.isna()).any():
        shown.append("Whole numbers are C.")
    legend = [
        " ".join([*shown, "C is the cycles spent in page walks. A row's cost is that of a walk."]),
        *assumptions(frame),
        "Every scheme's outcomes are modelled:",
    ]
    formulas = dict.fromkeys(zip(frame.scheme, frame.formula, strict=True))
    legend += [f"  {scheme}: {formula}" for scheme, formula in formulas]
    if frame.mismatch.notna().any():
        legend.append(
            "Where 'M over trapped' is given, M is the walks of the run that the cost is from, and "
            "the trapped outcomes apply to it as fractions. Elsewhere M is the trapped walks."
        )
    else:
        legend.append("M is the page walks.")
    if (frame.counts == "sampled").any():
        legend.append(count_table.MARGINS)
    if frame.mpki.notna().any():
        legend.append("MPKI is M for each thousand instructions.")
    return [*legend, *report.sources, *report.notes]


def counted(report: Report) -> Table:
    frame = report.counted
    columns = [
        *_column(("file",), frame.file, str, numeric=False),
        *_column(("pages",), frame.configuration, str, numeric=False),
        *_column(("cycles",), frame.cycles, format_cycles),
        *_column(("in walks",), frame.walk_cycles / frame.cycles, format_overhead),
        *_column(("page", "walks"), frame.walks, format_cycles),
        *_column(("cycles", "a walk"), frame.cycles_per_walk, "{:,.1f}".format),
        *_column(("MPKI",), frame.mpki, _format_rate),
        *_column(("partial", "counts"), frame.partial, str, numeric=False),
    ]
    legend = ["Measured by perf, on untrapped runs."]
    for name, (heading, meaning) in _ESTIMATES.items():
        if column := _column(heading, frame[name], format_overhead):
            columns += column
            legend.append(f"  {' '.join(heading)}: {meaning}; {linear.FORMULAS[name].text}")
    return Table(columns, legend)


def _format_rate(rate: float) -> str:
    return f"{rate:,.1f}" if rate >= 10 else f"{rate:.3g}"


def _column(
    heading: tuple[str, ...], values: "pd.Series[Any]", show: Show, *, numeric: bool = True
) -> list[Column]:
    """Returns a list of one column, or an empty list if every value is missing."""
    if values.isna().all():
        return []
    return [Column(heading, [ABSENT if pd.isna(one) else show(one) for one in values], numeric)]


def all_tables(report: Report) -> dict[str, Table]:
    """Returns the report's tables by title, leaving out those that would be empty."""
    tables = {}
    if report.results:
        tables["Page walks"] = count_table.counts(report.results)
    if report.inputs.has_costs() or report.inputs.instructions:
        tables["Overhead"] = overhead(report)
    if not report.counted.empty:
        tables["Counters"] = counted(report)
    return tables | model_tables.all_tables(report.results)
