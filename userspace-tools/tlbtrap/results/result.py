"""Defines, writes and reads result.json. See docs/formats.md."""

import argparse
import json
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any

from tlbtrap.details import Details
from tlbtrap.errors import TlbtrapError
from tlbtrap.host.process_files import Locate
from tlbtrap.options.run import SpeltOutOptions
from tlbtrap.results import details_json, fallbacks, real_tlb, schemes, uncertainty
from tlbtrap.results.schemes import Metric, Scheme
from tlbtrap.storage import new_file, stored
from tlbtrap.storage.schema import Counters
from tlbtrap.terminal import ui
from tlbtrap.terminal.layout import ABSENT
from tlbtrap.terminal.text import printable

FILE_NAME = "result.json"
TRACE_NAME = "trace.bin"
MAX_BYTES = 16 << 20
_REQUIRED = (
    *(f"configuration.{key}" for key in ("command", "tlb", "models", "engine", "threads")),
    *(f"details.{key}" for key in details_json.TABLES),
    *(f"details.other_{key}" for key in ("processes", "mappings", "pcs")),
)
FORMAT = stored.Format("tlbtrap-result", 1, FILE_NAME, MAX_BYTES, _REQUIRED)
# The part of MAX_BYTES that is set aside for the text around the rows of the details.
FRAME_BYTES = 256 << 10

# The counters that mark a result as incomplete unless they are zero, each with its warning.
GAPS = {
    "process.untrapped_children": "the counts leave out the program's child processes ({:,}), "
    "because of --no-children, a lack of memory, or over 4,096 being alive",
    "process.untrapped_execs": "some counts stop at an exec ({:,}) that could not be followed: "
    "the program gained privileges by it, or memory was short",
    "process.unlisted": "some processes ({:,}) are in the totals, but have no counts of their own",
    "footprint.failed_measurements": "the footprint may have missed its peak "
    "(failed measurements: {:,})",
    "traps.untrappable": "some of the kernel's accesses ({:,}) came where no trap can be taken, "
    "and failed uncounted",
    "traps.unwatched": "some pages ({:,}) could not be loaded into the real TLB, "
    "so misses on them went unseen",
    "engine.spared_evictions": "some evictions ({:,}) were put off until the next trap, "
    "and misses on those pages went unseen meanwhile",
    "threads.without_tlb": "some threads ({:,}) got no TLB of their own, and used a shared one",
    "threads.overlaps": "threads were moved apart and ran at once ({:,} times), "
    "so their private TLBs missed some accesses",
    "engine.stalls": "some translations ({:,}) would not stay in the real TLB, "
    "so misses on their pages went unseen",
    "traps.coarse": "some traps ({:,}) were on a huge page that lies on smaller host pages and "
    "was not mapped by PTEs, so other misses inside it went unseen",
    "traps.unbacked": "the host gave no address for some misses ({:,}), which count as "
    "having no range",
    "trace.lost_events": "the trace has lost events ({:,})",
}
# Like GAPS, for counters whose key starts with the name of any model instance.
MODEL_GAPS = {
    "untracked_regions": "model '{model}' had no room for some regions ({:,}), "
    "whose walks count as ideal misses: raise its 'regions'",
}
NO_WINDOWS = (
    "model '{model}' found none of the program's page tables in order, so it could not prefetch "
    "from them: start or record the program with --ordered-tables"
)


@dataclass(frozen=True, kw_only=True)
class Configuration(SpeltOutOptions):
    """A run's options, what it measured, and how it ended. None means unknown or inapplicable."""

    command: list[str]
    pid: int | None = None
    duration_s: float | None = None
    replay_of: str | None = None
    marker: str | None = None
    dimensions: int | None = None
    aslr: bool | None = None
    vm: dict[str, Any] | None = None
    exit_status: int | None = None
    signal: int | None = None
    interrupted: bool | None = None

    def program(self) -> str:
        """Returns a short name for what was measured."""
        if self.command:
            return PurePath(self.command[0]).name
        if self.pid is not None:
            return f"PID {self.pid}"
        return PurePath(self.replay_of or ABSENT).name


@dataclass(frozen=True)
class Result:
    configuration: Configuration
    provenance: dict[str, Any]
    counters: Counters
    details: Details = field(default_factory=Details)
    schemes: tuple[Scheme, ...] = schemes.UNSTORED
    metrics: tuple[Metric, ...] = ()
    # What /proc/paging_stats gained during the run, without the keys that gained nothing.
    paging_counters: Counters = field(default_factory=dict)

    def __post_init__(self) -> None:
        schemes.check(self.schemes, self.metrics)

    def gaps(self) -> list[str]:
        gaps = [gap.format(count) for key, gap in GAPS.items() if (count := self.counters.get(key))]
        gaps += uncertainty.gaps(self)
        for key, count in self.counters.items():
            model, _, name = key.partition(".")
            if count and name in MODEL_GAPS:
                gaps.append(MODEL_GAPS[name].format(count, model=printable(model)))
            if count and name == "uncovered" and self._had_no_windows(model):
                gaps.append(NO_WINDOWS.format(model=printable(model)))
        if fell_back := fallbacks.describe(self.configuration.paging, self.paging_counters):
            gaps.append(printable(fell_back))
        if self.configuration.stopped and self.counters.get("traps") == 0:
            gaps.append("nothing was counted: after --stopped, something has to start the counting")
        # The plain test VM is also a guest when it runs under KVM, but gets no warning: nobody
        # expects two dimensions of it.
        vm = self.configuration.vm
        if self.configuration.dimensions == 1 and (vm is None or vm.get("host")):
            gaps.append(
                "it ran in a guest that is not told its host addresses, "
                "so these counts are of one dimension only"
            )
        if real_tlb.is_in_doubt(self):
            gaps.append(
                "no probe has shown the hardware engine's TLB to be a real one, "
                "and under shadow paging or emulation its walks mean nothing"
            )
        if self.provenance.get("out_of_memory"):
            gaps.append("the VM ran out of memory in this run, which needs a larger --memory")
        if self.configuration.interrupted:
            gaps.append("the run was interrupted, and these are its counts up to then")
        return gaps

    def _had_no_windows(self, model: str) -> bool:
        walks, coalesced, uncovered = (
            self.counters.get(f"{model}.{key}", 0) for key in ("walks", "coalesced", "uncovered")
        )
        return f"{model}.prefetches" in self.counters and uncovered == walks - coalesced

    def to_json(self, indent: int | None = 2) -> str:
        document = {
            **FORMAT.head(),
            # The command goes first, for whoever opens the file.
            "configuration": {"command": []} | asdict(self.configuration),
            "provenance": self.provenance,
            "counters": self.counters,
        }
        if self.paging_counters:
            document["paging_counters"] = self.paging_counters
        if self.schemes is not schemes.UNSTORED:
            document["schemes"] = list(map(asdict, self.schemes))
        if self.metrics:
            document["metrics"] = list(map(asdict, self.metrics))
        # ASCII output keeps the surrogates that stand for non-UTF-8 bytes in arguments.
        text = json.dumps(document, indent=indent, ensure_ascii=True)
        if self.details == Details():
            return text
        return f'{text[:-1].rstrip()},\n  "details": {details_json.dumps(self.details)}\n}}'


def add_output_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        type=Path,
        metavar="DIR",
        help=f"the folder for {FILE_NAME}, which is never overwritten",
    )


def check_destination(folder: Path, name: str = FILE_NAME) -> None:
    """Refuse a folder that save() would refuse, and create nothing."""
    new_file.check(folder / name, "choose another folder")


def save(result: Result, folder: Path, locate: Locate | None = None) -> None:
    """Write folder/result.json.

    If that fails, the counts are printed and saved in a temporary folder: they may be hours' work.
    """
    # This module imports pyelftools, which no reader of a result should wait for.
    from tlbtrap.results import symbols

    summary = replace(result, details=Details())
    named = replace(result.details, pcs=symbols.resolve(result.details.pcs, locate))
    room = MAX_BYTES - FRAME_BYTES - len(summary.to_json()) - len(json.dumps(named.deviations))
    result = replace(result, details=details_json.fit(named, result.counters, room))
    try:
        _write(result, folder)
    except OSError as error:
        places = "printed above"
        with suppress(OSError):
            rescue = Path(tempfile.mkdtemp(prefix="tlbtrap-result-"))
            _write(result, rescue)
            places += f" and saved in {printable(rescue)}"
        ui.say(summary.to_json(indent=None))
        raise TlbtrapError(
            f"cannot write {printable(folder / FILE_NAME)}: {error.strerror}; "
            f"the result is {places}"
        ) from None


def _write(result: Result, folder: Path) -> None:
    new_file.write(folder / FILE_NAME, f"{result.to_json()}\n".encode())


def load(source: Path) -> Result:
    """Read a result folder or its file. Fields that a later tlbtrap added are ignored."""
    return stored.load(source, FORMAT, Result)
