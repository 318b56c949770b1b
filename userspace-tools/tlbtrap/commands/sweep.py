"""`tlbtrap sweep`: every combination of workloads, policies, TLBs, models and seeds."""

import argparse
import shlex
import shutil
from contextlib import chdir
from pathlib import Path
from typing import NoReturn

from tlbtrap.commands import _running, run
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.engine import local
from tlbtrap.experiments.engine.plan import Group
from tlbtrap.experiments.engine.scheduler import Needs, needs_of, room_for
from tlbtrap.experiments.sweep import continuity, definition
from tlbtrap.experiments.sweep.definition import Point, Run, Sweep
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
    parser.add_argument("--cores", type=int, metavar="N", help="to use at once (default: all)")
    parser.add_argument("--memory", metavar="SIZE", help="likewise (default: what is available)")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--slurm", action="store_true", help="submit the points to Slurm, and wait")
    mode.add_argument(
        "--list", action="store_true", help="print the command of each point that is not done"
    )
    mode.add_argument("--point", metavar="NAME", help="make this one point, unless it is done")


def main(args: argparse.Namespace) -> int:
    room = room_for(args.cores, args.memory)
    sweep = definition.read(args.file)
    folder = Folder(sweep, args.output or args.file.with_suffix(".out"))
    if args.point is not None:
        folder.make(sweep.point(args.point))
        return 0
    if args.slurm and not shutil.which("sbatch"):
        raise TlbtrapError("--slurm: sbatch not found; run this on a login node of the cluster")

    points = list(sweep.points())
    left = [point for point in points if not folder.is_done(point)]
    groups = _checked_groups(sweep, left)
    missing = set(left)
    continuity.check(folder, [point for point in points if point not in missing], left)
    if args.list:
        for point in left:
            print(shlex.join(folder.command_for(point)))
        return 0

    failed = _run_all(folder, groups, None if args.slurm else room) if left else 0
    ui.say(f"{len(points) - failed:,} of {len(points):,} points are in {printable(folder.path)}")
    if failed:
        raise TlbtrapError(f"failed points: {failed:,}; the same command tries them again")
    return 0


def _run_all(folder: Folder, groups: list[Group], room: Needs | None) -> int:
    """On Slurm without `room`. Returns how many points failed."""
    left = [point for group in groups for point in group.points]
    folder.work.mkdir(parents=True, exist_ok=True)
    for point in left:
        folder.forget_failure(point)
    ended = failed = 0

    def report(point: Point) -> None:
        nonlocal ended, failed
        ended += 1
        outcome = "done"
        if not folder.is_done(point):
            failed += 1
            outcome = f"FAILED: {folder.why_failed(point) or 'it was killed, or its run failed'}"
        ui.say(f"[{ended:,}/{len(left):,}] {point.name}: {outcome}")

    ui.say(f"Points to make: {len(left):,}")
    if room:
        local.run(folder, groups, room, report)
    else:
        from tlbtrap.experiments.engine import slurm  # submitit takes a while to import

        slurm.run(folder, groups, report)
    return failed


class _RunParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise TlbtrapError(printable(message))


def _checked_groups(sweep: Sweep, points: list[Point]) -> list[Group]:
    """Refuses now what `run` would refuse hours later."""
    parser = _RunParser(allow_abbrev=False)
    run.add_arguments(parser)
    groups: dict[Run, Group] = {}
    needs: dict[tuple[str, ...], Needs | None] = {}
    checked: set[str] = set()
    with chdir(sweep.path.parent):
        for point in points:
            # The seed is the last part of a name, and changes nothing that is checked.
            *parts, _ = point.name.split(".")
            try:
                if (key := tuple(parts)) not in needs:
                    needs[key] = _check(parser, point, checked)
            except TlbtrapError as error:
                raise TlbtrapError(f"{point.name}: {error}", status=2) from None
            groups.setdefault(point.run, Group(needs[key], [])).points.append(point)
    return list(groups.values())


def _check(parser: argparse.ArgumentParser, point: Point, checked: set[str]) -> Needs | None:
    args, unknown = parser.parse_known_args(["-o", ".", *point.models, *point.run.options])
    if stray := [*unknown, *args.command]:
        hint = suggestion(stray[0].partition("=")[0], parser._option_string_actions)
        raise TlbtrapError(printable(f"`run` has no option '{stray[0]}'{hint}"))
    options = RunOptions.from_args(args)
    vm = _running.vm_options(args)
    if vm:
        _running.check_guest_has(point.run.command[0])
    # This one starts a program, so not for every policy and workload.
    key = repr((options.values(specs.NAMES), point.models, vm and vm.host))
    if key not in checked:
        Request.from_args(args, vm)
        checked.add(key)
    return needs_of(vm) if vm else None
