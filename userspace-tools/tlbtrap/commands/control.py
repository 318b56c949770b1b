"""`tlbtrap control`: start, stop or reset the counting of a trapped process."""

import argparse
import os

from tlbtrap import host
from tlbtrap.errors import TlbtrapError
from tlbtrap.options.values import parse_pid

HELP = "start, stop or reset the counting of a trapped process; its TLBs and models stay warm"
EXAMPLES = ("tlbtrap control 1234 start",)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pid", metavar="PID", help="any process of the attachment, on this machine")
    parser.add_argument("action", choices=["start", "stop", "reset"])


def main(args: argparse.Namespace) -> int:
    pid = parse_pid(args.pid)
    if not host.TRAP_INTERFACE.exists():
        raise TlbtrapError(
            f"nothing is trapped on this kernel, which has no {host.TRAP_INTERFACE}: "
            "use this inside `tlbtrap vm`, or load tlbtrap.ko on the patched kernel"
        )
    try:
        with open(os.open(host.TRAP_INTERFACE / f"{pid}/control", os.O_WRONLY), "wb", 0) as control:
            control.write(args.action.encode())
    except FileNotFoundError:
        raise TlbtrapError(f"process {pid} is not trapped") from None
    except ProcessLookupError:
        raise TlbtrapError(f"process {pid} is no longer trapped: its counts are final") from None
    except PermissionError:
        raise TlbtrapError(
            f"cannot {args.action} process {pid}'s counting: that needs root"
        ) from None
    return 0
