"""The command line: runs a verb, and turns failures and signals into exit statuses."""

import argparse
import os
import signal
import sys
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from types import FrameType

from tlbtrap import commands
from tlbtrap.errors import TlbtrapError
from tlbtrap.terminal import ui


def main(argv: Sequence[str] | None = None) -> int:
    def dispatch() -> int:
        words = sys.argv[1:] if argv is None else argv
        args = commands.make_parser(words[0] if words else None).parse_args(words)
        status: int = args.verb_main(args)
        return status

    return exit_status(dispatch)


def exit_status(job: Callable[[], int]) -> int:
    """Run a program's main job, and turn errors and signals into a message and an exit status."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # nohup ignores SIGHUP: keep it so
            signal.signal(number, _unwind)
    try:
        try:
            return job()
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        _discard_stdout()
        return 128 + signal.SIGPIPE
    except TlbtrapError as error:
        _complain(str(error))
        return error.status
    except OSError as error:
        subject = f"{error.filename}: " if error.filename else ""
        _complain(f"{subject}{error.strerror or error}")
        _discard_stdout()
        return 1


def choose(kind: str, known: Collection[str], description: str | None) -> list[str]:
    """Parse a script's arguments, which are names from `known`. Returns them, or else all names."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(kind, nargs="*", help=f"any of: {', '.join(known)} (default: all)")
    chosen: list[str] = getattr(parser.parse_args(), kind) or list(known)
    if unknown := set(chosen) - set(known):
        parser.error(f"unknown {kind} {min(unknown)}; choose from {', '.join(known)}")
    return chosen


def _unwind(number: int, _frame: FrameType | None) -> None:
    """Exit through the `finally` blocks, which stop child processes."""
    raise SystemExit(128 + number)


def _complain(message: str) -> None:
    with suppress(OSError):
        ui.say(f"tlbtrap: {message}")


def _discard_stdout() -> None:
    """Point stdout at /dev/null, or Python's flush at exit would report the same failure again."""
    with suppress(OSError):
        if sys.__stdout__ and sys.stdout is sys.__stdout__:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
