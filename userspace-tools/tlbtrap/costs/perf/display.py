"""Prints a perf file's counts and ratios, for `tlbtrap counters FILE`."""

import json
from typing import NamedTuple

from tlbtrap.costs.perf.reading import PerfFile
from tlbtrap.costs.perf.roles import Quantities
from tlbtrap.costs.perf.totals import Count
from tlbtrap.terminal import layout
from tlbtrap.terminal.layout import ABSENT, Column

FORMAT = "tlbtrap-counters"
FORMAT_VERSION = 1


class Ratio(NamedTuple):
    key: str
    title: str
    above: str
    below: str
    scale: int
    style: str


RATIOS = (
    Ratio("walk_share", "share of cycles in walks", "walk_cycles", "cycles", 1, ".2%"),
    Ratio("cycles_per_walk", "cycles a walk", "walk_cycles", "walks", 1, ",.1f"),
    Ratio("mpki", "misses per thousand instructions", "walks", "instructions", 1000, ",.3f"),
    Ratio("hypervisor_share", "hypervisor's share", "hypervisor_cycles", "cycles", 1, ".2%"),
)


def print_json(file: PerfFile, found: Quantities) -> None:
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "command": file.command,
        "configuration": file.configuration,
        "events": {name: count.value for name, count in file.counts.items()},
        "details": {
            name: {"state": count.state.value, "unit": count.unit, "running": count.running}
            for name, count in file.counts.items()
        },
        "roles": {
            role: {"value": value, "events": found.events[role]}
            for role, value in found.values.items()
        },
        "missing": found.missing,
        "measured": {ratio.key: value for ratio, value in _ratios(found)},
        "partial": {role: part for role in found.covers if (part := found.partial(role))},
        "notes": found.notes,
    }
    print(json.dumps(document, indent=2))


def print_table(file: PerfFile, found: Quantities) -> None:
    counts = file.counts.values()
    columns = [
        Column(("event",), list(file.counts), numeric=False),
        Column(("count",), [_amount(count) for count in counts]),
        Column(("state",), [count.state.value for count in counts], numeric=False),
        Column(
            ("running",), [ABSENT if c.running is None else f"{c.running:.2f}%" for c in counts]
        ),
    ]
    facts = {"command": file.command, "configuration": file.configuration, "CPU": file.cpu}
    legend = [f"{title}: {text}" for title, text in facts.items() if text]
    legend += [
        f"{ratio.title} ({_label(ratio, found)}): {_figure(value, ratio.style)}"
        for ratio, value in _ratios(found)
    ]
    legend += [f"{role} = {names}" for role, names in found.events.items() if names != role]
    legend += [f"Note: {note}." for note in found.notes if note not in file.warnings]
    layout.print_table(columns, legend)


def _ratios(found: Quantities) -> list[tuple[Ratio, float]]:
    values, ratios = found.values, []
    for ratio in RATIOS:
        if ratio.below == "walks":
            # The totals of walk cycles and of walks may cover different accesses, so they cannot
            # simply be divided.
            ratios += [(ratio, found.walk_cost.cycles)] if found.walk_cost else []
        elif ratio.above in values and ratio.below in values:
            ratios.append((ratio, ratio.scale * values[ratio.above] / values[ratio.below]))
    return ratios


def _label(ratio: Ratio, found: Quantities) -> str:
    part = found.partial(ratio.above) or found.partial(ratio.below)
    return f"measured, {part}" if part else "measured"


def _figure(value: float, style: str) -> str:
    """Format a value. One that is not zero but would round to zero is shown as "<0.01", say."""
    text = format(value, style)
    if value and text == format(0, style):
        before, _, after = text.rpartition("0")
        return f"<{before}1{after}"
    return text


def _amount(count: Count) -> str:
    if count.value is None:
        return ABSENT
    number = f"{count.value:,}" if isinstance(count.value, int) else f"{count.value:,.2f}"
    return f"{number} {count.unit}".rstrip()
