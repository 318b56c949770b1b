"""The ways to make a run. Each adds labelled records to its findings."""

from collections.abc import Callable, Mapping

from tlbtrap.experiments.catalogue.definitions import Settings
from tlbtrap.experiments.catalogue.records import Findings
from tlbtrap.experiments.instruments import (
    caches,
    full_caches,
    kernel_memory,
    migration,
    placement,
    shadow,
    timed,
    trapped,
)
from tlbtrap.experiments.instruments.common import options_of
from tlbtrap.experiments.scheduling.scheduler import NO_VM, Needs, needs_of

INSTRUMENTS: Mapping[str, Callable[[Settings, Findings], None]] = {
    "contiguity": placement.contiguity,
    "timeline": placement.timeline,
    "free_runs": placement.free_runs,
    "faults": placement.faults,
    "fault_cost": placement.fault_cost,
    "trapped": trapped.replayed,
    "fills": caches.fills,
    "full_caches": full_caches.against_full_traces,
    "ideal_time": timed.ideal_time,
    "agile": shadow.agile,
    "unmovable": kernel_memory.unmovable,
    "sources": kernel_memory.sources,
    "burst": kernel_memory.burst,
    "migration": migration.by_cores,
}
# These instruments' figures depend on the clock, so nothing else may run beside them.
_ALONE = ("ideal_time", "agile", "timeline", "unmovable")


def needs(settings: Settings) -> Needs | None:
    """None stands for the whole machine. A guest's second CPU is idle most of the time."""
    if settings.instrument in _ALONE or settings.parallel:
        return None
    if not (settings.machine or settings.memory_mib):
        return NO_VM
    return needs_of(options_of(settings))._replace(cores=1)
