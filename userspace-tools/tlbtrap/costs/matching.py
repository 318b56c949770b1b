"""Matches perf files and timings with the results whose walks they price."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from tlbtrap import pages
from tlbtrap.costs.inputs import Counted, Inputs, Timed, words
from tlbtrap.costs.labels import ask
from tlbtrap.errors import TlbtrapError
from tlbtrap.results.result import Result
from tlbtrap.terminal.text import printable

Source = TypeVar("Source", Counted, Timed)
Words = tuple[str, ...]

# A THP run with this many times the walks of the 4K run suggests swapped labels. Runs vary, and THP
# may have gone unused, but neither adds this much.
SWAPPED_RATIO = 1.5


class Workload(NamedTuple):
    """The results of one command, and the sources of their costs."""

    command: Words
    results: list[tuple[Path, Result]]
    counted: dict[str, Counted]  # by the configuration's label
    timed: Timed | None


def label_of(result: Result) -> str:
    counters = result.counters
    if result.configuration.dimensions == 2:
        return _nested_label(result)
    huge = any(
        counters.get(key) for key in ("footprint.huge_pages", "tlb.walks_2m", "tlb.walks_1g")
    )
    return pages.HUGE if huge or result.configuration.thp == "always" else pages.BASE


def _nested_label(result: Result) -> str:
    """Returns a guest's label, such as THP+4K.

    Some of any guest's memory is on small host pages, so the host's page size is the one that most
    walks had.
    """
    counters = result.counters
    in_guest = counters.get("engine.guest_huge_walks") or result.configuration.thp == "always"
    in_host = 2 * counters.get("engine.host_huge_walks", 0) > counters.get("tlb.walks", 0)
    return "+".join(pages.HUGE if huge else pages.BASE for huge in (in_guest, in_host))


def workloads(inputs: Inputs) -> list[Workload]:
    by_command: dict[Words, list[tuple[Path, Result]]] = defaultdict(list)
    for path, result in inputs.results:
        by_command[words(shlex.join(result.configuration.command))].append((path, result))
    labels: dict[str, set[str]] = defaultdict(set)
    for command, results in by_command.items():
        labels[command[0]].update(label_of(result) for _, result in results)
    if not by_command:
        # With no result to match them with, all the files are taken to be of one program.
        by_command[("",)], labels[""] = [], set()

    counted = _by_program(inputs.counted, list(labels))
    timed = _by_program(inputs.timed, list(labels))
    found = []
    for command, results in by_command.items():
        by_label: dict[str, list[Counted]] = defaultdict(list)
        for file in counted[command[0]]:
            label = file.said.label or _implied_label(file, labels[command[0]], inputs)
            by_label[label].append(file)
        files = {label: _best(rivals, command) for label, rivals in by_label.items()}
        _check_order(files)
        timings = timed[command[0]]
        found.append(
            Workload(command, results, files, _best(timings, command) if timings else None)
        )
    return found


def _by_program(sources: Sequence[Source], programs: Sequence[str]) -> dict[str, list[Source]]:
    found: dict[str, list[Source]] = {program: [] for program in programs}
    for source in sources:
        program = programs[0] if len(programs) == 1 else words(source.command)[0]
        if program not in found:
            what = f"is of '{source.command}'" if source.command else "names no command"
            raise TlbtrapError(
                printable(
                    f"{source.path} {what}, and the results are of several other programs; "
                    "report one program at a time"
                )
            )
        found[program].append(source)
    return found


def _implied_label(file: Counted, labels: set[str], inputs: Inputs) -> str:
    """Returns the label for an unlabelled file: that of the results, if they all have the same.

    A file that is the only input has the same figures under any label, so it is taken as 4K.
    """
    guest, doubt = file.said.guest, file.said.doubt
    possible = pages.LABELS[2:] if guest else pages.LABELS
    choices = tuple(label for label in possible if label in labels)
    if doubt:
        raise ask(file.path, doubt, possible)
    if guest and not choices:
        raise ask(file.path, guest, possible)
    if len(labels) > 1:
        reason = "it does not say its page size, and the results have several"
        raise ask(file.path, reason, choices)
    if choices:
        return choices[0]
    if len(inputs.counted) > 1 or inputs.timed:
        raise ask(file.path, "it does not say its page size, and no result does", possible)
    return pages.BASE


def _check_order(files: dict[str, Counted]) -> None:
    """Refuse labels taken from file names if they give THP far more walks than 4K pages."""
    small, huge = files.get(pages.BASE), files.get(pages.HUGE)
    if not (small and huge and (small.said.is_from_name or huge.said.is_from_name)):
        return
    for role in ("walk_cycles", "walks"):
        with_small, with_huge = (file.quantities.values.get(role) for file in (small, huge))
        if with_small and with_huge and with_huge > SWAPPED_RATIO * with_small:
            raise TlbtrapError(
                printable(
                    f"{huge.path} would be {pages.HUGE} and {small.path} {pages.BASE}, but the "
                    f"first has {with_huge / with_small:,.1f} times the {role.replace('_', ' ')}; "
                    "label both, as in --perf 4K=FILE THP=FILE"
                ),
                status=2,
            )


def _best(rivals: list[Source], command: Words) -> Source:
    closest = [source for source in rivals if words(source.command) == command] or rivals
    if len(closest) > 1:
        raise TlbtrapError(
            printable(
                f"{closest[0].path} and {closest[1].path} both give the costs of one "
                "configuration; leave one out, or label them, as in --perf 4K=FILE THP=FILE"
            ),
            status=2,
        )
    return closest[0]
