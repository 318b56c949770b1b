"""Chooses, from the events of a file, those that give cycles, walks and the other quantities."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tlbtrap.costs.perf import events
from tlbtrap.costs.perf.events import AMD, ARM, DATA, GUEST, HOST, RECIPES, ROLES, Scope
from tlbtrap.costs.perf.reading import PerfFile
from tlbtrap.costs.perf.rows import State
from tlbtrap.costs.perf.sources import Catalogue, Source
from tlbtrap.errors import TlbtrapError
from tlbtrap.terminal.text import printable

# Every real run has some of each of these, so a count of zero is a failed measurement.
MAIN_ROLES = ("cycles", "walk_cycles", "walks", "instructions")
LOW_RUNNING_PERCENT = 25

NO_WALK_CYCLES = {
    AMD: "AMD CPUs have no event for the cycles spent in walks",
    ARM: "most Arm CPUs have no event for the cycles spent in walks",
}
_WALK_EVENTS = {
    AMD: "ls_l1_d_tlb_miss.all_l2_miss, or l2_dtlb_misses before Zen 4",
    ARM: "dtlb_walk or l2d_tlb_refill",
}
E_CORES_HAVE_NONE = "E-cores have no event for the share of cycles spent in walks"

_STATE_CAUSES = {
    State.NOT_COUNTED: "was not counted (often the NMI watchdog holds a counter: "
    "turn it off, or count fewer events)",
    State.NOT_SUPPORTED: "is not supported (the CPU lacks it, or a virtual machine has no PMU)",
}


class WalkCost(NamedTuple):
    """The mean cycles of a walk, from two counts that cover the same accesses."""

    cycles: float
    walk_cycles: str  # the events of the numerator
    walks: str  # the events of the denominator


@dataclass(frozen=True)
class Quantities:
    values: dict[str, float] = field(default_factory=dict)
    events: dict[str, str] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # For walk cycles and for walks: the accesses that the count covers, such as loads alone.
    covers: dict[str, frozenset[str]] = field(default_factory=dict)
    walk_cost: WalkCost | None = None
    of_guest: bool = False  # whether the counts are a guest's, taken from its host

    def partial(self, role: str) -> str | None:
        """Returns words such as "loads only", if the role's count leaves out loads or stores."""
        covers = self.covers.get(role, DATA)
        return None if covers >= DATA else f"{_listed(covers)} only"


def _listed(accesses: frozenset[str]) -> str:
    return " and ".join(sorted(accesses))


def quantities(file: PerfFile, chosen: Mapping[str, Sequence[str]] = {}) -> Quantities:
    found = examine(file, chosen)
    if failure := describe_failure(found):
        raise TlbtrapError(f"{file.name}: {failure}")
    return found


def examine(file: PerfFile, chosen: Mapping[str, Sequence[str]]) -> Quantities:
    """Like quantities(), but a file with nothing usable is no error."""
    return _Chooser(file, chosen).choose()


def describe_failure(found: Quantities) -> str | None:
    if found.values.keys() & MAIN_ROLES:
        return None
    causes = [found.missing[role] for role in MAIN_ROLES]
    failed = [cause for cause in causes if not cause.startswith("the file has no")]
    return f"no usable count of cycles, walks or instructions: {(failed or causes)[0]}"


def starvation(file: PerfFile) -> list[str]:
    """Returns a clause for each event that had a counter for too little of the run."""
    return [
        _multiplexing_note(name, count.running or 0)
        for name, count in file.counts.items()
        if count.state is State.NOT_COUNTED
        or (count.running is not None and count.running < LOW_RUNNING_PERCENT)
    ]


def _multiplexing_note(name: str, running: float) -> str:
    low = ", which is too little to trust" if running < LOW_RUNNING_PERCENT else ""
    return (
        f"the counters were multiplexed and perf scaled the counts: {name} ran for "
        f"{running:.4g}% of the time{low}"
    )


class _Chooser:
    def __init__(self, file: PerfFile, chosen: Mapping[str, Sequence[str]]) -> None:
        self._file = file
        self._chosen = chosen
        self._notes = list(file.warnings)
        self._catalogue = Catalogue(file)
        self._given = {
            role: self._catalogue.named(names) for role, names in chosen.items() if names
        }
        self._notes += [
            f"the file lacks {'+'.join(chosen[role])}, which --event gives for {role}"
            for role, sources in self._given.items()
            if not sources
        ]
        self._sources = {
            role: self._given.get(role) or self._catalogue.usual(role) for role in ROLES
        }
        self._usable = {
            role: [source for source in sources if not self._fault(role, source)]
            for role, sources in self._sources.items()
        }

    def choose(self) -> Quantities:
        scope = self._main_scope()
        picked: dict[str, Source] = {}
        for role in ROLES:
            if source := self._pick(role, scope, picked):
                picked[role] = source
        cycles, hypervisor = picked.get("cycles"), picked.get("hypervisor_cycles")
        if cycles and hypervisor and scope.side == GUEST:
            names = tuple(dict.fromkeys(cycles.names + hypervisor.names))
            picked["cycles"] = cycles._replace(names=names)
        of_walks = {role: picked[role] for role in ("walk_cycles", "walks") if role in picked}
        if "walk_cycles" in picked and not self._given.get("walk_cycles"):
            picked["walk_cycles"] = self._with_ept(picked["walk_cycles"], scope)
        cost = None
        if len(of_walks) == 2:
            cost = self._walk_cost(of_walks["walk_cycles"], picked["walk_cycles"], picked["walks"])
        notes = [
            *self._notes,
            *(note for source in picked.values() for note in source.notes),
            *self._scope_notes(picked, scope),
            *self._multiplexing_notes(picked),
        ]
        return Quantities(
            values={role: self._sum(source) for role, source in picked.items()},
            events={role: printable(str(source)) for role, source in picked.items()},
            missing={
                role: printable(self._why_missing(role, scope, picked))
                for role in ROLES
                if role not in picked
            },
            notes=[printable(note) for note in dict.fromkeys(notes)],
            covers={role: self._catalogue.covered(one.names) for role, one in of_walks.items()},
            walk_cost=cost,
            of_guest=scope.side == GUEST,
        )

    def _walk_cost(self, cycles: Source, with_ept: Source, walks: Source) -> WalkCost | None:
        """Returns the mean cycles of a walk, from the accesses that both counts cover.

        For example, if either count covers only loads, the loads' cycles are divided by the loads'
        walks.
        """
        catalogue = self._catalogue
        of_cycles, of_walks = catalogue.covered(cycles.names), catalogue.covered(walks.names)
        common = of_cycles & of_walks
        above, below = (
            Source(tuple(name for name in one.names if catalogue.accesses(name) <= common), None)
            for one in (cycles, walks)
        )
        alike = catalogue.covered(above.names) == catalogue.covered(below.names)
        known = alike and self._sum(above) and self._sum(below)
        if of_cycles != of_walks:
            outcome = f"is that of {_listed(common)}" if known else "is not known"
            self._notes.append(
                f"the walk cycles cover {_listed(of_cycles)}, and the walks {_listed(of_walks)}, "
                f"so the cost of a walk {outcome}"
            )
        if not known:
            return None
        # EPT's event does not tell loads from stores, so its cycles are shared out in proportion.
        in_walks = self._sum(with_ept) * (self._sum(above) / self._sum(cycles))
        events_above = with_ept if above.names == cycles.names else above
        return WalkCost(
            in_walks / self._sum(below), *map(printable, map(str, (events_above, below)))
        )

    def _sum(self, source: Source) -> float:
        return self._catalogue.total(source.names)

    def _running(self, name: str) -> float:
        running = self._file.counts[name].running
        return 100.0 if running is None else running

    def _fault(self, role: str, source: Source) -> str | None:
        for name in source.names:
            if cause := _STATE_CAUSES.get(self._file.counts[name].state):
                return f"{name} {cause}"
        if role in MAIN_ROLES and not self._sum(source):
            return f"{source} is zero, so the counter did not work or the program never ran on it"
        return source.fault

    def _main_scope(self) -> Scope:
        """Returns the scope to take the counts from: one with cycles, ideally with walk cycles."""
        cycles = {source.scope: source for source in reversed(self._usable["cycles"])}
        scopes = {role: {source.scope for source in self._usable[role]} for role in MAIN_ROLES}

        def merit(scope: Scope) -> tuple[float, ...]:
            return (
                scope in cycles,
                scope.side == GUEST,
                *(scope in scopes[role] for role in ("walk_cycles", "walks")),
                scope.privilege == "u",
                scope.privilege == "",
                self._running(cycles[scope].names[0]) if scope in cycles else 0,
                scope.pmu == events.PERFORMANCE_CORES,
            )

        candidates = (source.scope for role in MAIN_ROLES for source in self._usable[role])
        return max(filter(None, candidates), key=merit, default=Scope())

    def _pick(self, role: str, scope: Scope, picked: Mapping[str, Source]) -> Source | None:
        usable = self._usable[role]
        if role == "hypervisor_cycles" and scope.side != GUEST and not self._given.get(role):
            return None
        for source in usable:
            if source.scope in (scope, None):
                return source
        if role == "walk_cycles" or (role == "walks" and "walk_cycles" in picked):
            return None
        # Only the hypervisor's cycles may be from the other side of a virtual machine.
        sides = (HOST, GUEST, "") if role == "hypervisor_cycles" else (scope.side,)
        return next(
            (s for s in usable if s.scope and s.scope.pmu == scope.pmu and s.scope.side in sides),
            None,
        )

    def _with_ept(self, source: Source, scope: Scope) -> Source:
        pending = self._catalogue.printed(events.EPT_PENDING).get(scope)
        if pending and self._file.counts[pending].value:
            note = f"{pending} is added: it sums over the walkers, and includes instruction fetches"
            return Source((*source.names, pending), source.scope, (*source.notes, note))
        if pending and self._file.counts[pending].value is None:
            note = f"{pending} has no count, so the time in nested walks is left out"
        elif included := self._catalogue.printed(events.EPT_CYCLES).get(scope):
            note = f"{included} is taken as a part of the walk cycles, and is not added"
        elif scope.side == GUEST and "walk_duration" not in source.names[0].lower():
            note = f"on Skylake, walk cycles leave out nested walks without {events.EPT_PENDING}"
        else:
            return source
        return source._replace(notes=(*source.notes, note))

    def _scope_notes(self, picked: Mapping[str, Source], scope: Scope) -> Iterator[str]:
        pmus = {s.scope.pmu for role in MAIN_ROLES for s in self._usable[role] if s.scope}
        if scope.pmu and (others := sorted(pmus - {"", *scope.pmu.split("+")})):
            yield (
                f"hybrid CPU: the counts are those of {scope.pmu}, and {', '.join(others)} is "
                "left out; pin the program to one type of core"
            )
        for role, source in picked.items():
            if source.scope is None and scope != Scope():
                yield f"{source} is taken to have the PMU and modifiers of the other events"
            elif source.scope not in (scope, None) and role != "hypervisor_cycles":
                yield f"{source} has other modifiers than the events that it is compared with"
        if scope.side == HOST and any(
            source.scope and source.scope.side == GUEST for source in self._sources["cycles"]
        ):
            yield "no guest cycles were counted, so these counts are the host's own"

    def _multiplexing_notes(self, picked: Mapping[str, Source]) -> Iterator[str]:
        names = [name for source in picked.values() for name in source.names]
        least = min(names, key=self._running, default=None)
        if least and (running := self._running(least)) < 100:
            yield _multiplexing_note(least, running)

    def _why_missing(self, role: str, scope: Scope, picked: Mapping[str, Source]) -> str:
        sources = self._sources[role]
        if role == "hypervisor_cycles" and scope.side != GUEST and not self._given.get(role):
            return "the file has no pair of cycles:G and cycles:H (record both, from the host)"
        for source in sources:
            if source.scope in (scope, None) and (fault := self._fault(role, source)):
                return fault
        if self._usable[role] and picked:
            return (
                f"{self._usable[role][0]} and {next(iter(picked.values()))} differ in PMU or "
                "modifiers (record them with the same)"
            )
        if sources and (fault := self._fault(role, sources[0])):
            return fault
        maker = self._catalogue.maker or ""
        if role == "walk_cycles" and maker in NO_WALK_CYCLES:
            return NO_WALK_CYCLES[maker]
        if role == "walk_cycles" and scope.pmu == events.EFFICIENCY_CORES:
            return E_CORES_HAVE_NONE
        if wanted := self._chosen.get(role):
            return f"the file has no {'+'.join(wanted)}, which --event gives for {role}"
        usual = " and ".join(RECIPES[role][0].events) + ":H" * (role == "hypervisor_cycles")
        if role == "walk_cycles":
            usual += ", or .walk_duration before Skylake"
        elif role == "walks" and maker in _WALK_EVENTS:
            usual = _WALK_EVENTS[maker]
            if maker == ARM and self._catalogue.printed(events.GENERIC.event):
                usual += f", since on Arm {events.GENERIC.event} counts refills of the L1 TLB"
        elif role == "walks" and not maker:
            usual += " on Intel, ls_l1_d_tlb_miss.all_l2_miss on AMD or dtlb_walk on Arm"
        return (
            f"the file has no event for {role.replace('_', ' ')} "
            f"(record {usual}; or name yours with --event {role}=NAME)"
        )
