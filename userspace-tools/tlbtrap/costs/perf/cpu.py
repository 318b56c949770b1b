"""Asks Linux about the CPU that perf is to count on."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from tlbtrap import host
from tlbtrap.costs.perf.events import ARM, EFFICIENCY_CORES, PERFORMANCE_CORES

PMUS = Path("/sys/bus/event_source/devices")


class Cpu(NamedTuple):
    name: str
    virtual: bool
    pmu: str  # the PMU of the chosen type of core; empty unless the CPU is hybrid
    cores: frozenset[int]  # the cores of that type that this process may run on


def detect() -> Cpu:
    first = host.CPUINFO.read_text().partition("\n\n")[0]
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", first, re.MULTILINE))
    name = f"{fields.get('model name', 'unknown')} ({fields.get('vendor_id', 'unknown')})"
    if "CPU implementer" in fields:
        name = f"part {fields.get('CPU part', 'unknown')} of {fields['CPU implementer']} ({ARM})"
    virtual = "hypervisor" in fields.get("flags", "").split()
    allowed = frozenset(os.sched_getaffinity(0))
    for pmu in (PERFORMANCE_CORES, EFFICIENCY_CORES):
        if cores := allowed & _cores_of(pmu):
            return Cpu(name, virtual, pmu, cores)
    return Cpu(name, virtual, "", allowed)


def _cores_of(pmu: str) -> set[int]:
    try:
        spans = re.findall(r"(\d+)(?:-(\d+))?", (PMUS / pmu / "cpus").read_text())
    except FileNotFoundError:
        return set()
    return {core for first, last in spans for core in range(int(first), int(last or first) + 1)}
