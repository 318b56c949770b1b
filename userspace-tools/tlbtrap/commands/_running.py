"""Chooses the command and the machine, for the verbs that start a trapped command."""

import argparse
import os
import shutil
from collections.abc import Iterable
from typing import Any

from tlbtrap import host
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure.machines import tools_folder
from tlbtrap.options.run import add_options
from tlbtrap.terminal.text import printable
from tlbtrap.vm import VmOptions, add_vm_arguments


class _StoreAndNote(argparse.Action):
    """Stores a value and notes that the option was given, even if the value is the default."""

    def __call__(self, _parser: Any, args: argparse.Namespace, value: Any, _: Any = None) -> None:
        setattr(args, self.dest, value)
        args.given = {*args.given, self.dest}


def add_machine_arguments(parser: argparse.ArgumentParser, names: Iterable[str]) -> None:
    """Add the VM's options, and those options of a run that `names` lists."""
    parser.register("action", None, _StoreAndNote)
    parser.set_defaults(given=())
    add_vm_arguments(parser)
    add_options(parser, names)


def add_command_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="CMD", help="what to run")


def command(args: argparse.Namespace, verb: str) -> list[str]:
    words: list[str] = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not words:
        raise TlbtrapError(f"no command to run: tlbtrap {verb} -o DIR -- CMD...", status=2)
    return words


def vm_options(args: argparse.Namespace) -> VmOptions | None:
    """Returns the VM's options, or None if the command is to run in place."""
    options = VmOptions.from_args(args)
    # The module would refuse this combination too, but only after a build and two boots.
    if options.host and options.host.shadow and getattr(args, "engine", None) == "hardware":
        raise TlbtrapError(
            "the hardware engine needs a real TLB, and under --shadow it would count the misses "
            "of KVM's shadow tables; use another engine",
            status=2,
        )
    if options.host or not host.TRAP_INTERFACE.exists():
        return options
    if options != VmOptions() or options.describe().keys() & args.given:
        raise TlbtrapError(
            "this kernel has tlbtrap, so the command runs in place: leave out the VM options",
            status=2,
        )
    return None


def check_guest_has(program: str) -> None:
    """Fail before booting if the guest will not find the program.

    The guest sees the host's files, and has our own programs on its PATH.
    """
    folders = [str(tools_folder()), *os.get_exec_path()]
    if shutil.which(program, path=os.pathsep.join(folders)) or host.find_program(program):
        return
    if "/" in program and os.path.exists(program):
        raise TlbtrapError(f"cannot run {printable(program)}: Permission denied", status=126)
    raise TlbtrapError(f"{printable(program)}: command not found", status=127)
