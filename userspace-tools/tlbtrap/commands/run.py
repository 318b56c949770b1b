"""`tlbtrap run`: measure a command, in place on a patched kernel or else in the test VM."""

import argparse

from tlbtrap.commands import _files, _running
from tlbtrap.measure import measurement
from tlbtrap.measure.machines import open_machine
from tlbtrap.measure.request import Request, with_ordered_host
from tlbtrap.options.run import OPTIONS
from tlbtrap.results import result, trace_file

HELP = "run a command with its TLB misses trapped, and save the counts"
EXAMPLES = (
    "tlbtrap run --paging ca -o out/ca -- gups --size 128M",
    "tlbtrap run --nested --paging ca --host-paging ca -o out/2d -- ./program",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [VM, OS and TRAP OPTIONS] -o DIR -- CMD..."
    result.add_output_argument(parser)
    _running.add_machine_arguments(parser, OPTIONS)
    _files.add_trap_file_arguments(parser)
    _running.add_command_argument(parser)


def main(args: argparse.Namespace) -> int:
    command = _running.command(args, "run")

    # A kernel build and a boot may follow, so every option is checked first.
    vm_options = _running.vm_options(args)
    result.check_destination(args.output)
    request = Request.from_args(args, vm_options)
    if vm_options:
        _running.check_guest_has(command[0])
        vm_options = with_ordered_host(request, vm_options)

    interruption = None
    with trace_file.draft_for(args.output, wanted=args.record) as trace:
        try:
            with open_machine(
                vm_options, trace.parent if trace else None, request.model_files
            ) as machine:
                measured = measurement.measure_command(machine, command, request, trace=trace)
        except measurement.Interrupted as interrupted:
            measured, interruption = interrupted.result, interrupted.cause
        trace_file.save(measured, trace, args.output)
    measurement.warn_of_gaps(measured)
    if interruption:
        raise interruption
    return measured.configuration.exit_status or 0
