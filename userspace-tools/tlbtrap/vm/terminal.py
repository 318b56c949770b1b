"""Reads the size of the user's terminal, and makes it raw while a shell in the guest uses it."""

import os
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tlbtrap.vm.protocol import STDIN


def size() -> tuple[int, int]:
    """Returns the terminal's rows and columns, or zeros if there is no terminal."""
    with suppress(OSError):
        columns, rows = os.get_terminal_size(STDIN)
        return rows, columns
    return 0, 0


@contextmanager
def raw_mode() -> Iterator[None]:
    saved = termios.tcgetattr(STDIN)
    try:
        tty.setraw(STDIN, termios.TCSADRAIN)  # keeps what was typed during the boot
        yield
    finally:
        with suppress(termios.error):  # the terminal may have hung up
            termios.tcsetattr(STDIN, termios.TCSADRAIN, saved)
