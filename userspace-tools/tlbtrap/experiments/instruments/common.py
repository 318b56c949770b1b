"""What the instruments share: a run's guest, its workloads, and the costs of schemes."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from tlbtrap.experiments.catalogue.definitions import Settings
from tlbtrap.experiments.catalogue.records import Findings
from tlbtrap.experiments.lab import aged
from tlbtrap.experiments.lab.runner import Runner
from tlbtrap.vm import HostOptions, VmOptions
from tlbtrap.workloads import suite

# The work for a footprint of 512 MiB, which gives each some hundred thousand walks.
WORK = {"pagerank": 60_000, "bfs": 60_000, "hashjoin": 250_000, "xslookup": 16_000, "gups": 600_000}
WORK_MIB = 512
# A unit of these grows with the footprint by itself.
FIXED_WORK = {"stencil": 2, "liblinear": 1000}


def options_of(settings: Settings) -> VmOptions:
    host = None if settings.host is None else HostOptions(**settings.host)
    return aged.options_for(f"{settings.memory_mib}M", host)


@contextmanager
def guest_of(settings: Settings, findings: Findings, counting: bool = False) -> Iterator[Runner]:
    with aged.boot(options_of(settings), counting=counting) as guest:
        findings.provenance |= guest.vm.provenance
        yield guest


def work_of(name: str, settings: Settings) -> int | None:
    return WORK[name] * settings.mib // WORK_MIB if name in WORK else FIXED_WORK.get(name)


def plan_of(name: str, settings: Settings, work: int | None = None) -> suite.Plan:
    if name in settings.commands:
        return suite.Plan(tuple(shlex.split(settings.commands[name].format(mib=settings.mib))))
    return suite.plan(name, settings.mib << 20, work=work)


def has_phases(name: str, settings: Settings) -> bool:
    """Whether its work is to be told from its initialization."""
    return not settings.whole and name not in settings.commands and name in (*WORK, "stencil")


def scheme_name(instance: str, variant: str) -> str:
    return f"{instance}_{variant}" if variant else instance
