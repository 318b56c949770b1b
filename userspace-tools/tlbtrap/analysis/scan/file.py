"""scan.json."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from tlbtrap.analysis.scan.vocabulary import CELLS, SIZES, VERDICTS, Gigabyte
from tlbtrap.storage import fields, new_file, stored

FORMAT = stored.Format("tlbtrap-scan", 1, "scan.json", 32 << 20)
MAX_SAMPLES = 1024
BLOCK_KEYS = ("all", "unmovable", "unmovable_or_unknown", "free", "compactable", "after_compaction")
REQUIRED = (
    *(f"{size}.{key}" for size in SIZES for key in BLOCK_KEYS),
    *("pages.all", "1G.obtainable", "1G.obtainable_at_most", "2M.fixed"),
    *("blocked.free_pages", "blocked.kernel_pages"),
)


@dataclass
class Scan:
    """All but `samples` are of the last look."""

    provenance: dict[str, Any]
    figures: dict[str, int]
    gigabytes: list[Gigabyte]
    contiguitas: dict[str, int] = field(default_factory=dict)
    samples: list[dict[str, int]] = field(default_factory=list)  # figures, with a time_ms

    def to_json(self) -> str:
        return json.dumps(FORMAT.head() | asdict(self), indent=1) + "\n"


Scans = Sequence[tuple[Path, Scan]]


def is_scan(source: Path) -> bool:
    if source.is_dir():
        return (source / FORMAT.file_name).exists() and not (source / "result.json").exists()
    if not source.is_file():  # a look into a pipe would take its start from the reader
        return False
    try:
        with source.open("rb") as file:
            return f'"{FORMAT.name}"'.encode() in file.read(256)
    except OSError:
        return False


def save(scan: Scan, folder: Path) -> None:
    new_file.write_or_show(folder / FORMAT.file_name, scan.to_json().encode(), "the scan is")


def load(source: Path) -> Scan:
    return stored.load(source, FORMAT, _parse)


def _parse(document: dict[str, Any]) -> Scan:
    samples = fields.objects(document, "samples")
    scan = Scan(
        fields.value(document, "provenance", dict),
        _figures(fields.counters(document, "figures")),
        list(map(_gigabyte, fields.objects(document, "gigabytes"))),
        fields.counters(document, "contiguitas"),
        [_figures(fields.counters({"samples": one}, "samples"), "time_ms") for one in samples],
    )
    if len({len(one.picture) for one in scan.gigabytes}) != 1:
        raise ValueError("'gigabytes' is empty, or its pictures differ in length")
    return scan


def _figures(figures: dict[str, int], *more: str) -> dict[str, int]:
    for key in (*REQUIRED, *more):
        fields.unsigned(figures, key)
    return figures


def _gigabyte(values: dict[str, Any]) -> Gigabyte:
    verdict, picture = (fields.value(values, key, str) for key in ("verdict", "picture"))
    if verdict not in VERDICTS or not picture or set(picture) - set(CELLS):
        raise ValueError("a gigabyte has an unknown verdict, or a bad picture")
    pages = fields.counters(values, "pages")
    return Gigabyte(fields.unsigned(values, "pfn"), verdict, pages, picture)
