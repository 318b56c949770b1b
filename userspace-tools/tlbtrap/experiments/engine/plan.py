"""The points that are left, by the run that they share."""

from collections.abc import Callable
from typing import NamedTuple

from tlbtrap.experiments.engine.scheduler import Needs
from tlbtrap.experiments.sweep.definition import Point


class Group(NamedTuple):
    needs: Needs | None  # None: it runs in place, and so must have the machine to itself
    points: list[Point]


# Is told of each point that has ended, well or not.
Report = Callable[[Point], None]
