"""Cuts a run's details down to fit in result.json, and writes them as JSON."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, TypeVar

from tlbtrap.details import Details, Interval, Mapping, Pc, Process, is_additive

MAX_INTERVALS = 1024
MAX_TABLE_BYTES = 3 << 20
TABLES = ("processes", "intervals", "mappings", "pcs")

_ROW_START = "\n      "

Row = TypeVar("Row", Process, Interval, Mapping, Pc)


def fit(details: Details, totals: dict[str, int], room: int) -> Details:
    """Cut the tables down to share `room` bytes. What a table loses goes to its `other_` entry."""
    budget = min(MAX_TABLE_BYTES, room // len(TABLES))
    processes = _heaviest(details.processes, lambda row: row.counters.get("tlb.walks", 0), budget)
    mappings = _heaviest(details.mappings, lambda row: row.walks, budget)
    pcs = _heaviest(details.pcs, lambda row: row.walks, budget)

    intervals = details.intervals
    while len(intervals) > MAX_INTERVALS or (
        len(intervals) > 1 and sum(map(_size, intervals)) > budget
    ):
        intervals = [_joined(intervals[i : i + 2]) for i in range(0, len(intervals), 2)]

    # Past its limit the kernel lists no more processes, and only the totals include their counts.
    unlisted = totals.get("process.unlisted", 0)

    def other_walks(kept: Sequence[Row], rows: Sequence[Row], other: int) -> int:
        whole = totals.get("tlb.walks", 0) if unlisted else other + _walks(rows)
        return whole - _walks(kept)

    other_processes = details.other_processes
    if unlisted or len(processes) < len(details.processes):
        listed = add_up([process.counters for process in processes])
        other_processes = {k: n - listed.get(k, 0) for k, n in totals.items() if is_additive(k)}

    return replace(
        details,
        processes=processes,
        other_processes=other_processes,
        intervals=intervals,
        mappings=mappings,
        other_mappings=other_walks(mappings, details.mappings, details.other_mappings),
        pcs=pcs,
        other_pcs=other_walks(pcs, details.pcs, details.other_pcs),
    )


def add_up(rows: Sequence[dict[str, int]]) -> dict[str, int]:
    sums: Counter[str] = Counter()
    for counters in rows:
        sums.update(counters)
    return {key: total for key, total in sums.items() if is_additive(key)}


def _walks(rows: Sequence[Any]) -> int:
    return sum(row.walks for row in rows)


def _joined(intervals: Sequence[Interval]) -> Interval:
    counters = add_up([interval.counters for interval in intervals])
    return Interval(intervals[0].start_ns, intervals[-1].end_ns, counters)


def _heaviest(rows: list[Row], weight: Callable[[Row], int], budget: int) -> list[Row]:
    """Returns the heaviest rows that fit in `budget` bytes, in their original order."""
    ranked = sorted(range(len(rows)), key=lambda index: -weight(rows[index]))
    used = accumulate(_size(rows[index]) for index in ranked)
    kept = [index for index, size in zip(ranked, used, strict=True) if size <= budget]
    return [rows[index] for index in sorted(kept)]


def _line(row: Process | Interval | Mapping | Pc) -> str:
    return _ROW_START + json.dumps(vars(row))


def _size(row: Process | Interval | Mapping | Pc) -> int:
    return len(_line(row)) + len(",")


def dumps(details: Details) -> str:
    """Returns JSON with one line for each row.

    json's own indentation would take several times as many lines, and as much longer to write.
    """
    entries = []
    for key, value in vars(details).items():
        if key in TABLES and value:
            entries.append(f'    "{key}": [{",".join(map(_line, value))}\n    ]')
        elif key in TABLES or key.startswith("other_"):
            entries.append(f'    "{key}": {json.dumps(value)}')
    if details.placement:
        entries.append(f'    "placement": {json.dumps(vars(details.placement))}')
    if details.deviations:
        entries.append(f'    "deviations": {json.dumps(details.deviations)}')
    return "{\n" + ",\n".join(entries) + "\n  }"
