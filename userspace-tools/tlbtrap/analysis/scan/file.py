"""Writes and reads scan.json, the saved form of a scan."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from tlbtrap.analysis.scan.vocabulary import SIZES, Gigabyte
from tlbtrap.storage import new_file, stored
from tlbtrap.storage.schema import Counters

FORMAT = stored.Format("tlbtrap-scan", 1, "scan.json", 32 << 20, ("contiguitas", "samples"))
MAX_SAMPLES = 1024
BLOCK_KEYS = ("all", "unmovable", "unmovable_or_unknown", "free", "compactable", "after_compaction")
REQUIRED = (
    *(f"{size}.{key}" for size in SIZES for key in BLOCK_KEYS),
    *("pages.all", "1G.obtainable", "1G.obtainable_at_most", "2M.fixed"),
    *("blocked.free_pages", "blocked.kernel_pages"),
)


@dataclass
class Scan:
    """A scan as it is saved. `figures`, `gigabytes` and `contiguitas` are from the last look."""

    provenance: dict[str, Any]
    figures: Counters
    gigabytes: list[Gigabyte]
    contiguitas: Counters = field(default_factory=dict)
    samples: list[Counters] = field(default_factory=list)  # each look's figures and its time_ms

    def __post_init__(self) -> None:
        looks = [(self.figures, REQUIRED), *((one, (*REQUIRED, "time_ms")) for one in self.samples)]
        for figures, keys in looks:
            if missing := [key for key in keys if key not in figures]:
                raise ValueError(f"the figure '{missing[0]}' is missing")
        if len({len(one.picture) for one in self.gigabytes}) != 1:
            raise ValueError("'gigabytes' is empty, or its pictures differ in length")

    def to_json(self) -> str:
        return json.dumps(FORMAT.head() | asdict(self), indent=1) + "\n"


Scans = Sequence[tuple[Path, Scan]]


def is_scan(source: Path) -> bool:
    if source.is_dir():
        return (source / FORMAT.file_name).exists() and not (source / "result.json").exists()
    if not source.is_file():  # peeking into a pipe would take its first bytes from the real reader
        return False
    try:
        with source.open("rb") as file:
            return f'"{FORMAT.name}"'.encode() in file.read(256)
    except OSError:
        return False


def save(scan: Scan, folder: Path) -> None:
    new_file.write_or_show(folder / FORMAT.file_name, scan.to_json().encode(), "the scan is")


def load(source: Path) -> Scan:
    return stored.load(source, FORMAT, Scan)
