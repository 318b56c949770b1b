"""Makes the trapped run that counts the walks of a timed command."""

from collections.abc import Sequence
from dataclasses import replace

from tlbtrap import pages
from tlbtrap.measure import measurement, thp
from tlbtrap.measure.machines import Machine, tools_folder
from tlbtrap.measure.request import Request
from tlbtrap.results import result, uncertainty
from tlbtrap.results.result import Result
from tlbtrap.timing.record import Trapped
from tlbtrap.vm import guest

# The keys of result.GAPS that leave a whole part of the run uncounted.
_LOST_PARTS = ("process.untrapped_children", "process.untrapped_execs")


def measure(machine: Machine, command: Sequence[str], label: str, request: Request) -> Result:
    """Trap a command with the pages and streams of a timed run.

    `request.thp` must be the THP mode of the host on which the command was timed.
    """
    in_vm = machine.vm_options() is not None
    if in_vm and thp.reading_first_keeps_huge_pages():
        # Make the VM's older kernel keep huge pages for memory that is read first, as the host
        # does.
        machine.write(thp.ZERO_PAGE_SWITCH, "0")
    # The launcher's few walks are counted, because a timed run includes the launcher's time too.
    launcher = (guest.BIN if in_vm else tools_folder()) / thp.LAUNCHER
    launched = [str(launcher), "--null-streams", label, *command]

    def as_the_program_had_it(measured: Result) -> Result:
        mode = request.thp if label == pages.HUGE else "never"
        configuration = replace(measured.configuration, command=list(command), thp=mode)
        return replace(measured, configuration=configuration)

    try:
        measured = measurement.measure_command(machine, launched, request)
    except measurement.Interrupted as interrupted:
        interrupted.result = as_the_program_had_it(interrupted.result)
        raise
    return as_the_program_had_it(measured)


def summary(measured: Result) -> Trapped:
    counters = measured.counters
    footprint = counters.get("footprint.pages")
    share = counters["footprint.huge_pages"] / footprint if footprint else 0.0
    walks = counters["tlb.walks"]
    _, high = uncertainty.bounds(counters, "tlb.walks") or (walks, walks)
    margin = None if uncertainty.has_too_few_bursts(counters) else high - walks
    return Trapped(walks, share, _gaps(measured), margin)


def _gaps(measured: Result) -> list[str]:
    counters = measured.counters
    gaps = []
    if status := measured.configuration.exit_status:
        gaps.append(
            f"the command ended with status {status} when trapped; "
            "in the VM it may need more --memory, or a file that only the host has"
        )
    if counters.get("engine.resets") or counters.get("engine.counting") == 0:
        gaps.append("the program stopped or reset its counting; build it without those calls")
    if uncertainty.has_too_few_bursts(counters):
        gaps.append("there were too few bursts to estimate the rest; leave out --sample")
    lost = [result.GAPS[key].format(counters[key]) for key in _LOST_PARTS if counters.get(key)]
    return gaps + [f"{gap}; use more --memory, or fewer processes" for gap in lost]
