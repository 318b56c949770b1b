"""Reads and checks a report's inputs: results, perf's files, timings and costs given by hand."""

import math
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path, PurePath
from typing import NamedTuple

from tlbtrap import pages, timing
from tlbtrap.costs import labels, perf
from tlbtrap.errors import TlbtrapError
from tlbtrap.results import result
from tlbtrap.results.instances import instances
from tlbtrap.results.result import Result
from tlbtrap.terminal.text import printable

MAX_RESULTS = 10_000
MAX_NUMBER = 1e20

Name = str | PathLike[str]


class Counted(NamedTuple):
    """A file of perf stat's output, with what is known of its configuration."""

    path: Path
    said: labels.Label
    command: str | None
    quantities: perf.Quantities


class Timed(NamedTuple):
    path: Path
    timing: timing.Timing

    @property
    def command(self) -> str:
        return shlex.join(self.timing.command)


@dataclass(frozen=True)
class Inputs:
    results: list[tuple[Path, Result]]
    counted: list[Counted]
    timed: list[Timed]
    walk_cycles: dict[str, float]  # by the configuration's label
    ideal_cycles: float | None
    instructions: float | None

    def has_costs(self) -> bool:
        return self.has_given_costs() or any(modelled_walk(one) for _, one in self.results)

    def has_given_costs(self) -> bool:
        return bool(self.counted or self.timed or self.walk_cycles)


def modelled_walk(one: Result) -> tuple[str, float] | None:
    """Returns the name of a result's first page walker, and the mean cycles of its walks."""
    for model, counter in (("walker", "cycles"), ("asap", "baseline_cycles")):
        for instance in instances(one):
            cycles, walks = (one.counters.get(f"{instance.name}.{k}") for k in (counter, "walks"))
            if instance.model == model and cycles and walks:
                return instance.name, cycles / walks
    return None


def read(
    folders: Iterable[Name],
    *,
    perf_files: Iterable[tuple[str | None, Name]] = (),
    events: Mapping[str, Sequence[str]] | None = None,
    timings: Iterable[Name] = (),
    walk_cycles: Iterable[tuple[str | None, float]] = (),
    ideal_cycles: float | None = None,
    instructions: float | None = None,
) -> Inputs:
    """Load and check all the inputs of a report.

    A perf file whose label is None gets its label from the file itself. In `walk_cycles`, a label
    of None means both native configurations.
    """
    paths, timing_paths = _expand(list(map(Path, folders)))
    timing_paths += map(Path, timings)
    inputs = Inputs(
        [(path, result.load(path)) for path in paths],
        [_counted(label, Path(name), events or {}) for label, name in perf_files],
        [Timed(path, timing.load(path)) for path in _distinct_timings(timing_paths)],
        _by_label(walk_cycles),
        None if ideal_cycles is None else _positive("the ideal cycles", ideal_cycles),
        None if instructions is None else _positive("the instructions", instructions),
    )
    if not (inputs.results or inputs.counted or inputs.timed):
        raise TlbtrapError("nothing to report: name a result folder, --perf or --timing", status=2)
    if inputs.ideal_cycles and not inputs.has_costs():
        raise TlbtrapError(
            "--ideal-cycles needs the cost of a walk: add --perf, --timing or --walk-cycles",
            status=2,
        )
    return inputs


def _expand(folders: list[Path]) -> tuple[list[Path], list[Path]]:
    """Returns the paths of results and of timings.

    A folder that `tlbtrap time` wrote stands for its two results and its timing.
    """
    if len(folders) > MAX_RESULTS:
        raise TlbtrapError(f"too many results for one report (the limit is {MAX_RESULTS:,})", 2)
    results, timings = [], []
    for folder in folders:
        if (folder / timing.FILE_NAME).is_file() and not (folder / result.FILE_NAME).exists():
            results += [folder / pages.BASE, folder / pages.HUGE]
            timings.append(folder)
        else:
            results.append(folder)
    return results, timings


def _distinct_timings(paths: list[Path]) -> Iterable[Path]:
    files = (path / timing.FILE_NAME if path.is_dir() else path for path in paths)
    return {file.resolve(): file for file in files}.values()


def _counted(label: str | None, path: Path, events: Mapping[str, Sequence[str]]) -> Counted:
    file = perf.read(path)
    found = perf.quantities(file, events)
    return Counted(path, labels.find(label, path, file, found), file.command, found)


def _by_label(costs: Iterable[tuple[str | None, float]]) -> dict[str, float]:
    given: dict[str | None, float] = {}
    for name, cycles in costs:
        label = pages.parse(name) if name else None
        if label in given:
            raise TlbtrapError(f"the cycles of a {label or 'page'} walk are given twice", status=2)
        given[label] = _positive("the cycles of a walk", cycles)
    native = dict.fromkeys((pages.BASE, pages.HUGE), given[None]) if None in given else {}
    return native | {label: cycles for label, cycles in given.items() if label}


def _positive(what: str, number: float) -> float:
    if not (math.isfinite(number) and 1 / MAX_NUMBER <= number <= MAX_NUMBER):
        raise TlbtrapError(f"{what} must be above 0 and at most {MAX_NUMBER:g}", status=2)
    return float(number)


def split_label(argument: str) -> tuple[str | None, str]:
    """Split [LABEL=]FILE. If the whole argument names an existing file, it has no label."""
    label, equals, name = argument.partition("=")
    if not equals or (not pages.find(label) and not Path(name).exists()) or Path(argument).exists():
        return None, argument
    return label, name


def parse_number(option: str, text: str) -> float:
    if not re.fullmatch(r"\d[\d_]*(\.\d+)?([eE][+-]?\d+)?", text.strip()):
        raise TlbtrapError(
            f"{option} takes a number such as 35, 27.5 or 1.2e9, with no commas; "
            f"not '{printable(text)}'",
            status=2,
        )
    return float(text.replace("_", ""))


def words(command: str | None) -> tuple[str, ...]:
    """Returns a command's words in the form in which commands are compared.

    Quotes are dropped because perf's title has none, and the program's folder because it may
    differ.
    """
    first, *rest = (command or "").replace("'", "").split() or [""]
    return PurePath(first).name, *rest
