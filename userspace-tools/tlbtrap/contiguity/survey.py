"""Runs tlbtrap-contiguity, and parses its output into a Survey."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tlbtrap import details
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure import fragmentation, measurement
from tlbtrap.measure.fragmentation import Fragmentation
from tlbtrap.measure.machines import Machine
from tlbtrap.terminal.text import printable

TOOL = "tlbtrap-contiguity"

Figures = dict[str, float]  # by the tool's keys, without the prefix that names the sample


@dataclass
class Survey:
    configuration: dict[str, Any] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)
    exit_status: int | None = None
    expired: bool | None = None
    free_source: str | None = None
    free: Figures = field(default_factory=dict)
    samples_taken: int | None = None
    average: Figures = field(default_factory=dict)
    peak: Figures = field(default_factory=dict)
    samples: list[Figures] = field(default_factory=list)


def take(machine: Machine, arguments: Sequence[str], memory: Fragmentation | None = None) -> Survey:
    """Run tlbtrap-contiguity. A survey is returned even if the measured command fails."""
    provenance = measurement.provenance_of(machine)
    with machine.scratch_file() as output:
        options = ["--supervised", "--output", str(output)]
        status, achieved = fragmentation.run_tool(machine, memory, TOOL, [*options, *arguments])
        text = machine.read(output)
    pairs, _ = details.parse_report(text)
    if "error" in pairs or not pairs:
        reason = pairs.get("error", f"{TOOL} ended with status {status} and no figures")
        raise TlbtrapError(printable(reason), status or 1)
    survey = parse(text)
    survey.provenance = provenance | achieved
    return survey


def parse(text: str) -> Survey:
    """Read the tool's output."""
    pairs, _ = details.parse_report(text)
    survey = Survey(free_source=pairs.pop("free.source", None))
    groups = {"free": survey.free, "average": survey.average, "peak": survey.peak}
    samples: dict[str, Figures] = {}
    for key, word in pairs.items():
        value = int(word) if word.isdigit() else float(word)
        group, _, name = key.partition(".")
        if group == "sample":
            number, _, name = name.partition(".")
            samples.setdefault(number, {})[name] = value
        elif group in groups:
            groups[group][name] = value
    survey.samples = list(samples.values())
    if "samples" in pairs:
        survey.samples_taken = int(pairs["samples"])
    if "exit_status" in pairs:
        survey.exit_status, survey.expired = int(pairs["exit_status"]), pairs["expired"] == "1"
    return survey


def size_classes(*groups: Figures) -> list[int]:
    """Returns the lower bound, in pages, of each size class that any of the groups has."""
    keys = (key for figures in groups for key in figures if key.startswith("sizes."))
    return sorted({int(key.split(".")[1]) for key in keys})
