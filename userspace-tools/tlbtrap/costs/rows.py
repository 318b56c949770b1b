"""Makes one result's report rows: plain paging and each scheme, in each priced configuration."""

import math
import shlex
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tlbtrap import pages
from tlbtrap.costs import assumed
from tlbtrap.costs.baselines import MEASURED, MODELLED, TIMED, Baseline, Costs, Figure
from tlbtrap.costs.matching import label_of
from tlbtrap.results import real_tlb, schemes, uncertainty
from tlbtrap.results.instances import Design, designs
from tlbtrap.results.result import Result
from tlbtrap.results.schemes import WALKS

PLAIN = "plain paging"

Row = dict[str, Any]


class _Unpriced(Exception):
    """A scheme's cost names something that is not known."""


def of_result(path: Path, result: Result, costs: Costs, notes: list[str]) -> Iterator[Row]:
    own = label_of(result)
    labels = [label for label in costs.baselines if own in (label, pages.native(label))]
    if costs.baselines and not labels:
        notes.append(
            f"{path}: it ran with {own} pages, for which no cost was given; "
            f"add --perf {own}=FILE or --walk-cycles {own}=N"
        )
    if any(label != own for label in labels) and designs(result):
        notes.append(
            "Virtualized rows apply natively trapped outcomes to virtualized costs, as if the "
            "host's mapping were as contiguous as the guest's"
        )
    common = {
        "result": str(path),
        "program": result.configuration.program(),
        "command": shlex.join(result.configuration.command),
        "paging": result.configuration.paging,
        "thp": result.configuration.thp,
        "mthp": result.configuration.mthp,
        "trapped_walks": result.counters.get("tlb.walks"),
        "counts": uncertainty.counting(result),
    }
    if uncertainty.is_estimated(result) and (ends := uncertainty.bounds(result.counters, WALKS)):
        common["trapped_walks_low"], common["trapped_walks_high"] = ends
    for label in labels or [own]:
        for row in _in_configuration(path, result, label, costs, notes):
            yield common | row


def of_source(label: str, costs: Costs) -> Row:
    """Returns the row of plain paging for a measured or timed configuration that no result has."""
    baseline = costs.baselines[label]
    common = _common(label, baseline.walks, baseline.cost, costs.ideal)
    return common | {"result": str(baseline.origin)} | _plain(baseline.in_walks(), costs)


def _in_configuration(
    path: Path, result: Result, label: str, costs: Costs, notes: list[str]
) -> Iterator[Row]:
    baseline = costs.baselines.get(label, Baseline())
    trapped = result.counters.get("tlb.walks", 0)
    real = real_tlb.is_measured(result)
    walks = Figure(trapped, MEASURED if real else MODELLED, "trapped")

    is_partial = _is_partial(result)
    whole_run_timed = baseline.cycles is not None and baseline.cycles.source == TIMED
    if baseline.walks and (baseline.is_own_run or (is_partial and whole_run_timed)):
        walks = baseline.walks
    elif is_partial and costs.ideal:
        notes.append(f"{path}: only part of the run was counted, and T_ideal must be of that part")

    common = _common(label, walks, baseline.cost, costs.ideal)
    if walks is baseline.walks and trapped and not baseline.borrows_walks:
        common["mismatch"] = walks.value / trapped
    plain = baseline.cost.times(walks.value) if baseline.cost else baseline.walk_cycles

    def priced(each: Callable[[Result], Figure]) -> Figure:
        """Returns the cycles of all the walks, where `each` gives the cycles of one.

        The interval is that of the cost of a walk, widened by the error of sampling.
        """

        def cycles(counters: uncertainty.Counters) -> float | None:
            count = walks.value if walks is baseline.walks else counters.get(WALKS, 0)
            try:
                return each(replace(result, counters=counters)).value * count
            except _Unpriced:
                return None

        figure = each(result).times(walks.value)
        margin = uncertainty.margin(result, cycles, plain.value if plain else 0)
        low, high = figure.interval or (figure.value, figure.value)
        if margin is None:
            return figure._replace(interval=None) if uncertainty.is_estimated(result) else figure
        return figure._replace(interval=(max(low - margin, 0), high + margin))

    cost = baseline.cost
    yield common | _plain(priced(lambda _: cost) if cost else plain, costs)

    for design in designs(result):
        saved = design.saved(result.counters)
        share = saved / trapped if saved is not None and trapped else None
        row = common | {
            "scheme": design.title,
            "share_saved": share,
            "formula": _formula(design),
            "assumed": assumed.joined(assumed.of_design(design, result)) or None,
        }
        margin = uncertainty.share_margin(result, design.saved)
        if margin is not None and share is not None:
            row["share_saved_low"] = max(share - margin, min(share, 0))
            row["share_saved_high"] = min(share + margin, 1)
        if baseline.cost and trapped:
            try:
                row |= _cycles(priced(partial(_per_walk, design, label, costs, notes)), costs)
            except _Unpriced as lack:
                notes.append(f"{path}: {design.title} has no cost under {label}: {lack}")
        yield row


def _is_partial(result: Result) -> bool:
    configuration = result.configuration
    limits = configuration.stopped, configuration.driver, configuration.pid, configuration.span()
    return any((*limits, configuration.interrupted, result.counters.get("engine.resets")))


def _common(label: str, walks: Figure | None, cost: Figure | None, ideal: Figure | None) -> Row:
    row: Row = {"configuration": label}
    for value, source, figure in (
        ("walks", "walks_source", walks),
        ("cycles_per_walk", "cost_source", cost),
        ("ideal_cycles", "ideal_source", ideal),
    ):
        if figure:
            row |= {value: figure.value, source: figure.source}
    return row


def _plain(cycles: Figure | None, costs: Costs) -> Row:
    return {"scheme": PLAIN, "formula": "C = M * walk"} | (_cycles(cycles, costs) if cycles else {})


def _cycles(figure: Figure, costs: Costs) -> Row:
    """Returns a row's columns of cycles. Its assumed costs include those behind T_ideal."""
    of_ideal = costs.ideal.assumed if costs.ideal else ()
    low, high = figure.interval or (None, None)
    return {
        "walk_cycles": figure.value,
        "walk_cycles_low": low,
        "walk_cycles_high": high,
        "source": figure.source,
        "assumed": assumed.joined([*figure.assumed, *of_ideal]) or None,
    }


def _formula(design: Design) -> str:
    terms = [
        f"{key} * {cost if cost.isidentifier() else f'({cost})'}"
        for key, cost in design.outcomes
        if cost != schemes.FREE
    ]
    return f"C = M * ({' + '.join(terms) or schemes.FREE}) / tlb.walks"


def _per_walk(design: Design, label: str, costs: Costs, notes: list[str], result: Result) -> Figure:
    """Returns the cycles that an average walk still costs under the scheme."""
    used: list[Figure] = []

    def total(end: int | None) -> float:
        def look_up(name: str) -> float:
            if name not in _WALKS:
                return _counter(result, name if "." in name else f"{design.instance}.{name}")
            cost = _walk(name, label, costs, notes)
            used.append(cost)
            return cost.value if end is None or not cost.interval else cost.interval[end]

        try:
            cycles = sum(
                count * schemes.evaluate(cost, look_up)
                for key, cost in design.outcomes
                if (count := _counter(result, key))
            )
        except ZeroDivisionError:
            raise _Unpriced("its cost divides by zero") from None
        if not (math.isfinite(cycles) and cycles >= 0):
            raise _Unpriced(f"its cost comes to {cycles}")
        return cycles / result.counters["tlb.walks"]

    value = total(None)
    interval = (total(0), total(1)) if any(cost.interval for cost in used) else None
    priced = dict.fromkeys(cost.source for cost in used if cost.source != MODELLED)
    source = f"{MODELLED} at a {' and '.join(priced)} cost" if priced else MODELLED
    taken = (*assumed.of_design(design, result), *(one for cost in used for one in cost.assumed))
    return Figure(value, source, design.title, interval, taken)


def _counter(result: Result, key: str) -> int:
    if key not in result.counters:
        raise _Unpriced(f"the result has no counter {key}")
    return result.counters[key]


# The walk costs that a scheme may name, each with the label of the configuration that gives it.
# {label} is the row's own label, {small} is that with 4K for THP, and {size} is the program's page
# size.
_WALKS = {
    "walk": "{label}",
    "walk_4k": "{small}",
    "walk_native": "{size}",
    "walk_nested": "{size}+{size}",
    "walk_shadow": "{size}+shadow",
}


def _walk(name: str, label: str, costs: Costs, notes: list[str]) -> Figure:
    small = label.replace(pages.HUGE, pages.BASE)
    wanted = _WALKS[name].format(label=label, small=small, size=pages.native(label))
    if cost := costs.baselines.get(wanted, Baseline()).cost:
        return cost
    if name == "walk_4k":
        notes.append(f"No cost was given for {wanted}, so walk_4k is that of {label}")
        return _standing_in(_walk("walk", label, costs, notes), label, wanted)
    if name == "walk_shadow" and pages.native(label) in costs.baselines:
        notes.append(f"No cost was given for {wanted}, so walk_shadow is that of a native walk")
        return _standing_in(_walk("walk_native", label, costs, notes), pages.native(label), wanted)
    raise _Unpriced(f"it needs the cost of a {wanted} walk")


def _standing_in(cost: Figure, label: str, wanted: str) -> Figure:
    return cost._replace(assumed=(*cost.assumed, f"a {label} walk's cost for each {wanted} walk"))
