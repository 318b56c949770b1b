"""A measured ratio and its target, and the table of them."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from tlbtrap.terminal import markdown


class Target(NamedTuple):
    least: float = -math.inf
    most: float = math.inf

    def __str__(self) -> str:
        if self.least == -math.inf:
            return f"<= {self.most:.3g}"
        if self.most == math.inf:
            return f">= {self.least:.3g}"
        return f"{self.least:.3g}-{self.most:.3g}"


def at_most(bound: float) -> Target:
    return Target(most=bound)


def at_least(bound: float) -> Target:
    return Target(least=bound)


def within(error: float) -> Target:
    """For two things that should be equal."""
    return Target(1 - error, 1 + error)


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
        return self.target.least <= self.value() <= self.target.most


def table(figures: Sequence[Figure]) -> str:
    rows = [("ratio", "target", "figure", "range", "medians", "label", "")]
    rows += [_row(figure) for figure in figures]
    return markdown.table(rows)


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
