"""Unmovable memory under the kernel hog: where it lies, what made it, and how a burst is met."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from tlbtrap.analysis.scan.vocabulary import HUGE
from tlbtrap.experiments.catalogue.definitions import Labels, Settings
from tlbtrap.experiments.catalogue.records import Findings
from tlbtrap.experiments.instruments.common import kernel_load
from tlbtrap.experiments.lab import confinement
from tlbtrap.experiments.lab.runner import Runner

BLOCKS = ("2M", "4M", "32M", "1G")
SOURCES = ("network", "slab", "file_systems", "page_tables", "other")
# How long the unmovable region may take to shrink again after a burst.
SHRINK_SECONDS = 60


def unmovable(settings: Settings, findings: Findings) -> None:
    labels: Labels = {"machine": settings.machine, "spread": settings.spread}
    # The other machines' figures need this run's blocks, so there a kill fails the run.
    may_be_killed = settings.machine == confinement.FIXED_SPLIT
    with (
        _booted(settings, findings) as guest,
        _noting_oom(guest, findings, labels, may_be_killed),
    ):
        with confinement.holding(guest, *kernel_load(settings)):
            figures = confinement.scan(guest).figures
            allocated = confinement.allocatable_gigabytes(guest)
        for block in BLOCKS:
            keys = "all", "unmovable_or_unknown", "compactable"
            findings.add({key: figures[f"{block}.{key}"] for key in keys}, **labels, block=block)
        values = {
            "gigabytes.obtainable": figures["1G.obtainable"],
            "gigabytes.allocated": allocated,
            "blocked.pages": figures["2M.unmovable_or_unknown"] * HUGE,
            "blocked.free_pages": figures["blocked.free_pages"],
            "blocked.packed_pages": math.ceil(figures["blocked.kernel_pages"] / HUGE) * HUGE,
        }
        findings.add(values, **labels)


def burst(settings: Settings, findings: Findings) -> None:
    labels = {"machine": settings.machine}
    with _booted(settings, findings) as guest:
        has_region = settings.machine == confinement.CONTIGUITAS
        states = {"before": confinement.state(guest)} if has_region else {}
        values: dict[str, float] = {}
        with _noting_oom(guest, findings, labels), confinement.holding(guest, *confinement.BURST):
            if has_region:
                states["peak"] = confinement.state(guest)
            values["gigabytes.peak"] = confinement.allocatable_gigabytes(guest)
        if "peak" in states:
            first = states["before"]["unmovable.pages"]
            states["after"] = after = confinement.wait_until(
                guest, lambda now: now["unmovable.pages"] <= first, SHRINK_SECONDS
            )
            values["spilled"] = after["unmovable.spilled_pages"] + after["movable.spilled_pages"]
        values |= {f"region.{when}": state["unmovable.pages"] for when, state in states.items()}
        values["gigabytes.after"] = confinement.allocatable_gigabytes(guest)
    findings.add(values, **labels)


def sources(settings: Settings, findings: Findings) -> None:
    with _booted(settings, findings) as guest:
        counts = confinement.attributed(guest, lambda: kernel_load(settings))[1]
    pages = {source: counts[f"{source}.pages"] for source in SOURCES}
    for source, own in pages.items():
        findings.add({"pages": own, "attributed_pages": sum(pages.values())}, source=source)


@contextmanager
def _booted(settings: Settings, findings: Findings) -> Iterator[Runner]:
    with confinement.boot(settings.machine) as guest:
        findings.provenance |= guest.vm.provenance
        yield guest


@contextmanager
def _noting_oom(
    guest: Runner, findings: Findings, labels: Labels, may_be_killed: bool = True
) -> Iterator[None]:
    """A hog that is killed for lack of memory is a finding. Its other failures fail the run."""
    killed = False
    try:
        yield
    except confinement.HogFailedError:
        if not (killed := may_be_killed and "Out of memory" in guest.call("dmesg")):
            raise
    findings.add({"oom_killed": int(killed)}, **labels)
