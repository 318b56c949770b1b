"""A measured ratio and its target, and the table of them."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple


class Target(NamedTuple):
    bound: float
    is_ceiling: bool

    def __str__(self) -> str:
        return f"{'<=' if self.is_ceiling else '>='} {self.bound:.3g}"


def at_most(bound: float) -> Target:
    return Target(bound, is_ceiling=True)


def at_least(bound: float) -> Target:
    return Target(bound, is_ceiling=False)


class Figure(NamedTuple):
    """The ratio of two things that were measured in turns."""

    name: str
    target: Target
    label: str
    numerators: Sequence[float]  # one for each round
    denominators: Sequence[float]
    unit: str

    def ratios(self) -> list[float]:
        return [a / b for a, b in zip(self.numerators, self.denominators, strict=True)]

    def value(self) -> float:
        return statistics.median(self.ratios())

    def is_met(self) -> bool:
        bound, is_ceiling = self.target
        return self.value() <= bound if is_ceiling else self.value() >= bound


def table(figures: Sequence[Figure]) -> str:
    """In Markdown, so that it can go into the docs as it is."""
    rows = [("ratio", "target", "figure", "range", "medians", "label", "")]
    rows += [_row(figure) for figure in figures]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [" | ".join(map(str.ljust, row, widths)) for row in rows]
    lines.insert(1, " | ".join("-" * width for width in widths))
    return "\n".join(f"| {line} |" for line in lines)


def _row(figure: Figure) -> tuple[str, str, str, str, str, str, str]:
    ratios = figure.ratios()
    above, below = map(statistics.median, (figure.numerators, figure.denominators))
    return (
        figure.name,
        str(figure.target),
        _number(figure.value()),
        f"{_number(min(ratios))}-{_number(max(ratios))}",
        f"{_number(above)} / {_number(below)} {figure.unit}".rstrip(),
        figure.label,
        "met" if figure.is_met() else "MISSED",
    )


def _number(value: float) -> str:
    decimals = 0 if value >= 100 else 1 if value >= 10 else 3
    return f"{value:,.{decimals}f}"
