"""A timing whose cost can be worked out by hand."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tlbtrap.measure.thp import Usage
from tlbtrap.timing import Timing
from tlbtrap.timing.record import Run, Trapped, WarmUp

MIB = 1 << 20
BASE_FAULTS, HUGE_FAULTS = 25_700, 150


def runs(user_seconds: Sequence[float], faults: int) -> list[Run]:
    # System and wall time would give quite another cost.
    return [Run(seconds, faults / 1e4, seconds + faults / 1e4, faults) for seconds in user_seconds]


def sample_timing(**sides: dict[str, Any]) -> Timing:
    """The pairs differ by 0.9, 1.0 and 1.1 s, and THP removes 100 million walks."""
    timing = Timing(
        command=["solver", "big.txt"],
        cpu="Some CPU",
        mhz=2000.0,
        thp_mode="madvise",
        provenance={},
        warm_ups={
            "4K": WarmUp(Usage(125 * MIB, 100 * MIB, 0), 0.0, BASE_FAULTS),
            "THP": WarmUp(Usage(125 * MIB, 100 * MIB, 100 * MIB), 0.8, HUGE_FAULTS),
        },
        runs={"4K": runs([2.9, 5.0, 4.1], BASE_FAULTS), "THP": runs([2.0, 4.0, 3.0], HUGE_FAULTS)},
        trapped={"4K": Trapped(120_000_000, 0.0, []), "THP": Trapped(20_000_000, 0.8, [])},
    )
    return replace(timing, **{key: getattr(timing, key) | new for key, new in sides.items()})
