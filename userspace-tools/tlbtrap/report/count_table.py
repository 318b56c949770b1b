"""Lays out the report's table of counts: a row for each result, then a legend."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from tlbtrap.measure.fragmentation import Fragmentation
from tlbtrap.results import real_tlb, schemes, uncertainty
from tlbtrap.results.instances import Counters, Design, instances, judged_by_wall_time, shares
from tlbtrap.results.result import Result
from tlbtrap.terminal import layout
from tlbtrap.terminal.layout import ABSENT, Column, Table
from tlbtrap.terminal.units import format_share, format_size

THREAD_MODES = {"shared": "threads share a TLB", "private": "threads have private TLBs"}
MARGINS = "± is half of a sampled figure's 95% interval: in % of a count, or points of a share."


def print_report(sources: Sequence[tuple[Path, Result]]) -> None:
    layout.print_table(*counts(sources))


def counts(sources: Sequence[tuple[Path, Result]]) -> Table:
    results = [result for _, result in sources]
    rows = [result.counters for result in results]
    owned = [shares(result) for result in results]
    all_shares = list(dict.fromkeys(share for own in owned for share in own))
    numbers = _setup_numbers(setups(results))

    columns = label_columns(sources)
    columns += footprint_columns(rows)
    columns += counter_column(("page", "walks"), "tlb.walks", rows)
    for share in all_shares:
        # Blank the rows of other results, which may use this name for another kind of model.
        own_rows = [row if share in own else {} for row, own in zip(rows, owned, strict=True)]
        column = share_column(share, own_rows)
        columns.append(column._replace(cells=list(_with_margins(column.cells, share, results))))

    legend = definitions(results, rows, all_shares)
    for setup, number in numbers.items():
        legend.append(f"Setup {number}: {setup}" if len(numbers) > 1 else setup)
    legend += [f"{path}: {caveat}" for path, result in sources for caveat in caveats(result)]
    return Table(columns, legend)


def _with_margins(cells: Sequence[str], share: Design, results: Sequence[Result]) -> Iterator[str]:
    for cell, result in zip(cells, results, strict=True):
        margin = uncertainty.share_margin(result, share.saved)
        yield cell if cell == ABSENT else cell + uncertainty.format_margin(result, margin)


def _setup_numbers(hardware: Sequence[str]) -> dict[str, str]:
    return {setup: str(n) for n, setup in enumerate(dict.fromkeys(hardware), start=1)}


def setups(results: Sequence[Result]) -> list[str]:
    """Returns a sentence on the hardware behind each result.

    A model is listed only if its name stands for different specs in different results.
    """
    specs: dict[str, set[str]] = {}
    for result in results:
        for instance in instances(result):
            specs.setdefault(instance.name, set()).add(instance.spec)

    def describe(result: Result) -> str:
        configuration = result.configuration
        parts = [f"TLB {_spaced(configuration.tlb)}"]
        if configuration.engine == "hardware":
            parts = ["The real TLB" if real_tlb.is_measured(result) else "An unproven TLB"]
        parts += [f"model {_spaced(i.spec)}" for i in instances(result) if len(specs[i.name]) > 1]
        parts.append(f"{configuration.engine} engine")
        parts.append(THREAD_MODES.get(configuration.threads, f"{configuration.threads} threads"))
        parts += [f"{configuration.marker} marker"] if configuration.marker else []
        parts.append(_place(result))
        return "; ".join(parts) + "."

    return [describe(result) for result in results]


def _place(result: Result) -> str:
    if result.configuration.replay_of is not None:
        return "replayed from a trace"
    accelerator = result.provenance.get("accelerator")
    return f"QEMU with accelerator {accelerator}" if accelerator else "measured in place"


def _spaced(spec: str) -> str:
    """Returns a spec with spaces in it, so that a line can wrap there."""
    name, _, parameters = spec.partition(":")
    return f"{name} ({parameters.replace(',', ', ')})" if parameters else name


def label_columns(sources: Sequence[tuple[Path, Result]]) -> list[Column]:
    """Returns the columns that name each row's run: as many as it takes to tell the rows apart."""
    results = [result for _, result in sources]
    labels = {
        "program": [result.configuration.program() for result in results],
        "paging": [result.configuration.paging or ABSENT for result in results],
        "THP": [result.configuration.thp or ABSENT for result in results],
    }
    if any(result.configuration.mthp for result in results):
        labels["mTHP"] = [result.configuration.mthp or ABSENT for result in results]
    if any(result.configuration.ordered_tables for result in results):
        labels["tables"] = [
            "ordered" if r.configuration.ordered_tables else ABSENT for r in results
        ]
    if any(hosts := [_host(result) for result in results]):
        labels["host"] = [one or ABSENT for one in hosts]
    states = [Fragmentation.of(result.configuration) for result in results]
    if any(states):
        with_seed = len({state.seed for state in states if state}) > 1
        labels["memory"] = [state.label(with_seed) if state else ABSENT for state in states]
    if any(map(uncertainty.is_estimated, results)):
        labels["counts"] = [uncertainty.counting(result) for result in results]
    hardware = setups(results)
    numbers = _setup_numbers(hardware)
    if len(numbers) > 1:
        labels["setup"] = [numbers[setup] for setup in hardware]
    if len(set(zip(*labels.values(), strict=True))) < len(results):
        labels["result"] = _short_names([path for path, _ in sources])
    return [Column((title,), cells, numeric=False) for title, cells in labels.items()]


def _host(result: Result) -> str | None:
    """Describe a guest's host from the stored VM options, which a file may hold in any shape."""
    options = (result.configuration.vm or {}).get("host")
    if not isinstance(options, dict):
        return "KVM" if result.configuration.dimensions == 2 else None
    size = options.get("hugetlb")
    parts = [
        f"hugetlb {size}" if size else f"{options.get('paging')}, THP {options.get('thp')}",
        options.get("shadow") and "shadow",
        options.get("ordered_tables") and "ordered",
        options.get("age") and "aged",
        options.get("fragment") and f"{options['fragment']}% hog",
    ]
    return ", ".join(filter(None, parts))


def _short_names(paths: Sequence[Path]) -> list[str]:
    names = [path.name for path in paths]
    return names if len(set(names)) == len(set(paths)) else [str(path) for path in paths]


def counter_column(
    heading: tuple[str, ...],
    key: str,
    rows: Sequence[Counters],
    show: Callable[[int], str] | None = None,
) -> list[Column]:
    """Returns a list of one column, or an empty list if no row has the counter."""
    if not any(key in row for row in rows):
        return []

    def cell(row: Counters) -> str:
        return show(row[key]) if show else uncertainty.format_count(row, key)

    return [Column(heading, [cell(row) if key in row else ABSENT for row in rows])]


def footprint_columns(rows: Sequence[Counters]) -> list[Column]:
    return [
        *counter_column(("footprint",), "footprint.pages", rows, format_size),
        *counter_column(("mappings", "for 99%"), "footprint.mappings_99", rows),
    ]


def share_column(share: Design, rows: Sequence[Counters]) -> Column:
    def cell(row: Counters) -> str:
        saved, walks = share.saved(row), row.get("tlb.walks")
        # A model that judges in hindsight can move counts between intervals, so an interval may
        # seem to save more walks than it has.
        if saved is None or walks is None or saved > walks:
            return ABSENT
        if saved < 0:
            return ABSENT if share.basis == schemes.WALKS else f"-{format_share(-saved, walks)}"
        return format_share(saved, walks)

    return Column(share.heading, list(map(cell, rows)))


def walks_meaning(results: Sequence[Result]) -> str:
    if results and all(map(real_tlb.is_measured, results)):
        return "Measured on the real TLB: its page walks"
    if results and all(result.configuration.engine == "hardware" for result in results):
        return "The hardware engine's traps, which are page walks only if the TLB below is real"
    real = " (measured, for the real TLB)" if any(map(real_tlb.is_measured, results)) else ""
    return f"Modelled on the program's real accesses: the page walks of the TLB below{real}"


def definitions(
    results: Sequence[Result], rows: Sequence[Counters], columns: Sequence[Design]
) -> list[str]:
    footprint = (
        "Measured in the page tables: the footprint at its peak, and how many contiguous "
        "mappings cover 99% of it."
    )
    return [
        *([footprint] if footprint_columns(rows) else []),
        walks_meaning(results) + (", and the modelled share of them that is" if columns else "."),
        *(f"  {share.title}: {share.meaning}" for share in columns),
        *([MARGINS] if any(map(uncertainty.is_estimated, results)) else []),
    ]


def _replay_notes(result: Result) -> list[object]:
    """Returns a replay's notes. The provenance is not validated, so it may have any shape."""
    replay = result.provenance.get("replay")
    notes = replay.get("notes") if isinstance(replay, dict) else None
    return notes if isinstance(notes, list) else []


def caveats(result: Result) -> list[str]:
    configuration = result.configuration
    notes = []
    if configuration.signal:
        notes.append(f"the program was killed by signal {configuration.signal}.")
    elif configuration.exit_status:
        notes.append(f"the program exited with status {configuration.exit_status}.")
    if configuration.ordered_tables:
        notes.append("its ordered page tables hold frames, which can cut the data's mappings.")
    if judged_by_wall_time(result):
        notes.append("its ideal segment is by an older rule, and may be far too low: run it again.")
    if sampled := uncertainty.describe(result):
        notes.append(f"{sampled}.")
    if span := configuration.span():
        notes.append(f"counted only {', '.join(span)}.")
    if configuration.driver is not None:
        notes.append("counted only while the driver ran.")
    if (
        children := result.counters.get("process.children")
    ) and "footprint.pages" in result.counters:
        notes.append(
            f"the totals cover {children + 1:,} processes; their footprint is the largest one's."
        )
    notes += [f"{note}." for note in _replay_notes(result)]
    notes += [f"{gap}." for gap in result.gaps()]
    notes += [
        f"model '{instance.model}' is unknown to the report: it declares no costs."
        for instance in instances(result)
        if not any(scheme.model == instance.model for scheme in result.schemes)
    ]
    return notes
