"""Computes the cost of a walk from a timing, or declines to with a reason.

Each check takes only the data that it needs, so that it can run as soon as those data exist.
"""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from tlbtrap.errors import TlbtrapError
from tlbtrap.measure import thp
from tlbtrap.pages import BASE, HUGE
from tlbtrap.terminal.text import printable
from tlbtrap.terminal.units import PAGE_BYTES
from tlbtrap.timing.record import MOST_RUNS, SIDES, Run, Timing, Trapped, WarmUp

CONFIDENCE = 0.95
# The largest half-width of the interval that is accepted, as a share of the estimate.
MOST_NOISE = 0.5
# The share by which two runs' huge pages may differ. Any difference becomes an error in the cost.
HUGE_PAGE_TOLERANCE = 0.1
# THP must remove this share of the walks. Below it, a small error of the modelled TLB is a large
# error of the difference.
LEAST_WALKS_REMOVED = 0.1
# A page fault costs as much user time as several walks, through cold caches and a drained pipeline.
# So the walks that THP removes must far outnumber the faults that it removes.
LEAST_WALKS_PER_FAULT = 100


class Declined(TlbtrapError):
    """The timing gives no cost. The message is a clause with the cause, and then the remedy."""


class WalkCost(NamedTuple):
    ns: float
    low_ns: float
    high_ns: float


class Estimate(NamedTuple):
    mean: float
    margin: float  # half of the confidence interval


def walk_cost(timing: Timing) -> WalkCost:
    """Returns the user time that THP saved, divided by the walks that it removed."""
    check_huge_pages(timing.warm_ups, timing.thp_mode)
    check_runs(timing.warm_ups, timing.runs)
    _check_trapped(timing.warm_ups, timing.trapped)
    # The walks are checked before the noise, because more runs would not mend too few walks.
    walks = _walks_removed(timing)
    saved, margin = seconds_saved(timing.runs)
    of_walks = math.hypot(*(timing.trapped[label].margin or 0 for label in SIDES))
    margin = math.hypot(margin, saved * of_walks / walks)
    return WalkCost(*(seconds * 1e9 / walks for seconds in (saved, saved - margin, saved + margin)))


def estimate(samples: Sequence[float]) -> Estimate:
    """Returns the samples' mean, and its margin by Student's t."""
    from scipy.special import stdtrit  # slow to import

    quantile = float(stdtrit(len(samples) - 1, (1 + CONFIDENCE) / 2))
    return Estimate(fmean(samples), quantile * stdev(samples) / math.sqrt(len(samples)))


def check_huge_pages(warm_ups: Mapping[str, WarmUp], thp_mode: str) -> None:
    if warm_ups[BASE].peak.huge:
        raise Declined(
            f"the {BASE} side had huge pages too, so the program allows them again with prctl(); "
            "turn that off in the program"
        )
    if not (peak := warm_ups[HUGE].peak).huge:
        raise Declined(f"huge pages were not used, because {thp.why_none(peak, thp_mode)}")


def check_runs(warm_ups: Mapping[str, WarmUp], runs: Mapping[str, Sequence[Run]]) -> None:
    for label in SIDES:
        check_faults(label, warm_ups[label], runs[label], warm_ups[BASE].minor_faults)


def check_faults(name: str, warm_up: WarmUp, runs: Sequence[Run], base_faults: int) -> None:
    """Decline if a timed run's page faults differ much from its warm-up's.

    Watching a timed run's memory would slow it, but each huge page that the run lacks shows as 511
    more faults.
    """
    for number, run in enumerate(runs, start=1):
        at_stake = max(base_faults - warm_up.minor_faults, warm_up.peak.huge // PAGE_BYTES)
        if abs(run.minor_faults - warm_up.minor_faults) > HUGE_PAGE_TOLERANCE * (
            at_stake or base_faults
        ):
            raise Declined(
                f"{name} run {number} had {run.minor_faults:,} page faults and its warm-up "
                f"{warm_up.minor_faults:,}, so their huge pages or their work differed; "
                "free some memory, and make the program do the same each time"
            )


def seconds_saved(runs: Mapping[str, Sequence[Run]]) -> Estimate:
    pairs = list(zip(runs[BASE], runs[HUGE], strict=True))
    saved = estimate([base.user_s - huge.user_s for base, huge in pairs])
    figure = f"{saved.mean * 1e3:,.1f} +/- {saved.margin * 1e3:,.1f} ms of user time"
    if saved.mean <= 0:
        raise Declined(
            f"THP was not faster (it saved {figure}); "
            "use a larger input or a quieter machine, or a modelled cost"
        )
    if saved.margin > MOST_NOISE * saved.mean:
        # The margin shrinks with the root of the number of runs.
        excess = min(saved.margin / MOST_NOISE / saved.mean, MOST_RUNS)
        enough = math.ceil(len(pairs) * excess**2)
        more_runs = f", or --runs {enough} or more" if enough <= MOST_RUNS else ""
        raise Declined(
            f"noise swamps the signal (THP saved {figure}); "
            f"use a larger input or a quieter machine{more_runs}"
        )
    return saved


def check_whole(label: str, trapped: Trapped) -> None:
    if trapped.gaps:
        raise Declined(
            f"the trapped {label} counts do not cover the whole run: {printable(trapped.gaps[0])}"
        )


def _check_trapped(warm_ups: Mapping[str, WarmUp], trapped: Mapping[str, Trapped]) -> None:
    for label in SIDES:
        check_whole(label, trapped[label])
    # Any huge pages of the trapped 4K side are from hugetlbfs, and not THP's doing.
    host = warm_ups[HUGE].huge_share
    guest = trapped[HUGE].huge_share - trapped[BASE].huge_share
    if abs(host - guest) > HUGE_PAGE_TOLERANCE * max(host, guest):
        remedy = "give the VM more --memory" if guest < host else "free some of the host's memory"
        remedy += ", and use an input that is large enough for the program's code not to matter"
        raise Declined(
            f"THP put {host:.0%} of the memory in huge pages on the host, "
            f"but {guest:.0%} when trapped; {remedy}"
        )


def _walks_removed(timing: Timing) -> int:
    base, huge = (timing.walks[label] for label in SIDES)
    removed = base - huge
    if removed <= LEAST_WALKS_REMOVED * base:
        raise Declined(
            f"THP removed too few walks ({base:,} became {huge:,}); "
            "use an input that is beyond the TLB's reach with 4K pages, and within it with THP"
        )
    faults = timing.warm_ups[BASE].minor_faults - timing.warm_ups[HUGE].minor_faults
    if removed < LEAST_WALKS_PER_FAULT * faults:
        raise Declined(
            f"THP removed too few walks ({removed:,}) to tell their cost from that of the page "
            f"faults that it removed ({faults:,}); make the program work longer on its memory, "
            f"for {LEAST_WALKS_PER_FAULT} walks to a fault"
        )
    return removed
