"""Adds up a run's intervals, CPUs and threads to one count for each event."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass
from decimal import Decimal
from statistics import fmean

from tlbtrap.costs.perf import human_form, json_form, numerals, rows
from tlbtrap.costs.perf.rows import LineError, Row, State
from tlbtrap.costs.perf.scanning import Scan

# perf scales each interval separately, so a multiplexed summary is not quite the intervals' sum.
SUMMARY_TOLERANCE = 0.05


@dataclass(frozen=True)
class Count:
    value: int | float | None  # None unless the event was counted
    state: State
    unit: str
    running: float | None  # the percentage of the time that the event had a counter, if printed


def add_up(scan: Scan) -> tuple[dict[str, Count], list[str]]:
    """Returns the counts by event name, and any warnings."""
    warnings: list[str] = []
    blocks, summary = _blocks(scan.rows)
    if len(blocks) > 1 and _is_cut(blocks[-1], blocks[-2]):
        warnings.append(
            f"the last interval (line {blocks.pop()[0].line}) is cut short, and is left out"
        )
    if not scan.delimited and not blocks[0][0].time:
        _refuse_repetition(blocks[0])
    kept = [row for block in blocks for row in _without_repeats(block, warnings)]
    counts = _counts(kept, scan.points)
    for name, total in _counts(_without_repeats(summary, warnings), scan.points).items():
        if name not in counts:
            raise rows.several_runs(summary[0].line)
        difference = abs((total.value or 0) - (counts[name].value or 0))
        if difference > max(1, SUMMARY_TOLERANCE * (total.value or 0)):
            warnings.append(
                f"the totals from line {summary[0].line} on are not those of the intervals, "
                "and are left out"
            )
    return counts, list(dict.fromkeys([*warnings, *_doubts(kept)]))


def _blocks(found: Sequence[Row]) -> tuple[list[list[Row]], list[Row]]:
    """Returns the rows of each interval, and the rows of any summary after the intervals.

    A run without intervals is one block.
    """
    blocks: list[list[Row]] = []
    summary: list[Row] = []
    for row in found:
        timed = row.time not in ("", rows.SUMMARY)
        previous = blocks[-1][0].time if blocks else None
        if previous is None:
            blocks.append([row])
        elif previous in ("", rows.SUMMARY):
            if timed:
                raise rows.several_runs(row.line)
            blocks[-1].append(row)
        elif not timed:
            summary.append(row)
        elif row.time == previous and not summary:
            blocks[-1].append(row)
        elif summary or numerals.fraction(row.time) < numerals.fraction(previous):
            raise rows.several_runs(row.line)
        else:
            blocks.append([row])
    return blocks, summary


def _is_cut(block: Sequence[Row], previous: Sequence[Row]) -> bool:
    return len(block) < len(previous) and all(
        row.key == earlier.key for row, earlier in zip(block, previous, strict=False)
    )


def _refuse_repetition(block: Sequence[Row]) -> None:
    """Refuse several runs in a file without headings, where only repeating events show them."""
    keys = [row.key for row in block]
    if keys[0] in keys[1:]:
        period = keys.index(keys[0], 1)
        if keys[period:] == keys[:-period] and len(keys) >= 2 * period:
            raise rows.several_runs(block[period].line)


def _without_repeats(block: Sequence[Row], warnings: list[str]) -> list[Row]:
    """Keep one row for each event.

    perf prints an event that is in two groups twice, and each row covers the whole run.
    """
    best: dict[tuple[str, str, str], Row] = {}
    for row in block:
        rival = best.setdefault(row.key, row)
        if rival is not row:
            best[row.key] = max(rival, row, key=lambda r: (r.state is State.COUNTED, _running(r)))
            warnings.append(
                f"{row.event} is listed more than once: the row that ran longest is taken, "
                "and if the file holds several runs, split it"
            )
    return list(best.values())


def _counts(found: Sequence[Row], points: Set[str]) -> dict[str, Count]:
    by_event = defaultdict(list)
    for row in found:
        by_event[row.event].append(row)
    return {name: _count(parts, points) for name, parts in by_event.items()}


def _count(parts: Sequence[Row], points: Set[str]) -> Count:
    counted = [row for row in parts if row.state is State.COUNTED]
    if not counted:
        supported = any(row.state is State.NOT_COUNTED for row in parts)
        state = State.NOT_COUNTED if supported else State.NOT_SUPPORTED
        return Count(None, state, parts[0].unit, None)
    total = sum((_value(row, points) for row in counted), Decimal())
    running = None
    if counted[0].running or counted[0].form == human_form.FORM:
        running = fmean(_running(row) for row in (*counted, *filter(_starved, parts)))
    value = int(total) if total == int(total) else float(total)
    return Count(value, State.COUNTED, parts[0].unit, running)


def _value(row: Row, points: Set[str]) -> Decimal:
    if row.form == json_form.FORM:
        return numerals.fraction(row.value)
    scaled = row.unit in rows.SCALED_UNITS or "-clock" in row.event
    try:
        return numerals.count(row.value, points, scaled=scaled)
    except ValueError as error:
        raise LineError(row.line, str(error)) from None


def _running(row: Row) -> float:
    return min(float(numerals.fraction(row.running)), 100.0) if row.running else 100.0


def _starved(row: Row) -> bool:
    """Whether the row's event got no counter.

    perf also prints "not counted" for a task that slept, but with a running share of 100%.
    """
    return row.state is State.NOT_COUNTED and _running(row) == 0


def _doubts(kept: Sequence[Row]) -> list[str]:
    counted = [row for row in kept if row.state is State.COUNTED]
    names = {row.event for row in counted}
    doubts = [
        f"{row.event} got no counter in some rows, so its sum is too low"
        for row in kept
        if _starved(row) and row.event in names
    ]
    if rounded := next((row for row in counted if numerals.is_rounded(row.value)), None):
        doubts.append(f"line {rounded.line}: {rounded.value} has lost digits, as in a spreadsheet")
    if len({(row.event, row.cgroup) for row in counted}) > len(names):
        doubts.append("cgroups are added up, so one that lies inside another counts twice")
    cgroups = defaultdict(set)
    for row in kept:
        cgroups[row.event].add(row.cgroup)
    if odd := next((name for name in cgroups if cgroups[name] != cgroups[kept[0].event]), None):
        doubts.append(f"{odd} and {kept[0].event} were counted in different cgroups")
    return doubts
