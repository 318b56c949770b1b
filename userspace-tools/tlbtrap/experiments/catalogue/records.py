"""What a run found, and the file that keeps it for every figure that needs it."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from tlbtrap.details import Deviations
from tlbtrap.experiments.catalogue.definitions import Labels, Settings
from tlbtrap.storage import new_file, stored

_REQUIRED = "records", "costs", "provenance", "settings"
FORMAT = stored.Format("tlbtrap-experiment-run", 1, "run.json", 64 << 20, _REQUIRED)


@dataclass(frozen=True)
class Record:
    labels: Labels
    values: Mapping[str, int | float]
    # Only a sampled run has deviations. They are as in a result.
    deviations: Deviations = field(default_factory=dict)


@dataclass
class Findings:
    records: list[Record] = field(default_factory=list)
    # For each scheme: the counter of each of its outcomes, and what one such walk costs.
    costs: dict[str, dict[str, str]] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)

    def add(self, values: Mapping[str, float], **labels: Any) -> None:
        self.records.append(Record(labels, values))

    def were_made_with(self, settings: Settings) -> bool:
        """A setting that is newer than the file counts as having had its default."""
        return _plain(asdict(Settings(""))) | self.settings == _plain(asdict(settings))


def save(path: Path, findings: Findings) -> None:
    document = FORMAT.head() | asdict(findings)
    new_file.write(path, json.dumps(document).encode() + b"\n")


def load(path: Path) -> Findings:
    return stored.load(path, FORMAT, Findings)


def _plain(values: dict[str, Any]) -> dict[str, Any]:
    """Returns the values as they would come back from a file, with lists for tuples."""
    plain: dict[str, Any] = json.loads(json.dumps(values))
    return plain
