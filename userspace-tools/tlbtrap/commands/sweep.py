"""`tlbtrap sweep`: every combination of workloads, policies, TLBs, models and seeds."""

import argparse
from contextlib import chdir
from pathlib import Path
from typing import NoReturn

from tlbtrap.commands import _running, _scheduling, run
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.scheduling import making
from tlbtrap.experiments.scheduling.plan import Cluster, Group
from tlbtrap.experiments.scheduling.scheduler import Needs, needs_of
from tlbtrap.experiments.sweep import continuity, definition
from tlbtrap.experiments.sweep.definition import Point, Run
from tlbtrap.experiments.sweep.folder import Folder
from tlbtrap.measure import specs
from tlbtrap.measure.request import Request
from tlbtrap.options.run import RunOptions
from tlbtrap.terminal import ui
from tlbtrap.terminal.text import printable, suggestion

HELP = "run every combination in a TOML file, here or on Slurm, and carry on where it stopped"
EXAMPLES = ("tlbtrap sweep study.toml", "tlbtrap sweep study.toml --slurm -o /shared/out")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE.toml")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="DIR",
        help="gets a result folder for each point (default: FILE.out, beside the file)",
    )
    _scheduling.add_arguments(parser, "point", "NAME")


def main(args: argparse.Namespace) -> int:
    sweep = definition.read(args.file)
    folder = Folder(sweep, args.output or args.file.with_suffix(".out"))
    place = _scheduling.place(args, Cluster(folder.work / "slurm", sweep.slurm))
    if args.point is not None:
        folder.make(sweep.point(args.point))
        return 0

    points = list(sweep.points())
    left = [point for point in points if not folder.is_done(point)]
    groups = _checked_groups(folder, left)
    missing = set(left)
    continuity.check(folder, [point for point in points if point not in missing], left)
    if args.list:
        making.print_commands(groups)
        return 0

    if left:
        ui.say(f"Points to make: {len(left):,}")
    failed = len(making.make(groups, place))
    ui.say(f"{len(points) - failed:,} of {len(points):,} points are in {printable(folder.path)}")
    if failed:
        raise TlbtrapError(f"failed points: {failed:,}; the same command tries them again")
    return 0


class _RunParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise TlbtrapError(printable(message))


def _checked_groups(folder: Folder, points: list[Point]) -> list[Group]:
    """Refuses now what `run` would refuse hours later."""
    parser = _RunParser(allow_abbrev=False)
    run.add_arguments(parser)
    groups: dict[Run, tuple[Needs | None, list[Point]]] = {}
    needs: dict[tuple[str, ...], Needs | None] = {}
    checked: set[str] = set()
    with chdir(folder.sweep.path.parent):
        for point in points:
            # The seed is the last part of a name, and changes nothing that is checked.
            *parts, _ = point.name.split(".")
            try:
                if (key := tuple(parts)) not in needs:
                    needs[key] = _check(parser, point, checked)
            except TlbtrapError as error:
                raise TlbtrapError(f"{point.name}: {error}", status=2) from None
            groups.setdefault(point.run, (needs[key], []))[1].append(point)
    return [folder.group(*group) for group in groups.values()]


def _check(parser: argparse.ArgumentParser, point: Point, checked: set[str]) -> Needs | None:
    args, unknown = parser.parse_known_args(["-o", ".", *point.models, *point.run.options])
    if stray := [*unknown, *args.command]:
        hint = suggestion(stray[0].partition("=")[0], parser._option_string_actions)
        raise TlbtrapError(printable(f"`run` has no option '{stray[0]}'{hint}"))
    options = RunOptions.from_args(args)
    vm = _running.vm_options(args)
    if vm:
        _running.check_guest_has(point.run.command[0])
    # Resolving the specs starts a program, so it is not repeated for each policy and workload.
    key = repr((options.values(specs.NAMES), point.models, vm and vm.host))
    if key not in checked:
        Request.from_args(args, vm)
        checked.add(key)
    return needs_of(vm) if vm else None
