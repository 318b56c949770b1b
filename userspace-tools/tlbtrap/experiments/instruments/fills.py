"""The walker's default fills: the medians of many programs' rates, and how far off they are."""

import statistics
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from parts import Rows
from tlbtrap.analysis import cachegrind
from tlbtrap.experiments.lab import aged
from tlbtrap.experiments.lab.recording import record, replay
from tlbtrap.measure.machines import tools_folder
from tlbtrap.workloads import suite
from tlbtrap.workloads.real_programs import PROGRAMS, SAME_ENVIRONMENT

SIZE = 128 << 20
WORKLOADS = ("gups", "hashjoin", "pagerank", "bfs", "xslookup", "stencil")
# The walker's own caches. Cachegrind has two levels, so it runs twice.
L1S = ("--D1=32768,8,64", "--I1=32768,8,64")
L2, L3 = "--LL=262144,8,64", "--LL=20971520,20,64"

Rates = tuple[float, ...]


def unseen_rates(misses: Iterable[float]) -> Rates:
    """From each cache's misses for each walk. The walker loads a walk's own data itself."""
    return tuple(max(count - 1, 0) for count in misses)


def settings_for(rates: Rates) -> str:
    return ",".join(f"l{level}_fills={rate:.3f}" for level, rate in enumerate(rates, 1))


def _rates(command: Sequence[str]) -> Rates:
    def simulate(geometry: Sequence[str]) -> cachegrind.Counts:
        with tempfile.NamedTemporaryFile("r") as output:
            simulator = cachegrind.prefix(Path(output.name), geometry)
            subprocess.run(
                [*SAME_ENVIRONMENT, *simulator, *command], capture_output=True, check=True
            )
            return cachegrind.parse(output.read())

    tlb, l2, l3 = map(simulate, (cachegrind.GEOMETRY, (*L1S, L2), (*L1S, L3)))
    return unseen_rates(misses / tlb.walks for misses in (l2.l1_misses, l2.walks, l3.walks))


def _cycles(trace: Path, rates: Rates) -> list[float]:
    """Of a walk: with the program's own rates, with none, and with the defaults."""
    specs = {"own": f",{settings_for(rates)}", "bare": f",{settings_for((0, 0, 0))}", "usual": ""}
    counters = replay(trace, [f"walker:name={name}{rest}" for name, rest in specs.items()])
    return [counters[f"{name}.cycles"] / counters["tlb.walks"] for name in specs]


def against_own_rates() -> Iterator[Rows]:
    found: dict[str, tuple[Rates, list[float]]] = {}
    with aged.boot() as guest:
        for program in PROGRAMS:
            with guest.prepared(program) as whole:
                rates = _rates([*program.command, str(guest.input_path(program))])
                found[program.name] = rates, _cycles(record(guest, whole), rates)
        for name in WORKLOADS:
            command = suite.plan(name, SIZE).command
            rates = _rates([str(tools_folder() / command[0]), *command[1:]])
            found[name] = rates, _cycles(record(guest, command), rates)

    rows = [["", "L1 rate", "L2 rate", "L3 rate", "cycles: own rates", "no fills", "defaults"]]
    for name, (rates, (own, *others)) in found.items():
        errors = [f"{cycles:.1f} ({cycles / own - 1:+.0%})" for cycles in others]
        rows.append([name, *(f"{rate:.1f}" for rate in rates), f"{own:.1f}", *errors])
    by_level = zip(*(rates for rates, _ in found.values()), strict=True)
    rows.append(["median", *(f"{statistics.median(rates):.1f}" for rates in by_level), "", "", ""])
    ratios = [[cycles[n] / cycles[0] for _, cycles in found.values()] for n in (1, 2)]
    means = [f"{statistics.geometric_mean(column) - 1:+.0%}" for column in ratios]
    yield [*rows, ["geometric mean", "", "", "", "", *means]]
