"""Holds and parses a run's details: its counts by process, interval, mapping and PC.

tlbtrap-measure and tlbtrap-replay write them as text; docs/commands.md has its form.
"""

import os
import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Annotated

from msgspec import Meta

from tlbtrap.errors import TlbtrapError
from tlbtrap.storage import key_values
from tlbtrap.storage.schema import Counters, Unsigned
from tlbtrap.terminal.text import printable

_HEADING = re.compile(r"^\[(\w+) ?(.*)\]$\n?", re.MULTILINE)
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2})")

_Pair = Annotated[list[Unsigned], Meta(min_length=2, max_length=2)]
_Triple = Annotated[list[Unsigned], Meta(min_length=3, max_length=3)]
Deviations = dict[str, Annotated[list[int], Meta(min_length=32, max_length=32)]]


@dataclass(frozen=True)
class Process:
    pid: Unsigned
    parent: Unsigned  # 0 for the first process
    name: str
    counters: Counters


@dataclass(frozen=True)
class Interval:
    start_ns: Unsigned
    end_ns: Unsigned
    counters: dict[str, int]  # what each counter gained in this interval


@dataclass(frozen=True)
class Mapping:
    pid: Unsigned
    walks: Unsigned
    start: Unsigned
    end: Unsigned
    name: str  # a path, or "[kind]"


@dataclass(frozen=True)
class Pc:
    pid: Unsigned
    walks: Unsigned
    address: Unsigned
    offset: Unsigned  # the instruction's offset in its file
    name: str  # the name of the mapping that holds the instruction
    symbol: str | None = None
    symbol_offset: int | None = None


@dataclass(frozen=True)
class Placement:
    """Where the largest process's pages lay at its peak. Sizes are in 4 KiB pages."""

    pid: Unsigned
    stride: Unsigned
    coverage: list[_Pair]  # pairs of a count N, and the total size of the N largest mappings
    # For every `stride`th page: its virtual address, its physical address and its mapping's size.
    pages: list[_Triple]


@dataclass(frozen=True)
class Details:
    """A run's counts in detail. Each table, with its `other_` entry, adds up to the totals."""

    processes: list[Process] = field(default_factory=list)
    other_processes: dict[str, int] = field(default_factory=dict)
    intervals: list[Interval] = field(default_factory=list)
    mappings: list[Mapping] = field(default_factory=list)
    other_mappings: Unsigned = 0
    pcs: list[Pc] = field(default_factory=list)
    other_pcs: Unsigned = 0
    placement: Placement | None = None
    # The deviations of a sampled run's totals, by counter. results/uncertainty.py turns
    # them into confidence intervals.
    deviations: Deviations = field(default_factory=dict)

    # The module's config view: `config` has engine, threads, marker, children and tlb, and `models`
    # has the models. A result stores these in its configuration, and not with its details.
    config: dict[str, str] = field(default_factory=dict, compare=False)
    models: list[str] = field(default_factory=list, compare=False)


def is_additive(key: str) -> bool:
    """Whether a counter counts events, so that sums and differences of it mean something."""
    states = "engine.counting", "engine.asleep", "process.finished", "sample.t_percent"
    return not key.startswith(("footprint.", "sample.low.", "sample.high.")) and key not in states


def parse_report(text: str) -> tuple[dict[str, str], dict[str, int]]:
    """Split an output file into what it says about the run, and the counters."""
    header, _, stats = f"\n{text}".partition("\n\n")
    try:
        return dict(key_values.pairs(header)), key_values.numbers(stats)
    except ValueError as error:
        raise TlbtrapError(printable(f"the counters are garbled: {error}")) from None


def parse(text: str) -> Details:
    """Read a details file. Unknown kinds of section and of line are skipped."""
    try:
        return _parse(text)
    except ValueError as error:
        raise TlbtrapError(printable(f"the details are garbled: {error}")) from None


def _parse(text: str) -> Details:
    config: list[tuple[str, str]] = []
    samples: list[tuple[int, dict[str, int]]] = []
    processes: list[Process] = []
    profile: list[tuple[int, str, str]] = []
    placement = None
    deviations: dict[str, list[int]] = {}

    parts = _HEADING.split(text)
    for section, title, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        if section == "config":
            config += key_values.pairs(body)
        elif section == "interval":
            samples.append((int(title), key_values.numbers(body)))
        elif section == "process":
            pid, parent, name = _split(title, 2)
            processes.append(Process(int(pid), int(parent), name, key_values.numbers(body)))
        elif section == "profile":
            profile += [(int(title), kind, rest) for kind, rest in key_values.pairs(body)]
        elif section == "placement":
            placement = _placement(int(title), body)
        elif section == "deviations":
            deviations = {key: list(map(int, rest.split())) for key, rest in key_values.pairs(body)}

    return Details(
        processes=processes,
        intervals=_differences(samples),
        mappings=[Mapping(pid, *_row(rest)) for pid, kind, rest in profile if kind == "mapping"],
        other_mappings=sum(int(rest) for _, kind, rest in profile if kind == "other_mappings"),
        pcs=[Pc(pid, *_row(rest)) for pid, kind, rest in profile if kind == "pc"],
        other_pcs=sum(int(rest) for _, kind, rest in profile if kind == "other_pcs"),
        placement=placement,
        deviations=deviations,
        config={key: value for key, value in config if key != "model"},
        models=[value for key, value in config if key == "model"],
    )


def _placement(pid: int, text: str) -> Placement:
    def rows(wanted: str) -> list[list[int]]:
        lines = (rest for kind, rest in key_values.pairs(text) if kind == wanted)
        return [[int(word, 0) for word in line.split()] for line in lines]

    [[stride]] = rows("stride")
    return Placement(pid, stride, rows("coverage"), rows("page"))


def _differences(samples: list[tuple[int, dict[str, int]]]) -> list[Interval]:
    kept: list[tuple[int, dict[str, int]]] = [(0, {})]
    for end_ns, totals in samples:
        last_ns, last = kept[-1]
        if totals.get("engine.resets", 0) != last.get("engine.resets", 0):
            # A reset has cleared the totals, so the intervals before it are dropped too.
            kept = [(last_ns, {})]
        while _was_revised(kept[-1][1], totals):
            kept.pop()
        kept.append((end_ns, totals))
    return [
        Interval(start_ns, end_ns, _gains(before, after))
        for (start_ns, before), (end_ns, after) in pairwise(kept)
    ]


def _was_revised(before: dict[str, int], after: dict[str, int]) -> bool:
    """Whether the totals fell.

    A sampled run's estimates can fall when the next sampling unit replaces a provisional unit.
    """
    return any(after.get(key, 0) < before.get(key, 0) for key in ("tlb.l1_misses", "tlb.walks"))


def _gains(before: dict[str, int], after: dict[str, int]) -> dict[str, int]:
    return {key: count - before.get(key, 0) for key, count in after.items() if is_additive(key)}


def _row(text: str) -> tuple[int, int, int, str]:
    walks, first, second, name = _split(text, 3)
    return int(walks), int(first, 0), int(second, 0), name


def _split(text: str, numbers: int) -> list[str]:
    """Split off `numbers` words, and then a name, which may be empty or hold spaces."""
    *words, name = f"{text} ".split(" ", numbers)
    raw = _ESCAPE.sub(lambda escape: bytes([int(escape[1], 8)]), os.fsencode(name[:-1]))
    return [*words, os.fsdecode(raw)]
