"""`tlbtrap run`: measure a command, in place on a patched kernel or else in the test VM."""

import argparse

from tlbtrap.commands import _running
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure import measurement
from tlbtrap.measure.fragmentation import Fragmentation, add_fragmentation_arguments
from tlbtrap.measure.machines import open_machine
from tlbtrap.measure.trap_options import TrapOptions, add_trap_arguments, with_ordered_host
from tlbtrap.results import result, trace_file

HELP = "run a command with its TLB misses trapped, and save the counts"
EXAMPLES = (
    "tlbtrap run --paging ca -o out/ca -- gups --size 128M",
    "tlbtrap run --nested --paging ca --host-paging ca -o out/2d -- ./program",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [VM, OS and TRAP OPTIONS] -o DIR -- CMD..."
    result.add_output_argument(parser)
    group = _running.add_machine_arguments(parser)
    _running.add_thp_argument(group)
    group.add_argument(
        "--ordered-tables",
        action="store_true",
        help="keep the page tables contiguous and in address order; --model asap implies it",
    )
    add_fragmentation_arguments(group)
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
    _running.add_command_argument(parser)


def check_clients(args: argparse.Namespace) -> None:
    if args.warmup is not None and args.driver is None:
        raise TlbtrapError("--warmup needs --driver, which says when to count", status=2)


def main(args: argparse.Namespace) -> int:
    command = _running.command(args, "run")
    check_clients(args)

    # A kernel build and a boot may follow, so all that can be refused is refused first.
    memory = Fragmentation.from_args(args)
    vm_options = _running.vm_options(args)
    result.check_destination(args.output)
    trap = TrapOptions.from_args(args, vm_options)
    if vm_options:
        _running.check_guest_has(command[0])
        vm_options = with_ordered_host(trap, vm_options)

    interruption = None
    with trace_file.draft_for(args.output, wanted=args.record) as trace:
        try:
            with open_machine(
                vm_options, trace.parent if trace else None, trap.model_files
            ) as machine:
                measured = measurement.measure_command(
                    machine,
                    command,
                    trap,
                    paging=args.paging,
                    thp=args.thp,
                    ordered_tables=args.ordered_tables,
                    memory=memory,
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
