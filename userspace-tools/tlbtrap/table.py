"""The report as a terminal table: a row for each result, then a legend."""

import shutil
import sys
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from tlbtrap.result import Result
from tlbtrap.text import printable

PAGE_BYTES = 4096
TABLE_WIDTH = 100
LEGEND_WIDTH = 80
ABSENT = "-"


class Saving(NamedTuple):
    """A counter of the walks that a model removes or hides."""

    counter: str
    qualifier: str
    meaning: str


SAVINGS = {
    "range": [Saving("hits", "", "removed by a range TLB")],
    "spot": [Saving("correct", "", "hidden by SpOT's correct predictions")],
    "segment": [
        Saving("hits", "real", "removed by a direct segment over really contiguous memory"),
        Saving("ideal_hits", "ideal", "removed by one over all long-lived regions, joined"),
    ],
}


class Instance(NamedTuple):
    """A model in a result, with the name that starts its counters' keys."""

    name: str
    model: str
    spec: str


class ShareColumn(NamedTuple):
    instance: str
    saving: Saving

    @property
    def title(self) -> str:
        return f"{self.instance} {self.saving.qualifier}".strip()


class Column(NamedTuple):
    heading: tuple[str, str]
    cells: list[str]
    numeric: bool = True


def print_report(sources: Sequence[tuple[Path, Result]]) -> None:
    results = [result for _, result in sources]
    shares = list(dict.fromkeys(column for result in results for column in _shares(result)))
    setups = _setups(results)
    numbers = {setup: str(n) for n, setup in enumerate(dict.fromkeys(setups), start=1)}

    columns = _label_columns(sources, [numbers[setup] for setup in setups])
    columns += _measured_columns(results)
    columns += [_share_column(share, results) for share in shares]

    legend = _definitions(shares)
    for setup, number in numbers.items():
        legend.append(f"Setup {number}: {setup}" if len(numbers) > 1 else setup)
    legend += [f"{path}: {caveat}" for path, result in sources for caveat in _caveats(result)]

    text = "\n".join([_render(columns), *map(_wrap, legend)])
    print(text.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding))


def format_share(part: int, whole: int) -> str:
    """Rounded down, so that 100% means all; and 0% means none."""
    if not whole:
        return "n/a"
    tenths = part * 1000 // whole
    return "<0.1%" if part and not tenths else f"{tenths // 10}.{tenths % 10}%"


def format_size(pages: int) -> str:
    size = pages * PAGE_BYTES
    for unit, shift in (("GiB", 30), ("MiB", 20)):
        if size >> shift:
            return f"{size / (1 << shift):,.1f} {unit}"
    return f"{size >> 10} KiB"


def _instances(result: Result) -> list[Instance]:
    instances = []
    for spec in result.configuration.models:
        model, _, parameters = spec.partition(":")
        values = dict(pair.partition("=")[::2] for pair in parameters.split(","))
        instances.append(Instance(values.get("name", model), model, spec))
    return instances


def _shares(result: Result) -> list[ShareColumn]:
    return [
        ShareColumn(instance.name, saving)
        for instance in _instances(result)
        for saving in SAVINGS.get(instance.model, [])
    ]


def _program(result: Result) -> str:
    command = result.configuration.command
    return PurePath(command[0]).name if command else f"PID {result.configuration.pid}"


def _setups(results: Sequence[Result]) -> list[str]:
    """For each result, the hardware behind it. Models show only where their names mislead."""
    specs: dict[str, set[str]] = {}
    for result in results:
        for instance in _instances(result):
            specs.setdefault(instance.name, set()).add(instance.spec)

    def describe(result: Result) -> str:
        accelerator = result.provenance.get("accelerator")
        parts = [f"TLB {_spaced(result.configuration.tlb)}"]
        parts += [f"model {_spaced(i.spec)}" for i in _instances(result) if len(specs[i.name]) > 1]
        parts.append(f"{result.configuration.engine} engine")
        parts.append(f"QEMU with accelerator {accelerator}" if accelerator else "measured in place")
        return "; ".join(parts) + "."

    return [describe(result) for result in results]


def _spaced(spec: str) -> str:
    """A spec with room to wrap."""
    name, _, parameters = spec.partition(":")
    return f"{name} ({parameters.replace(',', ', ')})" if parameters else name


def _label_columns(sources: Sequence[tuple[Path, Result]], setups: list[str]) -> list[Column]:
    """The columns that say which run a row is: as many as it takes to tell the rows apart."""
    results = [result for _, result in sources]
    labels = {
        "program": [_program(result) for result in results],
        "paging": [result.configuration.paging or ABSENT for result in results],
        "THP": [result.configuration.thp or ABSENT for result in results],
    }
    if len(set(setups)) > 1:
        labels["setup"] = setups
    if len(set(zip(*labels.values(), strict=True))) < len(results):
        labels["result"] = _short_names([path for path, _ in sources])
    return [Column(("", title), cells, numeric=False) for title, cells in labels.items()]


def _short_names(paths: Sequence[Path]) -> list[str]:
    names = [path.name for path in paths]
    return names if len(set(names)) == len(set(paths)) else [str(path) for path in paths]


def _measured_columns(results: Sequence[Result]) -> list[Column]:
    def cells(key: str, show: Callable[[int], str] = "{:,}".format) -> list[str]:
        return [show(r.counters[key]) if key in r.counters else ABSENT for r in results]

    return [
        Column(("", "footprint"), cells("footprint.pages", format_size)),
        Column(("mappings", "for 99%"), cells("footprint.mappings_99")),
        Column(("page", "walks"), cells("tlb.walks")),
    ]


def _share_column(share: ShareColumn, results: Sequence[Result]) -> Column:
    def cell(result: Result) -> str:
        saved = result.counters.get(f"{share.instance}.{share.saving.counter}")
        walks = result.counters.get("tlb.walks")
        if saved is None or walks is None or share not in _shares(result):
            return ABSENT
        return format_share(saved, walks)

    qualifier = share.saving.qualifier
    heading = (share.instance, qualifier) if qualifier else ("", share.instance)
    return Column(heading, [cell(result) for result in results])


def _definitions(shares: Sequence[ShareColumn]) -> list[str]:
    return [
        "Measured in the page tables: the footprint at its peak, and how many contiguous "
        "mappings cover 99% of it.",
        "Modelled on the program's real accesses: the page walks of the TLB below"
        + (", and the share of them that is" if shares else "."),
        *(f"  {share.title}: {share.saving.meaning}" for share in shares),
    ]


def _caveats(result: Result) -> list[str]:
    configuration = result.configuration
    caveats = []
    if configuration.signal:
        caveats.append(f"the program was killed by signal {configuration.signal}.")
    elif configuration.exit_status:
        caveats.append(f"the program exited with status {configuration.exit_status}.")
    caveats += [f"{gap}." for gap in result.gaps()]
    caveats += [
        f"model '{instance.model}' is unknown to this tlbtrap, and has no column."
        for instance in _instances(result)
        if instance.model not in SAVINGS
    ]
    return caveats


def _wrap(paragraph: str) -> str:
    """Break at spaces alone, so that a path can be copied."""
    return textwrap.fill(
        printable(paragraph),
        LEGEND_WIDTH,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _render(columns: Sequence[Column]) -> str:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False)
    for column in columns:
        heading = Text("\n".join(map(printable, column.heading)))
        table.add_column(heading, justify="right" if column.numeric else "left")
    for row in zip(*(column.cells for column in columns), strict=True):
        table.add_row(*(Text(printable(cell)) for cell in row))

    # rich crops cells to fit the console, so it is given one of no limit. Only the gaps give way.
    console = Console(width=sys.maxsize, height=sys.maxsize)
    if console.measure(table).maximum > shutil.get_terminal_size((TABLE_WIDTH, 0)).columns:
        table.padding = (0, 0, 0, 0)
    with console.capture() as capture:
        console.print(table)
    return capture.get()
