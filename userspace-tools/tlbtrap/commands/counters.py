"""`tlbtrap counters`: read the output of perf stat, or count a command with it."""

import argparse
import os
import shutil
from pathlib import Path

from tlbtrap import host, pages
from tlbtrap.commands import _running
from tlbtrap.costs import perf
from tlbtrap.costs.perf import display, recording, roles, selection
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure.machines import tools_folder
from tlbtrap.storage import new_file
from tlbtrap.terminal import ui
from tlbtrap.terminal.text import printable

HELP = "read the output of perf stat, or count a command's page walks with perf"
EXAMPLES = ("tlbtrap counters -o 4k.csv --pages 4K -- ./program", "tlbtrap counters 4k.csv")

_READING_OPTIONS = {"format": "--format", "events": "--event"}
_COUNTING_OPTIONS = {
    "pages": "--pages",
    "host_pages": "--host-pages",
    "guest": "--guest",
    "guest_pages": "--guest-pages",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s FILE [--format table|json] [--event ROLE=NAME[+NAME]]\n"
        "       %(prog)s -o FILE [--pages 4K|THP] [--guest] -- CMD..."
    )
    parser.add_argument(
        "operands",
        nargs="*",
        metavar="FILE|CMD",
        help="the output of perf stat in any form (- is standard input); with -o, what to run",
    )
    group = parser.add_argument_group("reading a file")
    group.add_argument("--format", choices=("table", "json"), help="(default table)")
    perf.add_event_argument(group)

    group = parser.add_argument_group("counting a command")
    group.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="for the counts; never overwritten"
    )
    sizes = (pages.BASE, pages.HUGE)
    group.add_argument(
        "--pages",
        type=_page_size,
        choices=sizes,
        help="refuse or allow CMD transparent huge pages, check the outcome, and label the file",
    )
    group.add_argument(
        "--host-pages",
        type=_page_size,
        choices=(*sizes, pages.SHADOW),
        help="inside a virtual machine: what its host backs it with, for the label",
    )
    group.add_argument(
        "--guest",
        action="store_true",
        help="CMD runs a KVM guest: count the guest's events, and the hypervisor's cycles",
    )
    group.add_argument(
        "--guest-pages",
        type=_page_size,
        choices=sizes,
        help="with --guest: the page size of the program in the guest, for the label",
    )


def main(args: argparse.Namespace) -> int:
    return _count(args) if args.output else _show(args)


def _page_size(text: str) -> str:
    return pages.find(text) or text.lower()


def _show(args: argparse.Namespace) -> int:
    _refuse(args, _COUNTING_OPTIONS, "needs -o FILE -- CMD...")
    if len(args.operands) != 1:
        raise TlbtrapError("give one FILE to read, or -o FILE -- CMD... to count", status=2)
    chosen = perf.chosen_events(args)
    file = perf.read(Path(args.operands[0]))
    found = roles.examine(file, chosen)
    (display.print_json if args.format == "json" else display.print_table)(file, found)
    for message in (*map(printable, file.warnings), *_gaps(found)):
        ui.warn(f"{file.name}: {message}")
    return 0


def _gaps(found: perf.Quantities) -> list[str]:
    if failure := roles.describe_failure(found):
        return [failure]
    gaps = [found.missing[role] for role in roles.MAIN_ROLES if role in found.missing]
    if "walk_cycles" in found.missing:
        gaps.append(f"without walk cycles, {selection.ALTERNATIVES}")
    return gaps


def _count(args: argparse.Namespace) -> int:
    _refuse(args, _READING_OPTIONS, "is for reading a file, and does not go with -o")
    if args.guest:
        _refuse(args, {"host_pages": "--host-pages"}, "does not go with --guest: use --pages")
    else:
        _refuse(args, {"guest_pages": "--guest-pages"}, "needs --guest")
    other_pages = args.guest_pages or args.host_pages
    if other_pages and not args.pages:
        raise TlbtrapError("a label needs both page sizes: give --pages too", status=2)
    if not args.operands:
        raise TlbtrapError("no command to run: tlbtrap counters -o FILE -- CMD...", status=2)
    if args.output == perf.reading.STDIN:
        raise TlbtrapError("standard output is the command's: give -o a file", status=2)
    new_file.check(args.output)
    setup = recording.Setup(args.pages, args.guest, other_pages)
    return recording.record(args.output, args.operands, _environment(args.operands[0]), setup)


def _refuse(args: argparse.Namespace, options: dict[str, str], reason: str) -> None:
    for name, option in options.items():
        if getattr(args, name):
            raise TlbtrapError(f"{option} {reason}", status=2)


def _environment(program: str) -> dict[str, str]:
    """Returns an environment whose PATH finds what `tlbtrap run` would, such as our workloads."""
    if shutil.which(program):
        return dict(os.environ)
    _running.check_guest_has(program)
    found = host.find_program(program)
    folders = [*os.get_exec_path(), str(found.parent if found else tools_folder())]
    return os.environ | {"PATH": os.pathsep.join(folders)}
