"""Chooses a report's charts, and renders them as SVG and PDF."""

import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import matplotlib
from matplotlib.figure import Figure

from tlbtrap.analysis.scan.file import Scan, Scans
from tlbtrap.analysis.scan.vocabulary import GIGABYTE
from tlbtrap.errors import TlbtrapError
from tlbtrap.report import breakdown, cost_tables, model_tables
from tlbtrap.report.contents import Report
from tlbtrap.report.page import drawing, memory
from tlbtrap.results import real_tlb, uncertainty
from tlbtrap.results.instances import Design, designs
from tlbtrap.results.result import Result
from tlbtrap.storage import new_file
from tlbtrap.terminal.text import printable
from tlbtrap.terminal.units import format_round_size

MAX_RESULTS = 1000
RESULTS_TO_A_CHART = 8
TOP = 8
FILE_FORMATS = ("svg", "pdf")

Item = TypeVar("Item")


class Chart(NamedTuple):
    name: str  # usable as a file's name
    title: str
    caption: str
    draw: Callable[[], Figure]

    def render(self, form: str) -> bytes:
        style: Any = drawing.STYLE | {"svg.hashsalt": self.name}
        output = io.BytesIO()
        with matplotlib.rc_context(style), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            # The metadata has no date, so that the same results give the same bytes.
            self.draw().savefig(output, format=form, metadata=_NO_METADATA[form])
        return output.getvalue()


_NO_METADATA = {
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    "pdf": {"CreationDate": None},
}


def save(report: Report | None, folder: Path, scans: Scans = ()) -> None:
    charts = comparisons(report) if report else []
    for number, (_, result) in enumerate(report.results if report else (), start=1):
        charts += of_result(number, result)
    charts += [of_scan(number, scan) for number, (_, scan) in enumerate(scans, start=1)]
    files = {folder / f"{one.name}.{form}": (one, form) for one in charts for form in FILE_FORMATS}
    for path in files:
        new_file.check(path, "choose another folder")
    for path, (chart, form) in files.items():
        new_file.write(path, chart.render(form))


def of_scan(number: int, scan: Scan) -> Chart:
    cell = format_round_size(GIGABYTE // len(scan.gigabytes[0].picture))
    caption = (
        f"Measured in kpageflags. Each {cell} has the colour of the page in it that is most in "
        "the way. Gigabytes without memory are left out."
    )
    return Chart(f"memory-{number}", "Physical memory", caption, partial(memory.picture, scan))


def names(report: Report) -> dict[str, str]:
    """Returns a name for each result: its program, and whatever sets it apart from the others."""
    headings, cells = cost_tables.row_labels(report)
    varying = [i for i in range(1, len(headings)) if len({row[i] for row in cells.values()}) > 1]
    wording = {"paging": "{} paging", "THP": "THP {}", "tables": "tables {}", "setup": "setup {}"}
    return {
        path: printable(
            ", ".join([row[0], *(wording.get(headings[i], "{}").format(row[i]) for i in varying)])
        )
        for path, row in cells.items()
    }


def comparisons(report: Report) -> list[Chart]:
    if len(report.results) > MAX_RESULTS:
        raise TlbtrapError(f"too many results for charts (the limit is {MAX_RESULTS:,})", status=2)
    named = names(report)
    results = [(named[str(path)], result) for path, result in report.results]
    return [*_costs(report, named), *_outcomes(results), *_sizes(results), *_coverage(results)]


def _costs(report: Report, named: dict[str, str]) -> Iterator[Chart]:
    groups: dict[str, dict[tuple[str, str], drawing.Group]] = {kind: {} for kind in _COST_CHARTS}
    for row in report.schemes.itertuples():
        kind, bar = drawing.cost_bar(row)
        if bar:
            key = str(row.result), str(row.configuration)
            pages = f"{key[1]} pages"
            cost = f"{pages}, {row.source!s} walk cost" if row.source else pages
            blank = drawing.Group(f"{named.get(key[0]) or printable(key[0])}\n{cost}", [])
            groups[kind].setdefault(key, blank).bars.append(bar)

    order = list(dict.fromkeys(report.schemes.scheme))
    for kind, (title, axis, caption) in _COST_CHARTS.items():
        draw = partial(_draw_costs, report, order, axis)
        yield from _in_parts(kind, title, caption, list(groups[kind].items()), draw)


def _draw_costs(
    report: Report, order: list[str], axis: str, groups: list[tuple[tuple[str, str], drawing.Group]]
) -> Figure:
    """Draw the costs with their assumptions as a footnote, as a saved figure has no caption."""
    frame, shown = report.schemes, dict(groups)
    own = frame[[key in shown for key in zip(frame.result, frame.configuration, strict=True)]]
    named, paths = names(report), set(own.result)
    results = [(named[str(path)], one) for path, one in report.results if str(path) in paths]
    footnote = [*cost_tables.assumptions(own), *_sampling(results)]
    return drawing.costs(list(shown.values()), order, axis, footnote)


def _sampling(results: Iterable[tuple[str, Result]]) -> list[str]:
    clauses = ((name, uncertainty.describe(result)) for name, result in results)
    return [f"{name}: {clause}." for name, clause in clauses if clause]


def _noting(footnote: list[str], draw: Callable[..., Figure], *arguments: Any) -> Figure:
    return drawing.add_footnote(draw(*arguments), footnote)


_COST_CHARTS = {
    "overhead": (
        "Overhead by scheme",
        "time in page walks, % of T_ideal",
        "Each scheme's outcomes are modelled, and priced at the walk cost that its row names. "
        "Any whiskers are 95% intervals.",
    ),
    "cycles": (
        "Cycles in walks by scheme",
        "cycles in page walks",
        "Each scheme's outcomes are modelled. There is no T_ideal, and so no percentage.",
    ),
    "walks": (
        "Walks left by each scheme",
        "% of the page walks",
        "Modelled. No cost of a walk was given for these, so this is not time.",
    ),
}


def _outcomes(results: Sequence[tuple[str, Result]]) -> Iterator[Chart]:
    """Yields a chart for each design with over two outcomes. For two, the share saved is enough."""
    by_design: dict[Design, list[tuple[str, int, list[int]]]] = {}
    for name, result in results:
        for design in designs(result):
            walks = result.counters.get(design.basis)
            if walks and len(design.outcomes) > 2:
                counts = [result.counters.get(key, 0) for key, _ in design.outcomes]
                by_design.setdefault(design, []).append((name, walks, counts))

    taken: set[str] = set()
    for design, rows in by_design.items():
        name = "outcomes-" + re.sub(r"[^a-z0-9]+", "-", design.title.lower())[:64]
        name += f"-{len(taken)}x" if name in taken else ""
        taken.add(name)
        outcomes = [key.partition(".")[2] for key, _ in design.outcomes]
        margins = [
            f"{name}: sampled; 95% intervals in points: {_outcome_margins(result, design)}."
            for name, result in results
            if uncertainty.is_estimated(result) and design in designs(result)
        ]
        draw = partial(_noting, margins, partial(drawing.outcomes, names=outcomes))
        caption = "Modelled: what became of each page walk."
        yield from _in_parts(name, f"Outcomes of {design.title}", caption, rows, draw)


def _outcome_margins(result: Result, design: Design) -> str:
    margins = {
        key: uncertainty.share_margin(result, methodcaller("get", key), design.basis)
        for key, _ in design.outcomes
    }
    return ", ".join(
        key.partition(".")[2] + uncertainty.format_margin(result, margin)
        for key, margin in margins.items()
    )


def _sizes(results: Sequence[tuple[str, Result]]) -> Iterator[Chart]:
    by_axis: dict[str, list[tuple[str, dict[int, float]]]] = {}
    notes: dict[str, list[str]] = {}
    for name, result in results:
        for curve in model_tables.curves_of(result):
            by_axis.setdefault(curve.axis, []).append((f"{name}: {curve.instance}", curve.shares))
            if uncertainty.is_estimated(result):
                known = [one for one in curve.margins.values() if one is not None]
                widest = uncertainty.format_margin(result, max(known, default=None))
                note = f"{name}: {curve.instance} is sampled; widest 95% interval{widest} points."
                notes.setdefault(curve.axis, []).append(note)
    for axis, curves in by_axis.items():
        draw = partial(_noting, notes.get(axis, []), partial(drawing.walks_left, axis=axis))
        name, title = f"by-{axis.replace(' ', '-')}", f"Walks left, by {axis}"
        yield from _in_parts(name, title, "Modelled, all in one run.", curves, draw)


def _coverage(results: Sequence[tuple[str, Result]]) -> Iterator[Chart]:
    curves = [
        (name, placement.coverage)
        for name, result in results
        if (placement := result.details.placement) and placement.coverage
    ]
    caption = "Measured in the page tables, at the peak of the largest process."
    return _in_parts(
        "coverage", "Coverage by the largest mappings", caption, curves, drawing.coverage
    )


def _in_parts(
    name: str, title: str, caption: str, rows: list[Item], draw: Callable[[list[Item]], Figure]
) -> Iterator[Chart]:
    """Yields one chart for every few rows, because a chart of many results is unreadable."""
    starts = range(0, len(rows), RESULTS_TO_A_CHART)
    for number, start in enumerate(starts, start=1):
        part = partial(draw, rows[start : start + RESULTS_TO_A_CHART])
        if len(starts) == 1:
            yield Chart(name, title, caption, part)
        else:
            yield Chart(f"{name}-{number}", f"{title} ({number} of {len(starts)})", caption, part)


def of_result(number: int, result: Result) -> list[Chart]:
    charts = []
    if (placement := result.details.placement) and placement.pages:
        caption = (
            f"Measured in the page tables at the peak of process {placement.pid}, one dot for "
            f"every {placement.stride:,} pages. Contiguous memory forms a rising line."
        )
        picture = partial(drawing.placement, placement)
        charts.append(Chart(f"mapping-{number}", "Virtual to physical", caption, picture))

    walks = result.counters.get("tlb.walks")
    if walks and breakdown.has_profile(result):
        caption = "Modelled walks, on the program's real accesses."
        if real_tlb.is_measured(result):
            caption = "Measured on the real TLB."
        elif real_tlb.is_in_doubt(result):
            caption = "The hardware engine's traps, on a TLB that is not known to be real."
        for name, title, heaviest in (
            ("vmas", "Top VMAs", breakdown.heaviest_mappings),
            ("pcs", "Top PCs", breakdown.heaviest_pcs),
        ):
            footnote = _sampling([(result.configuration.program(), result)])
            draw = partial(_noting, footnote, drawing.top, heaviest(result, TOP), walks)
            charts.append(Chart(f"{name}-{number}", title, caption, draw))
    return charts
