"""Lays out what the models count besides their outcomes: metrics, curves and page-table levels."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from tlbtrap.costs import assumed
from tlbtrap.report import count_table
from tlbtrap.results import schemes, uncertainty
from tlbtrap.results.instances import Counters, instances
from tlbtrap.results.result import Result
from tlbtrap.terminal.layout import ABSENT, Column, Table
from tlbtrap.terminal.units import format_share

Sources = Sequence[tuple[Path, Result]]

SERVERS = {"pwc": "PWC", "l1": "L1", "l2": "L2", "l3": "L3", "memory": "memory"}
SIDES = {"": "", "host_": "host "}
LEVELS = range(1, 6)
# The levels at which a walk switches to nested paging, as Gandhi's thesis names them
# for four-level tables.
SWITCHES = {
    "shadow": "shadow",
    **{f"switch_{count}": f"L{5 - count}" for count in range(1, 5)},
    "switch_5": "L0",
    "nested": "nested",
}
_TOTALS = ("accesses", "exits")
# For each model with a curve: the stem of its counters that end in a number, and what
# that number means.
CURVES = {"range_sizes": ("misses", "entries"), "hybrid": ("walks", "anchor distance")}
# A run with exactly these models gets no table of metrics, because few such runs are
# about that detail.
DEFAULT_MODELS = {"range", "spot", "segment"}


class Curve(NamedTuple):
    instance: str
    axis: str
    shares: dict[int, float]  # the share of tlb.walks that is left, at each point of the axis
    margins: dict[int, float | None]  # half of each share's 95% interval


def all_tables(sources: Sources) -> dict[str, Table]:
    """Returns the models' tables by title, leaving out those that would be empty."""
    made = {
        "Metrics of the models": _metrics(sources),
        "Where each level was served from": _levels(sources),
        "Walks left, by size": _curves(sources),
        "Shadow and agile paging": _switches(sources),
    }
    return {title: one for title, one in made.items() if one}


def evaluate(metric: schemes.Metric, instance: str, counters: Counters) -> float | None:
    try:
        value = schemes.evaluate(
            metric.formula, lambda name: counters[name if "." in name else f"{instance}.{name}"]
        )
    except (KeyError, ArithmeticError):
        return None
    return value if math.isfinite(value) else None


def metrics_of(result: Result) -> Iterator[tuple[str, schemes.Metric, float | None]]:
    for instance in instances(result):
        for metric in result.metrics:
            if metric.model == instance.model:
                yield instance.name, metric, evaluate(metric, instance.name, result.counters)


def curves_of(result: Result) -> Iterator[Curve]:
    walks = result.counters.get(schemes.WALKS)
    for instance in instances(result):
        if walks and instance.model in CURVES:
            counter, axis = CURVES[instance.model]
            key = re.compile(rf"{re.escape(instance.name)}\.{counter}_([1-9]\d{{0,8}})")
            keys = {int(one[1]): one[0] for one in map(key.fullmatch, result.counters) if one}
            shares = {size: result.counters[one] / walks for size, one in keys.items()}
            # A model with a fixed anchor distance has no curve: it modelled no other distance.
            if shares and not re.search(r"distance=\d", instance.spec):
                margins = {
                    size: uncertainty.share_margin(result, itemgetter(one))
                    for size, one in keys.items()
                }
                yield Curve(instance.name, axis, shares, margins)


def _table(
    sources: Sources, rows: list[tuple[int, list[str]]], headings: Sequence[str], words: int
) -> list[Column]:
    """Returns the columns for rows that each have their result's index and their cells.

    The first `words` cells of a row are text, and the rest are numbers.
    """
    labels = count_table.label_columns(sources) if len(sources) > 1 else []
    columns = [one._replace(cells=[one.cells[number] for number, _ in rows]) for one in labels]
    for index, heading in enumerate(headings):
        columns.append(Column((heading,), [cells[index] for _, cells in rows], index >= words))
    return columns


def _percent(share: float) -> str:
    return f"{share:.2%}" if abs(share) < 0.1 or 0.99 < share < 1 else f"{share:.1%}"


def _metrics(sources: Sources) -> Table | None:
    rows = [
        (number, [name, metric.meaning, _format(metric, value) + _margin_of(result, name, metric)])
        for number, (_, result) in enumerate(sources)
        if {instance.model for instance in instances(result)} != DEFAULT_MODELS
        for name, metric, value in metrics_of(result)
    ]
    columns = _table(sources, rows, ("model", "metric", "value"), 2)
    costs = (
        (_named(name, path, sources), assumed.joined(assumed.of_metric(name, metric, result)))
        for path, result in sources
        for name, metric, _ in metrics_of(result)
    )
    legend = ["Modelled.", *_sampled(sources), *assumed.legend(costs)]
    return Table(columns, legend) if rows else None


def metric_margin(result: Result, instance: str, metric: schemes.Metric) -> float | None:
    whole = 1 if metric.is_share else abs(evaluate(metric, instance, result.counters) or 0)
    return uncertainty.margin(result, partial(evaluate, metric, instance), whole)


def _margin_of(result: Result, instance: str, metric: schemes.Metric) -> str:
    margin = metric_margin(result, instance, metric)
    return uncertainty.format_margin(result, margin, 100 if metric.is_share else 1)


def _share_of(result: Result, key: str, keys: Sequence[str]) -> str:
    """Format the counter `key` as a share of the sum of `keys`, with its margin."""

    def share(counters: Counters) -> float | None:
        total = sum(counters.get(one, 0) for one in keys)
        return counters.get(key, 0) / total if total else None

    total = sum(result.counters.get(one, 0) for one in keys)
    margin = uncertainty.format_margin(result, uncertainty.margin(result, share))
    return format_share(result.counters.get(key, 0), total) + margin


def _sampled(sources: Sources) -> list[str]:
    sampled = any(uncertainty.is_estimated(result) for _, result in sources)
    return [count_table.MARGINS] if sampled else []


def _named(instance: str, path: Path, sources: Sources) -> str:
    return f"{instance} of {path}" if len(sources) > 1 else instance


def _format(metric: schemes.Metric, value: float | None) -> str:
    if value is None:
        return ABSENT
    return _percent(value) if metric.is_share else f"{value:,.2f}"


def _levels(sources: Sources) -> Table | None:
    rows = []
    for number, (_, result) in enumerate(sources):
        for instance in instances(result):
            for (side, title), level in product(SIDES.items(), reversed(LEVELS)):
                keys = [f"{instance.name}.{side}pl{level}_{server}" for server in SERVERS]
                if any(map(result.counters.get, keys)):
                    shares = [_share_of(result, key, keys) for key in keys]
                    rows.append((number, [instance.name, f"{title}PL{level}", *shares]))
    columns = _table(sources, rows, ("model", "level", *SERVERS.values()), 2)
    legend = (
        "Modelled: where the walks found the entry of each level. PL1 has the PTEs, and PWC is a "
        "page-walk cache. A prefetched entry counts where the prefetch found it."
    )
    return Table(columns, [legend, *_sampled(sources)]) if rows else None


def _curves(sources: Sources) -> Table | None:
    rows = []
    for number, (_, result) in enumerate(sources):
        for name, axis, shares, margins in curves_of(result):
            best = min(shares, key=lambda size: (shares[size], size))
            shown = sorted({best, *(size for size in shares if size.bit_count() == 1)})
            for size in shown:
                left = _percent(shares[size]) + uncertainty.format_margin(result, margins[size])
                rows.append((number, [name, axis, f"{size:,}", left, "best" * (size == best)]))
    columns = _table(sources, rows, ("model", "by", "size", "walks left", ""), 2)
    legend = "Modelled, as a share of the page walks. The best is the least size with the fewest."
    return Table(columns, [legend, *_sampled(sources)]) if rows else None


def _switches(sources: Sources) -> Table | None:
    rows, costs = [], []
    for number, (path, result) in enumerate(sources):
        walks = result.counters.get(schemes.WALKS)
        for name in (one.name for one in instances(result) if walks and one.model == "agile"):
            own = {key: result.counters.get(f"{name}.{key}", 0) for key in (*SWITCHES, *_TOTALS)}
            shares = [format_share(own[mode], walks or 1) for mode in SWITCHES]
            totals = [f"{own['accesses'] / (walks or 1):.2f}", f"{own['exits']:,}"]
            rows.append((number, [name, *shares, *totals]))
            own_costs = assumed.joined(assumed.of_model(name, result))
            costs.append((_named(name, path, sources), own_costs))
    columns = _table(sources, rows, ("design", *SWITCHES.values(), *_TOTALS), 1)
    legend = (
        "The share of the walks by the level at which they switch to nested paging: L4 is the "
        "leaf. Accesses are the mean, with no page-walk cache. Modelled, from a trace of shadow "
        "paging's exits, which gives their number and not their cost."
    )
    return Table(columns, [legend, *assumed.legend(costs)]) if rows else None
