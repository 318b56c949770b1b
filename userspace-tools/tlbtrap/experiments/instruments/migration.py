"""The modelled cycles for which a migration keeps a page from its users."""

import subprocess

from tlbtrap.experiments.catalogue.definitions import Settings
from tlbtrap.experiments.catalogue.records import Findings
from tlbtrap.measure.machines import tools_folder
from tlbtrap.storage.key_values import numbers

CORES = (1, 2, 4, 8, 16, 32, 64)


def by_cores(_: Settings, findings: Findings) -> None:
    for cores in CORES:
        findings.add(modelled(cores), cores=cores)


def modelled(cores: int) -> dict[str, int]:
    command = [str(tools_folder() / "tlbtrap-migration"), f"--cores={cores}"]
    return numbers(subprocess.check_output(command, text=True))
