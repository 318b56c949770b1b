"""Records each case of each workload once, and replays it under every set of models."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import product
from pathlib import Path

from tlbtrap.experiments.catalogue.definitions import Label, Settings, combinations
from tlbtrap.experiments.catalogue.records import Findings, Record
from tlbtrap.experiments.instruments import caches
from tlbtrap.experiments.instruments.common import (
    Case,
    cases_of,
    guest_of,
    has_phases,
    kernel_load,
    plan_of,
    real_program,
    scheme_name,
    work_of,
)
from tlbtrap.experiments.lab.confinement import holding
from tlbtrap.experiments.lab.recording import record, replay, replay_with_deviations
from tlbtrap.experiments.lab.runner import Runner
from tlbtrap.measure import specs
from tlbtrap.options.run import DEFAULT_TLB
from tlbtrap.terminal import ui


def replayed(settings: Settings, findings: Findings) -> None:
    with (
        guest_of(settings, findings) as guest,
        _hog(guest, settings),
        ui.progress("Recording") as progress,
    ):
        for name, (labels, case) in product(settings.workloads, cases_of(settings)):
            progress.update(", ".join([name, *labels.values()]))
            trace = _recorded(guest, name, case, settings)
            for chosen, models in _model_sets(name, trace, settings):
                counters, deviations = replay_with_deviations(trace, models)
                where = {"workload": name, **labels, **chosen}
                findings.records.append(Record(where, dict(counters), deviations))
    for scheme in specs.declarations(DEFAULT_TLB, ["all"])[0]:
        outcomes = {f"{scheme.model}.{key}": cost for key, cost in scheme.outcomes.items()}
        findings.costs[scheme_name(scheme.model, scheme.variant)] = outcomes


def _hog(guest: Runner, settings: Settings) -> AbstractContextManager[object]:
    if settings.machine:
        return holding(guest, *kernel_load(settings))
    return holding(guest, f"--percent={settings.hog}") if settings.hog else nullcontext()


def _recorded(guest: Runner, name: str, case: Case, settings: Settings) -> Path:
    options = [option.format(scale=settings.scale) for option in case.get("options", ())]
    options.append(f"--paging={case.get('paging', 'default')}")
    if settings.sample:
        options.append(f"--sample-warm-up={_longest_warm_up(name, options, settings)}")
    thp = case.get("thp", "always")
    if program := real_program(name):
        with guest.prepared(program) as whole:
            return record(guest, whole, *options, thp=thp)

    plan = plan_of(name, settings, work_of(name, settings))
    plan.write_inputs(guest.vm.cwd)
    command = plan.command
    if plan.server:
        command = plan.server.command
        options += [f"--warmup={plan.server.warmup}", f"--driver={plan.server.driver}"]
    elif has_phases(name, settings):
        command, options = (*command, "--start"), [*options, "--stopped"]
    return record(guest, command, *options, thp=thp)


def _longest_warm_up(name: str, options: Sequence[str], settings: Settings) -> int:
    tlbs = [one.removeprefix("--tlb=") for one in options if one.startswith("--tlb=")]
    return max(
        specs.warm_up_for(tlbs[-1] if tlbs else DEFAULT_TLB, models)
        for _, models in _model_sets(name, None, settings)
    )


def _model_sets(
    name: str, trace: Path | None, settings: Settings
) -> Iterator[tuple[dict[str, Label], Sequence[str]]]:
    """Without a trace the caches get no other lines, which makes their warm-up the longest."""
    blanks = {"caches": f"scale={settings.scale}", "accesses": "0"}
    needs_caches = any("{caches}" in model for one in settings.replays for model in one["models"])
    if trace and needs_caches and has_phases(name, settings):
        working, idle = (plan_of(name, settings, n).command for n in (work_of(name, settings), 0))
        fills, accesses = caches.unseen_lines(working, idle, replay(trace, ["none"])["tlb.walks"])
        blanks = {"caches": f"{blanks['caches']},{fills}", "accesses": f"{accesses:.3f}"}

    for one in settings.replays:
        if name not in one.get("workloads", settings.workloads):
            continue
        each = one.get("each", {})
        for labels in combinations(each):
            texts = {
                key: each[key][label].format(**blanks) if isinstance(each[key], dict) else label
                for key, label in labels.items()
            }
            yield labels, [model.format(**blanks, **texts) for model in one["models"]]
