"""Lays out a scan as tables of text."""

import math
from collections.abc import Mapping
from itertools import groupby

from tlbtrap.analysis.scan.file import Scan, Scans
from tlbtrap.analysis.scan.vocabulary import GIGABYTE, HUGE, SIZES, VERDICTS, Gigabyte
from tlbtrap.terminal.layout import Column, Table
from tlbtrap.terminal.units import format_round_size, format_share, format_size

MAX_SAMPLE_ROWS = 20
CLASSES = {
    "free": "free",
    "movable": "movable",
    "hugetlb": "hugetlb, 2 MiB",
    "gigantic": "hugetlb, 1 GiB",
    "unknown": "unknown",
    "buffer": "buffers",
    "slab": "slab",
    "page_table": "page tables",
    "reserved": "reserved",
}
BLOCKERS = ("reserved", "slab", "page_table", "buffer", "unknown")


def all_tables(scan: Scan) -> dict[str, Table]:
    tables = {"Gigabytes": _gigabytes(scan), "Blocks": _blocks(scan), "Pages": _pages(scan)}
    return tables | ({"Over time": _over_time(scan)} if len(scan.samples) > 1 else {})


def titled(scans: Scans) -> list[Table]:
    """Returns the tables of several scans, with each scan's path in its first legend."""
    tables = []
    for path, scan in scans:
        first, *rest = all_tables(scan).values()
        tables += [first._replace(legend=[f"This is the scan {path}.", *first.legend]), *rest]
    return tables


def _gigabytes(scan: Scan) -> Table:
    spans, verdicts, blockers = [], [], []
    # Adjacent gigabytes with the same verdict share a row.
    runs = groupby(enumerate(scan.gigabytes), lambda pair: _run_of(*pair))
    for run in ([one for _, one in pairs] for _, pairs in runs):
        spans.append(f"{run[0].pfn // GIGABYTE}-{run[-1].pfn // GIGABYTE + 1}")
        verdicts.append(VERDICTS[run[0].verdict])
        totals = {key: sum(one.pages.get(key, 0) for one in run) for key in BLOCKERS}
        blockers.append(", ".join(f"{n:,} {CLASSES[key]}" for key, n in totals.items() if n))
    columns = [
        Column(("GiB",), spans),
        Column(("as a 1 GiB page",), verdicts, numeric=False),
        Column(("pages that may be in the way",), blockers, numeric=False),
    ]

    least, most = scan.figures["1G.obtainable"], scan.figures["1G.obtainable_at_most"]
    legend = [
        f"Pages of 1 GiB that are obtainable, by kpageflags: {least:,}"
        + (f", or up to {most:,} if the unknown pages are free." if most > least else ".")
    ]
    if (allocated := scan.figures.get("1G.allocated")) is None:
        legend.append("kpageflags shows no pins, so only --try-allocate can be sure.")
    else:
        legend.append(f"Allocated, and given back: {allocated:,}.")
    return Table(columns, legend)


def _run_of(index: int, one: Gigabyte) -> tuple[int, str]:
    return one.pfn // GIGABYTE - index, one.verdict


def _blocks(scan: Scan) -> Table:
    figures = scan.figures

    def shares(heading: tuple[str, ...], key: str) -> Column:
        return Column(heading, [_share(figures, size, key) for size in SIZES])

    columns = [
        Column(("size",), [format_round_size(pages) for pages in SIZES.values()]),
        Column(("blocks",), [f"{figures[f'{size}.all']:,}" for size in SIZES]),
        shares(("with an", "unmovable page"), "unmovable"),
        shares(("or an", "unknown one"), "unmovable_or_unknown"),
        shares(("free", "now"), "free"),
        shares(("free after a", "perfect compaction"), "after_compaction"),
    ]
    blocked = figures["2M.unmovable_or_unknown"]
    packed = math.ceil(figures["blocked.kernel_pages"] / HUGE)
    legend = [
        "Measured in kpageflags, but for the last column, which is modelled.",
        f"Of the {format_size(blocked * HUGE)} in 2 MiB blocks with an unmovable or unknown page, "
        f"{format_share(figures['blocked.free_pages'], blocked * HUGE)} is free.",
    ]
    if (region := figures.get("region.pages")) is not None:
        free = figures.get("region.free_pages", 0)
        legend.append(
            f"The unmovable region has {format_size(region)}, of which {format_size(free)} "
            f"({format_share(free, region)}) is free."
        )
    legend.append(
        "Modelled: hardware that migrates pages in use, as Contiguitas-HW does, could pack them "
        f"into {format_size(packed * HUGE)}. If it took only buffers out, the blocks with slab, "
        f"page tables or reserved pages would remain: {format_size(figures['2M.fixed'] * HUGE)}."
    )
    return Table(columns, legend)


def _share(figures: Mapping[str, int], size: str, key: str) -> str:
    return format_share(figures[f"{size}.{key}"], figures[f"{size}.all"])


def _pages(scan: Scan) -> Table:
    counts = [scan.figures.get(f"pages.{key}", 0) for key in CLASSES]
    columns = [
        Column(("class",), list(CLASSES.values()), numeric=False),
        Column(("size",), list(map(format_size, counts))),
        Column(("of all",), [format_share(count, scan.figures["pages.all"]) for count in counts]),
    ]
    legend = (
        "The last four are unmovable. An unknown page has no flags. It is a kernel page, such as a "
        "pipe's or vmalloc()'s, or else it is free on a per-CPU list: "
        f"{format_size(scan.figures.get('pages.per_cpu', 0))} are."
    )
    return Table(columns, [legend])


def _over_time(scan: Scan) -> Table:
    step = math.ceil(len(scan.samples) / MAX_SAMPLE_ROWS)
    rows = scan.samples[::-step][::-1]
    columns = [
        Column(("at",), [f"{row['time_ms'] / 1000:,.1f} s" for row in rows]),
        Column(("2 MiB blocks", "unmovable"), [_share(row, "2M", "unmovable") for row in rows]),
        Column(("or", "unknown"), [_share(row, "2M", "unmovable_or_unknown") for row in rows]),
        Column(("free",), [_share(row, "2M", "free") for row in rows]),
        Column(("1 GiB pages", "obtainable"), [f"{row['1G.obtainable']:,}" for row in rows]),
    ]
    return Table(columns, ["Measured in kpageflags."])
