"""`tlbtrap vm`: a shell or a command in the test VM."""

import argparse

from tlbtrap.vm import Vm, VmOptions, add_vm_arguments

HELP = "run a shell or a command in the test VM"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [VM OPTIONS] [-- CMD...]"
    add_vm_arguments(parser)
    parser.add_argument(
        "command", nargs=argparse.REMAINDER, metavar="CMD", help="what to run (default: a shell)"
    )


def main(args: argparse.Namespace) -> int:
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    with Vm(VmOptions.from_args(args)) as vm:
        return vm.passthrough(command) if command else vm.shell()
