"""`tlbtrap validate`: compare the trapped walks with cachegrind's and with the real CPU's."""

import argparse
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tlbtrap import host
from tlbtrap.analysis import cachegrind
from tlbtrap.commands import _running
from tlbtrap.costs.perf import retired
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure import measurement
from tlbtrap.measure.machines import Machine, open_machine, tools_folder
from tlbtrap.measure.request import Request
from tlbtrap.options.run import RunOptions
from tlbtrap.terminal import layout, ui
from tlbtrap.terminal.text import printable

HELP = "check the trapped walks against cachegrind's, and against the CPU's if it has counters"
EXAMPLES = ("tlbtrap validate", "tlbtrap validate --tlb sandybridge -- xz -c input")

WORKLOADS = (
    ("gups", "--size=64M", "--updates=300000"),
    ("hashjoin", "--size=32M", "--probes=200000"),
    ("xslookup", "--size=32M", "--lookups=40000"),
)
TOLERANCE_PERCENT = 3
# With fewer walks, the different start-ups of the trapped run and of cachegrind's run
# outweigh the program itself.
LEAST_WALKS = 20_000
QUIETLY = "sh", "-c", 'exec "$@" </dev/null >/dev/null', "sh"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [VM OPTIONS] [--tlb ...] [--tolerance PERCENT] [-- CMD...]"
    parser.epilog = "CMD runs up to three times, with no input and 4 KiB pages, and must repeat."
    _running.add_machine_arguments(parser, ["paging", "tlb"])
    parser.add_argument(
        "--tolerance",
        type=float,
        default=TOLERANCE_PERCENT,
        metavar="PERCENT",
        help="fail if the walks are further than this from cachegrind's (default %(default)s)",
    )
    _running.add_command_argument(parser)


def main(args: argparse.Namespace) -> int:
    if not 0 <= args.tolerance <= 100:
        raise TlbtrapError("--tolerance takes a percentage, from 0 to 100", status=2)
    commands = [_running.command(args, "validate")] if args.command else WORKLOADS
    vm_options = _running.vm_options(args)
    host.require(host.Job.VALIDATE)
    options = replace(RunOptions.from_args(args), models=["none"], children=False, thp="never")
    request = Request.resolve(options)
    _running.check_guest_has(commands[0][0])

    geometry = cachegrind.geometry_of(request.tlb)
    simulated = [_simulated(command, geometry) for command in commands]
    with open_machine(vm_options) as machine:
        trapped = [_trapped(machine, command, request) for command in commands]
    columns = [
        layout.Column(("program",), [printable(one[0]) for one in commands], numeric=False),
        layout.Column(("trapped",), [f"{walks:,}" for walks in trapped]),
        *_beside(trapped, simulated, "cachegrind"),
    ]
    legend = ["Data walks with 4 KiB pages. The trapped ones and cachegrind's are modelled."]
    try:
        counted = [retired.count([*QUIETLY, *_on_host(command)]) for command in commands]
        columns += _beside(trapped, counted, "this CPU")
        legend.append("This CPU's are measured, and compare only if --tlb is its own TLB.")
    except TlbtrapError as error:
        legend.append(f"None was measured: {str(error).partition('; ')[0]}.")
    layout.print_table(columns, legend)

    pairs = zip(trapped, simulated, strict=True)
    if any(abs(ours / theirs - 1) > args.tolerance / 100 for ours, theirs in pairs):
        raise TlbtrapError(f"the walks are more than {args.tolerance:g}% from cachegrind's")
    return 0


def _on_host(command: Sequence[str]) -> list[str]:
    ours = tools_folder() / command[0]
    return [str(ours) if "/" not in command[0] and ours.exists() else command[0], *command[1:]]


def _simulated(command: Sequence[str], geometry: Sequence[str]) -> int:
    name = printable(shlex.join(command))
    with tempfile.TemporaryDirectory() as folder, ui.progress(f"Simulating {name}"):
        output = Path(folder, "counts")
        simulator = cachegrind.prefix(output, geometry)
        if status := subprocess.call([*QUIETLY, *simulator, *_on_host(command)]):
            raise TlbtrapError(f"cachegrind, or {name} under it, ended with {status}")
        walks = cachegrind.parse(output.read_text(errors="replace")).walks
    if walks < LEAST_WALKS:
        raise TlbtrapError(f"{name} has only {walks:,} walks; it takes {LEAST_WALKS:,} to compare")
    return walks


def _trapped(machine: Machine, command: Sequence[str], request: Request) -> int:
    try:
        measured = measurement.measure_command(machine, [*QUIETLY, *command], request)
    except measurement.Interrupted as interrupted:
        raise interrupted.cause from None
    if status := measured.configuration.exit_status:
        raise TlbtrapError(f"{printable(command[0])} ended with {status} when it was trapped")
    measurement.warn_of_gaps(measured)
    return measured.counters["tlb.walks"]


def _beside(trapped: list[int], others: list[int], name: str) -> list[layout.Column]:
    errors = [
        f"{ours / theirs - 1:+.2%}" if theirs else layout.ABSENT
        for ours, theirs in zip(trapped, others, strict=True)
    ]
    return [
        layout.Column((name,), [f"{walks:,}" for walks in others]),
        layout.Column(("trapped,", "against it"), errors),
    ]
