"""Chooses the events to count.

perf is asked about each event, because a guest may lack events that its CPU model has.
"""

from collections.abc import Sequence
from typing import NamedTuple

from tlbtrap import pages
from tlbtrap.costs.perf import events, roles
from tlbtrap.costs.perf.cpu import Cpu
from tlbtrap.costs.perf.rows import State
from tlbtrap.costs.perf.tool import Perf
from tlbtrap.errors import TlbtrapError
from tlbtrap.terminal.text import printable

USER_MODE = "u"
ALTERNATIVES = (
    f"time the walks with `tlbtrap time -o DIR -- CMD`, which compares {pages.BASE} and "
    f"{pages.HUGE}, or give their cost with `tlbtrap report --walk-cycles N`"
)


class Selection(NamedTuple):
    events: str  # as perf's -e takes them
    remarks: list[str]


def select(perf: Perf, cpu: Cpu, *, guest: bool) -> Selection:
    modifier = events.GUEST if guest else USER_MODE
    # No guest runs during a trial, so only the host's cycles can show that the PMU works.
    trial_cycles = spell("cycles", cpu, events.HOST if guest else USER_MODE)
    require_pmu(perf, cpu, trial_cycles)

    def offered(names: Sequence[str]) -> list[str]:
        """Returns the names, spelled for perf, up to the first event that the CPU lacks."""
        found: list[str] = []
        for name in names:
            spelled = spell(name, cpu, modifier)
            counts = perf.try_events(spelled).counts.values()
            if not counts or any(count.state is State.NOT_SUPPORTED for count in counts):
                break
            found.append(spelled)
        return found

    def best(role: str) -> list[str]:
        offers = (offered(recipe.events) for recipe in events.RECIPES[role] if recipe.recorded)
        return next(filter(None, offers), [])

    walk_cycles = best("walk_cycles")
    nested = (offered([events.EPT_PENDING]) or offered([events.EPT_CYCLES])) if guest else []
    fraction = [spell("cycles", cpu, modifier), *walk_cycles]
    others = [nested, *map(best, ("walks", "instructions", "branches", "loads"))]
    if guest:
        others.append([trial_cycles])

    remarks = [] if walk_cycles else [f"{_why_no_walk_cycles(cpu)}; {ALTERNATIVES}"]
    if not fit_together(perf, fraction):
        remarks.append("too few counters are free to count cycles and walk cycles at the same time")
        return Selection(",".join(name for part in (fraction, *others) for name in part), remarks)
    group, rest = fraction, []
    for part in filter(None, others):
        if fit_together(perf, group + part):
            group = group + part
        else:
            rest += part
    return Selection(",".join([grouped(group), *rest]), remarks)


def spell(event: str, cpu: Cpu, modifier: str = USER_MODE) -> str:
    return f"{cpu.pmu}/{event}/{modifier}" if cpu.pmu else f"{event}:{modifier}"


def grouped(names: Sequence[str]) -> str:
    return f"{{{','.join(names)}}}"


def fit_together(perf: Perf, names: Sequence[str]) -> bool:
    """Whether the events count as one group.

    A group may open and yet never run, as when the NMI watchdog holds one of its counters.
    """
    counts = perf.try_events(grouped(names)).counts.values()
    return bool(counts) and all(count.state is State.COUNTED for count in counts)


def require_pmu(perf: Perf, cpu: Cpu, cycles: str) -> None:
    counts, complaint = perf.try_events(cycles)
    asked = events.parse_name(cycles).scope.privilege
    # If perf may not count in the kernel, it falls back on user mode and renames the event.
    if "perf_event_paranoid" in complaint or any(
        events.parse_name(name).scope.privilege != asked for name in counts
    ):
        cause = (
            f"perf may not count {cycles}: that needs root, CAP_PERFMON, "
            f"or kernel.perf_event_paranoid at {2 if asked else 1} or less"
        )
    elif not counts and "not supported" not in complaint:
        cause = f"perf cannot count {cycles}: {printable(complaint[:300])}"
    elif any(count.value for count in counts.values()):
        return
    elif any(count.state is State.NOT_COUNTED for count in counts.values()):
        cause = f"perf gets no counter for {cycles}: the NMI watchdog or another tool holds them"
    else:
        machine = "this virtual machine" if cpu.virtual else "this machine"
        cause = f"{machine} has no PMU that perf can use (it counts no {cycles})"
    raise TlbtrapError(f"{cause}; without counters, {ALTERNATIVES}")


def _why_no_walk_cycles(cpu: Cpu) -> str:
    if maker := events.maker_in(cpu.name):
        return roles.NO_WALK_CYCLES[maker]
    if cpu.pmu == events.EFFICIENCY_CORES:
        return roles.E_CORES_HAVE_NONE
    return "perf has no event for the cycles spent in walks on this CPU (a newer perf may)"
