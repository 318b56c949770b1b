"""`tlbtrap vm`: run a shell or a command in the test VM."""

import argparse

from tlbtrap.build.model_files import read_model_files
from tlbtrap.commands._files import add_model_file_argument
from tlbtrap.vm import VmOptions, add_vm_arguments, create_vm

HELP = "run a shell or a command in the test VM"
EXAMPLES = (
    "tlbtrap vm",
    "tlbtrap vm --memory 8G --boot-arg contiguitas=on -- cat /proc/contiguitas",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [VM OPTIONS] [-- CMD...]"
    add_vm_arguments(parser)
    add_model_file_argument(parser)
    parser.add_argument(
        "command", nargs=argparse.REMAINDER, metavar="CMD", help="what to run (default: a shell)"
    )


def main(args: argparse.Namespace) -> int:
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    files = read_model_files(args.model_files)
    with create_vm(VmOptions.from_args(args), model_files=files) as vm:
        if vm.can_self_balloon:
            vm.self_balloon()
        return vm.passthrough(command) if command else vm.shell()
