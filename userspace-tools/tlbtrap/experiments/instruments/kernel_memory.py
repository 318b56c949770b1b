"""Unmovable memory under the kernel hog, and the model of its migration."""

from collections.abc import Iterator
from contextlib import contextmanager

from tlbtrap.experiments.catalogue.definitions import Settings
from tlbtrap.experiments.catalogue.records import Findings
from tlbtrap.experiments.instruments.migration import CORES, modelled
from tlbtrap.experiments.lab import confinement
from tlbtrap.experiments.lab.runner import Runner

BLOCKS = ("2M", "4M", "32M", "1G")
SOURCES = ("network", "slab", "file_systems", "page_tables", "other")


def unmovable(settings: Settings, findings: Findings) -> None:
    with _booted(settings, findings) as guest, confinement.holding(guest, *_load(settings)):
        figures = confinement.scan(guest).figures
    for block in BLOCKS:
        keys = "all", "unmovable_or_unknown", "compactable"
        values = {key: figures[f"{block}.{key}"] for key in keys}
        findings.add(values, machine=settings.machine, spread=settings.spread, block=block)


def sources(settings: Settings, findings: Findings) -> None:
    with _booted(settings, findings) as guest:
        counts = confinement.attributed(guest, lambda: _load(settings))[1]
    pages = {source: counts[f"{source}.pages"] for source in SOURCES}
    for source, own in pages.items():
        findings.add({"pages": own, "attributed_pages": sum(pages.values())}, source=source)


def migration(_: Settings, findings: Findings) -> None:
    for cores in CORES:
        findings.add(modelled(cores), cores=cores)


@contextmanager
def _booted(settings: Settings, findings: Findings) -> Iterator[Runner]:
    with confinement.boot(settings.machine) as guest:
        findings.provenance |= guest.vm.provenance
        yield guest


def _load(settings: Settings) -> tuple[str, ...]:
    return *confinement.FULL, f"--spread={settings.spread}"
