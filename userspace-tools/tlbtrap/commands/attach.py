"""`tlbtrap attach`: measure a process that is already running."""

import argparse

from tlbtrap.commands import _files
from tlbtrap.host import process_files
from tlbtrap.measure import measurement
from tlbtrap.measure.request import Request
from tlbtrap.options.run import FOR_PROCESS, add_options
from tlbtrap.options.values import check_seconds, parse_pid
from tlbtrap.results import result, trace_file

HELP = "trap the TLB misses of a running process, and save the counts"
EXAMPLES = ("tlbtrap attach 1234 --duration 10 -o out/server",)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s PID [--duration S] [TRAP OPTIONS] -o DIR"
    parser.add_argument("pid", metavar="PID", help="the process, on this machine")
    parser.add_argument(
        "--duration",
        type=float,
        metavar="S",
        help="detach after S seconds (default: when the process exits, or at Ctrl-C)",
    )
    result.add_output_argument(parser)
    add_options(parser, FOR_PROCESS)
    _files.add_trap_file_arguments(parser)


def main(args: argparse.Namespace) -> int:
    pid = parse_pid(args.pid)
    check_seconds("--duration", args.duration)
    result.check_destination(args.output)
    request = Request.from_args(args)
    with (
        process_files.locator(pid) as locate,
        trace_file.draft_for(args.output, wanted=args.record) as trace,
    ):
        measured = measurement.measure_process(pid, args.duration, request, trace=trace)
        trace_file.save(measured, trace, args.output, locate)
    measurement.warn_of_gaps(measured)
    return 0
