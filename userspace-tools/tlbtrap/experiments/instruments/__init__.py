"""The ways to make a run. Each adds labelled records to its findings."""

from collections.abc import Callable, Mapping

from tlbtrap.experiments.catalogue.definitions import Settings
from tlbtrap.experiments.catalogue.records import Findings
from tlbtrap.experiments.engine.scheduler import NO_VM, Needs, needs_of
from tlbtrap.experiments.instruments import kernel_memory, placement, shadow, timed, trapped
from tlbtrap.experiments.instruments.common import options_of
from tlbtrap.experiments.lab import confinement

INSTRUMENTS: Mapping[str, Callable[[Settings, Findings], None]] = {
    "contiguity": placement.contiguity,
    "timeline": placement.timeline,
    "free_runs": placement.free_runs,
    "faults": placement.faults,
    "trapped": trapped.replayed,
    "ideal_time": timed.ideal_time,
    "agile": shadow.agile,
    "unmovable": kernel_memory.unmovable,
    "sources": kernel_memory.sources,
    "migration": kernel_memory.migration,
}
# Their figures depend on the clock.
_ALONE = ("ideal_time", "agile", "timeline", "unmovable")


def needs(settings: Settings) -> Needs | None:
    """None stands for the whole machine. A guest's second CPU is idle most of the time."""
    if settings.instrument in _ALONE:
        return None
    if not (settings.machine or settings.memory_mib):
        return NO_VM
    options = confinement.options(settings.machine) if settings.machine else options_of(settings)
    return needs_of(options)._replace(cores=1)
