"""`tlbtrap agile`: compare shadow, nested and agile paging, by the two steps of Gandhi's thesis."""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tlbtrap import host
from tlbtrap.commands import _files, _running
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure import measurement, thp_switch
from tlbtrap.measure.machines import GuestMachine, path_as_in_the_vm
from tlbtrap.measure.request import Request, with_ordered_host
from tlbtrap.options.run import RunOptions
from tlbtrap.options.values import check_seconds
from tlbtrap.results import result
from tlbtrap.terminal import ui
from tlbtrap.vm import NestedVm, VmOptions

HELP = "run a command under shadow and under nested paging, and model agile paging"
EXAMPLES = ("tlbtrap agile --thp never -o out/agile -- ./program",)

# The thesis's runs last minutes and its interval is a second, so they have about this many.
DEFAULT_INTERVALS = 100
MAX_INTERVALS = 1_000_000
MAX_WALKS = 200_000_000
MAX_CYCLES = 10**6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTIONS] -o DIR -- CMD..."
    parser.epilog = (
        "CMD runs in two guests and, for --interval alone, on this machine to be timed. "
        "It must be one process, read no input, and do the same each time."
    )
    result.add_output_argument(parser)
    _running.add_machine_arguments(parser, ["paging", "thp", "tlb", "models"])
    parser.set_defaults(nested=True)
    _files.add_trap_file_arguments(parser, record=False)
    group = parser.add_argument_group("policy options")
    group.add_argument(
        "--intervals",
        type=int,
        metavar="N",
        help=f"how many of the policies' intervals the run has (default {DEFAULT_INTERVALS})",
    )
    group.add_argument(
        "--interval",
        type=float,
        metavar="S",
        help="instead, have one for each S seconds of a native run, which is timed",
    )
    group.add_argument(
        "--slowdown",
        type=float,
        metavar="X",
        help="for --interval, which is then 1 by default: the native run is taken to be "
        "X times as fast as the one under shadow paging",
    )
    for name, default, what in (("exit", 2000, "an exit"), ("access", 20, "an access of a walk")):
        group.add_argument(
            f"--{name}-cycles",
            type=int,
            default=default,
            metavar="N",
            help=f"the cycles of {what} (default %(default)s)",
        )
    _running.add_command_argument(parser)


def main(args: argparse.Namespace) -> int:
    # These modules import numpy, which no other command should wait for.
    from tlbtrap.analysis.agile import clock, designs, exits, walks

    command, nested, shadow = _running.command(args, "agile"), *_vm_options(args)
    _check(args)
    request = Request.resolve(RunOptions.from_args(args), args.model_files, nested=True)
    _running.check_guest_has(command[0])
    native_seconds = _time_natively(command) if args.interval and not args.slowdown else None
    nested = with_ordered_host(request, nested)

    with tempfile.TemporaryDirectory(prefix="tlbtrap-") as name:
        folder, trace = Path(name), Path(name, result.TRACE_NAME)
        ui.say("Step 1: tracing the exits of shadow paging")
        with (
            NestedVm(shadow, outbox=folder) as vm,
            thp_switch.set_to(args.thp, GuestMachine(vm)),
        ):
            status, maps, run = exits.record(vm, command, args.paging)
        if status:
            raise TlbtrapError(
                f"under shadow paging the command ended with status {status}", status
            )
        slowdown = run.length / native_seconds if native_seconds else args.slowdown
        interval_s = (args.interval or 1) if slowdown else None
        intervals = args.intervals or DEFAULT_INTERVALS
        if interval_s and (intervals := run.length / slowdown / interval_s) > MAX_INTERVALS:
            raise TlbtrapError(f"the run has over {MAX_INTERVALS:,} intervals: raise --interval")

        ui.say("Step 2: trapping the walks of nested paging")
        with NestedVm(nested, outbox=folder, model_files=request.model_files) as vm:
            try:
                trapped = measurement.measure_command(
                    GuestMachine(vm), command, request, trace=trace
                )
            except measurement.Interrupted as interrupted:
                raise interrupted.cause from None
        _check_trapped(trapped)
        walked, flushes, regions = walks.read(trace)

    if len(walked.va) != trapped.counters["tlb.walks"]:
        raise TlbtrapError("the program stopped or reset its counting, and step 1 has all of it")
    walks.check_layouts(maps, regions)
    events = len(run.exits) + len(walked.va)
    how = {
        "intervals": intervals,
        "events": events,
        "interval_s": interval_s,
        "slowdown": slowdown,
        "native_s": native_seconds,
        "shadow_s": run.length,
        "exit_cycles": args.exit_cycles,
        "access_cycles": args.access_cycles,
    }
    run, times = clock.line_up(run, walked, flushes)
    settings = designs.Settings(events / intervals, args.exit_cycles, args.access_cycles)
    comparison = designs.Comparison(run, walked, times, settings)
    result.save(designs.added_to(trapped, comparison, how), args.output)
    measurement.warn_of_gaps(trapped)
    if interval_s and intervals < 10:
        ui.warn(
            "the run lasted under 10 intervals, so the policies had little time "
            "to act: shorten --interval"
        )
    return 0


def _vm_options(args: argparse.Namespace) -> tuple[VmOptions, VmOptions]:
    if args.shadow or args.self_balloon:
        raise TlbtrapError("agile takes neither --shadow nor --self-balloon", status=2)
    nested = VmOptions.from_args(args)
    assert nested.host
    shadow = replace(nested.host, shadow=True, disclose=False, ordered_tables=False)
    return nested, replace(nested, host=shadow)


def _check(args: argparse.Namespace) -> None:
    if args.intervals is not None:
        if args.interval is not None or args.slowdown is not None:
            raise TlbtrapError("--intervals goes with neither --interval nor --slowdown", status=2)
        if not 1 <= args.intervals <= MAX_INTERVALS:
            raise TlbtrapError(f"--intervals takes from 1 to {MAX_INTERVALS:,}", status=2)
    if args.interval is not None:
        check_seconds("--interval", args.interval)
    if args.slowdown is not None and not 0 < args.slowdown <= 1e9:
        raise TlbtrapError("--slowdown takes a number above 0, and up to 1e9", status=2)
    if not (0 <= args.exit_cycles <= MAX_CYCLES and 0 <= args.access_cycles <= MAX_CYCLES):
        raise TlbtrapError(f"the cycles must be from 0 to {MAX_CYCLES:,}", status=2)
    result.check_destination(args.output)
    host.require(host.Job.AGILE)


def _check_trapped(trapped: result.Result) -> None:
    if status := trapped.configuration.exit_status:
        raise TlbtrapError(f"under nested paging the command ended with status {status}", status)
    if trapped.counters["process.children"]:
        raise TlbtrapError("the command started other processes, and agile can follow only one")
    if not 0 < trapped.counters["tlb.walks"] <= MAX_WALKS:
        raise TlbtrapError(f"agile takes from 1 to {MAX_WALKS:,} walks")


def _time_natively(command: Sequence[str]) -> float:
    path = path_as_in_the_vm()
    start = time.monotonic()
    status = subprocess.call(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        env=os.environ | {"PATH": path},
    )
    if status:
        raise TlbtrapError(f"on this machine the command ended with status {status}")
    return time.monotonic() - start
