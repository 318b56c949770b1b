"""`tlbtrap report --by`: lays out one result's counts by process, interval, mapping or PC."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import TypeVar

from tlbtrap.details import Pc
from tlbtrap.errors import TlbtrapError
from tlbtrap.report import count_table
from tlbtrap.results import instances, uncertainty
from tlbtrap.results.details_json import add_up
from tlbtrap.results.result import Result
from tlbtrap.terminal.layout import ABSENT, Column, Table
from tlbtrap.terminal.text import printable
from tlbtrap.terminal.units import PAGE_BYTES, format_share, format_size

DEFAULT_TOP = 20
OTHERS = "(others)"

Row = TypeVar("Row")


def tables(sources: Sequence[tuple[Path, Result]], kind: str, top: int | None) -> list[Table]:
    found = []
    for path, result in sources:
        check(path, result, kind)
        columns, legend = KINDS[kind](result, top)
        about = [*count_table.setups([result]), *count_table.caveats(result)]
        notes = [*_counted_apart(result), *(f"{path}: {line}" for line in about)]
        found.append(Table(columns, [*legend, *notes]))
    return found


def _counted_apart(result: Result) -> list[str]:
    causes = {"tlb.itlb_walks": "instruction fetches", "tlb.kernel_walks": "the kernel's accesses"}
    walks = [
        f"{uncertainty.format_part(result, result.counters[key])} for {cause}"
        for key, cause in causes.items()
        if key in result.counters
    ]
    return [f"Walks counted apart, and in no row: {' and '.join(walks)}."] if walks else []


def has_profile(result: Result) -> bool:
    details = result.details
    return bool(details.processes or details.mappings or details.other_mappings)


def check(path: Path, result: Result, kind: str) -> None:
    if kind == "interval" and not result.details.intervals:
        raise TlbtrapError(f"{printable(path)} has no intervals: measure with --interval S")
    if kind != "interval" and not has_profile(result):
        why = (
            "a lackey trace has none"
            if result.configuration.engine == "lackey"
            else "measure it again"
        )
        raise TlbtrapError(f"{printable(path)} has no counts by {kind}: {why}")


def _by_process(result: Result, top: int | None) -> Table:
    details = result.details
    shown, rest = _top(details.processes, lambda row: _walks(row.counters), top or DEFAULT_TOP)
    rows = [process.counters for process in shown]
    labels = [(str(row.pid), str(row.parent or ABSENT), row.name) for row in shown]
    if rest or details.other_processes:
        rows.append(add_up([details.other_processes, *(process.counters for process in rest)]))
        labels.append(("", "", OTHERS))
    return _counter_table(result, _labels(labels, "PID", "parent", "name"), rows)


def _by_interval(result: Result, top: int | None) -> Table:
    intervals = result.details.intervals
    shown, rest = _top(intervals, lambda row: _walks(row.counters), top or len(intervals))
    shown.sort(key=lambda interval: interval.start_ns)
    rows = [interval.counters for interval in shown]
    labels = [(f"{row.start_ns / 1e9:,.3f}", f"{row.end_ns / 1e9:,.3f}") for row in shown]
    if rest:
        rows.append(add_up([interval.counters for interval in rest]))
        labels.append((OTHERS, ""))
    spans = [column._replace(numeric=True) for column in _labels(labels, "from s", "to s")]
    columns, legend = _counter_table(result, spans, rows)
    times = "Times are those of the trapped run, and say nothing of the program's own speed."
    return Table(columns, [*legend, times])


def _by_mapping(result: Result, top: int | None) -> Table:
    labels, walks = _top_mappings(result, top or DEFAULT_TOP)
    pid, addresses, size, name = _labels(labels, "PID", "addresses", "size", "mapping")
    return Table(
        [*_walk_columns(result, walks), pid, addresses, size._replace(numeric=True), name],
        [
            f"{count_table.walks_meaning([result])}, by the mapping that holds the data.",
            *_sampled(result),
        ],
    )


def _by_pc(result: Result, top: int | None) -> Table:
    labels, walks = _top_pcs(result, top or DEFAULT_TOP)
    return Table(
        [*_walk_columns(result, walks), *_labels(labels, "PID", "PC", "file+offset", "symbol")],
        [
            f"{count_table.walks_meaning([result])}, by the instruction that made the access.",
            *_sampled(result),
        ],
    )


def _sampled(result: Result) -> list[str]:
    if not uncertainty.is_estimated(result):
        return []
    walks = uncertainty.format_count(result.counters, "tlb.walks")
    return [f"Sampled: all rows add up to {walks} walks. A figure with no ± is less certain."]


def heaviest_mappings(result: Result, top: int) -> list[tuple[str, int]]:
    """Returns a short name and the walks of each of the `top` mappings with most walks."""
    return [
        (f"{PurePath(name).name} {size}".strip(), walks)
        for (_, _, size, name), walks in zip(*_top_mappings(result, top), strict=True)
    ]


def heaviest_pcs(result: Result, top: int) -> list[tuple[str, int]]:
    return [
        (symbol if symbol not in ("", ABSENT) else place, walks)
        for (_, _, place, symbol), walks in zip(*_top_pcs(result, top), strict=True)
    ]


def _top_mappings(result: Result, top: int) -> tuple[list[tuple[str, ...]], list[int]]:
    details = result.details
    shown, rest = _top(details.mappings, lambda row: row.walks, top)
    labels: list[tuple[str, ...]] = [
        (
            str(row.pid),
            f"{row.start:x}-{row.end:x}",
            format_size(max(row.end - row.start, 0) // PAGE_BYTES),
            row.name,
        )
        for row in shown
    ]
    walks = [row.walks for row in shown]
    if others := details.other_mappings + sum(row.walks for row in rest):
        walks.append(others)
        labels.append(("", "", "", OTHERS))
    return labels, walks


def _top_pcs(result: Result, top: int) -> tuple[list[tuple[str, ...]], list[int]]:
    # An instruction of a file gets one row, whichever processes ran it.
    groups: dict[tuple[object, ...], list[Pc]] = {}
    for pc in result.details.pcs:
        key = (pc.name, pc.offset) if pc.name.startswith("/") else (pc.name, pc.pid, pc.address)
        groups.setdefault(key, []).append(pc)

    def weight(group: list[Pc]) -> int:
        return sum(pc.walks for pc in group)

    shown, rest = _top(list(groups.values()), weight, top)
    labels = [_pc_labels(group) for group in shown]
    walks = list(map(weight, shown))
    if others := result.details.other_pcs + sum(map(weight, rest)):
        walks.append(others)
        labels.append(("", "", OTHERS, ""))
    return labels, walks


def _pc_labels(group: list[Pc]) -> tuple[str, ...]:
    pc = group[0]
    pids, addresses = {one.pid for one in group}, {one.address for one in group}
    return (
        str(pc.pid) if len(pids) == 1 else f"({len(pids)})",
        f"{pc.address:x}" if len(addresses) == 1 else ABSENT,
        f"{PurePath(pc.name).name}+{pc.offset:#x}" if pc.name.startswith("/") else pc.name,
        f"{pc.symbol}+{pc.symbol_offset or 0:#x}" if pc.symbol else ABSENT,
    )


def _walks(counters: dict[str, int]) -> int:
    return counters.get("tlb.walks", 0)


def _top(rows: list[Row], weight: Callable[[Row], int], top: int) -> tuple[list[Row], list[Row]]:
    ranked = sorted(rows, key=weight, reverse=True)
    return ranked[:top], ranked[top:]


def _labels(rows: Sequence[Sequence[str]], *titles: str) -> list[Column]:
    return [
        Column((title,), [row[index] for row in rows], numeric=False)
        for index, title in enumerate(titles)
    ]


def _walk_columns(result: Result, walks: list[int]) -> list[Column]:
    counts = [uncertainty.format_part(result, count) for count in walks]
    return [Column(("page", "walks"), counts), _of_all(result, walks)]


def _of_all(result: Result, walks: list[int]) -> Column:
    return Column(("of all",), [format_share(count, _walks(result.counters)) for count in walks])


def _counter_table(result: Result, labels: list[Column], rows: list[dict[str, int]]) -> Table:
    shares = instances.shares(result)
    have_intervals = any(row.get(uncertainty.BURSTS) for row in rows)
    show = None if have_intervals else partial(uncertainty.format_part, result)
    columns = [
        *labels,
        *count_table.footprint_columns(rows),
        *count_table.counter_column(("L1", "misses"), "tlb.l1_misses", rows, show),
        *count_table.counter_column(("page", "walks"), "tlb.walks", rows, show),
        _of_all(result, list(map(_walks, rows))),
        *(count_table.share_column(share, rows) for share in shares),
    ]
    return Table(columns, [*count_table.definitions([result], rows, shares), *_sampled(result)])


KINDS = {"process": _by_process, "interval": _by_interval, "mapping": _by_mapping, "pc": _by_pc}
