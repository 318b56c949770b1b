"""Lines up the runs of steps 1 and 2, on a clock that ticks once for each exit and each walk.

Neither run's own time is of use: each run slows different phases of the program, and a busy host
can slow any phase.
"""

from bisect import bisect_left

import numpy as np
from numpy.typing import NDArray

from tlbtrap.analysis.agile.exits import Run
from tlbtrap.analysis.agile.walks import Numbers, Walks
from tlbtrap.errors import TlbtrapError

# Step 2 must have touched this share of the pages that step 1 touched. The share is well below 1
# because pages of code never appear among the walks.
LEAST_IN_COMMON = 0.5

Times = NDArray[np.float64]
Mark = tuple[int, int]  # the indexes of a page's first walk and of its first fill


def line_up(run: Run, walks: Walks, flushes: Numbers) -> tuple[Run, Times]:
    """Returns the run with its exits' times on the common clock, and the time of each walk."""
    walks_before = _walks_before_exits(run, walks, flushes)
    ticks = walks_before + np.arange(len(run.exits))
    exits = [one._replace(time=tick) for one, tick in zip(run.exits, ticks.tolist(), strict=True)]
    indexes = np.arange(len(walks.va))
    exits_before = np.searchsorted(walks_before, indexes, side="right")
    return Run(exits, run.root), (indexes + exits_before).astype(np.float64)


def _walks_before_exits(run: Run, walks: Walks, flushes: Numbers) -> Numbers:
    """Returns, for each exit, how many walks came before it.

    A program changes its page tables either to touch a new page, or before it flushes what it
    changed. So the exits between two first touches are shared evenly among the flushes that step 2
    has between those touches, and the second touch. The run's end stands for a last touch.
    """
    marks = np.array([*_marks(run, walks), (len(walks.va), len(run.exits) - 1)])
    mark_walks, mark_exits = marks[:, 0], marks[:, 1]
    places = np.sort(np.concatenate((flushes, mark_walks)))
    # If a flush and a touch have equally many walks before them, the flush came first.
    mark_places = np.searchsorted(places, mark_walks, side="right") - 1
    shares = np.interp(np.arange(len(run.exits)), np.r_[-1, mark_exits], np.r_[-1, mark_places])
    found = places[np.ceil(shares).astype(np.int64)]
    found[0], found[-1] = 0, len(walks.va)
    return found


def _marks(run: Run, walks: Walks) -> list[Mark]:
    shifts = 3 + 9 * walks.tlb_level
    pages, firsts = np.unique(walks.va >> shifts << shifts, return_index=True)
    first_walk = dict(zip(pages.tolist(), firsts.tolist(), strict=True))
    first_fill = run.first_fills()

    marks = [(first_walk[page], index) for page, index in first_fill.items() if page in first_walk]
    if len(marks) < LEAST_IN_COMMON * min(len(first_fill), len(first_walk)):
        raise TlbtrapError(
            f"the two runs do not line up: of the {len(first_fill):,} pages that one touched, "
            f"the other touched {len(marks):,}"
        )
    return _in_order(marks)


def _in_order(marks: list[Mark]) -> list[Mark]:
    """Returns the longest sequence of marks that has the same order in both runs.

    The orders differ because KVM fills some entries ahead of their use, and because a page may be
    fetched from, or touched by the kernel, long before its first walk.
    """
    least_ends: list[int] = []  # for each length, the least index that ends a rising chain
    lengths = []
    for index, _ in marks:
        lengths.append(length := bisect_left(least_ends, index))
        least_ends[length : length + 1] = [index]

    kept: list[Mark] = []
    for mark, length in zip(reversed(marks), reversed(lengths), strict=True):
        if length == len(least_ends) - len(kept) - 1:
            kept.append(mark)
    return kept[::-1]
