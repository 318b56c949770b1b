"""Prints a timing and its cost, for `tlbtrap time`."""

from collections.abc import Callable
from statistics import fmean

from tlbtrap.results import uncertainty
from tlbtrap.terminal import layout
from tlbtrap.terminal.layout import Column
from tlbtrap.terminal.text import printable
from tlbtrap.timing.cost import CONFIDENCE, WalkCost
from tlbtrap.timing.record import SIDES, Timing, Trapped


def print_sides(timing: Timing) -> None:
    def column(heading: tuple[str, ...], cell: Callable[[str], str]) -> Column:
        return Column(heading, list(map(cell, SIDES)))

    def mean(label: str, figure: str) -> float:
        return fmean(getattr(run, figure) for run in timing.runs[label])

    columns = [
        Column(("pages",), list(SIDES), numeric=False),
        column(("user", "time"), lambda label: f"{timing.seconds(label):,.3f} s"),
        column(("system", "time"), lambda label: f"{mean(label, 'system_s'):,.3f} s"),
        column(("wall", "time"), lambda label: f"{mean(label, 'wall_s'):,.3f} s"),
        column(("page", "faults"), lambda label: f"{mean(label, 'minor_faults'):,.0f}"),
        column(("huge,", "host"), lambda label: f"{timing.warm_ups[label].huge_share:.1%}"),
        column(("huge,", "trapped"), lambda label: f"{timing.trapped[label].huge_share:.1%}"),
        column(("page", "walks"), lambda label: _walks(timing.trapped[label])),
    ]
    legend = [
        f"Timed: the means of {len(timing.runs[SIDES[0]])} untrapped runs on "
        f"{printable(timing.cpu)}, nominally at {timing.mhz:,.0f} MHz.",
        "Measured: their page faults, and the share of the peak memory that was in huge pages.",
        "Modelled (measured, with --engine hardware): the page walks of a trapped run.",
    ]
    layout.print_table(columns, legend)


def describe(cost: WalkCost) -> str:
    return (
        f"A page walk costs {cost.ns:,.2f} ns (timed; {CONFIDENCE:.0%} confidence interval "
        f"{cost.low_ns:,.2f} to {cost.high_ns:,.2f} ns)."
    )


def _walks(trapped: Trapped) -> str:
    if trapped.margin == 0:
        return f"{trapped.walks:,}"
    margin = uncertainty.format_estimate(trapped.margin) if trapped.margin else "?"
    return f"{uncertainty.format_estimate(trapped.walks)} ±{margin}, sampled"
