"""The options of a run. To add one, add a field here, and a line to the C tool that acts on it.

Each field is an option of `tlbtrap run`, and so of a sweep, and a key of a result's configuration.
Most fields are arguments of tlbtrap-measure too. Never rename a field: stored results use its name.
"""

import argparse
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from tlbtrap import policies
from tlbtrap.errors import TlbtrapError
from tlbtrap.options import folio_sizes, sampling
from tlbtrap.options.option import Option, Section
from tlbtrap.options.values import between, check_interval, check_length

ENGINES = ("precise", "fast", "hardware")
THREAD_MODES = ("shared", "private")
DEFAULT_TLB = "broadwell"


def _field(option: Option) -> Any:
    return field(default=None, metadata={"option": option})


def _os(flag: str, help: str, metavar: str | None = None, **how: Any) -> Any:
    return _field(Option(flag, Section.OS, help, metavar, of_command=True, **how))


def _trap(flag: str, help: str, metavar: str | None = None, **how: Any) -> Any:
    return _field(Option(flag, Section.TRAP, help, metavar, **how))


def _fast_forward(flag: str, help: str, metavar: str, **how: Any) -> Any:
    return _field(Option(flag, Section.FAST_FORWARD, help, metavar, **how))


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """None means that an option was not given, does not apply, or is unknown in an old result."""

    paging: str | None = _os(
        "--paging",
        "%(choices)s (default: %(default)s, the ordinary allocator)",
        "POLICY",
        choices=policies.PAGING_POLICIES,
        default="default",
    )
    thp: str | None = _os(
        "--thp",
        "transparent huge pages during the run (default %(default)s)",
        choices=policies.THP_MODES,
        default="madvise",
        for_tool=False,
    )
    mthp: str | None = _os(
        "--mthp",
        "use multi-size THP of these sizes, from 16K to 2M, for all anonymous memory; "
        "2 MiB pages are then off, unless they are listed or --thp is given",
        "SIZE[,SIZE]",
        parse=folio_sizes.parse,
        for_tool=False,
    )
    ordered_tables: bool | None = _os(
        "--ordered-tables",
        "keep the page tables contiguous and in address order; --model asap implies it",
        default=False,
    )
    fragment_percent: int | None = _os(
        "--fragment",
        f"have a hog hold this much of the free memory meanwhile, up to {policies.MAX_HOG_PERCENT}",
        "PERCENT",
        parse=int,
        check=between(
            0, policies.MAX_HOG_PERCENT, f"a percentage from 0 to {policies.MAX_HOG_PERCENT}"
        ),
        for_tool=False,
    )
    fragment_grain: str | None = _os(
        "--fragment-grain",
        "the hog holds aligned 4 MiB blocks (the default), or scattered 4 KiB pages; or "
        "it scatters kernel objects, over all memory or a quarter, until PERCENT is unmovable",
        choices=tuple(policies.HOG_GRAINS),
        needs=["fragment_percent"],
        for_tool=False,
    )
    fragment_seed: int | None = _os(
        "--fragment-seed",
        f"for the hog and for --age (default {policies.DEFAULT_HOG_SEED})",
        "N",
        parse=int,
        check=between(0, 2**64 - 1, "a number from 0 to 2^64 - 1"),
        needs=["fragment_percent", "aged"],
        for_tool=False,
    )
    aged: bool | None = _os(
        "--age", "first put the free lists in random order", default=False, for_tool=False
    )
    driver: str | None = _os(
        "--driver",
        "CMD is a server: once it is ready, run this shell command line untrapped beside it, "
        "count only meanwhile, and then stop the server",
        "LINE",
    )
    warmup: str | None = _os(
        "--warmup",
        "run this shell command line before the driver, uncounted",
        "LINE",
        needs=["driver"],
        why=", which says when to count",
    )

    tlb: str | None = _trap(
        "--tlb",
        f"the TLB to model (default {DEFAULT_TLB})",
        "PRESET[:key=value,...]",
        sweep_key="tlbs",
    )
    models: list[str] | None = _trap(
        "--model",
        "a model to feed the page walks to; repeatable; or all (default range, spot, segment)",
        "NAME[:key=value,...]",
        default=[],
        sweep_key="models",
    )
    engine: str | None = _trap(
        "--engine",
        "what traps: every miss of the modelled L1 TLBs, only its page walks, "
        "or the real TLB's misses (default %(default)s)",
        choices=ENGINES,
        default=ENGINES[0],
    )
    threads: str | None = _trap(
        "--threads",
        "one TLB for all of a process's threads, or one for each thread, "
        "which makes them take turns on one CPU (default %(default)s)",
        choices=THREAD_MODES,
        default=THREAD_MODES[0],
    )
    children: bool | None = _trap("--no-children", "do not follow child processes", default=True)
    stopped: bool | None = _trap(
        "--stopped",
        "count nothing until `tlbtrap control PID start`, or the program's tlbtrap_start()",
        default=False,
    )
    interval_s: float | None = _trap(
        "--interval",
        "also save the counts of every S seconds",
        "S",
        parse=float,
        check=check_interval,
    )

    sample: str | None = _field(sampling.OPTION)

    start_at: str | None = _fast_forward(
        "--start-at",
        "trap nothing until the program, or a library, reaches this function",
        "SYMBOL",
        check=check_length,
        starts=True,
        legend="from {}()",
    )
    start_on_output: str | None = _fast_forward(
        "--start-on-output",
        "trap nothing until a line of its output matches, as for grep -E",
        "REGEX",
        check=check_length,
        starts=True,
        of_command=True,
        legend="from the first output to match '{}'",
    )
    start_after_s: float | None = _fast_forward(
        "--start-after",
        "trap nothing for the first S seconds",
        "S",
        parse=float,
        check=check_interval,
        starts=True,
        legend="from {:g} s on",
    )
    stop_after: int | None = _fast_forward(
        "--stop-after",
        "detach once so many have been counted",
        "WALKS",
        parse=int,
        check=between(1, 10**18 - 1, "a number of walks, from 1 up"),
        legend="until about {:,} walks",
    )

    @staticmethod
    def from_args(args: argparse.Namespace) -> "RunOptions":
        """Returns those options of a run that the verb has, after checking them."""
        names = (name for name in OPTIONS if hasattr(args, name))
        options = RunOptions(**{name: OPTIONS[name].read(args, name) for name in names})
        if options.mthp and "thp" not in args.given:
            options = replace(options, thp=None)
        options.check()
        return options

    def check(self) -> None:
        """Refuse a bad value or combination. The emulator checks the specs of TLBs and models."""
        given = {name: one for name, one in OPTIONS.items() if one.is_given(getattr(self, name))}
        for name, option in given.items():
            if option.needs and not given.keys() & option.needs:
                flags = " or ".join(OPTIONS[other].flag for other in option.needs)
                raise TlbtrapError(f"{option.flag} needs {flags}{option.why}", status=2)
            if option.section is Section.FAST_FORWARD and "driver" in given:
                reason = f"--driver says when to count: leave out {option.flag}"
                raise TlbtrapError(reason, status=2)
            if option.check:
                option.check(option.flag, getattr(self, name))
        if self._lists_2m() and self.thp not in (None, "always"):
            raise TlbtrapError(f"--mthp has 2M, which --thp {self.thp} contradicts", status=2)

    def _lists_2m(self) -> bool:
        return folio_sizes.PMD_SIZE in folio_sizes.listed(self.mthp)

    def with_defaults(self) -> Self:
        defaults = {name: one.default for name, one in OPTIONS.items()}
        if self.mthp:
            defaults["thp"] = "always" if self._lists_2m() else "never"
        unset = (name for name in OPTIONS if getattr(self, name) is None)
        return replace(self, **{name: defaults[name] for name in unset})

    def values(self, names: Iterable[str] | None = None) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (OPTIONS if names is None else names)}

    def arguments(self, names: Iterable[str] | None = None) -> list[str]:
        """Returns the options as arguments for the C tools."""
        for_tool = (item for item in self.values(names).items() if OPTIONS[item[0]].for_tool)
        return [word for name, value in for_tool for word in OPTIONS[name].arguments(value)]

    def span(self) -> list[str]:
        """Returns where a fast-forward started and stopped the trapping, as words for a legend."""
        given = (item for item in self.values().items() if item[1] is not None)
        return [OPTIONS[name].legend.format(one) for name, one in given if OPTIONS[name].legend]


@dataclass(frozen=True, kw_only=True)
class SpeltOutOptions(RunOptions):
    """Options whose specs list every parameter, so that a result outlives a change of defaults."""

    tlb: str = field()
    models: list[str] = field()
    engine: str = field()
    threads: str = THREAD_MODES[0]


OPTIONS: dict[str, Option] = {one.name: one.metadata["option"] for one in fields(RunOptions)}
FOR_PROCESS = tuple(name for name, option in OPTIONS.items() if not option.of_command)


def add_options(parser: argparse.ArgumentParser, names: Iterable[str]) -> None:
    """Add the named options to a parser. RunOptions.from_args() reads their values."""
    starts = None
    for name in names:
        option = OPTIONS[name]
        group: argparse._ActionsContainer = option.section.of(parser)
        if option.starts:
            group = starts = starts or group.add_mutually_exclusive_group()
        option.add_to(group, name)
