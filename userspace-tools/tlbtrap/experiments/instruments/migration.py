"""The modelled cycles for which a migration keeps a page from its users."""

import subprocess
from collections.abc import Iterator

from parts import Rows
from tlbtrap.measure.machines import tools_folder
from tlbtrap.storage.key_values import numbers

CORES = (1, 2, 4, 8, 16, 32, 64)
COLUMNS = {
    "unavailable: software": "software.unavailable_cycles",
    "unavailable: noncacheable": "noncacheable.unavailable_cycles",
    "unavailable: cacheable": "cacheable.unavailable_cycles",
    "total: software": "software.total_cycles",
    "total: noncacheable": "noncacheable.total_cycles",
    "total: cacheable": "cacheable.total_cycles",
}


def unavailable_cycles() -> Iterator[Rows]:
    rows = [["victim cores", *COLUMNS]]
    for cores in CORES:
        figures = modelled(cores)
        rows.append([str(cores), *(f"{figures[key]:,}" for key in COLUMNS.values())])
    yield rows


def modelled(cores: int) -> dict[str, int]:
    command = [str(tools_folder() / "tlbtrap-migration"), f"--cores={cores}"]
    return numbers(subprocess.check_output(command, text=True))
