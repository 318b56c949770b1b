"""Another tlbtrap, as a child process: its command, and why it failed."""

import sys
from pathlib import Path

from tlbtrap.terminal.text import printable

TLBTRAP = sys.executable, "-m", "tlbtrap"
_MESSAGE_BYTES = 2000


def complaint(log: Path) -> str:
    """Returns tlbtrap's error message if that is the log's last line, and otherwise ""."""
    with log.open("rb") as file:
        file.seek(max(file.seek(0, 2) - _MESSAGE_BYTES, 0))
        last = file.read().decode(errors="replace").rstrip().rpartition("\n")[2]
    is_error = last.startswith("tlbtrap: ") and not last.startswith("tlbtrap: warning")
    return printable(last.removeprefix("tlbtrap: ")) if is_error else ""
