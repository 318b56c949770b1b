"""Reads the guest's console log, and finds the kernel's warnings, oopses and panics in it."""

import os
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

_TIMESTAMP = re.compile(r"\[ *\d+\.\d+\] ")

# The pattern is matched only at a message's start, because harmless notes on CPU flaws have
# "WARNING:" further in.
_COMPLAINT = re.compile(
    r"""WARNING: | BUG: | kernel\ BUG\ at | Oops | Kernel\ panic | PANIC: | UBSAN: | Bad\ page
    | watchdog:\ BUG: | (rcu:\ )?INFO:\ rcu_\w+\ .*stall
    | INFO:\ task\ .*\ blocked\ for | INFO:\ trying\ to\ register\ non-static\ key
    | .*:\ Corrupted\ page\ table\ at | \S+:\d+:\ bad\ (pgd|p4d|pud|pmd)\b
    | list_(add|del)\ (corruption|double\ add)""",
    re.VERBOSE,
)


class Console:
    def __init__(self, folder: Path, listener: Callable[[str], None] = lambda _: None) -> None:
        """`listener` gets each message as it is read."""
        self._listener = listener
        folder.mkdir(parents=True, exist_ok=True)
        fd, name = tempfile.mkstemp(".log", time.strftime("%Y%m%d-%H%M%S-"), folder)
        os.close(fd)
        self.path = Path(name)
        self._scanned_bytes = 0
        self._complaint: str | None = None
        self.last_message = ""

    def complaint(self) -> str | None:
        """Read the new messages, and return the kernel's first warning, oops or panic so far."""
        for message in self._new_messages():
            self.last_message = message
            self._listener(message)
            if not self._complaint and _COMPLAINT.match(message):
                self._complaint = message
        return self._complaint

    def has_ended(self) -> bool:
        """Whether the log says that QEMU has ended.

        Only a nested guest's log does. A QEMU that is our own child closes its port instead.
        """
        return False

    def _new_messages(self) -> list[str]:
        with self.path.open("rb") as log:
            log.seek(self._scanned_bytes)
            whole_lines, newline, _ = log.read().rpartition(b"\n")
        self._scanned_bytes += len(whole_lines) + len(newline)
        # A program's unfinished line may stand before a message's timestamp.
        lines = whole_lines.decode(errors="replace").splitlines()
        return [_TIMESTAMP.split(line, 1)[-1].strip() for line in lines if line.strip()]
