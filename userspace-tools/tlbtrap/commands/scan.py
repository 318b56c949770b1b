"""`tlbtrap scan`: show what keeps this machine's memory from being contiguous."""

import argparse
import math
import time
from contextlib import suppress
from pathlib import Path

from tlbtrap.analysis.scan import file, tables
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure.machines import LocalMachine
from tlbtrap.options.values import check_seconds
from tlbtrap.results import result
from tlbtrap.storage.stamp import stamp
from tlbtrap.terminal import layout, ui

HELP = "say how many 1 GiB pages this machine could give, and what is in the way of the others"
EXAMPLES = ("tlbtrap scan", "tlbtrap scan --interval 60 -o out/scan")

MIN_INTERVAL_S = 0.1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It needs root, and works on a stock kernel with nothing built."
    parser.add_argument(
        "--interval", type=float, metavar="S", help="scan every S seconds, until Ctrl-C or SIGTERM"
    )
    parser.add_argument("--duration", type=float, metavar="S", help="with --interval: stop then")
    parser.add_argument(
        "--try-allocate",
        action="store_true",
        help="at the end, really allocate 1 GiB pages and give them back; "
        "this migrates pages, and can drop the page cache",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="DIR",
        help=f"also save {file.FORMAT.file_name} there, for `tlbtrap report`; never overwritten",
    )


def main(args: argparse.Namespace) -> int:
    check_seconds("--interval", args.interval, MIN_INTERVAL_S)
    check_seconds("--duration", args.duration)
    if args.duration and not args.interval:
        raise TlbtrapError("--duration needs --interval", status=2)
    if args.output:
        result.check_destination(args.output, file.FORMAT.file_name)
    # These modules import numpy, which no other command should wait for.
    from tlbtrap.analysis.scan import series, trial

    if args.try_allocate:
        trial.check()
    provenance = {
        **stamp(),
        "kernel": LocalMachine().provenance()["kernel"],
        "uptime_s": round(time.clock_gettime(time.CLOCK_BOOTTIME)),
    }
    looks = series.Series(provenance)
    looks.add()
    if args.interval:
        # A signal is the normal way to end repeated scans, so the looks so far are still saved.
        with suppress(KeyboardInterrupt, SystemExit), ui.progress("Scanning"):
            looks.go_on(args.interval, args.duration or math.inf)
    scan = looks.scan()
    try:
        if args.try_allocate:
            allocated = {"1G.allocated": trial.allocatable_gigabytes()}
            scan.figures |= allocated
            scan.samples[-1] |= allocated
    finally:
        if args.output:
            file.save(scan, args.output)
        layout.print_text(layout.render(tables.all_tables(scan).values()))
    return 0
