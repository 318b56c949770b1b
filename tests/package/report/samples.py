"""Results, perf files and timings with round numbers, written to the working directory."""

from dataclasses import replace
from pathlib import Path

from tlbtrap.measure.thp import Usage
from tlbtrap.results import result
from tlbtrap.timing import file as timing_file
from tlbtrap.timing.record import Run, Timing, Trapped, WarmUp
from tools.support import sample_result

M = 1_000_000
OUTCOMES = {
    "tlb.walks": 1000,
    "range.hits": 900,
    "range.misses": 100,
    "spot.correct": 700,
    "spot.mispredicted": 100,
    "spot.unpredicted": 200,
    "segment.hits": 500,
    "segment.misses": 500,
    "segment.ideal_hits": 990,
    "segment.ideal_misses": 10,
}


def trapped(name, counters=None, *, scale=1000, schemes=None, command="app", **configuration):
    """A million walks with 4K pages, unless told otherwise."""
    counts = {key: n * scale for key, n in (OUTCOMES | (counters or {})).items()}
    one = sample_result(counts, command=command.split(), **configuration)
    result.save(replace(one, schemes=schemes) if schemes else one, Path(name))
    return name


def counted(name, cycles, in_walks=None, walks=None, *, command="app", **others):
    events = {
        "cycles": cycles,
        "dtlb_load_misses.walk_active": in_walks,
        "dtlb_load_misses.walk_completed": walks,
    }
    lines = [
        f"{count if isinstance(count, str) else format(count, ','):>20}      {event}"
        for event, count in (events | others).items()
        if count is not None
    ]
    title = f" Performance counter stats for '{command}':"
    Path(name).write_text("\n".join([title, "", *lines, "", "  1.0 seconds time elapsed", ""]))
    return name


def timed(name, base_seconds=(2.9, 3.0, 3.1), *, command="app"):
    """At 2 GHz: 2 s and 1M walks with THP, and 101M walks without."""
    huge = {"4K": 0.0, "THP": 1.0}
    seconds = {"4K": base_seconds, "THP": (2.0, 2.0, 2.0)}
    faults = {"4K": 25_000, "THP": 100}
    size = 100 << 20
    timing = Timing(
        command=command.split(),
        cpu="Some CPU",
        mhz=2000.0,
        thp_mode="madvise",
        provenance={},
        warm_ups={
            k: WarmUp(Usage(size, size, int(size * h)), h, faults[k]) for k, h in huge.items()
        },
        runs={k: [Run(s, 0.1, s + 0.1, faults[k]) for s in each] for k, each in seconds.items()},
        trapped={"4K": Trapped(101 * M, 0.0, []), "THP": Trapped(M, 1.0, [])},
    )
    trapped(f"{name}/4K", scale=101_000, command=command)
    trapped(f"{name}/THP", command=command, thp="always")
    timing_file.save(timing, Path(name))
    return name
