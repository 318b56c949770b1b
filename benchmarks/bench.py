"""`make bench`: measure every speed target, or those of the named parts, and print one table."""

import sys
from collections.abc import Callable, Iterator

from speed import (
    allocation,
    few_cores,
    figures,
    prediction,
    replay,
    sampled_errors,
    sampled_runs,
    simulation,
    trap_cost,
    unattached,
)
from tlbtrap import cli, host
from tlbtrap.terminal import ui

PARTS: dict[str, Callable[[], Iterator[figures.Figure]]] = {
    "trap": trap_cost.against_a_fault,
    "footprint": trap_cost.by_footprint,
    "ranges": trap_cost.by_ranges,
    "models": trap_cost.with_every_model,
    "nested": trap_cost.nested_against_native,
    "cores": few_cores.against_one_cpu,
    "precise": simulation.precise_engine,
    "fast": simulation.fast_engine,
    "sampled": sampled_runs.real_programs,
    "large": sampled_runs.large_footprint,
    "burst": trap_cost.of_a_burst,
    "estimates": sampled_errors.against_precise,
    "replay": replay.against_live,
    "unattached": unattached.against_stock,
    "allocation": allocation.against_stock,
    "prediction": prediction.against_the_clock,
}


def main() -> int:
    chosen = cli.choose("part", PARTS, __doc__)
    host.require(host.Job.VM)
    measured: list[figures.Figure] = []
    try:
        for name in chosen:
            ui.say(f"Measuring {name}")
            for figure in PARTS[name]():
                ui.say(f"  {figure.name}: {figure.value():.3f} ({figure.label})")
                measured.append(figure)
    finally:
        # A part that fails should not cost the minutes of those before it.
        if measured:
            met = sum(figure.is_met() for figure in measured)
            print(f"{figures.table(measured)}\n\n{met} of {len(measured)} met")
    return 0


if __name__ == "__main__":
    sys.exit(cli.exit_status(main))
