"""Where the paging policies put memory, and what their faults take. Nothing is trapped."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, product
from statistics import median

from tlbtrap.contiguity import survey
from tlbtrap.contiguity.survey import Figures, Survey
from tlbtrap.experiments.catalogue.definitions import Settings
from tlbtrap.experiments.catalogue.records import Findings
from tlbtrap.experiments.instruments.common import cases_of, guest_of, plan_of
from tlbtrap.experiments.lab import aged, mm_costs
from tlbtrap.experiments.lab.runner import booted
from tlbtrap.vm import VmOptions

LEAST_RANGE_PAGES = 8
PERCENTS = range(5, 100, 5)
# The THP mode that gives faults of each size, and the pages of such a fault.
FAULT_SIZES = {"4 KiB": ("never", 1), "2 MiB": ("always", 512)}
FREE_SIZES = {"under 2 MiB": 1, "under 32 MiB": 512, "under 1 GiB": 8192, "from 1 GiB": 1 << 18}


def contiguity(settings: Settings, findings: Findings) -> None:
    """Where a case runs several copies at once, the figures are those of the first."""
    for labels, (one, *_) in _surveys(settings, findings, copies=1):
        values = {f"peak.{key}": value for key, value in one.peak.items() if "." not in key}
        values |= {f"average.{key}": value for key, value in one.average.items() if "." not in key}
        values |= {key: value for key, value in one.average.items() if key.startswith("ideal.")}
        values["anchors.entries_99"] = one.peak["anchors.entries_99"]
        for unit in ("count", "pages"):
            values[f"ranges.{unit}"] = _from_size(one.peak, LEAST_RANGE_PAGES, unit)
        findings.add(values, **labels)


def timeline(settings: Settings, findings: Findings) -> None:
    """Follows the coverage of two copies of a workload that run at once."""
    for labels, copies in _surveys(settings, findings, copies=2):
        for (copy, one), percent in product(enumerate(copies, start=1), PERCENTS):
            time = one.samples[-1]["time_ns"] * percent / 100
            sample = next(sample for sample in one.samples if sample["time_ns"] >= time)
            values = {"coverage_32": sample["coverage_32"]}
            findings.add(values, case=labels["case"], copy=copy, percent_of_run=percent)


def _surveys(
    settings: Settings, findings: Findings, copies: int
) -> Iterator[tuple[dict[str, str], list[Survey]]]:
    labels, cases = [], []
    for workload, (own, case) in product(settings.workloads, cases_of(settings)):
        plan, keys = plan_of(workload, settings), {"copies": copies, **case}
        command = *plan.command, *keys.pop("arguments", ())
        labels.append({"workload": workload, **own})
        cases.append(aged.Case(replace(plan, command=command), **keys))
    with guest_of(settings, findings) as guest:
        return zip(labels, aged.run(guest, cases, settings.hog), strict=True)


def free_runs(settings: Settings, findings: Findings) -> None:
    """On a fresh boot, the workloads run two at a time, and the policy is the whole system's."""
    ((name, case),) = settings.cases.items()
    plans = [plan_of(workload, settings) for workload in settings.workloads]
    with guest_of(settings, findings) as guest:
        aged.set_thp(guest, "always")
        aged.set_policy(guest, case["paging"])
        for plan in plans:
            plan.write_inputs(guest.vm.cwd)
        for first, second in pairwise(shlex.join(plan.command) for plan in plans):
            guest.call("sh", "-ec", f"{first} & {second}; wait $!")
        free = survey.parse(guest.call("tlbtrap-contiguity", "--system", "--kpageflags")).free
    from_each = [_from_size(free, least, "pages") for least in FREE_SIZES.values()]
    for size, (these, larger) in zip(FREE_SIZES, pairwise([*from_each, 0]), strict=True):
        findings.add({"pages": these - larger, "free_pages": free["pages"]}, case=name, size=size)


def _from_size(figures: Figures, least_pages: int, unit: str) -> float:
    sizes = survey.size_classes(figures)
    return sum(figures[f"sizes.{size}.{unit}"] for size in sizes if size >= least_pages)


def faults(settings: Settings, findings: Findings) -> None:
    with guest_of(settings, findings, counting=True) as guest:
        aged.set_thp(guest, "always")
        for workload, (name, case) in product(settings.workloads, settings.cases.items()):
            counts = aged.faults(guest, case["paging"], workload, settings.mib << 20)
            findings.add(counts, workload=workload, case=name)


def fault_cost(settings: Settings, findings: Findings) -> None:
    """The guest has QEMU's usual CPU, so it clears a page with the code that a real CPU runs."""
    with booted(VmOptions(memory=f"{settings.memory_mib}M"), counting=True) as guest:
        findings.provenance |= guest.vm.provenance
        for (size, (mode, pages)), policy in product(FAULT_SIZES.items(), settings.policies):
            aged.set_thp(guest, mode)
            aged.set_policy(guest, policy)
            cost = median(mm_costs.per_page(guest, 3, huge=pages > 1)["write_fault"])
            findings.add({"instructions": pages * cost}, size=size, policy=policy)
