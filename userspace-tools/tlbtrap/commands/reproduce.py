"""`tlbtrap reproduce`. The experiments and their instruments are in benchmarks/."""

import argparse
import sys
from pathlib import Path

from tlbtrap.build.files import PROJECT
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.engine.scheduler import room_for

HELP = "run a scaled experiment of one of the papers, and draw its figure"
EXAMPLES = ("tlbtrap reproduce", "tlbtrap reproduce ca-14 --size full", "tlbtrap reproduce all")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="or `all`; none lists them")
    parser.add_argument("--size", choices=("quick", "full"), default="quick", help="default: quick")
    parser.add_argument("--sample", action="store_true", help="estimate the walks from bursts")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("reproduced"),
        metavar="DIR",
        help="keeps the runs and the figures, in a folder for each size (default: reproduced)",
    )
    parser.add_argument(
        "--redraw", action="store_true", help="replace a figure's files if they come out otherwise"
    )
    parser.add_argument("--cores", type=int, metavar="N", help="runs at once (default: all cores)")
    parser.add_argument("--run", metavar="RUN", help="make this one run, and draw nothing")


def main(args: argparse.Namespace) -> int:
    if args.run and args.names:
        raise TlbtrapError("--run makes no experiment: leave out its name, or --run", status=2)
    room = room_for(args.cores)
    sys.path.insert(0, str(PROJECT / "benchmarks"))
    from tlbtrap.experiments.reproduction import job

    choice = job.Choice(args.size, args.sample, args.output)
    if args.run:
        job.make_run(args.run, choice)
    elif args.names:
        job.reproduce(args.names, choice, room, args.redraw)
    else:
        job.print_names()
    return 0
