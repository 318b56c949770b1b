"""Where the paging policies put memory, and what their faults take. Nothing is trapped."""

import shlex
from itertools import pairwise, product

from tlbtrap.contiguity import survey
from tlbtrap.contiguity.survey import Figures, Survey
from tlbtrap.experiments.catalogue.definitions import Settings
from tlbtrap.experiments.catalogue.records import Findings
from tlbtrap.experiments.instruments.common import guest_of, plan_of
from tlbtrap.experiments.lab import aged

LEAST_RANGE_PAGES = 8
PERCENTS = range(5, 100, 5)
FREE_SIZES = {"under 2 MiB": 1, "under 32 MiB": 512, "under 1 GiB": 8192, "from 1 GiB": 1 << 18}


def contiguity(settings: Settings, findings: Findings) -> None:
    for (workload, case), (one,) in _surveys(settings, findings, copies=1).items():
        values = {f"peak.{key}": value for key, value in one.peak.items() if "." not in key}
        values |= {f"average.{key}": value for key, value in one.average.items() if "." not in key}
        values |= {key: value for key, value in one.average.items() if key.startswith("ideal.")}
        values["anchors.entries_99"] = one.peak["anchors.entries_99"]
        for unit in ("count", "pages"):
            values[f"ranges.{unit}"] = _from_size(one.peak, LEAST_RANGE_PAGES, unit)
        findings.add(values, workload=workload, case=case)


def timeline(settings: Settings, findings: Findings) -> None:
    """Of two copies that run at once."""
    for (_, case), copies in _surveys(settings, findings, copies=2).items():
        for (copy, one), percent in product(enumerate(copies, start=1), PERCENTS):
            time = one.samples[-1]["time_ns"] * percent / 100
            sample = next(sample for sample in one.samples if sample["time_ns"] >= time)
            values = {"coverage_32": sample["coverage_32"]}
            findings.add(values, case=case, copy=copy, percent_of_run=percent)


def _surveys(
    settings: Settings, findings: Findings, copies: int
) -> dict[tuple[str, str], list[Survey]]:
    cases = {
        (workload, name): aged.Case(plan_of(workload, settings), copies=copies, **case)
        for workload, (name, case) in product(settings.workloads, settings.cases.items())
    }
    with guest_of(settings, findings) as guest:
        return aged.run_in(guest, cases, settings.hog)


def free_runs(settings: Settings, findings: Findings) -> None:
    """On a fresh boot, the workloads run two at a time, and the policy is the whole system's."""
    ((name, case),) = settings.cases.items()
    plans = [plan_of(workload, settings) for workload in settings.workloads]
    with guest_of(settings, findings) as guest:
        aged.set_thp(guest, "always")
        guest.call("sh", "-c", f"echo {case['paging']} >/proc/sys/vm/paging_policy")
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
