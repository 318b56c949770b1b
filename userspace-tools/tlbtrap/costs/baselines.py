"""Finds what a workload's walks cost in each configuration, and its time without any walks."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from tlbtrap import linear, pages, timing
from tlbtrap.costs import assumed
from tlbtrap.costs.inputs import Counted, Inputs, Timed, modelled_walk, words
from tlbtrap.costs.matching import Workload, label_of
from tlbtrap.errors import TlbtrapError
from tlbtrap.results.result import Result
from tlbtrap.terminal.text import printable

MEASURED, TIMED, MODELLED, GIVEN = "measured", "timed", "modelled", "given"

# The configurations to take T_ideal from, best first. Those where walks weigh least come first,
# since some of the walks' time overlaps other stalls.
_FOR_IDEAL = (pages.HUGE, pages.BASE, *reversed(pages.LABELS[2:]))

Walkers = dict[str, tuple[Path, Result]]  # by label, the first result with a page walker


class Figure(NamedTuple):
    value: float
    source: str
    how: str
    interval: tuple[float, float] | None = None  # the 95% confidence interval
    assumed: tuple[str, ...] = ()  # the costs behind the value that nothing measured or timed

    def times(self, factor: float) -> "Figure":
        interval = self.interval and (self.interval[0] * factor, self.interval[1] * factor)
        return self._replace(value=self.value * factor, interval=interval)


@dataclass(frozen=True)
class Baseline:
    """The cost of plain paging in one configuration. A figure that is not known is None."""

    origin: Path | None = None
    cycles: Figure | None = None  # T: the cycles of the whole run
    walk_cycles: Figure | None = None  # C: the cycles spent in walks
    walks: Figure | None = None  # M: the number of walks
    cost: Figure | None = None  # AvgC: the mean cycles of a walk
    # Whether C comes from a separate run, to which a result's outcomes apply as fractions.
    is_own_run: bool = False
    # Whether that run did not count its walks, so that M is taken from a result.
    borrows_walks: bool = False
    hypervisor_cycles: float = 0  # H: the part of T that was spent in the hypervisor

    def in_walks(self) -> Figure | None:
        """Returns C as measured, or else M * AvgC."""
        if self.walk_cycles or not (self.walks and self.cost):
            return self.walk_cycles
        return self.cost.times(self.walks.value)


class Costs(NamedTuple):
    baselines: dict[str, Baseline]  # by the configuration's label
    ideal: Figure | None
    notes: list[str]


def find(workload: Workload, inputs: Inputs) -> Costs:
    notes: list[str] = []
    timed = _timed(workload, workload.timed, inputs, notes) if workload.timed else {}
    trapped = {}
    for path, result in reversed(workload.results):
        if walks := result.counters.get("tlb.walks"):
            trapped[label_of(result)] = Figure(walks, MODELLED, f"the walks trapped in {path}")

    baselines = {}
    files_by_note: dict[str, list[str]] = {}
    for label in pages.LABELS:
        baseline = timed.get(label, Baseline())
        if file := workload.counted.get(label):
            counted = _counted(file)
            is_priced = counted.walk_cycles or counted.cost
            baseline = baseline if baseline.cost and not is_priced else counted
            for note in _perf_notes(file, label, workload):
                files_by_note.setdefault(note, []).append(str(file.path))
        baseline = _completed(baseline, trapped.get(label) or trapped.get(pages.native(label)))
        if label in inputs.walk_cycles:
            cycles = inputs.walk_cycles[label]
            each = f"{assumed.in_cycles(cycles)} for each {label} walk"
            given = Figure(cycles, MODELLED, "given with --walk-cycles", assumed=(each,))
            baseline = _completed(replace(baseline, cost=given), None)
        if file and not (baseline.cost or baseline.walk_cycles or _has_walker(workload, label)):
            cause = file.quantities.missing["walk_cycles"]
            raise TlbtrapError(
                printable(
                    f"{file.path} has no cycles in walks: {cause}. "
                    "Add --timing DIR, from `tlbtrap time`, or --walk-cycles N"
                )
            )
        if file and not (baseline.walk_cycles or baseline.walks or workload.results):
            cause = file.quantities.missing["walks"]
            raise TlbtrapError(printable(f"{file.path} has no walks to price: {cause}"))
        if file or baseline.cost or baseline.walk_cycles:
            baselines[label] = baseline

    notes += [f"{', '.join(files)}: {note}" for note, files in files_by_note.items()]
    if inputs.has_given_costs() and not baselines:
        notes.append(f"No cost was given for '{' '.join(workload.command)}'")
    if inputs.ideal_cycles:
        return Costs(baselines, Figure(inputs.ideal_cycles, GIVEN, "--ideal-cycles"), notes)
    return Costs(baselines, _ideal(baselines, notes), notes)


def _has_walker(workload: Workload, label: str) -> bool:
    return any(label_of(one) == label and modelled_walk(one) for _, one in workload.results)


def walkers_of(workload: Workload) -> Walkers:
    return {
        label_of(one): (path, one) for path, one in reversed(workload.results) if modelled_walk(one)
    }


def for_result(
    costs: Costs, path: Path, result: Result, walkers: Walkers, notes: list[str]
) -> Costs:
    """Returns the costs for one result. If nothing else prices its walks, its page walker does.

    A guest's schemes may also name a native walk, which a native result's walker then prices.
    """
    label = label_of(result)
    priced = _priced_by_walker(costs.baselines, path, result)
    if pages.native(label) != label and (native := walkers.get(pages.native(label))):
        priced = _priced_by_walker(priced, *native)
    if priced is costs.baselines:
        return costs
    return costs._replace(baselines=priced, ideal=costs.ideal or _ideal(priced, notes))


def _priced_by_walker(
    baselines: dict[str, Baseline], path: Path, result: Result
) -> dict[str, Baseline]:
    label, walker = label_of(result), modelled_walk(result)
    baseline = baselines.get(label, Baseline())
    if baseline.cost or baseline.walk_cycles or not walker:
        return baselines
    how = f"the mean latency of model '{walker[0]}' in {path}"
    cost = Figure(walker[1], MODELLED, how, assumed=tuple(assumed.of_model(walker[0], result)))
    return baselines | {label: replace(baseline, cost=cost)}


def _counted(file: Counted) -> Baseline:
    found = file.quantities
    figures = {role: Figure(n, MEASURED, found.events[role]) for role, n in found.values.items()}
    in_walks, walks, cost = figures.get("walk_cycles"), figures.get("walks"), None
    if mean := found.walk_cost:
        how = f"{mean.walk_cycles} in {file.path}, over {mean.walks}"
        cost = Figure(mean.cycles, MEASURED, how)
    # C, M and AvgC must cover the same accesses. If C or M covers fewer, it is dropped, or derived
    # from the other two.
    if in_walks and walks and found.covers["walk_cycles"] != found.covers["walks"]:
        if not cost:
            walks = None
        elif found.covers["walk_cycles"] < found.covers["walks"]:
            in_walks = None
        else:
            walks = Figure(in_walks.value / cost.value, MODELLED, "C over the cost of a walk")
    return Baseline(
        file.path,
        figures.get("cycles"),
        in_walks,
        walks,
        cost,
        is_own_run=bool(in_walks or walks),
        hypervisor_cycles=found.values.get("hypervisor_cycles", 0),
    )


def _perf_notes(file: Counted, label: str, workload: Workload) -> list[str]:
    notes = list(file.quantities.notes)
    if file.said.label is None:
        notes.append(
            f"it names no configuration, and is taken as {label}; if it is of another, "
            "write --perf PAGES=FILE"
        )
    elif file.said.is_from_name:
        notes.append(f"it is taken as {label} by its name")
    found = file.quantities
    if found.walk_cost and found.covers["walks"] < found.covers["walk_cycles"]:
        notes.append("the overheads take its walks to be all walk cycles over that cost")
    if "cycles" in file.quantities.missing:
        notes.append(f"it has no total cycles: {file.quantities.missing['cycles']}")
    if workload.results and "walks" in file.quantities.missing:
        notes.append(
            "it has no count of walks, so no mismatch can be seen, and the trapped walks stand "
            "in for its own: that holds only if the two runs did the same work"
        )
    if workload.results and file.command and words(file.command) != workload.command:
        notes.append(f"it is of '{file.command}', and prices '{' '.join(workload.command)}'")
    return notes


def _timed(
    workload: Workload, source: Timed, inputs: Inputs, notes: list[str]
) -> dict[str, Baseline]:
    path, runs = source
    cycles_per_ns = runs.mhz / 1000
    try:
        ns = timing.walk_cost(runs)
    except timing.Declined as reason:
        declined = f"{path} gives no cost for a walk: {reason}"
        if not (inputs.walk_cycles or workload.counted):
            raise TlbtrapError(printable(f"{declined}. Or give one with --walk-cycles N")) from None
        notes.append(declined)
        cost = None
    else:
        how = f"{ns.ns:.3g} ns in {path}, at the nominal {runs.mhz:,.0f} MHz of its {runs.cpu}"
        cost = Figure(ns.ns, TIMED, how, (ns.low_ns, ns.high_ns)).times(cycles_per_ns)

    other_run = words(source.command) != workload.command
    if other_run and workload.results:
        notes.append(
            f"{path}: it is of '{source.command}', and prices '{' '.join(workload.command)}'"
        )
    return {
        label: Baseline(
            path,
            Figure(runs.seconds(label) * 1e9 * cycles_per_ns, TIMED, "user CPU time"),
            walks=Figure(walks, MODELLED, f"the walks trapped for {path}"),
            cost=cost,
            is_own_run=other_run,
        )
        for label, walks in runs.walks.items()
    }


def _completed(baseline: Baseline, trapped: Figure | None) -> Baseline:
    """Fill in M from the trapped walks if it is missing, and then AvgC from C and M."""
    if trapped and not baseline.walks:
        baseline = replace(baseline, walks=trapped, borrows_walks=True)
    walks, cycles, cost = baseline.walks, baseline.walk_cycles, baseline.cost
    if walks and cycles and not cost:
        how = f"{cycles.how} in {baseline.origin}, over {walks.how}"
        cost = Figure(linear.average_walk(cycles.value, walks.value), MEASURED, how)
    return replace(baseline, cost=cost)


def _ideal(baselines: dict[str, Baseline], notes: list[str]) -> Figure | None:
    usable = [
        (label, baseline, baseline.cycles, in_walks)
        for label in _FOR_IDEAL
        if (baseline := baselines.get(label)) and baseline.cycles
        if (in_walks := baseline.in_walks())
    ]
    if not usable:
        return None
    label, baseline, total, in_walks = min(usable, key=lambda row: row[2].source != MEASURED)
    hypervisor = baseline.hypervisor_cycles
    if in_walks.value >= total.value - hypervisor:
        notes.append(
            f"{baseline.origin} gives no T_ideal: its walks come to {in_walks.value:,.0f} cycles, "
            f"and the whole run to {total.value - hypervisor:,.0f}"
            f"{' outside the hypervisor' if hypervisor else ''}. "
            "Walks may overlap, or their cost is too high"
        )
        return None
    if label != pages.HUGE:
        notes.append(
            f"T_ideal is from the {label} run of {baseline.origin}. The papers take it from a "
            "native THP run, where less of the walks' time can overlap other stalls"
        )
    return Figure(
        linear.ideal_time(total.value - hypervisor, in_walks.value),
        " and ".join(dict.fromkeys([total.source, in_walks.source])),
        f"T_{label} - C_{label}{f' - H_{label}' if hypervisor else ''} of {baseline.origin}",
        assumed=in_walks.assumed,
    )
