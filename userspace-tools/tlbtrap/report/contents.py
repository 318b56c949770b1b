"""Builds the report as data, from which every output is made."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tlbtrap import linear, pages
from tlbtrap.costs import baselines, matching, perf, rows
from tlbtrap.costs.baselines import Costs, Figure
from tlbtrap.costs.inputs import Inputs, words
from tlbtrap.costs.matching import Workload
from tlbtrap.report import count_table
from tlbtrap.results.result import Result

# Text columns hold Python's own strings, because Arrow's cannot hold a command's non-UTF-8 bytes.
TEXT, COUNT, NUMBER = "object", "UInt64", "float64"

# docs/overhead.md says what each column means.
SCHEME_COLUMNS = {
    **dict.fromkeys(("result", "program", "paging", "thp", "configuration", "scheme"), TEXT),
    **dict.fromkeys(("overhead", "overhead_low", "overhead_high"), NUMBER),
    "source": TEXT,
    **dict.fromkeys(("walk_cycles", "walk_cycles_low", "walk_cycles_high"), NUMBER),
    "share_saved": NUMBER,
    "trapped_walks": COUNT,
    "walks": NUMBER,
    "walks_source": TEXT,
    "mismatch": NUMBER,
    "instructions": NUMBER,
    "mpki": NUMBER,
    "cycles_per_walk": NUMBER,
    "cost_source": TEXT,
    "ideal_cycles": NUMBER,
    "ideal_source": TEXT,
    "formula": TEXT,
    "command": TEXT,
    "assumed": TEXT,
    "counts": TEXT,
    **dict.fromkeys(("trapped_walks_low", "trapped_walks_high"), COUNT),
    **dict.fromkeys(("share_saved_low", "share_saved_high"), NUMBER),
    "mthp": TEXT,
}
_COUNTED_COLUMNS = {
    "file": TEXT,
    "configuration": TEXT,
    **dict.fromkeys((*perf.ROLES, "ideal_cycles", "cycles_per_walk"), NUMBER),
    "partial": TEXT,
}


@dataclass(frozen=True)
class Report:
    inputs: Inputs
    schemes: pd.DataFrame  # a row for each result, configuration and scheme
    counted: pd.DataFrame  # a row for each of perf's files
    sources: list[str]  # where each cost came from
    notes: list[str]

    @property
    def results(self) -> list[tuple[Path, Result]]:
        return self.inputs.results

    def caveats(self) -> list[str]:
        """Returns the caveats about the results' counts, which `notes` does not repeat."""
        return [
            f"{path}: {one}" for path, result in self.results for one in count_table.caveats(result)
        ]


def build(inputs: Inputs) -> Report:
    workloads = matching.workloads(inputs)
    priced = [(workload, baselines.find(workload, inputs)) for workload in workloads]
    notes = [note for _, costs in priced for note in costs.notes]
    if len(workloads) > 1:
        given = {"--ideal-cycles": inputs.ideal_cycles, "--instructions": inputs.instructions}
        notes += [
            f"{option} is one figure, and the results are of {len(workloads)} different commands"
            for option, value in given.items()
            if value
        ]

    by_result: dict[Path, list[rows.Row]] = {}
    sources = [line for _, costs in priced for line in _sources(costs)]
    for workload, shared_costs in priced:
        walkers = baselines.walkers_of(workload)
        for path, result in workload.results:
            costs = baselines.for_result(shared_costs, path, result, walkers, notes)
            sources += _sources(costs)
            by_result[path] = [
                row | {"instructions": _instructions(inputs, workload, row, result)}
                for row in rows.of_result(path, result, costs, notes)
            ]
    listed = [row for path, _ in inputs.results for row in by_result[path]]
    listed += _rows_without_a_result(inputs, priced)

    schemes = _frame(listed, SCHEME_COLUMNS)
    for end in ("", "_low", "_high"):
        schemes[f"overhead{end}"] = linear.overhead(
            schemes[f"walk_cycles{end}"], schemes.ideal_cycles
        )
    schemes["mpki"] = _per_thousand(schemes.walks, schemes.instructions)
    if (schemes.walk_cycles.notna() & schemes.ideal_cycles.isna()).any():
        notes.append(
            "Without T_ideal there are cycles and no percentage: it takes --perf with the run's "
            "cycles, --timing or --ideal-cycles"
        )
    return Report(inputs, schemes, _counted(priced), _sentences(sources), _sentences(notes))


def _instructions(
    inputs: Inputs, workload: Workload, row: rows.Row, result: Result | None
) -> float | None:
    """Returns the instructions of the run that the row's walks come from."""
    own_file = workload.counted.get(row["configuration"])
    if own_file and (result is None or "mismatch" in row):
        return own_file.quantities.values.get("instructions", inputs.instructions)
    counted = [
        file.quantities.values.get("instructions")
        for file in workload.counted.values()
        if words(file.command) == workload.command or (file is own_file and not file.command)
    ]
    traced = result.counters.get("trace.instructions") if result else None
    return next(filter(None, (inputs.instructions, traced, *counted)), None)


def _rows_without_a_result(inputs: Inputs, priced: list[tuple[Workload, Costs]]) -> list[rows.Row]:
    shown = {
        (baseline.origin, label)
        for workload, costs in priced
        for size in {matching.label_of(result) for _, result in workload.results}
        for label, baseline in costs.baselines.items()
        if size in (label, pages.native(label))
    }
    found = []
    for workload, costs in priced:
        for label, baseline in costs.baselines.items():
            if baseline.origin and (baseline.origin, label) not in shown:
                shown.add((baseline.origin, label))
                row = rows.of_source(label, costs)
                row["program"] = workload.command[0] or None
                found.append(row | {"instructions": _instructions(inputs, workload, row, None)})
    return found


def _counted(priced: list[tuple[Workload, Costs]]) -> pd.DataFrame:
    by_file: dict[tuple[Path, str], rows.Row] = {}
    for workload, costs in priced:
        for label, file in workload.counted.items():
            ideal = costs.ideal.value if costs.ideal else None
            found = file.quantities
            parts = [f"{role}: {part}" for role in found.covers if (part := found.partial(role))]
            row = {
                "file": str(file.path),
                "configuration": label,
                "ideal_cycles": ideal,
                "cycles_per_walk": found.walk_cost.cycles if found.walk_cost else None,
                "partial": "; ".join(parts) or None,
            }
            by_file.setdefault((file.path, label), row | found.values)

    frame = _frame(list(by_file.values()), _COUNTED_COLUMNS)
    # The loads are the guest's, so the hypervisor's cycles are left out of their rate.
    loads_per_cycle = frame.loads / (frame.cycles - frame.hypervisor_cycles.fillna(0))
    spectre = linear.spectre_unsafe_loads(frame.branches, loads_per_cycle)
    spot = linear.spot_unsafe_loads(frame.walks, frame.cycles_per_walk, loads_per_cycle)
    return frame.assign(
        mpki=_per_thousand(frame.walks, frame.instructions),
        spectre_unsafe_loads=spectre / frame.instructions,
        spot_unsafe_loads=spot / frame.instructions,
        excess_time=linear.excess_time(frame.cycles, frame.hypervisor_cycles, frame.ideal_cycles),
        vmm_overhead=linear.vmm_overhead(frame.hypervisor_cycles, frame.ideal_cycles),
    )


def _per_thousand(walks: linear.Values, instructions: linear.Values) -> linear.Values:
    return 1000 * walks / instructions


def _frame(listed: list[rows.Row], columns: dict[str, str]) -> pd.DataFrame:
    # The frame is built column by column, so that no count passes through a float.
    return pd.DataFrame(
        {
            name: pd.Series([row.get(name) for row in listed], dtype=kind)
            for name, kind in columns.items()
        }
    )


def _sources(costs: Costs) -> list[str]:
    def describe(figure: Figure, digits: int) -> str:
        within = ""
        if figure.interval:
            within = " (95% interval {:,.1f} to {:,.1f})".format(*figure.interval)
        return f"{figure.value:,.{digits}f} cycles{within}, {figure.source}: {figure.how}"

    labels: dict[Figure, list[str]] = {}
    for label, baseline in costs.baselines.items():
        if baseline.cost:
            labels.setdefault(baseline.cost._replace(assumed=()), []).append(label)
    lines = [
        f"A {' or '.join(names)} walk takes {describe(cost, 1)}" for cost, names in labels.items()
    ]
    return lines + ([f"T_ideal is {describe(costs.ideal, 0)}"] if costs.ideal else [])


def _sentences(clauses: list[str]) -> list[str]:
    return [f"{clause}." for clause in dict.fromkeys(clauses)]
