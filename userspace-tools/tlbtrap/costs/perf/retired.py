"""The misses of the last TLB level by instructions that retired, which are what traps count."""

import os
from collections.abc import Sequence

from tlbtrap import pages
from tlbtrap.costs.perf import cpu, events, reading, selection
from tlbtrap.costs.perf.tool import Perf
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure import thp


def count(command: Sequence[str]) -> int:
    """Of a run with 4 KiB pages. The error says why this machine cannot tell."""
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
