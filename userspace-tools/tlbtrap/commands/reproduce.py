"""`tlbtrap reproduce`: the experiments that benchmarks/experiments defines."""

import argparse
from pathlib import Path

from tlbtrap import host
from tlbtrap.commands import _scheduling
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.scheduling import making
from tlbtrap.experiments.scheduling.plan import Cluster
from tlbtrap.terminal import ui
from tlbtrap.terminal.text import printable

HELP = "run an experiment, such as a paper's at a smaller scale, and draw its figure"
EXAMPLES = ("tlbtrap reproduce", "tlbtrap reproduce ca-14 --size full", "tlbtrap reproduce all")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="an experiment, a set of them or `all`; with none, lists the names",
    )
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
    _scheduling.add_arguments(parser, "run", "RUN")


def main(args: argparse.Namespace) -> int:
    # The instruments import numpy, which `tlbtrap --help` should not wait for.
    from tlbtrap.experiments.reproduction import job
    from tlbtrap.experiments.reproduction.folder import Folder

    if args.run and args.names:
        raise TlbtrapError("--run makes no experiment: leave out its name, or --run", status=2)
    # A scheduler may start the listed commands in any folder.
    output = args.output.absolute() if args.list else args.output
    folder = Folder(output, args.size, args.sample)
    place = _scheduling.place(args, Cluster(folder.path / ".slurm", {}))
    if args.run:
        folder.make(job.run_named(args.run))
        return 0
    if not args.names:
        job.print_names()
        return 0

    chosen = job.choose(args.names)
    groups = job.plan(chosen, folder)
    if args.list:
        making.print_commands(groups)
        return 0
    if groups:
        host.require(host.Job.REPRODUCE)
        ui.say(f"Runs to make: {len(groups)}. Their logs are in {printable(folder.runs)}")
    failed = making.make(groups, place)
    job.draw(chosen, folder, args.redraw, job.wants_tables(args.names, chosen))
    if failed:
        raise TlbtrapError(
            f"failed runs: {', '.join(sorted(failed))}; the same command tries again"
        )
    return 0
