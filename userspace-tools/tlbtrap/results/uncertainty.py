"""Computes and formats a sampled result's 95% intervals. docs/trapping.md has the method."""

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from tlbtrap.results.schemes import WALKS

if TYPE_CHECKING:
    from tlbtrap.results.result import Result

Counters = dict[str, int]
Formula = Callable[[Counters], float | None]

BURSTS = "sample.bursts"
UNSEEN = "sample.unseen_walks"
# With fewer bursts than this, their spread says too little about the error.
LEAST_BURSTS = 8


def is_estimated(result: "Result") -> bool:
    """Whether the counts are estimates. A short run has exact counts even with --sample."""
    return bool(result.configuration.sample and result.counters.get(BURSTS))


def counting(result: "Result") -> str:
    """Returns the word by which tables and exports label the result's counts."""
    return "sampled" if is_estimated(result) else "exact"


def has_too_few_bursts(counters: Mapping[str, float]) -> bool:
    return 0 < counters.get(BURSTS, 0) < LEAST_BURSTS


def has_lost_walks(counters: Mapping[str, float]) -> bool:
    """Whether the walks that may have passed unseen (over 2%) matter beside the usual error."""
    return 50 * counters.get(UNSEEN, 0) > counters.get(WALKS, 0)


def bounds(counters: Counters, key: str) -> tuple[int, int] | None:
    """Returns the ends of one counter's interval as the module gave them, or None if unknown."""
    low, high = (counters.get(f"sample.{end}.{key}") for end in ("low", "high"))
    if low is None or high is None or has_too_few_bursts(counters) or not counters.get(BURSTS):
        return None
    return low, high


def margin(result: "Result", formula: Formula, whole: float = 1) -> float | None:
    """Returns half the interval of any function of the counters, or None if it is not known.

    `whole` is the most that the function could gain if there were as many walks again. It scales
    the allowance for walks that passed unseen.
    """
    counters, deviations = result.counters, result.details.deviations
    value = formula(counters)
    if value is None or not is_estimated(result) or has_too_few_bursts(counters):
        return None
    changes = []
    for vector in zip(*deviations.values(), strict=True):
        moved = {key: counters.get(key, 0) + by for key, by in zip(deviations, vector, strict=True)}
        if (changed := formula(counters | moved)) is None:
            return None
        changes.append(changed - value)
    unseen = counters.get(UNSEEN, 0) / (counters.get(WALKS) or 1)
    return counters.get("sample.t_percent", 0) / 100 * math.hypot(*changes) + unseen * whole


def share_margin(result: "Result", part: Formula, whole: str = WALKS) -> float | None:
    def share(counters: Counters) -> float | None:
        count = part(counters)
        return count / counters[whole] if count is not None and counters.get(whole) else None

    return margin(result, share)


def format_margin(result: "Result", value: float | None, scale: float = 100) -> str:
    """Returns the " ±margin" after a figure, by default in points, or "" for an exact result."""
    if not is_estimated(result):
        return ""
    return " ±?" if value is None else f" ±{math.ceil(value * scale * 10) / 10:,.1f}"


def format_estimate(count: int) -> str:
    return f"{round(count, min(3 - len(str(count)), 0)):,}"


def format_part(result: "Result", count: int) -> str:
    """Format a count that has no interval of its own. An estimate keeps three digits."""
    return format_estimate(count) if is_estimated(result) else f"{count:,}"


def format_count(counters: Counters, key: str) -> str:
    """Format a counter. An estimate keeps three digits, and gets its margin as a percentage."""
    count = counters[key]
    if not (counters.get(BURSTS) and f"sample.low.{key}" in counters):
        return f"{count:,}"
    shown = format_estimate(count)
    if not (ends := bounds(counters, key)):
        return f"{shown} ±?"
    widest = max(ends[1] - count, count - ends[0])
    return f"{shown} ±{math.ceil(1000 * widest / max(count, 1)) / 10}%"


def describe(result: "Result") -> str:
    """Returns a clause on the sampling, for a legend or a chart, or "" if the counts are exact."""
    counters = result.counters
    if not is_estimated(result):
        return ""
    start = f"sampled in {counters[BURSTS]:,} burst{'s' * (counters[BURSTS] != 1)}"
    if not (ends := bounds(counters, WALKS)):
        return f"{start}, which are too few for an interval"
    return f"{start}; the walks' 95% interval is {ends[0]:,} to {ends[1]:,}"


def gaps(result: "Result") -> list[str]:
    counters, found = result.counters, []
    if is_estimated(result) and has_too_few_bursts(counters):
        found.append(
            f"the estimates rest on too few bursts ({counters[BURSTS]}) for an interval; "
            + (
                "walks were too rare to time more, and the L1 misses may be far too few"
                if counters.get("sample.quiet_spells")
                else "so short a run can be counted exactly, without --sample"
            )
        )
    if is_estimated(result) and has_lost_walks(counters):
        found.append(
            f"the misses moved into a few TLB sets, and up to {counters[UNSEEN]:,} walks passed "
            "before the sampler noticed; the intervals allow for them, and the estimates do not"
        )
    return found
