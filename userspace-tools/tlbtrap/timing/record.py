"""Defines what a timing holds: only raw figures, from which the cost is computed on demand."""

from dataclasses import dataclass
from statistics import fmean
from typing import Annotated, Any

from msgspec import Meta

from tlbtrap import pages
from tlbtrap.measure.thp import Usage
from tlbtrap.storage.schema import Share, Unsigned

SIDES = (pages.BASE, pages.HUGE)
LEAST_RUNS = 3
MOST_RUNS = 1000

Seconds = Annotated[float, Meta(ge=0, le=1e9)]


@dataclass(frozen=True)
class Run:
    user_s: Seconds
    system_s: Seconds
    wall_s: Seconds
    minor_faults: Unsigned


@dataclass(frozen=True)
class WarmUp:
    """An untimed run on the host, whose memory was watched."""

    peak: Usage
    # The share of the largest process's resident memory in huge pages, as a trapped run counts it.
    huge_share: Share
    minor_faults: Unsigned


@dataclass(frozen=True)
class Trapped:
    walks: Unsigned
    huge_share: Share
    gaps: list[str]  # why the walks are not those of one whole run
    # Half of the walks' 95% interval: 0 if they are exact, and None if the bursts were too few.
    margin: Unsigned | None = 0


@dataclass(frozen=True, kw_only=True)
class Timing:
    """All the runs of a timing.

    `warm_ups`, `runs` and `trapped` have an entry for each of SIDES. Runs with the same index are a
    pair.
    """

    command: list[str]
    cpu: str
    mhz: float
    thp_mode: str
    provenance: dict[str, Any]
    warm_ups: dict[str, WarmUp]
    runs: dict[str, list[Run]]
    trapped: dict[str, Trapped]

    @property
    def walks(self) -> dict[str, int]:
        return {label: trapped.walks for label, trapped in self.trapped.items()}

    def seconds(self, label: str) -> float:
        """Returns the mean user CPU time of one side."""
        return fmean(run.user_s for run in self.runs[label])
