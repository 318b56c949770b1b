"""Lays out a contiguity survey as tables of text."""

import math
from collections.abc import Callable, Sequence

from tlbtrap.contiguity.survey import Figures, Survey, size_classes
from tlbtrap.terminal import layout
from tlbtrap.terminal.layout import Column, Table
from tlbtrap.terminal.units import format_round_size, format_share, format_size

MAX_SAMPLE_ROWS = 10
FREE_SOURCES = {
    "contiguity_map": "/proc/contiguity_map, which has only whole, movable 4 MiB blocks",
    "kpageflags": "/proc/kpageflags",
}


def render(survey: Survey) -> str:
    if survey.samples_taken is None:
        return layout.render([_free_runs(survey)])
    return layout.render([_over_time(survey), _mapping_sizes(survey)])


def _size(pages: float) -> str:
    return format_size(round(pages))


def _count(count: float) -> str:
    return f"{count:,.1f}".removesuffix(".0")


def _percent(percent: float) -> str:
    return format_share(round(percent * 100), 100 * 100)


_COLUMNS: tuple[tuple[str, tuple[str, ...], Callable[[float], str]], ...] = (
    ("footprint_pages", ("footprint",), _size),
    ("mappings", ("mappings",), _count),
    ("mappings_99", ("for", "99%"), _count),
    ("ideal.mappings_99", ("ideal",), _count),
    ("coverage_32", ("32", "largest"), _percent),
    ("ideal.coverage_32", ("ideal",), _percent),
    ("coverage_128", ("128", "largest"), _percent),
    ("ideal.coverage_128", ("ideal",), _percent),
    ("bloat.zero_pages", ("zero-", "filled"), _size),
    ("bloat.lazy_free_pages", ("lazily", "free"), _size),
)


def _over_time(survey: Survey) -> Table:
    shown = survey.samples[:: math.ceil(len(survey.samples) / MAX_SAMPLE_ROWS) or 1]
    rows = [*shown, survey.peak, survey.average]
    times = [f"{sample['time_ns'] / 1e9:,.2f} s" for sample in shown]
    columns = [Column(("at",), [*times, "peak", "average"], numeric=False)]
    columns += [
        Column(heading, [show(row[key]) for row in rows])
        for key, heading, show in _COLUMNS
        if key in survey.peak
    ]
    return Table(columns, _legend(survey))


def _legend(survey: Survey) -> list[str]:
    legend = [
        "Measured in pagemap: the footprint; its mappings, which are contiguous both virtually "
        "and physically; how many of them cover 99% of it; and the share in the largest ones.",
        f"The average is over time, from {survey.samples_taken:,} "
        f"sample{'' if survey.samples_taken == 1 else 's'}.",
    ]
    if (entries := survey.peak.get("anchors.entries_99")) is not None:
        legend.append(
            f"Modelled: at the peak, hybrid coalescing would need {_count(entries)} entries for "
            f"99%, at its best anchor distance of {survey.peak['anchors.distance']:,} pages."
        )
    if "dimensions" in survey.peak:
        legend.append("In two dimensions: a mapping is contiguous in the host's memory too.")
    elif survey.free_source:
        legend.append(
            "Modelled: each ideal, which is the figure to its left had the same pages been packed "
            f"by best fit into the {survey.free['runs']:,} runs that were free at the start "
            f"({_size(survey.free['pages'])}), by {FREE_SOURCES[survey.free_source]}."
        )
    if unplaced := survey.peak.get("ideal.unplaced_pages"):
        legend.append(
            f"At the peak {_size(unplaced)} found no run, and count in the ideal as single pages."
        )
    if (examined := survey.peak.get("bloat.examined_pages")) is not None:
        legend.append(
            "Measured: bloat. Zero-filled anonymous memory bounds from above what was never "
            f"touched, and is scaled up from the pages read ({examined:,} at the peak). "
            "Lazily free memory is clean, and the kernel may take it back."
        )
    if survey.expired:
        legend.append("The program was stopped when the duration was over.")
    elif survey.exit_status:
        legend.append(f"The program ended with status {survey.exit_status}.")
    return legend


def _class_column(classes: Sequence[int]) -> Column:
    return Column(("size", "from"), [format_round_size(least) for least in classes])


def _size_columns(
    figures: Figures, classes: Sequence[int], total: float, counted: tuple[str, ...]
) -> list[Column]:
    counts = [figures.get(f"sizes.{least}.count", 0) for least in classes]
    pages = [figures.get(f"sizes.{least}.pages", 0) for least in classes]
    # Averages have two decimals, and format_share() takes whole numbers.
    shares = [format_share(round(100 * part), round(100 * total)) for part in pages]
    return [Column(counted, list(map(_count, counts))), Column(("of the", "memory"), shares)]


def _mapping_sizes(survey: Survey) -> Table:
    classes = size_classes(survey.peak, survey.average)
    columns = [_class_column(classes)]
    for figures, when in ((survey.peak, "at the peak"), (survey.average, "on average")):
        columns += _size_columns(figures, classes, figures["footprint_pages"], ("mappings", when))
    return Table(columns, ["Measured: the mappings from each size to below twice that."])


def _free_runs(survey: Survey) -> Table:
    free, classes = survey.free, size_classes(survey.free)
    columns = _size_columns(free, classes, free["pages"], ("free", "runs"))
    legend = [
        f"Measured in {FREE_SOURCES[survey.free_source or '']}: the free runs from each size to "
        "below twice that.",
        f"{_size(free['pages'])} are in {free['runs']:,} runs, and the largest has "
        f"{_size(free['largest_run_pages'])}. Another {_size(free['per_cpu_pages'])} wait on "
        "per-CPU lists, where they count as taken and split runs.",
    ]
    return Table([_class_column(classes), *columns], legend)
