"""`tlbtrap attach`: measure a process that is already running."""

import argparse
import re

from tlbtrap import measurement, result
from tlbtrap.errors import TlbtrapError
from tlbtrap.text import printable
from tlbtrap.trap_options import TrapOptions, add_trap_arguments

HELP = "trap the TLB misses of a running process, and save the counts"

# The limits of tlbtrap-measure.
MAX_PID = 2**31 - 1
MAX_DURATION_S = 2_000_000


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
    add_trap_arguments(parser)


def main(args: argparse.Namespace) -> int:
    pid = _parse_pid(args.pid)
    if args.duration is not None and not 0 < args.duration <= MAX_DURATION_S:
        raise TlbtrapError(
            f"--duration takes seconds, above 0 and up to {MAX_DURATION_S:,}", status=2
        )
    result.check_destination(args.output)
    measured = measurement.measure_process(pid, args.duration, TrapOptions.from_args(args))
    result.save(measured, args.output)
    measurement.warn_of_gaps(measured)
    return 0


def _parse_pid(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,10}", text) or not 0 < int(text) <= MAX_PID:
        raise TlbtrapError(f"'{printable(text)}' is not a process ID", status=2)
    return int(text)
