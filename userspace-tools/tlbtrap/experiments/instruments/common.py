"""What the instruments share: a run's guest, its workloads, and the costs of schemes."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from tlbtrap.experiments.catalogue.definitions import Settings
from tlbtrap.experiments.catalogue.records import Findings
from tlbtrap.experiments.lab import aged, confinement
from tlbtrap.experiments.lab.runner import Runner
from tlbtrap.measure.machines import tools_folder
from tlbtrap.vm import HostOptions, VmOptions
from tlbtrap.workloads import suite
from tlbtrap.workloads.real_programs import PROGRAMS, Program

# The work for a footprint of 512 MiB, which gives each workload some hundred thousand walks.
WORK = {"pagerank": 60_000, "bfs": 60_000, "hashjoin": 250_000, "xslookup": 16_000, "gups": 600_000}
WORK_MIB = 512
# A unit of work of these workloads grows with the footprint by itself.
FIXED_WORK = {"stencil": 2, "liblinear": 1000}

Case = Mapping[str, Any]


def options_of(settings: Settings) -> VmOptions:
    if settings.machine:
        return confinement.options(settings.machine)
    host = None if settings.host is None else HostOptions(**settings.host)
    return aged.options_for(f"{settings.memory_mib}M", host)


@contextmanager
def guest_of(settings: Settings, findings: Findings, counting: bool = False) -> Iterator[Runner]:
    with aged.boot(options_of(settings), counting=counting) as guest:
        findings.provenance |= guest.vm.provenance
        yield guest


def kernel_load(settings: Settings) -> tuple[str, ...]:
    """The kernel hog's arguments."""
    return *confinement.FULL, f"--spread={settings.spread}"


def cases_of(settings: Settings) -> Iterator[tuple[dict[str, str], Case]]:
    """Yields each case with its labels, crossed with each of the run's policies if it has any."""
    for name, case in settings.cases.items():
        if not settings.policies:
            yield {"case": name}, case
        for policy in settings.policies:
            yield {"case": name, "policy": policy}, {**case, "paging": policy}


def real_program(name: str) -> Program | None:
    return next((one for one in PROGRAMS if one.name == name), None)


def on_host(command: suite.Command) -> suite.Command:
    """Our own workloads are on the guest's PATH, but not on the host's."""
    return str(tools_folder() / command[0]), *command[1:]


def work_of(name: str, settings: Settings) -> int | None:
    return WORK[name] * settings.mib // WORK_MIB if name in WORK else FIXED_WORK.get(name)


def plan_of(name: str, settings: Settings, work: int | None = None) -> suite.Plan:
    if name in settings.commands:
        return suite.Plan(tuple(shlex.split(settings.commands[name].format(mib=settings.mib))))
    return suite.plan(name, settings.mib << 20, work=work)


def has_phases(name: str, settings: Settings) -> bool:
    """Whether the run counts the workload's work alone, without its initialization."""
    return not settings.whole and name not in settings.commands and name in (*WORK, "stencil")


def scheme_name(instance: str, variant: str) -> str:
    return f"{instance}_{variant}" if variant else instance
