"""Runs and walks with round numbers. An interval lasts a second."""

import numpy as np

from tlbtrap.analysis.agile import designs
from tlbtrap.analysis.agile.exits import Exit, Run
from tlbtrap.analysis.agile.walks import Walks

PAGE, HUGE, GIANT = 1 << 12, 1 << 21, 1 << 30
PROGRAM, OTHER = 0x100, 0x200
HEAP = 0x7F00_0000_0000
KERNEL = 0xFFFF_8880_0000_0000
# Not 0, so that a time which lacks the run's start shows.
START = 1024


def event(seconds, reason, va=HEAP, level=1, root=PROGRAM):
    return Exit(START + seconds, reason, root, va, level)


def twice(seconds, va=HEAP, level=1, root=PROGRAM):
    return [event(seconds + later, "write", va, level, root) for later in (0, 1 / 64)]


def run_of(events, seconds):
    """An INVLPG of another process marks each end."""
    first, last = (event(at, "invlpg", 0, 0, OTHER) for at in (0, seconds))
    return Run([first, *events, last], PROGRAM)


def walks_of(addresses, guest=1, host=1, levels=4):
    """`guest` and `host` are the levels of the two leaves."""
    each = min(guest, host), guest, levels + 1 - guest, levels + 1 - host
    return Walks(np.array(addresses, np.int64), *(np.full(len(addresses), n) for n in each))


def compare(run, times, walks=None, exit_cycles=2000, access_cycles=20):
    return designs.Comparison(
        run,
        walks or walks_of([HEAP] * len(times)),
        START + np.array(times, float),
        designs.Settings(1, exit_cycles, access_cycles),
    )


def modes(comparison, name):
    return [designs.MODES[mode] for mode in dict(comparison.outcomes())[name].modes]
