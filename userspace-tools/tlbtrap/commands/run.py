"""`tlbtrap run`: measure a command, in place on a patched kernel or else in the test VM."""

import argparse
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tlbtrap import host, measurement, result, trace_file
from tlbtrap.errors import TlbtrapError
from tlbtrap.machines import GuestMachine, LocalMachine, Machine, tools_folder
from tlbtrap.text import printable
from tlbtrap.trap_options import TrapOptions, add_trap_arguments
from tlbtrap.vm import Vm, VmOptions, add_vm_arguments

HELP = "run a command with its TLB misses trapped, and save the counts"


class _StoreAndNote(argparse.Action):
    """Tells an option that was given its default value from one that was left out."""

    def __call__(self, _parser: Any, args: argparse.Namespace, value: Any, _: Any = None) -> None:
        setattr(args, self.dest, value)
        args.given = {*args.given, self.dest}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [VM, OS and TRAP OPTIONS] -o DIR -- CMD..."
    parser.register("action", None, _StoreAndNote)
    parser.set_defaults(given=())
    result.add_output_argument(parser)
    add_vm_arguments(parser)
    group = parser.add_argument_group("OS options")
    group.add_argument(
        "--paging",
        choices=measurement.PAGING_POLICIES,
        default="default",
        help="the ordinary allocator (the default), or contiguity-aware paging",
    )
    group.add_argument(
        "--thp",
        choices=measurement.THP_MODES,
        default="madvise",
        help="transparent huge pages during the run (default %(default)s)",
    )
    group.add_argument(
        "--driver",
        metavar="LINE",
        help="CMD is a server: once it is ready, run this shell command line untrapped beside it, "
        "count only meanwhile, and then stop the server",
    )
    group.add_argument(
        "--warmup", metavar="LINE", help="run this shell command line before the driver, uncounted"
    )
    add_trap_arguments(parser)
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="CMD", help="what to run")


def main(args: argparse.Namespace) -> int:
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise TlbtrapError("no command to run: tlbtrap run -o DIR -- CMD...", status=2)
    if args.warmup is not None and args.driver is None:
        raise TlbtrapError("--warmup needs --driver, which says when to count", status=2)

    # A kernel build and a boot may follow, so all that can be refused is refused first.
    vm_options = _vm_options(args)
    result.check_destination(args.output)
    trap = TrapOptions.from_args(args)
    if vm_options:
        _check_guest_has(command[0])

    interruption = None
    with trace_file.draft_for(args.output, wanted=args.record) as trace:
        try:
            with _machine(vm_options, trace) as machine:
                measured = measurement.measure_command(
                    machine,
                    command,
                    trap,
                    paging=args.paging,
                    thp=args.thp,
                    warmup=args.warmup,
                    driver=args.driver,
                    trace=trace,
                )
        except measurement.Interrupted as interrupted:
            measured, interruption = interrupted.result, interrupted.cause
        trace_file.save(measured, trace, args.output)
    measurement.warn_of_gaps(measured)
    if interruption:
        raise interruption
    return measured.configuration.exit_status or 0


def _vm_options(args: argparse.Namespace) -> VmOptions | None:
    """None if the command is to run in place."""
    options = VmOptions.from_args(args)
    if not host.TRAP_INTERFACE.exists():
        return options
    if options != VmOptions() or options.describe().keys() & args.given:
        raise TlbtrapError(
            "this kernel has tlbtrap, so the command runs in place: leave out the VM options",
            status=2,
        )
    return None


def _check_guest_has(program: str) -> None:
    """The guest has the host's files, and our programs on its PATH."""
    folders = [str(tools_folder()), *os.get_exec_path()]
    if shutil.which(program, path=os.pathsep.join(folders)) or host.find_program(program):
        return
    if "/" in program and os.path.exists(program):
        raise TlbtrapError(f"cannot run {printable(program)}: Permission denied", status=126)
    raise TlbtrapError(f"{printable(program)}: command not found", status=127)


@contextmanager
def _machine(vm_options: VmOptions | None, trace: Path | None) -> Iterator[Machine]:
    if vm_options:
        with (
            nullcontext(trace.parent) if trace else TemporaryDirectory(prefix="tlbtrap-") as outbox,
            Vm(vm_options, outbox=Path(outbox)) as vm,
        ):
            yield GuestMachine(vm)
    else:
        yield LocalMachine()
