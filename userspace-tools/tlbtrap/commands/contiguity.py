"""`tlbtrap contiguity`: measure how contiguous a program's memory is, or the free memory."""

import argparse
from contextlib import nullcontext
from pathlib import Path

from tlbtrap import host, policies
from tlbtrap.commands import _running
from tlbtrap.contiguity import export, survey, tables
from tlbtrap.contiguity.survey import Survey
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure import fragmentation, measurement, thp_switch
from tlbtrap.measure.fragmentation import Fragmentation
from tlbtrap.measure.machines import LocalMachine, open_machine
from tlbtrap.options.option import Section
from tlbtrap.options.run import RunOptions
from tlbtrap.options.values import check_interval, check_seconds, parse_pid
from tlbtrap.storage import new_file
from tlbtrap.terminal import layout
from tlbtrap.vm import VmOptions

HELP = "measure how contiguous a program's memory is over its run, or the free memory"
EXAMPLES = (
    "tlbtrap contiguity --paging ca --age -- gups --size 1G --huge",
    "tlbtrap contiguity --system",
)

DEFAULT_INTERVAL_S = 0.25
DEFAULT_BLOAT_PAGES = 1024
FORMATS = {"table": tables.render, "csv": export.to_csv, "json": export.to_json}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTIONS] PID | --system | [VM and OS OPTIONS] -- CMD..."
    parser.epilog = (
        "CMD runs in place, which needs root. With a VM or an OS option, on a kernel without "
        "tlbtrap, it runs in the test VM."
    )
    _running.add_machine_arguments(parser, ["paging", *fragmentation.OPTION_NAMES])
    Section.OS.of(parser).add_argument(
        "--thp",
        choices=policies.THP_MODES,
        help="transparent huge pages during the run (default: as they are; madvise in the VM)",
    )
    parser.add_argument("--system", action="store_true", help="give the sizes of the free runs")
    parser.add_argument(
        "--interval",
        type=float,
        metavar="S",
        help=f"between samples (default {DEFAULT_INTERVAL_S})",
    )
    parser.add_argument(
        "--duration",
        type=float,
        metavar="S",
        help="stop after S seconds, and end CMD; 0 takes one sample of PID (default: at its exit)",
    )
    parser.add_argument(
        "--bloat-pages",
        type=int,
        metavar="N",
        help="read up to N pages in each sample to estimate the bloat "
        f"(default {DEFAULT_BLOAT_PAGES}); 0 for none",
    )
    parser.add_argument(
        "--dimensions",
        type=int,
        choices=(1, 2),
        help="in a guest: its own mappings, or those that are contiguous in the host too "
        "(default: 2 if the host says where they are)",
    )
    parser.add_argument(
        "--no-stops",
        action="store_true",
        help="do not stop CMD at its system calls: faster, but misses its children, and can miss "
        "its peak",
    )
    parser.add_argument(
        "--kpageflags",
        action="store_true",
        help="take the free runs from there, page by page, even if there is a contiguity map",
    )
    parser.add_argument("--format", choices=FORMATS, default="table", help="(default %(default)s)")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="instead of stdout; never overwritten"
    )
    parser.add_argument("target", nargs="*", metavar="PID | CMD", help="what to sample")


def main(args: argparse.Namespace) -> int:
    if args.system == bool(args.target):
        raise TlbtrapError("give one of PID, --system and -- CMD", status=2)
    # A kernel build and a boot may follow, so every option is checked first.
    check_interval("--interval", args.interval)
    check_seconds("--duration", args.duration or None)
    if not 0 <= (args.bloat_pages or 0) < 2**64:
        raise TlbtrapError("--bloat-pages takes a number from 0 to 2^64 - 1", status=2)
    if args.output:
        new_file.check(args.output)

    if args.system:
        found = _survey_system(args)
    elif len(args.target) == 1 and args.target[0].isdigit():
        found = _survey_process(args, parse_pid(args.target[0]))
    else:
        found = _survey_command(args, args.target)
    text = FORMATS[args.format](found)
    if args.output:
        new_file.write_or_show(args.output, text.encode(), "the figures are")
    else:
        layout.print_text(text)
    return found.exit_status or 0


def _tool_options(args: argparse.Namespace) -> list[str]:
    sampling = {} if args.system else _sampling(args)
    values = {key.removesuffix("_s").replace("_", "-"): value for key, value in sampling.items()}
    values["dimensions"] = args.dimensions
    switches = {"--no-stops": args.no_stops, "--kpageflags": args.kpageflags}
    options = [f"--{name}={value}" for name, value in values.items() if value is not None]
    return options + [switch for switch, given in switches.items() if given]


def _has_machine_options(args: argparse.Namespace) -> bool:
    options = VmOptions.from_args(args)
    names = {*options.describe(), "paging", "thp", *fragmentation.OPTION_NAMES}
    return bool(options != VmOptions() or names.intersection(args.given) or args.aged)


def _require_no_command_options(args: argparse.Namespace) -> None:
    if _has_machine_options(args) or args.no_stops:
        raise TlbtrapError(
            "the VM and OS options, and --no-stops, apply to a command, not to PID or --system",
            status=2,
        )


def _survey_system(args: argparse.Namespace) -> Survey:
    _require_no_command_options(args)
    if (args.interval, args.duration, args.bloat_pages) != (None, None, None):
        raise TlbtrapError("--system takes one look, and no option about samples", status=2)
    return survey.take(LocalMachine(), [*_tool_options(args), "--system"])


def _survey_process(args: argparse.Namespace, pid: int) -> Survey:
    _require_no_command_options(args)
    if args.kpageflags:
        raise TlbtrapError("--kpageflags applies to a command or --system", status=2)
    command = measurement.command_line(pid)
    found = survey.take(LocalMachine(), [*_tool_options(args), str(pid)])
    found.configuration = {"command": command, "pid": pid, **_sampling(args)}
    return found


def _survey_command(args: argparse.Namespace, command: list[str]) -> Survey:
    if args.duration == 0:
        raise TlbtrapError("a command needs a --duration above 0", status=2)
    memory = Fragmentation.of(RunOptions.from_args(args))
    # A VM or an OS option sends the command to the VM on a stock kernel, so that such a kernel's
    # settings and free memory are never touched.
    vm_options = _running.vm_options(args) if _has_machine_options(args) else None
    if vm_options:
        _running.check_guest_has(command[0])
    paging = args.paging if vm_options or host.TRAP_INTERFACE.exists() else None
    arguments = [*_tool_options(args), *(["--paging", paging] if paging else []), "--", *command]

    with (
        open_machine(vm_options) as machine,
        thp_switch.set_to(args.thp, machine) if args.thp else nullcontext(),
    ):
        configuration = {
            "command": command,
            **_sampling(args),
            "stops": not args.no_stops,
            "paging": paging,
            "thp": thp_switch.mode(machine),
            **(memory.describe() if memory else {}),
            "vm": machine.vm_options(),
        }
        found = survey.take(machine, arguments, memory)
    if not found.samples_taken:
        raise TlbtrapError(
            "the command ended before any sample: leave out --no-stops, or shorten --interval",
            found.exit_status or 1,
        )
    found.configuration = configuration
    return found


def _sampling(args: argparse.Namespace) -> dict[str, float | None]:
    return {
        "interval_s": args.interval or DEFAULT_INTERVAL_S,
        "duration_s": args.duration,
        "bloat_pages": DEFAULT_BLOAT_PAGES if args.bloat_pages is None else args.bloat_pages,
    }
