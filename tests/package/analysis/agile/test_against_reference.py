"""Every counter of every design, on random runs."""

import random

import numpy as np
import pytest

from package.analysis.agile import reference
from package.analysis.agile.support import (
    GIANT,
    HEAP,
    HUGE,
    KERNEL,
    OTHER,
    PAGE,
    PROGRAM,
    START,
    event,
    run_of,
    walks_of,
)
from tlbtrap.analysis.agile import designs
from tlbtrap.analysis.agile.walks import Walks

# Neighbours at each level, so that tables are shared in every way.
ADDRESSES = [HEAP + step for step in (0, PAGE, HUGE, -PAGE, GIANT, -512 * GIANT)]
TICKS = 8  # in an interval: few, so that events often share a time or fall on a boundary


def random_exit(rng, seconds, levels):
    reason = rng.choice([*reference.REASONS, "switch", *["write"] * 8])
    if reason in ("switch", "flush", "read_cr3"):
        return event(seconds, reason, 0, 0, rng.randrange(2, 24, 2))
    level = 0 if reason in ("invlpg", "retry") else rng.choice([1, 1, 1, 2, *range(1, levels + 1)])
    va = rng.choice([*ADDRESSES, KERNEL, KERNEL + HUGE])
    return event(seconds, reason, va, level, rng.choice([PROGRAM] * 4 + [OTHER]))


def random_case(rng):
    levels, intervals = rng.choice([4, 5]), rng.randint(1, 9)
    busy = rng.sample(range(intervals), rng.randint(1, intervals))
    times = [rng.choice(busy) + rng.randrange(TICKS) / TICKS for _ in range(rng.randrange(120))]
    run = run_of([random_exit(rng, seconds, levels) for seconds in sorted(times)], intervals)
    # Between ticks, since nothing orders a walk and an exit that share a time.
    ticks = sorted(rng.randrange(intervals * TICKS) + 0.5 for _ in range(rng.randint(1, 40)))
    walks = [
        reference.Walk(START + tick / TICKS, rng.choice(ADDRESSES), *rng.choices([1, 1, 2, 3], k=2))
        for tick in ticks
    ]
    return run, walks, levels, rng.choice([0, 100, 300, 2000]), rng.choice([0, 20, 20, 50])


@pytest.mark.parametrize("seed", range(4))
def test_the_counters_are_the_references(seed):
    rng, seen = random.Random(seed), set()
    for number in range(50):
        run, walks, levels, *cycles = case = random_case(rng)
        columns = np.hstack([walks_of([one.va], one.guest, one.host, levels) for one in walks])
        times = np.array([one.time for one in walks])
        found = designs.Comparison(run, Walks(*columns), times, designs.Settings(1, *cycles))
        expected = reference.counters(*case)
        assert found.counters() == expected, f"case {number}"
        seen |= {key for key, count in expected["agile_late"].items() if count}
    assert seen >= set(reference.MODES)
