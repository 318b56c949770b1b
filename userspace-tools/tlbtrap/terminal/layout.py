"""Tables and paragraphs on a terminal. Whatever they hold is shown as text, and never cut."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tlbtrap.terminal.text import printable

TABLE_WIDTH = 100
LEGEND_WIDTH = 80
ABSENT = "-"


class Column(NamedTuple):
    heading: tuple[str, ...]  # its lines
    cells: list[str]
    numeric: bool = True


class Table(NamedTuple):
    columns: Sequence[Column]
    legend: Sequence[str]


def print_table(columns: Sequence[Column], legend: Sequence[str]) -> None:
    print_text(render([Table(columns, legend)]))


def print_text(text: str) -> None:
    encoding = sys.stdout.encoding
    print(text.encode(encoding, "backslashreplace").decode(encoding), end="")


def render(tables: Iterable[Table]) -> str:
    texts = ("\n".join([_render(columns), *map(_wrap, legend)]) for columns, legend in tables)
    return "\n\n".join(texts) + "\n"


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
        heading = Text("\n".join(map(printable, ("", *column.heading)[-2:])))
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
