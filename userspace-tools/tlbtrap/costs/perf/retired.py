"""Counts last-level TLB misses of retired instructions, which are the misses that traps see."""

import os
from collections.abc import Sequence

from tlbtrap import pages
from tlbtrap.costs.perf import cpu, events, reading, selection
from tlbtrap.costs.perf.tool import Perf
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure import thp


def count(command: Sequence[str]) -> int:
    """Returns the misses of a run with 4 KiB pages. Raises an error if perf cannot count them."""
    processor = cpu.detect()
    perf = Perf(processor)
    selection.require_pmu(perf, processor, selection.spell("cycles", processor))
    for recipe in events.RETIRED_MISSES:
        names = [selection.spell(name, processor) for name in recipe.events]
        if selection.fit_together(perf, names):
            launched = [*thp.launcher(pages.BASE), *command]
            run = perf.count(selection.grouped(names), launched, os.environ, watch=False)
            values = [one.value for one in reading.parse(run.output, "perf").counts.values()]
            if run.status or not all(value is not None for value in values):
                raise TlbtrapError("the command failed under perf, or lost its counters")
            return int(sum(filter(None, values)))
    raise TlbtrapError("this CPU has no event for retired misses; other events count speculation")
