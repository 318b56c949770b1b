"""What the benchmarks' command lines share: the choice of parts, and tables."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from tlbtrap import cli, host
from tlbtrap.terminal import ui

Rows = Sequence[Sequence[str]]


def choose(known: Collection[str], description: str | None) -> list[str]:
    chosen = cli.choose("part", known, description)
    host.require(host.Job.VM)
    return chosen


def print_tables(known: Mapping[str, Callable[[], Iterable[Rows]]], description: str | None) -> int:
    """The main function of a benchmark whose parts only yield tables."""
    for name in choose(known, description):
        ui.say(f"Measuring {name}")
        for rows in known[name]():
            print(markdown(rows), end="\n\n", flush=True)
    return 0


def markdown(rows: Rows) -> str:
    """So that it can go into the docs as it is. The first row has the headings."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [" | ".join(map(str.ljust, row, widths)) for row in rows]
    lines.insert(1, " | ".join("-" * width for width in widths))
    return "\n".join(f"| {line} |" for line in lines)
