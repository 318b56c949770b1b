"""Writes and reads timing.json. See docs/overhead.md."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from tlbtrap.storage import new_file, stored
from tlbtrap.timing.record import LEAST_RUNS, MOST_RUNS, SIDES, Run, Timing, Trapped, WarmUp

FILE_NAME = "timing.json"
MAX_BYTES = 16 << 20
FORMAT = stored.Format("tlbtrap-timing", 1, FILE_NAME, MAX_BYTES)


@dataclass
class _Side:
    warm_up: WarmUp
    runs: list[Run]
    trapped: Trapped


@dataclass
class _File:
    """A timing as it is stored: grouped by side, whereas a Timing has one dict for each field."""

    command: list[str]
    cpu: str
    mhz: Annotated[float, Meta(ge=1, le=1e6)]
    thp_mode: str
    provenance: dict[str, Any]
    sides: dict[str, _Side]

    def __post_init__(self) -> None:
        for label in SIDES:
            if label not in self.sides:
                raise ValueError(f"the side '{label}' is missing")
        pairs, others = (len(self.sides[label].runs) for label in SIDES)
        if pairs != others or not LEAST_RUNS <= pairs <= MOST_RUNS:
            raise ValueError(
                f"the sides need as many 'runs' each, from {LEAST_RUNS} to {MOST_RUNS:,}"
            )


def save(timing: Timing, folder: Path) -> None:
    """Write timing.json. If that fails, print the content, because it may be hours' work."""
    sides = {
        label: _Side(timing.warm_ups[label], timing.runs[label], timing.trapped[label])
        for label in SIDES
    }
    file = _File(timing.command, timing.cpu, timing.mhz, timing.thp_mode, timing.provenance, sides)
    document = FORMAT.head() | asdict(file)
    content = f"{json.dumps(document, indent=2)}\n".encode()
    new_file.write_or_show(folder / FILE_NAME, content, "the timing is", json.dumps(document))


def load(source: Path) -> Timing:
    """Read a timing's folder or its file. Fields that a later tlbtrap added are ignored."""
    file = stored.load(source, FORMAT, _File)
    return Timing(
        command=file.command,
        cpu=file.cpu,
        mhz=file.mhz,
        thp_mode=file.thp_mode,
        provenance=file.provenance,
        warm_ups={label: file.sides[label].warm_up for label in SIDES},
        runs={label: file.sides[label].runs for label in SIDES},
        trapped={label: file.sides[label].trapped for label in SIDES},
    )
